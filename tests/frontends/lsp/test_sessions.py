"""Stored sessions, undo and the other methods that an editor may use."""

import pytest

from handrail.frontends.lsp.protocol import TO_CLIENT, TO_SERVER
from tests.support.model import call
from tests.support.outside import REPOSITORY
from tests.support.project import wait_for
from tests.support.rpc import RpcError


def test_a_terminal_session_is_found_paged_renamed_and_deleted(project, serve):
    project.turn("A kumquat.", prompt="Name a fruit.")
    client = serve()
    (found,) = client.request("handrail/session/list", search="KUMQUAT")["sessions"]
    session = found["sessionId"]

    whole = client.request("handrail/session/load", sessionId=session)["events"]
    end = client.request("handrail/session/load", sessionId=session, limit=2)["events"]
    rest = client.request("handrail/session/load", sessionId=session, before=end[0]["seq"])["events"]
    assert (len(end), rest + end) == (2, whole)
    assert client.request("handrail/session/usage", sessionId=session)["context"]["history"] > 0
    assert "A kumquat." in client.request("handrail/session/export", sessionId=session)["markdown"]
    client.request("handrail/session/rename", sessionId=session, title="Fruit")
    assert client.request("handrail/session/list")["sessions"][0]["title"] == "Fruit"

    client.request("handrail/session/delete", sessionId=session)
    with pytest.raises(RpcError, match="no session"):
        client.request("handrail/turn/start", sessionId=session, text="Hello?")


def test_a_second_server_undoes_an_edit_and_keeps_what_was_unsaved(project, model, serve):
    project.write("a.txt", "p\n")
    first = serve()
    first.open("a.txt", "p\nmine\n")
    session = first.new_session()
    model.play(call("read_file", path="a.txt"), call("edit_file", path="a.txt", old="p", new="q"))
    first.turn(session)
    turn = first.events("files_changed")[0]["turn"]
    second = serve()
    uri = second.open("a.txt", "q\nmine\n")

    versions = second.request("handrail/files/versions", sessionId=session, turn=turn, path="a.txt")
    undone = second.request("handrail/files/undo", sessionId=session)

    assert versions == {"before": "p\nmine\n", "after": "q\nmine\n"}
    assert undone["restored"] == ["a.txt"]
    assert second.documents[uri] == project.read("a.txt").decode() == "p\nmine\n"


def test_cancel_ends_a_compaction_that_waits_for_the_model(model, serve):
    client = serve()
    session = client.new_session()
    client.request("handrail/configure", settings={"observe_at": 1, "keep_recent": 0})
    for number in range(3):
        client.turn(session, f"Message {number}. " * 200)
    model.side = model.stall()
    client.send({"jsonrpc": "2.0", "id": "c", "method": "handrail/session/compact", "params": {"sessionId": session}})
    wait_for(lambda: model.side_requests)

    client.request("handrail/turn/cancel", sessionId=session)

    assert client.answer_to("c")["error"]["code"] == -32800
    assert client.turn(session)["reason"] == "completed"


def test_the_manual_names_every_method():
    page = (REPOSITORY / "docs/protocol.md").read_text()

    assert [method for method in TO_SERVER | TO_CLIENT if f"`{method}`" not in page] == []
