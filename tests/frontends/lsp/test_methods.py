"""The methods that the other files here do not call."""

import re

import pytest

from handrail.frontends.lsp.protocol import TO_CLIENT, TO_SERVER
from tests.support.desk import sh, write
from tests.support.model import Raw, failure, sse
from tests.support.outside import REPOSITORY
from tests.support.project import wait_for
from tests.support.rpc import RpcError


def test_every_method_is_used_by_a_test_over_the_wire():
    tests = "".join(path.read_text() for path in (REPOSITORY / "tests/frontends/lsp").glob("*.py"))
    assert sorted({*TO_SERVER, *TO_CLIENT} - {"handrail/event"} - set(re.findall(r'"(handrail/[\w/]+)"', tests))) == []


def test_the_providers_are_listed_with_their_key_variables(serve):
    providers = {each["name"]: each for each in serve().request("handrail/model/providers")["providers"]}
    assert (providers["anthropic"]["keyVariable"], providers["ollama"]["example"]) == ("ANTHROPIC_API_KEY", "")


def test_the_model_is_tested_with_one_request(model, serve):
    client = serve()
    session = client.new_session()
    model.play("OK.", failure(401, "Wrong key."))
    good, bad = (client.request("handrail/model/test", sessionId=session) for _ in range(2))
    assert (good["ok"], good["cause"], bad["ok"], bad["cause"]["kind"]) == (True, None, False, "bad_key")
    assert [cause["kind"] for cause in good["warningCauses"]] == ["no_price", "unknown_window"]
    assert len(model.requests) == 2


def test_close_ends_the_turn_and_the_session_opens_again(model, serve):
    client = serve()
    session = client.new_session()
    model.play(model.stall("Hm"))
    client.request("handrail/turn/start", sessionId=session, text="Go.")
    wait_for(lambda: client.events("text_delta"))
    client.request("handrail/session/close", sessionId=session)
    assert (client.events()[-1]["reason"], client.turn(session)["reason"]) == ("cancelled", "completed")


def test_trust_puts_the_folders_settings_in_force(project, serve):
    project.write(".handrail/config.toml", 'approve = "edits"')
    client = serve()
    session = client.new_session()
    client.turn(session)
    assert client.events("notice")[0]["cause"]["kind"] == "untrusted_settings"
    client.request("handrail/session/trust", sessionId=session)
    assert client.request("handrail/session/info", sessionId=session)["approve"] == "edits"


def test_grants_of_both_kinds_are_listed_and_revoked(model, serve):
    client = serve()
    session = client.new_session()
    decisions = iter(["always", "session", "reject", "reject"])
    client.handlers["handrail/approve"] = lambda _: {"decision": next(decisions)}
    model.play(sh("echo a"), sh("printf b"))
    client.turn(session)
    listed = client.request("handrail/grants/list", sessionId=session)
    assert listed == {"rules": ["command: echo"], "sessionRules": ["command: printf"]}

    client.request("handrail/grants/revoke", sessionId=session, rules=listed["rules"] + listed["sessionRules"])

    model.play(sh("echo a"), sh("printf b"))
    assert client.turn(session)["refused"] == 2
    assert serve().request("handrail/grants/list", sessionId=session) == {"rules": [], "sessionRules": []}


def test_redo_puts_an_undone_file_back(project, model, serve):
    client = serve()
    session = client.new_session()
    model.play(write("a.txt", "a"))
    client.turn(session)
    client.request("handrail/files/undo", sessionId=session)
    redone = client.request("handrail/files/redo", sessionId=session)
    assert (redone["restored"], redone["redo"], project.read("a.txt")) == (["a.txt"], True, b"a")
    project.write("a.txt", "mine")
    assert client.request("handrail/files/undo", sessionId=session)["keptKinds"] == {"a.txt": "changed_since"}


def test_after_a_rewind_a_reused_call_id_is_a_new_call(project, model, serve):
    function = {"name": "write_file", "arguments": '{"path": "a.txt", "content": "a"}'}
    same_id = {
        "choices": [{"delta": {"tool_calls": [{"id": "call_0", "function": function}]}, "finish_reason": "stop"}]
    }
    client = serve()
    session = client.new_session()
    model.play(Raw(sse(same_id)))
    client.turn(session, "A mistake.")

    to = client.events("user_message")[0]["seq"]
    client.request("handrail/session/rewind", sessionId=session, to=to, files=True)

    assert not (project.root / "a.txt").exists()
    later = serve()
    model.play(Raw(sse(same_id)))
    later.turn(session, "Reworded.")
    assert "A mistake." not in model.text()
    assert [
        client.events("tool_result")[0]["callId"] == "call_0",
        later.events("tool_result")[0]["callId"] == "call_0",
    ] == [True, False]


def test_a_refusal_carries_its_cause_and_move_mends_a_missing_folder(project, tmp_path, serve):
    (old := tmp_path / "old").mkdir()
    session = project.turn(workspace=old).ended.session_id
    old.rmdir()
    client = serve()
    with pytest.raises(RpcError) as refused:
        client.turn(session)
    assert (refused.value.data["kind"], refused.value.data["data"]["folder"]) == ("missing_folder", str(old))

    client.request("handrail/session/move", sessionId=session, folder=project.root.as_uri())

    assert client.turn(session)["reason"] == "completed"
