"""How each front end words the way on after an error, a stop or a warning. The editor's is in its webview."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from handrail.errors import HandrailError, StopReason
from handrail.events import Cause

_HELP = "docs/troubleshooting.md"


def flag(setting: str) -> str:
    return f"--{setting.replace('_', '-')}"


class CommandLineWording:
    """The words for people who start Handrail with flags. A subclass overrides what differs for its own users."""

    def __call__(self, cause: Cause, reason: StopReason | None = None) -> str:
        text = f"Stopped a loop. {cause.text}" if cause.kind == "loop" else cause.text
        return " ".join(filter(None, [text, self.way_on(cause), reason and f"See {_HELP}#{reason}"]))

    @contextmanager
    def rewording(self) -> Iterator[None]:
        """Adds the way on to the message of an error that passes through."""
        try:
            yield
        except HandrailError as error:
            error.args = (self(Cause.of(error)),)
            raise

    def setting(self, name: str) -> str:
        """Returns how these users set a setting."""
        return flag(name)

    def way_on(self, cause: Cause) -> str:
        data = cause.data
        match cause.kind:
            case "cancelled":
                return "Nothing is lost: send a message to go on."
            case "crashed" | "unexpected":
                return "Send a message to go on."
            case "iteration_limit":
                limit = f"MAX_AGENT_ITERATIONS ({data['rounds']})"
                return f"Nothing is lost: continue to go on, give it a hint, or raise {limit}."
            case "tool_failures":
                return "Mend the cause or give the model a hint, then continue."
            case "loop":
                return "Give the model a hint or choose another one, then continue."
            case "budget":
                return f"Raise the budget ({self._any_of(data.get('settings', ['budget_tokens']))}), then continue."
            case "time_limit":
                return f"Nothing is lost: continue for as long again, or raise {self.setting('budget_minutes')}."
            case "budget_lapsed":
                return f"To keep to a budget, give {self._any_of(data['settings'])} each time."
            case "no_price":
                return f"Give its price in the settings (docs/models.md), or use {self.setting('budget_tokens')}."
            case "window_too_small":
                return f"Send a shorter message, or choose a larger window ({self.setting('context_window')}) or model."
            case "unknown_window":
                return f"Set {self.setting('context_window')}."
            case "tiny_window":
                return f"Use llama-server -c, or {self.setting('context_window')} for Ollama and .gguf files."
            case "wrong_api":
                return "Add --api ollama."
            case "no_model":
                return self.how_to_name_a_model(data["providers"], data["offers"])
            case "model_not_named":
                return f"Name one with {self.setting('model')}."
            case "missing_key":
                return f"Set {data['variable']} in the environment or $HANDRAIL_HOME/.env."
            case "bad_key" if "variable" in data:
                return f"{'Check' if data['is_set'] else 'Set'} {data['variable']}."
            case "untrusted_settings":
                return "Read it, then run `handrail trust`."
            case "host_refused":
                return f"To allow it, add {data['host']} to {self.setting('allow_host')}."
            case "no_session":
                return "`handrail sessions list` shows all sessions, and `sessions move` follows a renamed folder."
            case "wrong_folder":
                return "Resume it from that folder, or start a new session here."
            case "missing_folder":
                return f"If it was renamed or moved, run `handrail sessions move {data['session']}` in its new place."
        return ""

    def how_to_name_a_model(self, providers: Sequence[str], offers: Sequence[str]) -> str:
        return "\n".join(
            [
                "Name one with --model, or with `model` in $HANDRAIL_HOME/config.toml:",
                f"  --model PROVIDER/NAME            {', '.join(providers)}",
                "  --model NAME --base-url URL      any other server",
                "  --model path/to/file.gguf        starts llama-server",
                *(f"Your key allows, at the provider's prices: --model {offer}" for offer in offers),
            ]
        )

    def _any_of(self, settings: Sequence[str]) -> str:
        return " or ".join(map(self.setting, settings))


class ChatWording(CommandLineWording):
    """The words for the terminal chat, which has slash commands."""

    def way_on(self, cause: Cause) -> str:
        match cause.kind:
            case "loop":
                return "Give the model a hint, or choose another one with /model NAME."
            case "budget":
                higher = self._any_of(cause.data.get("settings", ["budget_tokens"]))
                return f"/new starts afresh. To go on here, leave and run `handrail --continue` with a higher {higher}."
            case "window_too_small":
                return "Send a shorter message, or choose a model with a larger window with /model NAME."
        return super().way_on(cause)


class EditorWording(CommandLineWording):
    """The words for a client of `handrail serve` or `handrail acp`, which opens folders and passes flags."""

    def way_on(self, cause: Cause) -> str:
        if cause.kind == "wrong_folder":
            return "Open that folder to go on in it, or start a new session here."
        return super().way_on(cause)


class LibraryWording(CommandLineWording):
    """The words for a program that uses `Agent`."""

    def setting(self, name: str) -> str:
        return f"`{name}`"

    def way_on(self, cause: Cause) -> str:
        match cause.kind:
            case "budget":
                names = cause.data.get("settings", ["budget_tokens"])
                ways = " or ".join(f"`configure({name}=…)`, which sets {flag(name)}" for name in names)
                return f"Raise the budget with {ways}, then continue."
            case "wrong_api":
                return 'Pass api="ollama".'
            case "wrong_folder":
                return "Pass that folder as `workspace`, or start a new session."
        return super().way_on(cause)

    def how_to_name_a_model(self, providers: Sequence[str], offers: Sequence[str]) -> str:
        ready = f" Your key allows, at the provider's prices: {', '.join(offers)}." if offers else ""
        return (
            f'Pass `model` as "PROVIDER/NAME" ({", ".join(providers)}), as a name together with `base_url`, '
            f"or as the path of a .gguf file.{ready}"
        )
