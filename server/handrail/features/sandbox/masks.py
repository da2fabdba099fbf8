"""Covers the workspace's secret files, in such a way that git and the project's tools still work."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from handrail.features.sandbox.credentials import without_credentials
from handrail.features.sandbox.policy import Rule, StandIns, real
from handrail.system.git import git, git_fields, repository_around

# A comment, since many programs load `.env` at their start and fail if they cannot.
_NOTICE = b"# Handrail's sandbox hides this file, as it may hold secrets.\n"
_SHORT_NOTICE = b"#"
_INDEX_ENTRY = re.compile(r"([^\0]+)\0(?:  .*\n)*?  size: (\d+)\t.*\n")
_TEST_FOLDERS = frozenset({"__tests__", "fixtures", "spec", "test", "testdata", "tests"})
_KEY_SUFFIXES = (".pem", ".key", ".p12", ".pfx", ".jks", ".keystore")
_LARGEST_READ = 2_000_000
_GIT_SETTINGS = re.compile(
    r"user\.(?:name|email)|(?:author|committer|init|alias|merge|rebase|pull|status|safe|filter\.lfs)\..*"
    r"|core\.(?:autocrlf|eol|safecrlf|quotepath|whitespace)|diff\.(?:algorithm|renames)"
)
_OWN_GIT_SETTINGS = {
    # With this filter, git takes a masked file for the version in its index: unchanged, and nothing to add.
    "filter.masked.clean": "git cat-file blob :%f",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "branch.autoSetupMerge": "false",  # it would write to the read-only `.git/config`
}


def is_placeholder(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(_NOTICE)).rstrip(b"\n") in (_NOTICE.rstrip(), _SHORT_NOTICE)
    return False


class Masks:
    """`rules` cover the secret files. `git_settings` is a global git configuration that overlooks them."""

    def __init__(self, root: Path, secrets: Collection[Path], unmasked: Collection[Path], stand_ins: StandIns) -> None:
        """Covers the `secrets`, except those that are `unmasked`."""
        self._stand_ins = stand_ins
        self._masked: list[str] = []
        by_repository: defaultdict[Path | None, list[Path]] = defaultdict(list)
        for path in sorted({real(path) for path in secrets if path not in unmasked}):
            by_repository[repository_around(path.parent)].append(path)
        self.rules = [rule for top, paths in by_repository.items() for rule in self._cover(top, paths)]
        covered = {rule.path for rule in self.rules}
        self.git_settings = self._git_settings(root, {path.name for path in secrets if real(path) not in covered})

    def _cover(self, top: Path | None, paths: list[Path]) -> Iterator[Rule]:
        names = {path: path.relative_to(top).as_posix() for path in paths} if top else {}
        index = top and git(top, "--literal-pathspecs", "ls-files", "-z", "--debug", "--", *names.values())
        tracked = {name: int(size) for name, size in _INDEX_ENTRY.findall(index or "")}
        for path in paths:
            name = names.get(path, "")
            is_test_key = name.endswith(_KEY_SUFFIXES) and not _TEST_FOLDERS.isdisjoint(name.split("/"))
            with suppress(OSError):
                if not (name in tracked and is_test_key) and (rule := self._mask(path, tracked.get(name, 0))):
                    self._masked += [name] if name else []
                    yield rule

    def _mask(self, path: Path, size_in_index: int) -> Rule | None:
        """Returns the rule that covers a file, or None if it turns out to hold nothing secret."""
        if path.is_dir():
            return Rule(path, "hide")
        info, shown = path.stat(), _NOTICE
        if not path.is_file():
            return Rule(path, "hide")
        if info.st_size <= _LARGEST_READ and (path.name == ".npmrc" or path.suffix == ".pem"):
            text = path.read_text("utf-8", "surrogateescape")
            if path.suffix == ".pem" and "BEGIN CERTIFICATE" in text and "PRIVATE KEY" not in text:
                return None
            if path.name == ".npmrc":
                if (public := without_credentials(text)) == text:
                    return None
                shown = public.encode(errors="surrogateescape")
        if size_in_index:  # git takes another size for a change, without running the filter
            shown = (shown if len(shown) <= size_in_index else _SHORT_NOTICE).ljust(size_in_index, b"\n")
        return Rule(path, "read", self._stand_ins.holding(shown, executable=bool(info.st_mode & 0o100)))

    def _git_settings(self, root: Path, unmasked_names: Collection[str]) -> Path:
        """Writes the user's git identity and habits, without what may hold a credential or need a key."""
        fields = git_fields(root, "config", "--global", "--includes", "--list", "-z")
        users = [(key, value) for key, _, value in (field.partition("\n") for field in fields)]
        # A name alone still matches after a command has renamed the folder around the file.
        names = ((name, Path(name).name) for name in self._masked)
        patterns = [f"/{_literal(name)}" if last in unmasked_names else f"**/{_literal(last)}" for name, last in names]
        own = _OWN_GIT_SETTINGS | {
            "core.excludesFile": self._extended(dict(users).get("core.excludesfile"), "ignore", patterns),
            "core.attributesFile": self._extended(
                dict(users).get("core.attributesfile"),
                "attributes",
                [f"{each} filter=masked -text" for each in patterns],
            ),
        }
        settings = [*((key, value) for key, value in users if _GIT_SETTINGS.fullmatch(key)), *own.items()]
        return self._stand_ins.holding(os.fsencode("".join(_setting(*pair) for pair in settings)))

    def _extended(self, configured: str | None, default: str, lines: list[str]) -> str:
        """Returns the path of a copy of one of the user's global git files, with these lines added."""
        own = b""
        with suppress(OSError):
            folder = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
            own = Path(configured or f"{folder}/git/{default}").expanduser().read_bytes()
        return str(self._stand_ins.holding(own + os.fsencode("".join(f"\n{line}" for line in lines) + "\n")))


def _literal(name: str) -> str:
    """Returns a git pattern for this name."""
    return re.sub(r"\s", "?", re.sub(r"[][*?\\]", r"\\\g<0>", name))


def _setting(key: str, value: str) -> str:
    def quoted(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'

    section, _, rest = key.partition(".")
    subsection, _, name = rest.rpartition(".")
    header = f"{section} {quoted(subsection)}" if subsection else section
    return f"[{header}]\n\t{name} = {quoted(value)}\n"
