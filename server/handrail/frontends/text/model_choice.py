"""With no model named, offers one on the terminal. Code never goes to a paid service unasked."""

import re
import sys

from handrail.assemble.runtime import Runtime
from handrail.frontends.text.prompts import ask, has_terminal
from handrail.models.providers.connect import NoModelError
from handrail.settings import Config
from handrail.settings.sources import read_settings_file


async def connect_or_offer(runtime: Runtime) -> None:
    try:
        await runtime.connect()
    except NoModelError as error:
        if not (error.offers and has_terminal() and (chosen := await _choose(error.offers))):
            raise
        runtime.config.override({"model": chosen}, "your answer")
        _remember(chosen, runtime.config)
        await runtime.connect()


async def _choose(offers: list[str]) -> str | None:
    print("No model is set. These would be sent your code, and bill your key:", file=sys.stderr)
    answers = {str(number): offer for number, offer in enumerate(offers, 1)}
    for number, offer in answers.items():
        print(f"  {number}. {offer}", file=sys.stderr)
    if len(offers) == 1:
        answers |= dict.fromkeys(("y", "yes"), offers[0])
    question = "Use it from now on? [y/N] " if len(offers) == 1 else "Number to use from now on, or Enter for none: "
    return answers.get((await ask(question) or "").lower())


def _remember(model: str, config: Config) -> None:
    """The line goes first in the file, where it cannot fall into a table."""
    path = (config.home / "config.toml").resolve()
    text = re.sub(r"""(?im)^[ \t]*model *= *(["']) *\1.*\n?""", "", read_settings_file(path))  # one left blank
    try:
        config.home.mkdir(0o700, parents=True, exist_ok=True)
        draft = path.with_suffix(".new")
        draft.touch(0o600)
        draft.write_text(f'model = "{model}"\n{text}', encoding="utf-8")
        draft.replace(path)
    except OSError as error:
        print(f"Cannot save the choice in {path}: {error.strerror}. Next time, pass --model {model}.", file=sys.stderr)
    else:
        print(f"Saved in {path}.", file=sys.stderr)
