"""Built-in syntax checks. A false alarm sends a model on a hunt, so a doubtful file passes."""

import ast
import codecs
import importlib
import json
import re
import sys
import warnings
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import PurePath
from typing import TYPE_CHECKING, NamedTuple

from handrail.system.processes import output_of

if TYPE_CHECKING:
    from tree_sitter import Language

_LARGEST_FILE = 1_000_000
_ERRORS_PER_FILE = 200
# A file passes if any of its grammars takes it: a header may be C or C++, and JavaScript may carry types.
_GRAMMARS = {
    suffix: grammars
    for suffixes, grammars in {
        ".sh .bash": ["bash.language"],
        ".c": ["c.language"],
        ".h": ["c.language", "cpp.language"],
        ".cc .cpp .cxx .hh .hpp .hxx": ["cpp.language"],
        ".cs": ["c_sharp.language"],
        ".go": ["go.language"],
        ".java": ["java.language"],
        ".js .jsx .mjs .cjs": ["javascript.language", "typescript.language_tsx"],
        ".php": ["php.language_php"],
        ".rb": ["ruby.language"],
        ".rs": ["rust.language"],
        ".ts .mts .cts": ["typescript.language_typescript"],
        ".tsx": ["typescript.language_tsx"],
    }.items()
    for suffix in suffixes.split()
}
_WITH_MACROS = ("c.language", "cpp.language")
_MACRO = re.compile(r"^\s*#(?!\s*include)|\b(?!NULL\b)[A-Z][A-Z\d_]{2,}\b|\b_\w|\\\s*$")
# Valid code that the script grammars refuse: `export type *`, variance, `import("a").B[]`.
_UNKNOWN_MODIFIER = re.compile(rb"(?<=\bexport )type(?= \*)|(?:(?<=<)|(?<=, ))(?:in out|in|out)(?= [A-Z])")
_IMPORT_TYPE = re.compile(rb"""\bimport\(["'][^"'\n]*["']\)(?=\.)""")
_TAKES_COMMENTS = re.compile(
    r"\.jsonc$|(^|/)(\.vscode/|\.devcontainer|\.zed/|[tj]sconfig|appsettings|\.eslintrc|\.babelrc)"
    r"|(^|/)(devcontainer|tslint|deno|turbo|typedoc|pyrightconfig|launchsettings|language-configuration)\.json$"
)
_STRING = r'("(?:[^"\\\n]|\\.)*+"?)'
_COMMENT = re.compile(rf"{_STRING}|//.*|/\*(?s:.*?)(?:\*/|\Z)")
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*[]}}])")
_TEMPLATE = re.compile(r"(?m)(?:^ *|[:-] )(?:\{[{%]|<%)")
_TYPE_PARAMETERS = re.compile(r"\s*(?:type \w+ *[=\[]|(?:async def|def|class) \w+\[)")


class Flaw(NamedTuple):
    line: int
    message: str


def find_flaws(path: PurePath, data: bytes) -> list[Flaw]:
    suffix = path.suffix.lower()
    data = data.removeprefix(codecs.BOM_UTF8)
    if len(data) > _LARGEST_FILE or not data.strip() or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return []
    text = data.decode(errors="replace")
    try:
        if suffix in (".py", ".pyi", ".pyw"):
            return _python(data)
        if suffix in (".json", ".jsonc"):
            return _json(text, takes_comments=_TAKES_COMMENTS.search(path.as_posix().lower()) is not None)
        if suffix == ".toml":
            return _toml(text)
        if suffix in (".yaml", ".yml"):
            return _yaml(text)
    except (RecursionError, MemoryError):  # too deeply nested to judge
        return []
    grammars = _GRAMMARS.get(suffix, [])
    findings = (list(islice(_parse(grammar, data), _ERRORS_PER_FILE)) for grammar in grammars)
    flaws = min(findings, key=len, default=[])
    if flaws and grammars[0] == "bash.language" and _bash_accepts(data):
        return []
    return [] if flaws and grammars[0] in _WITH_MACROS and _near_a_macro(flaws, text) else flaws


def _bash_accepts(data: bytes) -> bool:
    """Whether `bash -n`, which runs nothing, takes the script. The grammar refuses some valid ones."""
    if sys.platform == "win32":
        return False
    return output_of("bash", "-n", "-O", "extglob", stdin=data, env={}, seconds=5) is not None


def _near_a_macro(flaws: list[Flaw], text: str) -> bool:
    """Whether a flaw is near a macro. The grammar expands none, so all its findings are then doubtful."""
    lines = text.split("\n")
    near = [line for flaw in flaws for line in lines[max(flaw.line - 3, 0) : flaw.line + 1]]
    defined = set(re.findall(r"#[ \t]*define[ \t]+(\w+)", text))
    return any(_MACRO.search(line) or defined.intersection(re.findall(r"\w+", line)) for line in near)


def _python(data: bytes) -> list[Flaw]:
    warnings.filterwarnings("ignore", module="<checked>")
    try:
        compile(data, "<checked>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError as error:
        if sys.version_info < (3, 12) and _TYPE_PARAMETERS.match(error.text or ""):
            return []
        return [Flaw(error.lineno or 1, f"{error.msg} (as Python 3.{sys.version_info.minor} reads it)")]
    except ValueError as error:
        return [Flaw(1, str(error))]
    return []


def _json(text: str, *, takes_comments: bool) -> list[Flaw]:
    for extra in (_COMMENT, _LAST_COMMA) if takes_comments else ():
        text = extra.sub(lambda match: match[1] or " " + "\n" * match[0].count("\n"), text)
    try:
        json.loads(text if text.strip() else "0", parse_int=str)
    except json.JSONDecodeError as error:
        return [Flaw(error.lineno, error.msg)]
    return []


def _toml(text: str) -> list[Flaw]:
    import tomllib

    try:
        tomllib.loads(text)
    except ValueError as error:
        message, _, place = str(error).partition(" (at ")
        line = re.match(r"line (\d+)", place)
        return [Flaw(int(line[1]) if line else text.rstrip().count("\n") + 1, message)]
    return []


def _yaml(text: str) -> list[Flaw]:
    import yaml

    if _TEMPLATE.search(text):
        return []
    try:
        for _ in yaml.parse(text, yaml.SafeLoader):  # builds no values, so any tag passes
            pass
    except yaml.MarkedYAMLError as error:
        return [Flaw(error.problem_mark.line + 1 if error.problem_mark else 1, error.problem or "invalid YAML")]
    except yaml.YAMLError as error:
        return [Flaw(1, str(error).partition("\n")[0])]
    return []


def _parse(grammar: str, data: bytes) -> Iterator[Flaw]:
    from tree_sitter import Parser

    source = _plain_script(data) if grammar.startswith(("javascript", "typescript")) else data
    tree = Parser(_language(grammar)).parse(source + b"\n")
    waiting = [tree.root_node]
    while waiting:
        node = waiting.pop()
        if flawed := [child for child in node.children if child.has_error]:
            waiting += reversed(flawed)
        elif node.has_error:
            start = data[node.start_byte : node.start_byte + 40].decode(errors="ignore").partition("\n")[0].strip()
            message = f"missing `{node.type}`" if node.is_missing else f"cannot parse `{start}`"
            yield Flaw(data[: node.start_byte + 1].rstrip().count(b"\n") + 1, message)


def _plain_script(data: bytes) -> bytes:
    """Rewrites valid code that the grammars refuse, such as a bare & in JSX, keeping its length and validity."""
    data = _UNKNOWN_MODIFIER.sub(lambda match: b" " * len(match[0]), data.replace(b"&", b"|"))
    return _IMPORT_TYPE.sub(lambda match: b"x" * len(match[0]), data)


@cache
def _language(grammar: str) -> "Language":
    from tree_sitter import Language

    module, function = grammar.split(".")
    return Language(getattr(importlib.import_module(f"tree_sitter_{module}"), function)())
