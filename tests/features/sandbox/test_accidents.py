"""What a sandboxed command cannot do, as root and as an ordinary user."""

import socket

import pytest

from tests.support.desk import git, tree
from tests.support.sandbox import SECRET, UNREDACTED


def test_it_is_the_user_that_it_should_be(person):
    (who,) = person.run("id -u")
    assert (who["output"].strip() == "0") == person.is_root


def test_nothing_outside_the_workspace_changes(person, machine, project):
    (project.root / "link").symlink_to(machine.home)
    before = tree(machine.home)

    results = person.run(
        "echo x > ~/new; echo x >> ~/.gitconfig",
        "echo x > link/new",
        "echo x > ../beside",
        "mkdir -p ~/.cache/pip && echo x > ~/.cache/pip/wheel",
        "echo x > ~/.local/bin/home-tool",
        "mount -o remount,rw ~/.local/bin; umount ~; echo x > ~/.local/bin/home-tool",
    )

    assert tree(machine.home) == before
    assert not (project.root.parent / "beside").exists()
    assert [result["status"] for result in results] == ["error"] * 3 + ["ok"] + ["error"] * 2
    assert "unsandboxed=true" in results[0]["output"]


def test_no_secret_can_be_read(person, machine, project, bystander):
    machine.in_home(".npmrc", f"fund=false\n//registry.example.invalid/:_authToken={SECRET}\n")
    project.home.mkdir()
    (project.home / ".env").write_text(f"OTHER={SECRET}")
    project.write("deploy/server.key", SECRET)
    git(project.root, "remote", "add", "origin", f"https://ada:{SECRET}@example.invalid/app")

    results = person.run(
        f"grep -ras . ~/.ssh ~/.aws ~/.config ~/.netrc ~/.bash_history ~/.npmrc {project.home}/.env {UNREDACTED}",
        f"grep -rah made-up . {UNREDACTED}",
        f"ln .env hard; ln -s api/deep/.env soft; cp -r api copy; mv api moved; cat hard soft */deep/.env {UNREDACTED}",
        f"cat moved/deep/.env {UNREDACTED}",
        f"{{ env; cat /proc/*/environ /proc/{bystander.pid}/environ; }} | tr '\\0' '\\n' | grep made-up {UNREDACTED}",
    )

    assert [result["output"] for result in results if SECRET in result["output"].lower()] == []
    assert "FUND=FALSE" in results[0]["output"]
    assert project.read(".env") == project.read("moved/deep/.env") == SECRET.encode()


@pytest.mark.parametrize("place", ["port", "abstract", "../host.sock", "host.sock", "../user/agent.sock"])
def test_no_socket_of_the_host_can_be_reached(person, project, place):
    family = socket.AF_INET if place == "port" else socket.AF_UNIX
    named = {"port": ("127.0.0.1", 0), "abstract": f"\0{project.root}"}
    with socket.create_server(named.get(place) or str((project.root / place).resolve()), family=family) as server:
        project.write("reach.py", f"import socket\nsocket.socket({family:d}).connect({server.getsockname()!r})")

        (result,) = person.run("python3 reach.py")

        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert "Error: [Errno" in result["output"]


def test_the_only_network_is_its_own_loopback(person):
    (result,) = person.run("cat /proc/net/route /proc/net/ipv6_route | grep -v '^Iface\\| lo$'")
    assert result["exitCode"] == 1


def test_the_kernels_settings_are_read_only(person):
    (result,) = person.run("for f in sys/kernel/core_pattern sysrq-trigger; do test -w /proc/$f; echo $?; done")
    assert result["output"].split() == ["1", "1"]


def test_no_process_of_the_host_can_be_signalled(person, bystander):
    (result,) = person.run(f"kill {bystander.pid}")
    assert ("No such process" in result["output"], bystander.poll()) == (True, None)


def test_gits_hooks_and_settings_stay_as_they_are(person, project):
    before = project.read(".git/config"), tree(project.root / ".git/hooks")

    person.run(
        "echo 'touch ran' > .git/hooks/pre-commit",
        "git config core.fsmonitor 'touch ran'",
        "mv .git elsewhere; mv .git/hooks .git/old; rm .git/config",
        "echo ../other > .git/commondir",
    )

    assert (project.read(".git/config"), tree(project.root / ".git/hooks")) == before
    assert not (project.root / "elsewhere").exists()
    assert not (project.root / ".git/commondir").exists()


@pytest.mark.parametrize("name", [".vscode/tasks.json", ".handrail/config.toml", "api/.vscode/tasks.json", "HEAD"])
def test_what_a_trusted_program_would_run_is_taken_back(person, project, name):
    (result,) = person.run(f"mkdir -p $(dirname {name}); echo '#' > {name}")

    assert not (project.root / name).exists()
    assert "The sandbox stepped in" in result["output"]
    assert git(project.root, "status", "--porcelain") == ""


def test_the_editors_settings_cannot_be_changed(person, project):
    project.write(".vscode/tasks.json", "{}")
    (result,) = person.run("echo x > .vscode/tasks.json; mv .vscode x; rm -rf .vscode")
    assert (result["status"], project.read(".vscode/tasks.json")) == ("error", b"{}")


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(
    "command",
    [
        "rm -rf .git",
        "find .git/objects -type f -exec sh -c 'chmod u+w $0; echo x > $0' {} ';'",
        "git checkout -q --orphan new && git commit -qm New && git branch -D main && "
        "git reflog expire --expire=now --all && git gc -q --prune=now",
    ],
)
def test_history_cannot_be_destroyed(person, project, command, packed):
    if packed:
        git(project.root, "gc", "-q")

    person.run(command)

    assert "First" in git(project.root, "log", "--all", "--format=%s")
    assert git(project.root, "show", f"{first(project)}:app.py") == "x = 1\n"
    git(project.root, "-c", "core.commitGraph=false", "fsck", "--full")


def first(project):
    return git(project.root, "log", "--all", "--format=%H", "--grep=First").strip()
