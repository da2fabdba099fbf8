"""A session goes on in its own folder, and in no other, whichever front end opens it."""

import asyncio
from dataclasses import replace

import pytest
from acp import RequestError

from handrail import UsageError
from tests.frontends.acp.editor import Editor
from tests.support.desk import write
from tests.support.rpc import Client, RpcError


def by_run(project, session):
    done = project.run("--resume", session, "--approve", "all")
    return done.stderr if done.returncode == 2 else ""


def by_chat(project, session):
    done = project.command(*project.model_flags, "--resume", session, "--approve", "all", stdin="Go on.")
    return done.stderr if done.returncode == 2 else ""


def by_library(project, session):
    try:
        project.turn(session=session, approve="all")
    except UsageError as error:
        return str(error)
    return ""


def by_server(project, session):
    client = Client(project, *project.model_flags, "--approve", "all")
    try:
        client.initialize()
        assert client.request("handrail/session/load", sessionId=session)["events"]
        client.turn(session)
    except RpcError as error:
        return str(error)
    finally:
        client.close()
    return ""


def by_acp(project, session):
    async def load_and_prompt():
        editor = Editor()
        async with editor.connected(project, "--approve", "all") as agent:
            try:
                await agent.load_session(cwd=str(project.root), session_id=session, mcp_servers=[])
            except RequestError as error:
                return str(error)
            editor.id = session
            await editor.say("Go on.")
            return ""

    return asyncio.run(load_and_prompt())


@pytest.mark.parametrize("resume", [by_run, by_chat, by_library, by_server, by_acp])
def test_another_folder_is_refused_with_the_way_on(project, tmp_path, resume):
    session = project.turn().ended.session_id
    project.model.play(write("a.txt", "a"))
    other, renamed = replace(project, root=tmp_path / "other"), replace(project, root=tmp_path / "renamed")
    other.root.mkdir()

    refusal = resume(other, session)
    assert (f"belongs to {project.root}." in refusal, "that folder" in refusal) == (True, True)
    assert "still exists" in other.command("sessions", "move", session).stderr

    project.root.rename(renamed.root)
    assert f"no longer exists. If it was renamed or moved, run `handrail sessions move {session}`" in resume(
        renamed, session
    )
    assert (list(tmp_path.glob("*/a.txt")), len(project.model.requests)) == ([], 1)

    assert renamed.command("sessions", "move", session).returncode == 0
    assert (resume(renamed, session), renamed.read("a.txt")) == ("", b"a")


def test_a_moved_session_can_still_be_undone(project, tmp_path):
    session = project.turn(write("a.txt", "a"), approve="all").ended.session_id
    renamed = replace(project, root=project.root.rename(tmp_path / "renamed"))
    assert "sessions move" in renamed.command("undo", session, "--yes").stderr
    renamed.command("sessions", "move", session)
    assert (renamed.command("undo", "--yes").stdout, list(renamed.root.iterdir())) == ("Restored a.txt\n", [])


def test_a_folder_that_is_renamed_under_an_open_session_is_not_made_again(project, tmp_path):
    with project.agent(approve="all") as agent:
        agent.run("Hello.")
        project.root.rename(tmp_path / "renamed")
        project.model.play(write("a.txt", "a"))
        ended = agent.run("Write.").events[-1]
    assert (ended.reason, ended.cause.kind, project.root.exists()) == ("error", "missing_folder", False)


def test_the_editor_opens_a_session_of_a_subfolder_there(project, serve):
    folder = project.write("services/api/main.py", "").parent
    session = project.turn(workspace=folder).ended.session_id
    assert serve().request("handrail/session/info", sessionId=session)["workspace"] == str(folder)
