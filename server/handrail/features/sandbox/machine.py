"""What a sandbox shows of the machine around the workspace.

Homes are hidden whole, as no list could name all that holds a key. Toolchains are put back read-only, settings files
as copies without credentials, and caches as the session's own folders.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from glob import glob
from pathlib import Path

from handrail.approval.paths import SECRET_FOLDERS, is_secret_file_name
from handrail.features.sandbox.credentials import without_credentials
from handrail.features.sandbox.policy import Rule, StandIns, real
from handrail.system.files import make_private_folder
from handrail.system.scratch import Scratch

_HIDDEN = (
    "/home",
    "/root",
    "/Users",
    "/run",
    "/var/run",
    "/mnt/c/Users",
    "/etc/ssl/private",
    "/etc/shadow",
    "/etc/gshadow",
)
_TEMPORARY = ("/tmp", "/var/tmp")
_TOOLCHAINS = (
    ".asdf .bun/bin .cargo/bin .conda/envs .deno/bin .dotnet .fnm .ghcup .jdks .local/bin .local/lib .local/pipx "
    ".local/share/fnm .local/share/mise .local/share/pipx .local/share/uv/python .local/share/uv/tools "
    ".local/share/virtualenvs .nix-profile .nodenv .nvm .pixi/envs .pyenv .rbenv .rustup .rvm .sdkman .virtualenvs "
    ".volta .cache/ms-playwright .cache/node/corepack .cache/pypoetry/virtualenvs anaconda3 go/bin miniconda3 "
    "miniforge3 micromamba sdk Library/Python Library/Java Library/Caches/ms-playwright"
)
_TOOLCHAIN_VARIABLES = (
    "ANDROID_HOME CONDA_PREFIX DOTNET_ROOT GOROOT JAVA_HOME NVM_DIR PYENV_ROOT RUSTUP_HOME VIRTUAL_ENV "
    "CURL_CA_BUNDLE GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS PIP_CERT REQUESTS_CA_BUNDLE SSL_CERT_FILE"
)
# Folders that many programs share, and so are never one toolchain's.
_SHARED = (".cache", ".cargo", ".config", ".local", ".local/share", ".local/state", "Library")
_SETTINGS_FILES = (
    ".cargo/config.toml .condarc .config/go/env .config/mise/config.toml .config/pip/pip.conf .config/uv/uv.toml "
    ".npmrc .pip/pip.conf .tool-versions .yarnrc"
)
# Each cache's folder in the home, and the variables that lead programs to it or to a folder in it.
_CACHES = {
    ".cache": {
        "XDG_CACHE_HOME": "",
        "PIP_CACHE_DIR": "pip",
        "UV_CACHE_DIR": "uv",
        "GOCACHE": "go-build",
        "GOMODCACHE": "go-mod",
        "YARN_CACHE_FOLDER": "yarn",
        "YARN_GLOBAL_FOLDER": "yarn-global",
        "BUN_INSTALL_CACHE_DIR": "bun",
        "NUGET_PACKAGES": "nuget",
    },
    ".cargo": {"CARGO_HOME": ""},
    ".gradle": {"GRADLE_USER_HOME": ""},
    ".local/share/pnpm/store": {},
    ".local/state": {"XDG_STATE_HOME": ""},
    ".m2": {},
    ".npm": {"npm_config_cache": ""},
    "go/pkg": {},
}


class Machine:
    """`rules` and `variables` hold for a whole session. With `can_mount`, a folder can stand at another path."""

    def __init__(
        self, root: Path, handrail_home: Path, scratch: Scratch, stand_ins: StandIns, *, can_mount: bool
    ) -> None:
        import pwd

        self._stand_ins = stand_ins
        self._own = scratch.sandbox / "own"
        self._can_mount = can_mount
        self.homes = [real(Path.home())]
        with suppress(KeyError):
            self.homes.append(real(pwd.getpwuid(os.getuid()).pw_dir))
        # The sandbox needs a home to put caches in, also where the user has none.
        self.home = (
            self.homes[0] if self.homes[0].is_dir() and self.homes[0].parent != self.homes[0] else Path("/run/home")
        )
        self.homes = [home for home in dict.fromkeys(self.homes) if home.is_dir() and home.parent != home]
        others = (*_HIDDEN, *glob("/etc/ssh/*_key"), str(handrail_home))
        self._hidden = [*self.homes, *(real(path) for path in others if os.path.exists(path))]
        self._temporary = [real(path) for path in _TEMPORARY if os.path.isdir(path)]
        self.variables = {"HOME": str(self.home)}
        self.rules = [
            *self._surroundings(root),
            *(Rule(path, "hide") for path in self._hidden),
            *self._own_folders(),
            *self._toolchains(),
            *self._settings_files(),
            Rule(scratch.outputs, "read"),
            Rule(stand_ins.folder, "read"),
        ]

    def holds_a_home(self, folder: Path) -> bool:
        """Whether showing this folder would show a whole home, or all else that is hidden in one."""
        return any(path.is_relative_to(folder) for path in (*self.homes, Path("/run")))

    def _surroundings(self, root: Path) -> Iterator[Rule]:
        """Shows the folder around a workspace in /tmp, so that a write beside it fails as it does anywhere else."""
        is_temporary = any(folder in root.parent.parents for folder in self._temporary)
        if is_temporary and not any(map(root.is_relative_to, self._hidden)):
            yield Rule(root.parent, "read")

    def _own_folders(self) -> Iterator[Rule]:
        def own(name: str, path: Path) -> Rule:
            make_private_folder(source := self._own / name)
            return Rule(path, "write", source) if self._can_mount else Rule(source, "write")

        temporary = [own(path.as_posix().replace("/", "_"), path) for path in self._temporary]
        self.variables |= dict.fromkeys(("TMPDIR", "TEMP", "TMP", "XDG_RUNTIME_DIR"), str(temporary[0].path))
        yield from temporary
        for name, variables in _CACHES.items():
            yield (cache := own(name.replace("/", "_"), self.home / name))
            self.variables |= {variable: str(cache.path / below) for variable, below in variables.items()}

    def _toolchains(self) -> Iterator[Rule]:
        on_path = [real(folder) for folder in os.environ.get("PATH", "").split(os.pathsep) if os.path.isabs(folder)]
        self.variables["PATH"] = os.pathsep.join(dict.fromkeys(map(str, on_path)))
        places = [home / name for home in self.homes for name in _TOOLCHAINS.split()]
        places += (real(os.environ[name]) for name in _TOOLCHAIN_VARIABLES.split() if os.environ.get(name))
        places += [real(sys.base_prefix) / "bin", real(sys.base_prefix) / "lib", *self._installations(on_path)]
        shown: list[Path] = []
        for place in sorted(filter(self._may_show, set(places))):
            if not any(map(place.is_relative_to, shown)):
                shown.append(place)
                yield Rule(place, "read", real(place) if place.is_symlink() else None)
                with suppress(OSError):
                    secret = (entry for entry in os.scandir(place) if is_secret_file_name(entry.name))
                    yield from (Rule(Path(e.path), "hide") for e in secret if e.is_file(follow_symlinks=False))

    def _installations(self, on_path: list[Path]) -> Iterator[Path]:
        """Yields the folders on PATH, what their links lead to, and the installation around each `bin`.

        A script may lie in another of the user's projects, of which nothing else may be shown.
        """
        folders, targets = set(filter(self._may_show, on_path)), set[Path]()
        for folder in folders:
            with suppress(OSError):
                targets |= {real(entry.path) for entry in os.scandir(folder) if entry.is_symlink()}
        yield from (path for path in targets if path.is_file())
        for folder in folders | {path.parent for path in targets if path.parent.name == "bin"}:
            has_libraries = any((folder.parent / name).is_dir() for name in ("lib", "libexec", "versions"))
            yield from (folder, folder.parent) if has_libraries and not (folder.parent / ".git").exists() else [folder]

    def _may_show(self, place: Path) -> bool:
        """Whether it lies in a hidden folder, and is no wider than one program's own."""
        covered = [*self._hidden, *self._temporary]
        if not any(folder in place.parents for folder in covered) or not os.path.exists(place):
            return False
        too_wide = (*covered, *(home / name for home in self.homes for name in _SHARED))
        return not any(each.is_relative_to(real(place)) for each in too_wide) and SECRET_FOLDERS.isdisjoint(place.parts)

    def _settings_files(self) -> Iterator[Rule]:
        for path in (self.home / name for name in _SETTINGS_FILES.split()):
            with suppress(OSError):
                text = path.read_text("utf-8", "replace")
                if (public := without_credentials(text)) == text and not self._can_mount:
                    yield Rule(real(path), "read")
                else:
                    yield Rule(path, "read", self._stand_ins.holding(public.encode()))
