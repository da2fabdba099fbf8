"""What release 14adb46 stored still opens, whole. `format-1/` has its files, from a project in SAMPLE_ROOT."""

import hashlib
import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.support.desk import sh, tree, write
from tests.support.model import call
from tests.support.project import json_lines

SAMPLES = Path(__file__).with_name("format-1")
SAMPLE_ROOT = "/tmp/sample/app"


def holds(shown, stored):
    """Later releases may add fields."""
    if isinstance(stored, dict):
        return all(holds(shown[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return all(holds(*pair) for pair in zip(shown, stored, strict=True))
    return shown == stored


def install_database(project, sample, name):
    """As if the sample had been written in this test's project."""
    project.home.mkdir(exist_ok=True)
    script = (SAMPLES / sample).read_text(encoding="utf-8")
    with closing(sqlite3.connect(project.home / name)) as db:
        db.executescript(script.replace(SAMPLE_ROOT.encode().hex().upper(), os.fsencode(project.root).hex()))


def install_record(project, folder, name_for):
    """`name_for` gives a project's file name from the hash of its path."""
    sample, own = (name_for(hashlib.sha256(os.fsencode(root)).hexdigest()) for root in (SAMPLE_ROOT, project.root))
    text = (SAMPLES / folder / sample).read_text(encoding="utf-8")
    (project.home / folder).mkdir(parents=True)
    (project.home / folder / own).write_text(text.replace(str(Path(SAMPLE_ROOT).parent), str(project.root.parent)))


def test_a_store_of_format_1_opens_whole_and_goes_on(project):
    install_database(project, "conversation.sql", "handrail.db")
    with closing(sqlite3.connect(project.home / "handrail.db")) as db:
        stored = [json.loads(body) for (body,) in db.execute("SELECT body FROM events ORDER BY seq")]

    assert holds(json_lines(project.command("sessions", "show", "00000000cafe", "--json").stdout), stored)
    assert project.command("sessions", "move", "00000000cafe").returncode == 0  # its own folder is gone
    assert project.run("--resume", "00000000cafe", "And now?").returncode == 0
    for kept in ("The total used a minus.", "Use tabs.", "Thanks.", "undid your changes to total.py"):
        assert kept in project.model.text()
    assert "A mistake." not in project.model.text()


def test_checkpoints_of_format_1_redo_and_undo(project):
    install_database(project, "undo-sessions.sql", "handrail.db")
    install_database(project, "undo-checkpoints.sql", "checkpoints.db")
    project.write("total.py", "print(2 + 3)\n").chmod(0o644)
    project.write("docs/notes.txt", "Notes\n").chmod(0o644)
    (project.root / "docs").chmod(0o755)
    (project.root / "link").symlink_to("total.py")

    assert project.command("undo", "--redo", "--yes").stdout == "Redid later.txt\n"
    assert project.read("later.txt") == b"Later.\n"
    assert [project.command("undo", "--yes").returncode for _ in range(2)] == [0, 0]
    assert tree(project.root) == {"total.py": ("0o100644", b"print(2 - 3)\n"), "old.sh": ("0o100755", b"echo old\n")}


def test_each_kind_of_grant_of_format_1_keeps_its_meaning(project):
    def notify() -> str:
        return "sent"

    install_record(project, "grants", lambda digest: f"{digest[:32]}.json")
    project.write("../lib/a.txt", "far\n")
    project.write(".env", "A=1\n")
    reads = [call("read_file", path=path) for path in ("../lib/a.txt", ".env")]
    granted = [sh("echo other words"), sh("basename $PWD"), *reads, write("n.txt", "n"), call("notify")]
    others = [sh("basename $HOME"), write("../lib/a.txt", "near\n")]

    ran = project.turn(*granted, *others, tools=[notify])

    assert [result.status for result in ran.results] == ["ok"] * len(granted) + ["rejected"] * len(others)


def test_a_trust_record_of_format_1_holds_for_the_same_text_alone(project):
    install_record(project, "trusted", lambda digest: digest)
    for text, status in (('allow = ["printf"]\n', "ok"), ('allow = ["printf", "rm"]\n', "rejected")):
        project.write(".handrail/config.toml", text)
        assert project.turn(sh("printf hi")).results[0].status == status
