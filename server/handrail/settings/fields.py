"""The kinds of value that settings take, as people write them in files and variables."""

import json
from collections.abc import Callable
from enum import Enum
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


class Group(BaseModel):
    """The settings of one concept. A subclass's docstring is its heading in the manual."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


G = TypeVar("G", bound=Group)
# Returns a group's current values. A part is given one for each group that it needs, so a change applies at once.
Live = Callable[[], G]


class Untrusted(Enum):
    """What an untrusted workspace file may do to a setting. Without such a mark it may do nothing."""

    LOWER = "lower"
    TURN_ON = "turn on"
    ADD = "add to"


def _split_list(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith("[") and value.rstrip().endswith("]"):
        import tomllib

        try:
            return tomllib.loads(f"items = {value.strip()}")["items"]
        except tomllib.TOMLDecodeError:
            raise ValueError('write a list as a,b or as ["a", "b"]') from None
    return [item.strip() for item in value.split(",") if item.strip()]


def _split_table(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith("{"):
        return json.loads(value)
    pairs = [item.split("=", 1) for item in _split_list(value)]
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError("write NAME=VALUE pairs with commas between them, or a JSON object")
    return {name.strip(): text.strip() for name, text in pairs}


def _fold_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _refuse_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("a number is needed, not true or false")
    return value


AnyCase = BeforeValidator(_fold_case)
# A mapping, which a variable gives as NAME=VALUE pairs or as JSON.
Table = BeforeValidator(_split_table)
Names = Annotated[tuple[str, ...], BeforeValidator(_split_list)]
Count = Annotated[int, Field(ge=0), BeforeValidator(_refuse_boolean)]
Positive = Annotated[int, Field(gt=0), BeforeValidator(_refuse_boolean)]
# A number from 0 up that may have a fraction, such as dollars.
Amount = Annotated[float, Field(ge=0), BeforeValidator(_refuse_boolean)]
Seconds = Annotated[float, Field(gt=0), BeforeValidator(_refuse_boolean)]
Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_refuse_boolean)]
