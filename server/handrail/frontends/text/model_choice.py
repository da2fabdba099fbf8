"""With no model named, offers one on the terminal. Code never goes to a paid service unasked."""

import re
import sys

from handrail.app.session import Session
from handrail.errors import UsageError
from handrail.frontends.text.prompts import ask, has_terminal
from handrail.system.files import read_settings_file, write_atomically
from handrail.system.home import Home


async def connect_or_offer(session: Session) -> None:
    try:
        await session.connect()
    except UsageError as error:
        offers = error.data.get("offers")
        if not (offers and has_terminal() and (chosen := await _choose(offers))):
            raise
        _remember(chosen)
        await session.switch_model(chosen)


async def _choose(offers: list[str]) -> str | None:
    print("No model is set. These would be sent your code, and bill your key:", file=sys.stderr)
    answers = {str(number): offer for number, offer in enumerate(offers, 1)}
    for number, offer in answers.items():
        print(f"  {number}. {offer}", file=sys.stderr)
    if len(offers) == 1:
        answers |= dict.fromkeys(("y", "yes"), offers[0])
    question = "Use it from now on? [y/N] " if len(offers) == 1 else "Number to use from now on, or Enter for none: "
    return answers.get((await ask(question) or "").lower())


def _remember(model: str) -> None:
    """Saves the model in the user's settings, on the first line, where it cannot fall into a table."""
    path = Home().settings_file.resolve()
    text = re.sub(r"""(?im)^[ \t]*model *= *(["']) *\1.*\n?""", "", read_settings_file(path))  # one left blank
    try:
        write_atomically(path, f'model = "{model}"\n{text}'.encode(), private=True)
    except OSError as error:
        print(f"Cannot save the choice in {path}: {error.strerror}. Next time, pass --model {model}.", file=sys.stderr)
    else:
        print(f"Saved in {path}.", file=sys.stderr)
