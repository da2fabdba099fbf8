"""What is set up and what is missing: the providers, and the findings of `handrail doctor`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from handrail.app.wiring import model_context, settings_warnings
from handrail.core import tokens
from handrail.core.messages import ModelInfo
from handrail.core.ports import Wording
from handrail.core.reports import Probe, Provider
from handrail.errors import ToolError, UsageError
from handrail.features.mcp.config import parse_entry, read_entries
from handrail.features.search.ripgrep import ripgrep_path
from handrail.models.providers.presets import PRESETS
from handrail.settings.config import Config
from handrail.settings.profiles import pick_profile
from handrail.settings.schema import Settings


@dataclass(frozen=True)
class Diagnosis:
    """The findings. `sources` says where each setting comes from, and `keys` which key variables are set."""

    settings: Settings
    sources: dict[str, str]
    profile: str
    keys: list[str]
    model: Probe
    sandbox: str
    warnings: list[str]
    redact: Callable[[str], str]


def providers() -> list[Provider]:
    return [
        Provider(name=each.name, label=each.label, key_variable=each.key_variable, example=each.example)
        for each in PRESETS.values()
    ]


async def diagnose(config: Config, wording: Wording) -> Diagnosis:
    """Tests the model with one small request, and the sandbox with one command. No MCP server is started."""
    from handrail.features.sandbox import availability
    from handrail.models.probe import probe

    result = await probe(model_context(config), wording)
    config.pick_profile(pick_profile(ModelInfo("", result.context_window, small=result.small), None))
    variables = ["HANDRAIL_API_KEY", *(preset.key_variable for preset in PRESETS.values())]
    keys = [variable for variable in variables if config.secrets.variables.get(variable)]
    warnings = [
        *map(wording, settings_warnings(config)),
        *result.warnings,
        *_missing(config.settings),
        *_mcp_problems(config),
    ]
    sandbox = availability.diagnose()
    return Diagnosis(
        config.settings, config.sources, config.profile, keys, result, sandbox, warnings, config.secrets.redact
    )


def _missing(settings: Settings) -> Iterator[str]:
    try:
        ripgrep_path()
    except ToolError:
        yield "ripgrep is missing, so the search and list_files tools fail. Run `pip install ripgrep`."
    if settings.use_tiktoken and (settings.budget_tokens or settings.budget_usd) and not tokens.has_vocabulary():
        yield "tiktoken's vocabulary is not cached, so estimates are a little rougher. See docs/models.md."


def _mcp_problems(config: Config) -> Iterator[str]:
    path = config.home.mcp_file
    try:
        entries = read_entries(path)
    except UsageError as error:
        yield str(error)
        return
    for name, written in entries.items():
        try:
            parse_entry(written, config.secrets.variables)
        except ValueError as error:
            yield f"The MCP server {name} in {path} will be skipped: {error}."
