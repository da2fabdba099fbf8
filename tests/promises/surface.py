"""Lists the public surface, one fact a line. To freeze a release: python -m tests.promises.surface >> released.txt"""

import dataclasses
import inspect
import json
import os
import re
import subprocess
import sys
import tempfile

import handrail
from handrail import events


def output(*words):
    with tempfile.TemporaryDirectory() as folder:
        env = {"PATH": os.environ["PATH"], "HANDRAIL_HOME": folder, "HANDRAIL_DETECT_LOCAL": "false"}
        command = [sys.executable, "-I", "-m", *words]
        return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False).stdout


def signature(name, function):
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    required = [each.name for each in parameters if each.default is each.empty and each.kind != each.VAR_KEYWORD]
    yield f"python {name} requires ({', '.join(required)})"
    for index, each in enumerate(parameters):
        place = f" at {index}" if each.kind == each.POSITIONAL_OR_KEYWORD else ""
        yield f"python {name} takes {'**' if each.kind == each.VAR_KEYWORD else each.name}{place}"


def library():
    for name in handrail.__all__:
        kind = getattr(handrail, name)
        yield f"python {name}"
        if not inspect.isclass(kind):
            continue
        if issubclass(kind, Exception):
            yield from (f"python {name} is a {base.__name__}" for base in kind.__mro__[1:-2])
        if hasattr(kind, "model_fields"):
            yield from (f"python {name}.{field}" for field in kind.model_fields)
        elif dataclasses.is_dataclass(kind) or name in ("Agent", "LoopDetector", "ToolError"):
            yield from signature(name, kind)
        for member, value in vars(kind).items():
            if isinstance(value, property):
                yield f"python {name}.{member}"
            elif inspect.isfunction(value) and not member.startswith("_"):
                yield from signature(f"{name}.{member}", value)
    for name, value in vars(events).items():
        if getattr(value, "__module__", "") == events.__name__ and not name.startswith("_"):
            yield f"python events.{name}"


def command_line():
    commands = re.findall(r"(?m)^  (\w+)  ", output("handrail", "--help").partition("commands:")[2])
    for command in ([], *([name] for name in commands)):
        usage = output("handrail", *command, "--help")
        words = re.findall(r"(?m)(?:^  |, )(--?[a-z][\w-]*)", usage)
        words += (choice for group in re.findall(r"(?m)^  \{(.*)\}", usage) for choice in group.split(","))
        yield from (" ".join(["command handrail", *command, word]) for word in words)


def settings():
    lines = re.findall(r"(?m)^  (\w+(?: \(\w+\))?) = (.*?)  +(.*)$", output("handrail", "doctor"))
    for name, value, source in lines:
        yield f"setting {name} = {value}" if source == "default" else f"setting {name}"


def fields(place, schema, definitions, *, is_input):
    """A client may count on each field that it gets, and need not send more than was required."""
    schema = definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    properties = schema.get("properties", {})
    if "sessionId" in properties and "const" in properties.get("type", {}):
        yield f"{place} may be an event"
        place = f"event {properties['type']['const']}"
    for option in schema.get("anyOf", ()):
        yield from fields(place, option, definitions, is_input=is_input)
    if "items" in schema:
        yield from fields(f"{place}[]", schema["items"], definitions, is_input=is_input)
    for name, part in properties.items():
        yield from fields(f"{place}.{name}", part, definitions, is_input=is_input)
    if is_input and "properties" in schema:
        yield f"{place} requires ({', '.join(schema.get('required', []))})"
    if "enum" in schema:
        yield from (f"{place}: {json.dumps(value)}" for value in schema["enum"])
    elif "type" in schema and not properties:
        yield f"{place}: {schema['type']}"


def protocol():
    schema = json.loads(output("handrail.frontends.lsp.schema"))
    for table, sent_by_client in (("ServerMethods", "params"), ("ClientMethods", "result")):
        for method, slots in schema["properties"][table]["properties"].items():
            for slot, part in slots["properties"].items():
                yield from fields(f"method {method} {slot}", part, schema["$defs"], is_input=slot == sent_by_client)


def surface():
    return sorted({*library(), *command_line(), *settings(), *protocol()})


if __name__ == "__main__":
    print("\n".join(surface()))
