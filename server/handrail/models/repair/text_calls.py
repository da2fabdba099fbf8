"""Finds calls that a model wrote as text at the end of its reply, and tells them from quoted examples."""

import json
import re
from itertools import islice

from handrail.core import limits
from handrail.core.messages import ToolCall
from handrail.models.repair.sloppy import sloppy_object

_TAG = re.compile(r"<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>")
_START = re.compile(rf"{_TAG.pattern}|^<function=|^```(?:json|tool_call)?[ \t]*\r?$|^\[?\{{", re.MULTILINE)
_EXAMPLE = re.compile(
    r"(?<![\w/-])(examples?|e\.g|for instance|sample|such as|like this|like so|would (look|be|write|call|send)"
    r"|(not|never|don.t|won.t) (run|call|execute))(?![\w/-]|\.\w)",
    re.IGNORECASE,
)
_DESCRIPTION = re.compile(
    r"\b(would|could|format|syntax|looks? like|you can|you may|contains|says|quote)", re.IGNORECASE
)
_INTENT = re.compile(
    r"\bI(.ll| will| need| am going|.m going| should)\b|\blet( me|.s)\b|\b(calling|running)\b", re.IGNORECASE
)
_MOST_STARTS = 16


def calls_at_end(text: str) -> tuple[str, list[ToolCall]]:
    """Returns the text before the calls, and the calls."""
    if len(text) <= limits.ARGUMENT_CHARS:
        for start in islice(_START.finditer(text), _MOST_STARTS):
            lead, rest = text[: start.start()], text[start.start() :].strip()
            fenced = rest.startswith("```")
            if _is_quoted(lead, fenced) or (fenced and not rest.endswith("```")):
                continue
            if calls := _calls(rest.partition("\n")[2].removesuffix("```") if fenced else rest):
                return lead.rstrip(), calls
    return text, []


def _is_quoted(lead: str, fenced: bool) -> bool:
    """Whether what follows is an example. Before a fence, the model must also say that it acts."""
    line = lead.rpartition("\n")[2]
    if lead.count("```") % 2 or line.count("`") % 2 or line.startswith((">", "    ")):
        return True
    introduction = lead.rstrip().rpartition("\n")[2][-300:]
    doubtful = (fenced and introduction) or _DESCRIPTION.search(introduction)
    return bool(_EXAMPLE.search(introduction) or (doubtful and not _INTENT.search(introduction)))


def _calls(text: str) -> list[ToolCall]:
    """Returns the calls in the text, or none unless all of it is calls."""
    calls = []
    for block in filter(str.strip, _TAG.split(text, limits.CALLS_PER_REPLY + 1)):
        block = block.strip().removesuffix("</tool_call>").strip()
        found = _xml_call(block) if block.startswith("<function=") else _json_calls(block)
        if not found:
            return []
        calls += found
    return calls


def _json_calls(block: str) -> list[ToolCall]:
    if not block.endswith(("}", "]")):
        return []
    items = (sloppy_object(f'{{"calls": {block}}}') or {}).get("calls") if block[0] == "[" else [sloppy_object(block)]
    calls = []
    for item in items if isinstance(items, list) else ():
        match item:
            case {"name": str(name), "arguments": arguments, **rest} | {
                "name": str(name),
                "parameters": arguments,
                **rest,
            } if rest.keys() <= {"id", "type"}:
                text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
                calls.append(ToolCall(id="", name=name, arguments=text))
            case _:
                return []
    return calls


def _xml_call(block: str) -> list[ToolCall]:
    """Reads `<function=NAME><parameter=KEY>VALUE</parameter></function>`, or JSON in place of the parameters."""
    if not block.endswith("</function>"):
        return []
    name, _, body = block.removeprefix("<function=").removesuffix("</function>").partition(">")
    if body.lstrip().startswith("{"):
        return [ToolCall(id="", name=name, arguments=body)]
    *parameters, after = body.split("</parameter>")
    arguments = {}
    for parameter in parameters:
        key, _, value = parameter.partition(">")
        if not key.lstrip().startswith("<parameter="):
            return []
        arguments[key.partition("=")[2]] = value.removeprefix("\n").removesuffix("\n")
    return [] if after.strip() else [ToolCall(id="", name=name, arguments=json.dumps(arguments, ensure_ascii=False))]
