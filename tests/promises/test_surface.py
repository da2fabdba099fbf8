"""A program written against a release keeps working: all that a release offered is still there."""

from pathlib import Path

from tests.promises.surface import surface


def test_all_that_was_released_is_still_offered():
    released = Path(__file__).with_name("released.txt").read_text(encoding="utf-8").splitlines()
    assert {line.split()[0] for line in released} == {"python", "command", "setting", "method", "event"}
    assert sorted(set(released) - set(surface())) == []
