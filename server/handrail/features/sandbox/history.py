"""Keeps one repository's history from being destroyed, although commands may commit, branch and rebase.

Large object files are read-only in the sandbox. Small ones are copied before a command, and put back if it removed or
damaged them. A commit that no ref and no reflog reaches any more gets a ref, so that git never prunes it.
"""

import filecmp
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from handrail.features.sandbox.policy import real
from handrail.system.files import make_private_folder, write_atomically
from handrail.system.git import GIT_SECONDS, git
from handrail.system.paths import listed
from handrail.system.scan import Scan
from handrail.system.stamps import stamp_fields

_OBJECT_FILE = re.compile(r"[\da-f]{38,62}|pack-[\da-f]+\.(?:pack|idx)")
_HEAD = re.compile(rb"ref: refs/\S+\s*|[\da-f]{40,64}\s*")
_LARGEST_COPY = 1_000_000
_MOST_READ_ONLY = 400  # each costs a mount
_CHECKED_EACH_TIME = 300
_REMEMBERED_COMMITS = 500


class History:
    """`read_only` has the object files that the sandbox must protect, and `users_tips` the user's own commits."""

    def __init__(self, folder: Path, vault: Path) -> None:
        self.read_only: set[str] = set()
        self.users_tips: set[str] = set()
        self._folder = folder
        self._vault = vault
        self._objects = Scan(folder / "objects", lambda name: bool(_OBJECT_FILE.fullmatch(name)), "info".__eq__)
        self._ref_files = Scan(folder / "refs", bool, lambda _: False)
        self._copied: dict[str, object] = {}
        self._stamps: object = None
        self._refs: dict[str, str] = {}
        self._small_files: dict[Path, bytes] = {}
        # The commits that refs have named, each with such a ref's name.
        self._tips: dict[str, str] = {}

    def save(self) -> None:
        """Takes the repository as it is now for the user's own."""
        present = set(self._objects.paths())
        self.read_only &= present
        self._copied = {path: stamp for path, stamp in self._copied.items() if path in present}
        for path in present - self.read_only - self._copied.keys():
            with suppress(FileNotFoundError):  # git is packing it
                info = os.lstat(path)
                is_large = info.st_size > _LARGEST_COPY or os.path.basename(path).startswith("pack-")
                if is_large and len(self.read_only) < _MOST_READ_ONLY:
                    self.read_only.add(path)
                else:
                    make_private_folder(self._vault)
                    shutil.copyfile(path, self._copy_of(path))
                    self._copied[path] = stamp_fields(info)
        if self._stamps != self._ref_stamps():
            with suppress(TimeoutError):
                self._save_refs()

    def repair(self) -> Iterator[str]:
        """Undoes the damage since `save`, and yields what it did."""
        refs_changed = self._stamps != self._ref_stamps()
        was_broken = refs_changed and self._restore_frame()
        yield from self._put_back(self._removed_objects())
        if refs_changed or len(self._copied) <= _CHECKED_EACH_TIME:
            yield from self.repair_overwritten()
        if refs_changed and self._stamps is not None:
            with suppress(TimeoutError):
                yield from self._repair_refs(was_broken)

    def repair_overwritten(self) -> Iterator[str]:
        """Checks each copied object file that still exists, which `repair` leaves out where there are many."""
        damaged = [path for path in self._copied if os.path.lexists(path) and self._is_damaged(path)]
        yield from self._put_back(damaged)

    def _save_refs(self) -> None:
        """Remembers the refs. What has changed since the last command is the user's doing."""
        stashes = (self._git("log", "--walk-reflogs", "--format=%H", "refs/stash") or "").split()
        if (refs := self._read_refs()) is None:
            self._stamps = None  # nothing to repair from
            return
        self.users_tips |= set(refs.values()) - set(self._refs.values())
        self._tips = dict.fromkeys(stashes, "refs/stash")
        self._remember_refs(refs)

    def _repair_refs(self, was_broken: bool) -> Iterator[str]:
        refs = self._read_refs()
        head = self._small_files.get(self._folder / "HEAD", b"").decode(errors="replace").removeprefix("ref: ").strip()
        lost_own_branch = head in self._refs and head not in (refs or {}) and "HEAD" not in (refs or {})
        if refs is None or was_broken or lost_own_branch:
            self._restore_refs(refs)
            refs = self._read_refs()
            yield "git's refs were removed or damaged, and are restored"
        if kept := self._keep_lost_commits(refs or {}):
            yield f"commits that nothing reached are kept as {listed(kept, 5)}; `git update-ref -d` lets one go"
        self._remember_refs(self._read_refs() or {} if kept else refs or {})

    def _restore_frame(self) -> bool:
        """Puts back what git needs to see a repository at all. Returns whether anything was missing."""
        missing = not (self._folder / "refs").is_dir()
        _make_real_folder(self._folder / "refs", self._folder)
        for path, data in self._small_files.items():
            if path.parent.is_dir() and not (
                path.is_file() and (path.name != "HEAD" or _HEAD.fullmatch(path.read_bytes()))
            ):
                _replace(path, data)
                missing = True
        return missing

    def _removed_objects(self) -> list[str]:
        """Returns the object files that are gone, and were not just packed."""
        gone = {"".join(Path(path).parts[-2:]): path for path in self._copied.keys() - self._objects.paths()}
        answers = self._git("cat-file", "--batch-check", stdin="\n".join(gone)) if gone else ""
        for line in (answers or "").splitlines():
            if not line.endswith(" missing"):
                del self._copied[gone.pop(line.split()[0])]
        return list(gone.values())

    def _put_back(self, paths: list[str]) -> Iterator[str]:
        for path in paths:
            _make_real_folder(Path(path).parent, self._folder)
            _replace(Path(path), self._copy_of(path).read_bytes())
            self._copied[path] = stamp_fields(os.lstat(path))
        if paths:
            yield f"{len(paths):,} of git's objects were removed or damaged, and are restored"

    def _is_damaged(self, path: str) -> bool:
        with suppress(OSError):
            if (stamp := stamp_fields(os.lstat(path))) == self._copied[path]:
                return False
            if filecmp.cmp(path, self._copy_of(path), shallow=False) and not os.path.islink(path):
                self._copied[path] = stamp  # git only renewed its time
                return False
        return True

    def _restore_refs(self, refs: dict[str, str] | None) -> None:
        if refs is None:
            with suppress(FileNotFoundError):
                (self._folder / "packed-refs").replace(self._folder / "packed-refs.damaged")
        missing = {name: commit for name, commit in self._refs.items() if name not in (refs or {}) and name != "HEAD"}
        for name in missing:
            _make_real_folder((self._folder / name).parent, self._folder)
            with suppress(OSError):
                (self._folder / name).unlink()  # git would not write over a damaged one
        self._git("update-ref", "--no-deref", "--stdin", stdin="".join(f"update {n} {c}\n" for n, c in missing.items()))
        for head in (path for path in self._small_files if path.name == "HEAD"):
            if not head.with_name("index").exists():
                git("/", f"--git-dir={head.parent}", "read-tree", "HEAD")

    def _keep_lost_commits(self, refs: dict[str, str]) -> list[str]:
        if not (former := self._tips.keys() - set(refs.values())):
            return []
        listing = self._git("rev-list", "--ignore-missing", *former, "--not", "--all", "--reflog") or ""
        lost = {
            f"refs/kept/{self._tips[c].rpartition('/')[2]}-{c[:8]}": c for c in former.intersection(listing.split())
        }
        self._git("update-ref", "--stdin", stdin="".join(f"update {name} {commit}\n" for name, commit in lost.items()))
        return sorted(lost)

    def _read_refs(self) -> dict[str, str] | None:
        """Returns what each ref names, or None if git cannot read them. A slow git is no sign of damage, and raises."""
        deadline = time.monotonic() + GIT_SECONDS
        if (listing := self._git("for-each-ref", "--format=%(refname) %(objectname)")) is None:
            if time.monotonic() >= deadline:
                raise TimeoutError
            return None
        refs = dict(line.split(" ") for line in listing.split("\n") if line)
        head = self._git("rev-parse", "--verify", "--quiet", "HEAD")
        return refs | {"HEAD": head.strip()} if head else refs

    def _remember_refs(self, refs: dict[str, str]) -> None:
        self._refs, self._stamps = refs, self._ref_stamps()
        # A stash that a command makes is meant to be dropped again.
        named = {commit: name for name, commit in reversed(refs.items()) if name != "refs/stash"}
        self._tips = dict(list(self._tips.items())[-_REMEMBERED_COMMITS:]) | named
        folders = (self._folder, *self._folder.glob("worktrees/*"))
        files = (folder / name for folder in folders for name in ("HEAD", "gitdir"))
        self._small_files = {path: path.read_bytes() for path in files if path.is_file()}

    def _ref_stamps(self) -> object:
        names = ("HEAD", "packed-refs", "refs", "reftable", "logs/HEAD", "logs/refs/heads", "logs/refs/stash")
        stamps = {}
        for path in (*self._ref_files.paths(), *(os.path.join(self._folder, name) for name in names)):
            with suppress(OSError):
                stamps[path] = stamp_fields(os.lstat(path))
        return stamps

    def _copy_of(self, path: str) -> Path:
        return self._vault / "".join(Path(path).parts[-2:])

    def _git(self, *arguments: str, stdin: str = "") -> str | None:
        return git("/", f"--git-dir={self._folder}", *arguments, stdin=stdin)


def _make_real_folder(folder: Path, top: Path) -> None:
    """Creates a folder below `top`, removing any link or file that a command put on the way to it."""
    if folder != top and (real(folder) != folder or not folder.is_dir()):
        _make_real_folder(folder.parent, top)
        if folder.is_symlink() or folder.is_file():
            folder.unlink()
        folder.mkdir(exist_ok=True)


def _replace(path: Path, data: bytes) -> None:
    path.unlink(missing_ok=True)  # it may be read-only, or a link
    write_atomically(path, data)
