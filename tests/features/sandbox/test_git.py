"""Git's everyday work on the files that the sandbox protects or masks."""

import pytest

from tests.support.desk import git
from tests.support.sandbox import SECRET, UNREDACTED

SETTINGS = ".vscode/settings.json"


@pytest.fixture(autouse=True)
def branches(machine, project):
    """`work` is checked out. `main` has gone on, with other settings, another tracked secret and a new `.husky`."""

    def commit(files):
        for name, text in files.items():
            project.write(name, text)
        git(project.root, "add", "-f", *files)
        git(project.root, "commit", "-m", "More")

    commit({SETTINGS: "old", ".env.development": "MODE=old\n"})
    git(project.root, "branch", "work")
    commit({SETTINGS: "new", ".env.development": "MODE=newer\n", ".husky/pre-push": "true"})
    git(project.root, "checkout", "work")
    commit({"work.txt": "work"})
    project.write(".git/info/exclude", "launch.json")
    project.write(".vscode/launch.json", "mine")


@pytest.mark.parametrize("command", ["git checkout main", "git rebase main", "git -C . merge main"])
def test_git_switches_them(machine, project, command):
    ran = machine.turn(command, f"git status -s; cat .env.development; echo x > {SETTINGS}")

    assert [result.status for result in ran.results] == ["ok", "error"]
    assert ran.results[1].output.startswith("#\n")
    assert [project.read(name) for name in (SETTINGS, ".env.development")] == [b"new", b"MODE=newer\n"]
    assert git(project.root, "status", "-s") == ""


@pytest.mark.parametrize("then", ["", "git commit -qam Mine; git checkout -q main; git checkout -q work"])
def test_a_command_that_calls_git_still_leaves_nothing_of_its_own(machine, project, then):
    writes = f"echo x | tee {SETTINGS} .vscode/tasks.json .vscode/launch.json; mv .vscode moved"

    (output,) = machine.outputs(f"git stash -q; cat .env {UNREDACTED}; {writes}; {then}")

    assert {path.name: path.read_text() for path in (project.root / ".vscode").iterdir()} == {
        "settings.json": "old",
        "launch.json": "mine",
    }
    assert SECRET not in output.lower()


def test_a_stash_works_beside_a_tracked_secret_that_the_user_has_changed(machine, project):
    project.write(".env.development", SECRET)
    project.write("work.txt", "more work")
    project.write("new.txt", "new")

    outputs = machine.outputs("git status -s", "git stash -qu && cat work.txt .env.development && git stash pop -q")

    assert [output.split() for output in outputs] == [["M", "work.txt", "??", "new.txt"], ["work#"]]
    assert [project.read(name) for name in ("work.txt", ".env.development")] == [b"more work", SECRET.encode()]
    assert " M .env.development" in git(project.root, "status", "-s")


def test_a_remote_branch_is_checked_out_and_a_renamed_one_explained(machine, project):
    git(project.root, "remote", "add", "origin", ".")
    git(project.root, "update-ref", "refs/remotes/origin/fix", "HEAD")
    checked_out, renamed = machine.outputs("git checkout -q -b fix origin/fix", "git branch -m fixed")
    assert (checked_out, "has worked all the same" in renamed) == ("[no output]", True)
    assert git(project.root, "branch", "--show-current") == "fixed\n"
