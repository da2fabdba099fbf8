"""The `handrail` command. Only the chosen command's module is imported, as start-up time counts."""

import argparse
import gc
import importlib
import io
import os
import sys
from types import ModuleType
from typing import NoReturn

from handrail import __version__
from handrail.errors import HandrailError, UsageError

# Each has a module here with `add_arguments(parser)` and `main(arguments) -> exit status`.
_COMMANDS = {
    "run": "one turn in the current folder, then exit",
    "serve": "the JSON-RPC server for the editor, on stdio",
    "acp": "the same agent over the Agent Client Protocol, on stdio",
    "sessions": "list, show, export, move or delete stored conversations",
    "undo": "restore the files that the last turn changed",
    "grants": 'list or revoke what was allowed with "always"',
    "trust": "let this folder's .handrail/config.toml loosen settings",
    "doctor": "show the effective settings, and test the model",
}


def _parser(command: str | None) -> argparse.ArgumentParser:
    if command:
        return argparse.ArgumentParser(f"handrail {command}", description=_COMMANDS[command], allow_abbrev=False)
    return argparse.ArgumentParser(
        "handrail",
        usage="handrail [COMMAND] [options]",
        description="A coding agent that can be left alone. Without a command, it chats in the terminal.\n\n"
        "commands:\n" + "\n".join(f"  {name:10}{job}" for name, job in _COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )


def _dispatch(words: list[str]) -> int:
    command = words[0] if words and words[0] in _COMMANDS else None
    parser = _parser(command)
    parser.add_argument("--version", action="version", version=f"handrail {__version__}")
    if words and not command and not words[0].startswith("-"):
        parser.error(f"unknown command {words[0]!r}; choose from {', '.join(_COMMANDS)}, or use `handrail run PROMPT`")
    gc.disable()  # imports make no garbage worth collecting
    module = importlib.import_module(f"{__package__}.{command or 'chat'}")
    gc.freeze()
    gc.enable()
    module.add_arguments(parser)
    status: int = module.main(parser.parse_intermixed_args(words[1:] if command else words))
    sys.stdout.flush()
    return status


def _skip_unused_imports() -> None:
    """Keeps out two parts of our libraries that are slow to load. Should either be renamed, start-up is only slower."""
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]  # its own CLI would load rich and click
    no_plugins = ModuleType("pydantic.plugin._loader")  # it would read the metadata of every installed package
    no_plugins.get_plugins = tuple  # type: ignore[attr-defined]
    sys.modules.setdefault(no_plugins.__name__, no_plugins)


def main() -> NoReturn:
    _skip_unused_imports()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        status = _dispatch(sys.argv[1:])
    except HandrailError as error:
        from handrail.events import Cause
        from handrail.frontends.text.wording import CommandLineWording

        print(f"handrail: {CommandLineWording()(Cause.of(error))}", file=sys.stderr)
        status = 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails again
        status = 1
    sys.exit(status)
