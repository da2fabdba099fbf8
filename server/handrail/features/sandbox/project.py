"""The sandbox's view of the workspace, and the check after each command of what it left there.

What exists and names programs is read-only. A rule cannot cover what does not exist yet, and a placeholder would
litter the project, so such a thing is moved aside after the command that made it.
"""

import os
import shutil
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from handrail.approval.paths import INSTALLED_PACKAGES, SECRET_FOLDERS, STARTS_PROGRAMS, is_secret_file_name
from handrail.features.sandbox import repositories
from handrail.features.sandbox.committed import OpenEntry, committed_files, files_in, not_in_history
from handrail.features.sandbox.history import History
from handrail.features.sandbox.masks import Masks, is_placeholder
from handrail.features.sandbox.own_secrets import OwnSecrets
from handrail.features.sandbox.policy import Rule, StandIns, real
from handrail.system.files import digest, make_private_folder, write_atomically
from handrail.system.home import Home
from handrail.system.paths import name_in
from handrail.system.scan import Scan
from handrail.system.scratch import Scratch
from handrail.system.stamps import stamp_fields

# An entry by its folder's inode, its name and its link's target. It stays the same when a folder above is renamed.
_Identity = tuple[int, str, str]
_MOST_PROTECTED = 400  # each costs a mount, and changes to the rest are taken back


def _starts_programs(name: str) -> bool:
    return name.lower() in STARTS_PROGRAMS or name.lower().endswith(".code-workspace")


def _is_wanted(name: str) -> bool:
    return _starts_programs(name) or name.lower() in SECRET_FOLDERS or is_secret_file_name(name)


def _is_skipped(name: str) -> bool:
    return name in INSTALLED_PACKAGES or name.lower() in SECRET_FOLDERS or name == ".git"


class Project:
    """`top` is the repository around the workspace, or else the workspace. Its other files can be read."""

    def __init__(self, root: Path, top: Path, home: Home, scratch: Scratch, stand_ins: StandIns) -> None:
        self._root = root
        self._top = top
        self._home = home
        self._scratch = scratch
        self._stand_ins = stand_ins
        self._scans: dict[Path, Scan] = {}
        self._writable: Sequence[Path] = [root]
        self._readable: Sequence[Path] = [top]
        self._protected: list[Path] = []
        self._secrets: list[Path] = []
        self._own = OwnSecrets()
        # The files and folders that start programs, such as `.vscode` and git's hooks.
        self._program_files: list[Path] = []
        self._dot_gits: list[Path] = []
        # The user's git folders are guarded by rules. Those that commands made are only made harmless.
        self._users_folders: list[Path] = []
        self._made_here: set[int] = set()
        self._accepted: set[_Identity] = set()
        self._cleaned: dict[Path, object] = {}
        self._hook_places: dict[Path, tuple[object, list[Path]]] = {}
        self._histories: dict[Path, History] = {}
        # What git may switch in a sandbox that still runs.
        self._open_entries: dict[Path, OpenEntry] = {}
        self._open_secrets: set[Path] = set()

    def accept(self, writable: Sequence[Path], readable: Sequence[Path], protected: Sequence[Path]) -> None:
        """Takes all that is there now for the user's own.

        `writable` and `readable` are granted besides the workspace, and `protected` is what `protect` matches.
        """
        self._protected = [path for path in protected[:_MOST_PROTECTED] if path.exists() and real(path) == path]
        self._writable, self._readable = [self._root, *writable], [self._top, *readable]
        self.scan()
        self._own.renew(self._secrets)
        self._users_folders = [folder for folder in self._git_folders() if _inode(folder) not in self._made_here]
        self._add_gits_own_files()
        self._accepted = set(map(_identity, (*self._program_files, *self._dot_gits)))
        with_objects = (folder for folder in self._users_folders if (folder / "objects").is_dir())
        self._histories = {
            folder: self._histories.get(folder) or History(folder, self._vault(folder)) for folder in with_objects
        }
        for history in self._histories.values():
            history.save()

    def open_to_git(self) -> bool:
        """Works out which program files and secret files git may switch. Returns whether there are any."""
        entries = (OpenEntry.of(path) for path in self._program_files)
        self._open_entries = {path: each for path, each in zip(self._program_files, entries, strict=True) if each}
        # Any command could read these from git anyway.
        self._open_secrets = {path for path in self._secrets if path.is_file() and committed_files(path)}
        return bool(self._open_entries or self._open_secrets)

    def close_to_git(self) -> None:
        self._open_entries, self._open_secrets = {}, set()

    def adopt(self, is_named: Callable[[Path], bool]) -> Iterator[str]:
        """Leaves the secret files that the agent has just made uncovered, and yields a note on each mere copy."""
        for path in self._own.adopt(filter(is_named, self._secrets)):
            if is_placeholder(path):
                yield f"{name_in(self._root, path)} is a copy of the sandbox's placeholder, not of the secret file"

    def fingerprint(self) -> object:
        """Returns a value that changes whenever the rules would, or a file that one covers was replaced."""
        covered = (
            *self._writable,
            *self._readable,
            *self._users_folders,
            *self._users_pointers(),
            *self._program_files,
        )
        objects = [frozenset(history.read_only) for history in self._histories.values()]
        secrets = (path for path in self._secrets if path not in self._own)
        return {path: _version(path) for path in (*covered, *self._protected, *secrets)}, objects

    def rules(self, may_show: Collection[Path], *, for_git: bool) -> tuple[list[Rule], Masks]:
        """Returns the rules, and the masks among them. Secrets in `may_show` are not covered."""
        opened, shown = (self._open_entries, self._open_secrets) if for_git else ({}, set())
        rules = [*(Rule(path, "read") for path in self._readable), *(Rule(path, "write") for path in self._writable)]
        rules += (rule for entry in opened.values() for rule in entry.rules())
        closed = (path for path in self._program_files if path not in opened)
        guarded = (real(path) for path in (*closed, *self._users_pointers()) if path.exists())
        rules += (Rule(path, "read") for path in guarded if self._can_be_written(path))
        rules += (Rule(path, "read") for path in self._protected)
        for folder in self._users_folders:
            rules += repositories.git_rules(folder, self._stand_ins)
        rules += (Rule(Path(path), "read") for history in self._histories.values() for path in history.read_only)
        unmasked = {path for path in self._secrets if real(path) in may_show or path in shown or path in self._own}
        masks = Masks(self._root, self._secrets, unmasked, self._stand_ins)
        return [*rules, *masks.rules], masks

    def check(self) -> Iterator[str]:
        """Takes back what commands have left since `accept` despite the rules, and yields what it did."""
        self.scan()
        self._add_gits_own_files()
        new = [path for path in self._program_files if _identity(path) not in self._accepted]
        # Git's own files come first, as all that follows runs git.
        left = [path for path in new if any(map(path.is_relative_to, self._users_folders))]
        new_gits = (path for path in self._dot_gits if _identity(path) not in self._accepted)
        left += (path for path in new_gits if not all(map(self._can_be_written, repositories.git_folders(path))))
        yield from map(self._move_aside, filter(os.path.lexists, sorted(left)))
        for folder in self._git_folders():
            if folder not in self._users_folders and folder.is_dir() and not self._is_renamed(folder):
                self._made_here.add(_inode(folder))
                yield from self._make_harmless(folder)
        tips = {tip for history in self._histories.values() for tip in history.users_tips}
        for path in filter(os.path.lexists, new):
            if not (files := files_in(path)) or not_in_history(path, files, tips):
                yield self._move_aside(path)
        for entry in self._open_entries.values():
            for path in entry.foreign_files(tips):
                yield self._move_aside(path)
                entry.restore(path)
        for folder, history in self._histories.items():
            if folder.is_dir():
                yield from history.repair()

    def hand_over(self) -> None:
        """Makes the repositories that commands created the user's, who may now work in them."""
        self._made_here.clear()

    def check_objects(self) -> Iterator[str]:
        """Repairs only git's object files that were overwritten, which neither git nor the user ever does."""
        for history in self._histories.values():
            yield from history.repair_overwritten()

    def close(self) -> None:
        shutil.rmtree(self._scratch.sandbox / "history", ignore_errors=True)

    def scan(self) -> None:
        """Finds the `.git` entries, the program files and the secrets as they are now."""
        tops = {*self._readable, *self._writable}
        outermost = (top for top in tops if top.is_dir() and tops.isdisjoint(top.parents))
        self._scans = {top: self._scans.get(top) or Scan(top, _is_wanted, _is_skipped) for top in outermost}
        found = sorted(Path(path) for scan in self._scans.values() for path in scan.paths())
        self._dot_gits = [path for path in found if path.name == ".git"]
        named = [path for path in found if path.name != ".git" and _starts_programs(path.name)]
        # With a HEAD at its top, git would take the workspace itself for a git folder.
        head = [self._root / "HEAD"] if os.path.isfile(self._root / "HEAD") else []
        self._program_files = [path for path in (*named, *head) if self._can_be_written(path)]
        self._secrets = [
            *(path for path in found if path.name.lower() in SECRET_FOLDERS),
            *(path for path in found if is_secret_file_name(path.name) and not path.is_dir()),
            *(Path(folder) for scan in self._scans.values() for folder in scan.unlistable),
        ]

    def _add_gits_own_files(self) -> None:
        """Adds the hooks and settings of the user's repositories to the program files."""
        for folder in self._users_folders:
            own = [folder / name for name in repositories.NAME_PROGRAMS]
            version = [stamp_fields(path.stat()) for path in own if path.exists()]
            if self._hook_places.get(folder, (None,))[0] != version:
                top = folder.parent if folder.name == ".git" else self._top
                self._hook_places[folder] = version, list(repositories.named_by_settings(folder, top))
            others = (path for path in self._hook_places[folder][1] if path not in self._writable)
            self._program_files += (
                path for path in (*own, *others) if os.path.lexists(path) and self._can_be_written(path)
            )

    def _git_folders(self) -> list[Path]:
        """Returns those in writable folders, and those of the workspace's own repository wherever they are."""
        found: list[Path] = []
        for dot_git in self._dot_gits:
            folders = repositories.git_folders(dot_git)
            is_own = dot_git.parent == self._top and folders
            if is_own and (folders[0] == dot_git or repositories.is_linked_back(dot_git, folders[0])):
                found += folders
            else:
                found += filter(self._can_be_written, folders)
        return list(dict.fromkeys(found))

    def _users_pointers(self) -> list[Path]:
        """Returns the `.git` files of the user's worktrees and submodules."""
        files = (path for path in self._dot_gits if path.is_file())
        return [path for path in files if set(repositories.git_folders(path)[:1]) <= set(self._users_folders)]

    def _is_renamed(self, folder: Path) -> bool:
        """Whether it is one of the user's git folders under another path, and so still guarded by its rules."""
        return _identity(folder / "config") in self._accepted

    def _can_be_written(self, path: Path) -> bool:
        return any(map(path.is_relative_to, (*self._writable, *self._users_folders)))

    def _make_harmless(self, folder: Path) -> Iterator[str]:
        yield from map(self._move_aside, repositories.hooks_in(folder))
        for file in (folder / name for name in repositories.SETTINGS_FILES):
            if file.is_symlink():
                yield self._move_aside(file)
            elif file.is_file() and self._cleaned.get(file) != _version(file):
                before = file.read_bytes()
                if removed := ", ".join(repositories.remove_risky_settings(file)):
                    write_atomically(copy := self._home.new_aside_folder() / file.name, before, private=True)
                    name = name_in(self._root, file)
                    yield f"{removed} may start programs, and was removed from {name}. The whole file is kept as {copy}"
                self._cleaned[file] = _version(file)

    def _move_aside(self, path: Path) -> str:
        """Moves an entry to where the user can get it back, in case it was their own."""
        make_private_folder(aside := self._home.new_aside_folder())
        if not os.access(path.parent, os.W_OK):
            path.parent.chmod(path.parent.stat().st_mode | 0o700)
        shutil.move(path, aside / path.name)
        name = name_in(self._root, path)
        return f"{name} can make other programs run commands, so it was moved to {aside}. The user can move it back"

    def _vault(self, folder: Path) -> Path:
        return self._scratch.sandbox / "history" / digest(os.fsencode(folder))[:12]


def _inode(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_ino
    return 0


def _identity(path: Path) -> _Identity:
    return _inode(path.parent), path.name, os.readlink(path) if path.is_symlink() else ""


def _version(path: Path) -> object:
    """Returns a folder's inode, or a file's whole stamp."""
    with suppress(OSError):
        info = path.stat()
        return info.st_ino if path.is_dir() else stamp_fields(info)
    return None
