"""A model behind an HTTP server."""

from contextlib import aclosing
from dataclasses import replace

from handrail.core import tokens
from handrail.core.messages import Delta, ModelInfo, Reply, Request, Usage
from handrail.core.ports import Listener
from handrail.errors import ErrorKind, ModelError
from handrail.models.http.failures import ServerError, shorten
from handrail.models.http.transport import Transport
from handrail.models.providers.capabilities import ServerCapabilities
from handrail.models.providers.catalogue import Pricing
from handrail.models.providers.context import ModelContext
from handrail.models.providers.discovery import discovered, first_guess
from handrail.models.providers.endpoint import Endpoint
from handrail.models.providers.workarounds import workarounds
from handrail.models.wires.draft import Report
from handrail.models.wires.outgoing import Outgoing, outgoing
from handrail.models.wires.reading import read_reply
from handrail.settings.model import Price

_MOST_RESENDS = 6
_KEEP_ALIVE_PATIENCE = 4  # times `stream_timeout`
_SAMPLING = frozenset({"temperature", "top_p", "stop", "reasoning_effort"})


class ServedModel:
    def __init__(self, endpoint: Endpoint, context: ModelContext, price: Price | None = None) -> None:
        self._context = context
        self._pricing = Pricing(endpoint, price or context.settings().prices.get(endpoint.name))
        self._reported: set[str] = set()
        self._use_endpoint(endpoint)

    def _use_endpoint(self, endpoint: Endpoint) -> None:
        self._transport = Transport(endpoint, self._context)
        self.server = first_guess(endpoint, self._pricing.window)
        self._asked = False

    @property
    def info(self) -> ModelInfo:
        return self.server.info

    async def start(self) -> None:
        if not self._asked:
            self.server = await discovered(self.server, self._transport)
            self._asked = True
            if self.server.drops_messages:
                self._context.notify("This looks like Ollama, which here drops old messages in silence.", "wrong_api")

    async def complete(self, request: Request, listen: Listener) -> Reply:
        try:
            reply = await self._negotiate(request, listen)
        except ModelError as error:
            if error.kind in ("connection", "overloaded") and self.server.untested:
                self._asked = False  # it may not have been up when it was asked
            said = self._context.secrets.redact(self.server.endpoint.without_query(str(error)))
            message = f"{shorten(said).rstrip('. ')}.{self._advice(error.kind)}"
            status = f" (HTTP {error.status})" if isinstance(error, ServerError) and error.status != 200 else ""
            endpoint = self.server.endpoint
            key = {"variable": endpoint.key_variable, "is_set": bool(endpoint.key)} if error.kind == "bad_key" else {}
            raise ModelError(
                error.kind,
                f"{self.info.name}{status}: {message}",
                retry_after=error.retry_after,
                window=error.window,
                **key,
            ) from None
        repairs = self._context.settings().repair_calls
        if request.tools and (repairs or request.strict):
            from handrail.models.repair.calls import repaired, without_placeholders

            reply = repaired(reply, request.tools) if repairs else without_placeholders(reply, request.tools)
        return reply

    def cost(self, usage: Usage, *, at_most: bool = False) -> float | None:
        return self._pricing.cost(usage, usage.input_tokens - usage.cached_tokens if at_most else 0)

    async def aclose(self) -> None:
        await self._transport.aclose()

    async def _negotiate(self, request: Request, listen: Listener) -> Reply:
        """Sends the request, and again without whatever the server refuses. Only what then works is remembered."""
        server, sent, resends = self.server, outgoing(request, self.server), 0
        while True:
            try:
                reply = await self._exchange(sent, server, listen)
            except ServerError as error:
                ways = ((way, outgoing(request, way)) for way in workarounds(error, sent.request, server))
                workaround = next((way for way in ways if way[1].body != sent.body), None)
                if workaround is None or resends == _MOST_RESENDS:
                    raise
                (server, sent), resends = workaround, resends + 1
            else:
                self._remember(server, request)
                return reply

    async def _exchange(self, sent: Outgoing, server: ServerCapabilities, listen: Listener) -> Reply:
        settings, reported, action = self._context.settings(), False, None
        if sent.as_action:
            from handrail.models.repair.actions import ActionReader

            action = ActionReader()

        def on_piece(piece: Delta | Report) -> None:
            nonlocal reported
            if isinstance(piece, Report):
                reported = True
                listen(self._priced(piece))
            elif (piece := action.convert(piece) if action else piece).text:
                listen(piece)

        async with aclosing(self._transport.stream(sent.wire.path, sent.body)) as chunks:
            draft = await read_reply(chunks, sent.wire, on_piece, _KEEP_ALIVE_PATIENCE * settings.stream_timeout)
        if settings.use_tiktoken and (not reported or self._context.has_budget()):
            tokens.load_vocabulary(may_download=server.endpoint.official)
        reply = draft.reply(self.info.name, server.origin)
        return action.finish(reply) if action else reply

    def _priced(self, report: Report) -> Usage:
        """Prices a report that includes cache writes, which cost extra and are known only here."""
        if report.usage.cost_usd is not None or not report.written:
            return report.usage
        return report.usage.model_copy(update={"cost_usd": self._pricing.cost(report.usage, report.written)})

    def _remember(self, server: ServerCapabilities, request: Request) -> None:
        self.server = replace(server, untested=False) if server.untested else server
        for setting in sorted((server.refused & _SAMPLING) - self._reported):
            if getattr(request.sampling, setting) not in (None, (), []):
                self._reported.add(setting)
                self._context.notify(f"{self.info.name} does not take the setting {setting}, so it is left out.")

    def _advice(self, kind: ErrorKind) -> str:
        endpoint = self.server.endpoint
        match kind:
            case "no_money":
                return " Add credit at the provider, or use another model."
            case "not_found" if endpoint.api == "ollama":
                return f" Get it with `ollama pull {endpoint.model}`, or check the address {endpoint.address}."
            case "not_found":
                return f" Check the model's name, and the address {endpoint.address} (most end in /v1)."
        return ""
