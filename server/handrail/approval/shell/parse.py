"""Reads a command line with tree-sitter's Bash grammar.

The grammar is made for highlighting, and in corners it splits text otherwise than Bash does. So only listed kinds of
node count as understood, and the text of each word, and between words, is checked again.
"""

import os
import re
import sys
from functools import cache
from itertools import pairwise
from pathlib import Path

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from handrail.approval.shell.script import Command, Redirection, Script
from handrail.approval.shell.words import Word, literal_word, names
from handrail.approval.shell.wrappers import hides_code, inline_script, wrapped_commands

Folders = frozenset[str]

_MOST_CHARACTERS = 200_000
_MOST_COMMANDS = 1_000
_MOST_FOLDERS = 32
_MOST_HEREDOCS = 16
_GROUPS = ("program", "list", "pipeline", "subshell", "compound_statement", "negated_command")
_SIGNS = ("&&", "||", "|", "|&", ";", "&", "(", ")", "{", "}", "!", "$(", "<(", ">(")
_REDIRECTS = ("file_redirect", "herestring_redirect", "heredoc_redirect")
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_RESERVED = names("! { } [[ ]] case do done elif else esac fi for function if in select then until while")
_BLANKS = re.compile(r"(?:[ \t](?:\\\n)*+)*+")
_BLANKS_AND_BREAKS = re.compile(r"(?:[ \t\n](?:\\\n)*+)*+")
_VARIABLE = re.compile(r"\$(?:\w+|\{\w+\}|[?!$#])")
# "$(cat <<'EOF' … EOF)", which stands for just the text between. Models write commit messages so.
_QUOTED_TEXT = re.compile(r""""\$\(cat <<'(\w+)'\n(.*\n)\1\n[ \t]*\)\"""", re.DOTALL | re.ASCII)
# Other alphabets mean nothing to the shell, and the grammar's scanner mishandles some.
_TO_ASCII = bytes(range(128)) + b"x" * 128


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def parse(source: str, folder: Path) -> Script:
    script, folders = Script(source), frozenset({str(folder)})
    if sys.platform == "win32":  # there is no grammar for PowerShell here, so only plain words are understood
        if re.fullmatch(r"\w[\w ./\\:=-]*", source):
            _Parser(script, source, folders).add(Command(tuple(map(Word, source.split())), folders))
        else:
            script.mark_unclear(source, opaque=True)
        return script
    try:
        _Parser(script, source, folders).read()
    except RecursionError:
        script.mark_unclear(source, opaque=True)
    return script


class _Parser:
    def __init__(self, script: Script, source: str, folders: Folders, outer: Command | None = None, offset: int = 0):
        self._script = script
        self._source = source
        self._data = source.encode(errors="surrogatepass")
        self._outer, self._offset = outer, offset
        self._anywhere = folders  # all that a `cd` so far may have led to

    def read(self) -> None:
        source = self._source
        if len(source) > _MOST_CHARACTERS or source.count("<<") > _MOST_HEREDOCS:
            return self._script.mark_unclear(source, opaque=True)
        root = Parser(_language()).parse(self._data.translate(_TO_ASCII)).root_node
        around = self._between(0, root.start_byte) + self._between(root.end_byte, len(self._data))
        if root.has_error or around.strip(" \t\n") or re.search(r"[\0-\x08\x0b-\x1f]", source):
            self._script.mark_unclear(source, opaque=True)
        self._statement(root, self._anywhere)
        return None

    def add(self, command: Command) -> None:
        """Adds a command, and all those that it runs in turn."""
        script, first = self._script, command.words[0]
        if len(script.commands) >= _MOST_COMMANDS:
            return script.mark_unclear(self._source, opaque=True)
        script.commands.append(command)
        if first.text in _RESERVED or hides_code(command):
            script.mark_unclear(" ".join(command.texts), opaque=True)
        if not first.known or first.pattern or first.text in ("pushd", "popd"):
            script.mark_unclear(first.text)
        if first.text == "cd" and command.outer:
            script.mark_unclear(" ".join(command.texts))
        for inner in wrapped_commands(command):
            self.add(inner)
        if inline := inline_script(command):
            offset, code = inline
            if code.known:
                _Parser(script, code.text, command.folders, command, offset).read()
            else:
                self.add(Command((code,), command.folders))
        return None

    def _statement(self, node: Node, folders: Folders) -> Folders:
        """Takes the folders in which it may start, and returns those in which it may end if it succeeds."""
        if node.type == "command":
            return self._command(node, folders, [])
        if node.type == "redirected_statement":
            return self._redirected(node, folders)
        if node.type in _GROUPS or node.type in _SUBSTITUTIONS:
            self._check_gaps(node.children, _BLANKS_AND_BREAKS)
            if [child.type for child in node.children[1:2]] == ["&&"] and node.child_count == 3:
                return self._statement(node.children[2], self._statement(node.children[0], folders))
            for index, child in enumerate(node.children):
                self._statement(child, self._anywhere if index and node.type != "pipeline" else folders)
        elif node.type == "comment":
            if self._between(max(node.start_byte - 1, 0), node.start_byte).strip(" \t\n;"):
                self._mark_unclear(node, opaque=True)
        elif node.type not in _SIGNS:
            self._unknown(node)
        return self._anywhere

    def _unknown(self, node: Node) -> None:
        """Marks a node as not understood, and still collects the commands inside it for the deny rules."""
        hidden = not node.children and node.type != "raw_string" and re.search(r"`|[$<>]\(.", self._text(node))
        self._mark_unclear(node, opaque=bool(hidden))
        for child in node.children:
            if child.type in _SUBSTITUTIONS:
                self._substitution(child, self._anywhere)
            else:
                self._statement(child, self._anywhere)

    def _redirected(self, node: Node, folders: Folders) -> Folders:
        """Reads a redirected statement. The grammar puts later arguments, or a whole list, under the redirection."""
        self._check_gaps(node.children, _BLANKS)
        body, *redirects = node.children
        if body.type == "command":
            return self._command(body, folders, redirects)
        if body.type in _REDIRECTS:
            redirects = node.children
        else:
            self._statement(body, folders)
        if [word for redirect in redirects for word in self._redirect(redirect, self._anywhere)]:
            self._mark_unclear(node, opaque=True)
        return self._anywhere

    def _command(self, node: Node, folders: Folders, redirects: list[Node]) -> Folders:
        self._check_gaps(node.children, _BLANKS)
        assignments: list[Word] = []
        words: list[Word] = []
        for child in (*node.children, *redirects):
            if child.type in _REDIRECTS:
                words += self._redirect(child, folders)
            else:
                (assignments if child.type == "variable_assignment" else words).append(self._word(child, folders))
        if not words or re.match(r"\w+(?:\[.*\])?\+?=", words[0].text):
            self._mark_unclear(node, opaque=True)
            return self._anywhere
        self.add(Command(tuple(words), folders, tuple(assignments), self._outer, self._offset))
        if words[0].text != "cd":
            return folders
        target = words[-1]
        is_plain = len(words) == 2 and target.known and not (target.pattern or target.text.startswith("-"))
        if not is_plain or assignments or redirects or len(self._anywhere) > _MOST_FOLDERS:
            self._mark_unclear(node)
        else:
            paths = [os.path.join(folder, target.text) for folder in folders]
            folders = frozenset(way(path) for path in paths for way in (os.path.normpath, os.path.realpath))
            self._anywhere |= folders
        return folders

    def _redirect(self, node: Node, folders: Folders) -> list[Word]:
        """Returns the command's arguments that follow it."""
        if node.type == "heredoc_redirect":
            return self._heredoc(node, folders)
        parts = [child for child in node.children if child.type != "file_descriptor"]
        if node.type not in _REDIRECTS or not parts:
            self._unknown(node)
            return []
        self._check_gaps(node.children, _BLANKS)
        sign, words = parts[0].type, [self._word(child, folders) for child in parts[1:]]
        if re.search(r"\}\Z", self._between(max(node.start_byte - 1, 0), node.start_byte)):  # {name}>file
            self._mark_unclear(node, opaque=True)
        if sign.endswith("&-") or not words:
            return words
        is_copy = sign.endswith("&") and re.fullmatch(r"\d+|-", words[0].text)
        if sign != "<<<" and not is_copy:
            self._script.redirections.append(Redirection(words[0], ">" in sign, folders))
        return words[1:]

    def _heredoc(self, node: Node, folders: Folders) -> list[Word]:
        head = [child for child in node.children if child.type not in ("heredoc_body", "heredoc_end")]
        self._check_gaps(head, _BLANKS)
        line = self._between(node.start_byte, head[-1].end_byte)
        rest = self._between(head[-1].end_byte, node.end_byte)
        body = _expanded_part(line, rest) if self._between(node.end_byte, node.end_byte + 1) in ("", "\n") else None
        if body is None or re.search(r"[$`\\]", body):
            self._mark_unclear(node, opaque=body is None or bool(re.search(r"`|\$\(|\\\n", body)))
        words: list[Word] = []
        for child in head:
            if child.type in _REDIRECTS:
                words += self._redirect(child, folders)
            elif child.type in (*_GROUPS, *_SIGNS, "command", "redirected_statement"):
                self._statement(child, self._anywhere)
            elif child.type not in ("<<", "<<-", "heredoc_start", "file_descriptor"):
                self._mark_unclear(node, opaque=True)
        return words

    def _word(self, node: Node, folders: Folders) -> Word:
        source = self._text(node)
        if (
            self._between(node.end_byte, node.end_byte + 1) not in ("", *" \t\n;&|<>)")
            or not source
            or source[0] == "#"
        ):
            self._mark_unclear(node, opaque=True)  # to the shell, the word goes on
        if word := literal_word(source):
            if re.search(r"\[.*(?:\$\(|`)", word.text[:1000]):  # built-ins such as `test -v` run what a subscript holds
                self._mark_unclear(node)
            return word
        if (quoted := _QUOTED_TEXT.fullmatch(source)) and not re.search(rf"(?m)^\t*{quoted[1]}", quoted[2]):
            return Word(quoted[2].rstrip("\n"))
        rest, at = "", node.start_byte
        for part in _substitutions(node):
            rest, at = rest + self._between(at, part.start_byte) + "x", part.end_byte
            self._substitution(part, folders)
            if part.type == "process_substitution" and part.byte_range == node.byte_range:
                return Word("/dev/fd/63")
        rest = _VARIABLE.sub("x", rest + self._between(at, node.end_byte))
        if not literal_word(rest):
            self._mark_unclear(node, opaque=bool(re.search(r"[`\n]|[$<>]\((?!\()", rest)))
        return Word(source, known=False)

    def _substitution(self, node: Node, folders: Folders) -> None:
        source = self._text(node)
        if not source.endswith("`"):
            self._statement(node, folders)
        elif re.fullmatch(r"`[^`\\]*`", source):
            _Parser(self._script, source[1:-1], folders).read()
        else:
            self._mark_unclear(node, opaque=True)

    def _check_gaps(self, nodes: list[Node], allowed: re.Pattern[str]) -> None:
        for before, after in pairwise(nodes):
            if not allowed.fullmatch(self._between(before.end_byte, after.start_byte)):
                self._mark_unclear(after, opaque=True)

    def _mark_unclear(self, node: Node, *, opaque: bool = False) -> None:
        self._script.mark_unclear(self._text(node), opaque=opaque)

    def _text(self, node: Node) -> str:
        return self._between(node.start_byte, node.end_byte)

    def _between(self, start: int, end: int) -> str:
        return self._data[start:end].decode(errors="replace")


def _expanded_part(line: str, rest: str) -> str | None:
    """Returns what the shell expands in a here-document, besides plain variables. None if its end is unclear."""
    start = re.fullmatch(r"""\d*<<(-?)[ \t]*(['"]?)(\w+)\2(?:[ \t].*)?""", line, re.ASCII)
    first, *lines = rest.split("\n")
    if not start or line.count("<<") > 1 or first.strip():
        return None
    tabs, quote, name = start.groups()
    if [n for n, each in enumerate(lines, 1) if each.lstrip("\t" if tabs else "") == name] != [len(lines)]:
        return None
    return "" if quote else _VARIABLE.sub("", rest)


def _substitutions(node: Node) -> list[Node]:
    return (
        [node] if node.type in _SUBSTITUTIONS else [each for child in node.children for each in _substitutions(child)]
    )
