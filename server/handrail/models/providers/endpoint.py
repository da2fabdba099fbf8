"""From a model's name to where it is served, and the one key that may go there."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from handrail.errors import UsageError
from handrail.models.providers.context import ModelContext
from handrail.models.providers.presets import PRESETS, Api, Preset
from handrail.system.network import on_loopback
from handrail.system.secrets import REDACTED

_OWN_KEY = "HANDRAIL_API_KEY"
_ALIASES = {"google": "gemini", "llama.cpp": "llamacpp", "llama-cpp": "llamacpp", "lm-studio": "lmstudio"}
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


@dataclass(frozen=True)
class Endpoint:
    """Where a model is served. The user sees `name`, and the server `model`. An unknown server has no `provider`."""

    name: str
    model: str
    url: str
    api: Api
    provider: str = ""
    key_variable: str = _OWN_KEY
    key: str = field(default="", repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def address(self) -> str:
        """Fit to show: without a password or a query."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    @property
    def on_loopback(self) -> bool:
        return on_loopback(self.url)

    @property
    def hosted(self) -> bool:
        return bool(self.provider) and not PRESETS[self.provider].local

    @property
    def official(self) -> bool:
        """At the provider's own address on the internet."""
        return self.hosted and _origin(self.url) == _origin(PRESETS[self.provider].url)

    def at(self, path: str) -> str:
        """Returns the URL of a path below the base URL, or with a leading slash, beside its `/v1`."""
        parts = urlsplit(self.url)
        base = parts.path.removesuffix("/v1") if path.startswith("/") else f"{parts.path}/"
        return parts._replace(path=base + path).geturl()

    def without_query(self, text: str) -> str:
        """Hides the URL's query in a server's message, as it may hold a key."""
        query = urlsplit(self.url).query
        return text.replace(f"?{query}", f"?{REDACTED}") if query else text

    def serving(self, model: str) -> "Endpoint":
        return replace(self, name=f"{self.provider}/{model}" if self.provider else model, model=model)


def split_name(name: str) -> tuple[Preset | None, str]:
    prefix, slash, model = name.partition("/")
    preset = PRESETS.get(_ALIASES.get(prefix.lower(), prefix.lower())) if slash else None
    if not (model if preset else name):
        raise UsageError(f"{name!r} names no model. Write it as provider/name, such as ollama/qwen3.")
    return (preset, model) if preset else (None, name)


def at_provider(preset: Preset, model: str, env: Mapping[str, str]) -> Endpoint:
    url, api = _provider_url(preset, env), preset.api
    if api == "responses" and _origin(url) != _origin(preset.url):
        api = "chat"  # what stands in for OpenAI nearly always speaks this
    key = _key(preset.key_variable, env)
    if not (key or preset.local or env.get(preset.url_variable)):
        raise UsageError(f"{preset.name}/{model} needs a key.", kind="missing_key", variable=preset.key_variable)
    return Endpoint(f"{preset.name}/{model}", model, url, api, preset.name, preset.key_variable, key)


def at_base_url(base_url: str, name: str, context: ModelContext) -> Endpoint:
    """Returns the endpoint at a URL. Only a local server's prefix leaves the name: `openai/gpt-oss-20b` is whole."""
    env, url = context.secrets.variables, _checked_url(base_url, "base_url")
    named, model = split_name(name) if name else (None, "")
    for preset in PRESETS.values():
        official = not preset.local and _origin(url) == _origin(preset.url)
        if official or (env.get(preset.url_variable) and url == _provider_url(preset, env)):
            moved = {preset.key_variable: _key(_OWN_KEY, env), **env}
            moved[preset.url_variable] = preset.url if official and not urlsplit(url).path else url
            return at_provider(preset, model if named is preset else name, moved)
    if not named and _origin(url.replace("//localhost", "//127.0.0.1")) == _origin(PRESETS["ollama"].url):
        named = PRESETS["ollama"]  # for its own wire, as the compatible one drops old messages in silence
    if named and named.local:
        return Endpoint(name, model, url, named.api, named.name, key=_key(_OWN_KEY, env))
    return Endpoint(name, name, url, "chat", key=_key(_OWN_KEY, env))


def as_primary(endpoint: Endpoint, context: ModelContext) -> Endpoint:
    """Applies the settings `api` and `headers`, which are meant for the first model's endpoint alone."""
    headers = {name.strip(): value.strip() for name, value in context.settings().headers.items()}
    for name, value in headers.items():
        if not (_HEADER_NAME.fullmatch(name) and value.isascii() and value.isprintable()):
            raise UsageError(f"The header {name!r} cannot be sent. Write its name and value in ASCII, on one line.")
    return replace(endpoint, api=context.settings().api or endpoint.api, headers=headers)


def _key(variable: str, env: Mapping[str, str]) -> str:
    key = env.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{variable} holds a line break or a character that no key has. Copy the key again.")
    return key


def _provider_url(preset: Preset, env: Mapping[str, str]) -> str:
    if given := env.get(preset.url_variable):
        url = _checked_url(given, preset.url_variable)
        # Anthropic's own tools take this variable without the version.
        return f"{url}/v1" if preset.api == "anthropic" and not url.endswith("/v1") else url
    if preset.name == "ollama" and (host := env.get("OLLAMA_HOST", "").strip()):
        if "://" not in host:
            host = f"http://{host}" if re.search(r":\d+/?$", host) else f"http://{host}:11434"
        return _checked_url(re.sub(r"//(0\.0\.0\.0)?:", "//127.0.0.1:", host), "OLLAMA_HOST")
    return preset.url


def _checked_url(url: str, source: str) -> str:
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or re.search(r"[\x00-\x20]", url.strip()):
        raise UsageError(f"{source} is not an HTTP address. Write it like http://127.0.0.1:8080/v1.")
    return parts._replace(path=parts.path.rstrip("/").removesuffix("/chat/completions")).geturl()


def _origin(url: str) -> tuple[str, str | None, int | None]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)
