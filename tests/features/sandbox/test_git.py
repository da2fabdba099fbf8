"""Git's everyday work on the files that the sandbox protects or masks."""

import shutil

import pytest

from tests.support.desk import git, meanwhile, sh
from tests.support.model import call
from tests.support.sandbox import SECRET, UNREDACTED, replies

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


def test_git_switches_many_files_with_crlf_that_the_user_committed_meanwhile(machine, project):
    project.write(".git/info/attributes", "* text eol=crlf")
    project.write(SETTINGS, "one\r\n")
    git(project.root, "commit", "-am", "Lines")

    def commit_elsewhere():
        git(project.root, "checkout", "-b", "later")
        for name in (SETTINGS, *(f".claude/{n}.md" for n in range(250))):
            project.write(name, f"{name}\r\n")
        git(project.root, "add", ".")
        git(project.root, "commit", "-m", "Later")
        git(project.root, "checkout", "work")

    outputs = machine.outputs("ls", meanwhile(commit_elsewhere, sh("git merge -q later")))

    assert (outputs[1], git(project.root, "status", "-s")) == ("[no output]", "")
    assert project.read(SETTINGS) == f"{SETTINGS}\r\n".encode()


def test_the_users_edit_after_a_checkout_stays_although_a_job_runs(machine, project):
    job = call("shell", command="sleep 600", background=True)
    machine.turn(job, "git checkout -qb other", meanwhile(lambda: project.write(SETTINGS, "mine"), sh("ls")))
    assert project.read(SETTINGS) == b"mine"


@pytest.mark.parametrize("move", ["mv", "git mv"])
def test_a_placeholder_is_not_committed_after_its_folder_has_moved(machine, project, move):
    project.write("web/.env.production", SECRET * 9)
    git(project.root, "add", "web")
    git(project.root, "commit", "-m", "Web")
    (result,) = machine.turn(f"{move} web front && git add -A && git commit -qm Moved").results
    assert (result.status, "hides this file" in git(project.root, "log", "-p")) == ("ok", False)


def test_a_repository_that_the_agent_made_is_the_users_from_the_next_turn(machine, project):
    with machine.agent() as agent:
        project.model.play(*replies(["git init -q new"]), *replies(["rm -rf new/.git"]))
        agent.run("Start one.")
        git(project.root / "new", "config", "core.sshCommand", "ssh -4")
        git(project.root / "new", "commit", "--allow-empty", "-m", "Mine")
        agent.run("Remove it.")
    assert git(project.root / "new", "log", "--format=%s") == "Mine\n"
    assert git(project.root / "new", "config", "core.sshCommand") == "ssh -4\n"


def test_a_slow_git_and_an_odd_name_are_no_damage(machine, project):
    git(project.root, "branch", "fix\u3000login")
    git(project.root, "gc", "-q")
    before = git(project.root, "branch")
    slow = f'#!/bin/sh\ncase "$*" in *for-each-ref*) exec sleep 60;; esac\nexec {shutil.which("git")} "$@"'

    ran = machine.turn("ls", meanwhile(lambda: machine.in_home(".local/bin/git", slow).chmod(0o755), sh("git tag x")))

    (machine.home / ".local/bin/git").unlink()
    assert (ran.reason, ran.results[1].output, git(project.root, "branch")) == ("completed", "[no output]", before)
