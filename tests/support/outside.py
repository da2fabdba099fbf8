"""Data and programs from outside the project. A test that lacks one skips, saying why; in CI it fails."""

import os
import shutil
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
SHARED = REPOSITORY.parent / "shared"
# Where `.ci/run` installs code-server, llama and ollama, one conda prefix each, and where built models are kept.
PROGRAMS = Path(os.environ.get("TEST_PROGRAMS") or Path.home() / ".cache/handrail-ci")


def _missing(why):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(why)


def shared(name):
    if not (SHARED / name).exists():
        _missing(f"needs ../shared/{name}")
    return SHARED / name


def program(name):
    """A path below PROGRAMS, or a name on PATH."""
    found = PROGRAMS / name if "/" in name else shutil.which(name)
    if not (found and Path(found).exists()):
        _missing(f"needs {name}; see .ci/run")
    return Path(found)
