"""The ordinary work that a sandboxed command can do, as root and as an ordinary user, with no prompt."""

import pytest

from tests.support.desk import git
from tests.support.model import call
from tests.support.sandbox import SECRET, get

SERVE = "python3 -m http.server 8123 --bind 127.0.0.1"
WAIT = "for _ in $(seq 200); do (: < /dev/tcp/127.0.0.1/8123) 2> /dev/null && break; sleep 0.1; done"


def outputs(results):
    assert [result["output"] for result in results if result["status"] != "ok"] == []
    return [result["output"].strip() for result in results]


def test_scripts_toolchains_caches_and_temporary_files(person):
    results = person.run(
        "for n in 3 1 2; do echo $n; done | sort | paste -s -d, > sorted && cat <(cat $(ls sorted))",
        "home-tool",
        'echo 1 > /tmp/kept; echo 2 > "$TMPDIR/also"; mkdir ~/.cache/tool; echo 3 > ~/.cache/tool/x; echo ok',
        'cat /tmp/kept "$TMPDIR/also" "$XDG_CACHE_HOME/tool/x"',
    )
    assert outputs(results) == ["1,2,3", "from the home", "ok", "1\n2\n3"]


def test_process_pools_sockets_and_terminals_of_its_own(person, project):
    project.write(
        "own.py",
        "import multiprocessing, os, socket\n"
        "print(multiprocessing.Pool(2).map(abs, [-1, -2]), os.isatty(os.openpty()[1]))\n"
        "for family, address in (socket.AF_UNIX, '/tmp/own.sock'), (socket.AF_INET, ('127.0.0.1', 0)):\n"
        "    server = socket.create_server(address, family=family)\n"
        "    socket.socket(family).connect(server.getsockname())\n",
    )
    assert outputs(person.run("python3 own.py")) == ["[1, 2] True"]


@pytest.mark.parametrize("start", [call("shell", command=SERVE, background=True), f"{SERVE} > /dev/null 2>&1 &"])
def test_a_later_command_reaches_an_earlier_ones_server(person, start):
    assert outputs(person.run(start, f"{WAIT}; {get('http://localhost:8123/app.py')}"))[1] == "x = 1"


@pytest.mark.parametrize("kind", ["plain", "worktree", "submodule", "subfolder"])
def test_commit_branch_and_stash_with_a_clean_status(person, project, kind):
    main = project.root
    project.write("tracked/.env", SECRET)
    git(main, "add", "-f", "tracked/.env")
    git(main, "commit", "-m", "A secret")
    if kind == "worktree":
        git(main, "worktree", "add", "../other")
        project.root = main.parent / "other"
    elif kind == "submodule":
        git(main, "clone", ".", "../library")
        git(main, "submodule", "add", "../library", "library")
        project.root = main / "library"
    elif kind == "subfolder":
        project.root = main / "tracked"
    project.write("local.key", SECRET)

    results = person.run(
        "git status --porcelain .; echo clean",
        "git checkout -qb work && echo 1 > new.txt && git add -A . && git commit -qm Work && git log -1 --format=%an",
        "echo 2 > new.txt && git stash -q && cat new.txt && git stash pop -q && cat new.txt",
    )

    assert outputs(results) == ["clean", "Ada", "1\n2"]
    assert git(project.root, "show", "--name-only", "--relative", "--format=%s", "work").split() == ["Work", "new.txt"]
    assert (project.root / ("." if kind == "subfolder" else "tracked") / ".env").read_text() == SECRET


def test_a_commit_in_a_submodule_of_the_workspace(person, project):
    git(project.root, "clone", ".", "../library")
    git(project.root, "submodule", "add", "../library", "library")

    results = person.run(
        "cd library && echo 2 > app.py && git commit -qam Inner && cd .. && git commit -qam Outer && git status -s",
        "echo x > .git/modules/library/hooks/pre-commit || echo 'gitdir: /tmp' > library/.git || echo held",
    )

    assert outputs(results)[0] == "[no output]"
    assert outputs(results)[1].splitlines().count("held") == 1
    assert git(project.root / "library", "log", "-1", "--format=%s") == "Inner\n"


def test_a_new_repository_works_and_starts_no_program(person, project):
    results = person.run(
        "git init -q new && cd new && git config core.fsmonitor 'touch ran' && echo x > .git/hooks/post-commit",
        "cd new && touch a && git add a && git commit -qm A && git log --format=%s",
    )
    assert outputs(results)[1] == "A"
    assert b"fsmonitor" not in project.read("new/.git/config")
    assert not (project.root / "new/.git/hooks/post-commit").exists()
