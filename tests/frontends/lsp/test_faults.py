"""Malformed messages, and a client or server that goes away."""

import json
import random
import signal

import psutil
import pytest

from handrail.frontends.lsp.protocol import TO_SERVER
from tests.support.model import call
from tests.support.project import wait_for
from tests.support.rpc import NO_ANSWER, RpcError

ODD_VALUES = [None, True, -1, 2**70, 1.5, "", "x", "\ud800", "\0", "file:///\0", [], [1], {}, {"jsonrpc": "2.0"}]


def test_each_malformed_message_gets_its_error(serve):
    client = serve()
    load = {"jsonrpc": "2.0", "id": "x", "method": "handrail/session/load"}
    cases = [
        (b"{nope", -32700),
        (b"\xff\xfe\xfd", -32700),
        (b"", -32700),
        (b"[" * 200_000, -32700),
        (b"[]", -32600),
        ({"id": "x", "method": "shutdown"}, -32600),
        (load | {"method": 7}, -32600),
        (load | {"method": "handrail/nothing"}, -32601),
        (load, -32602),
        (load | {"params": [1]}, -32602),
        (load | {"method": "initialize", "params": 7}, -32602),
        (load | {"params": {"sessionId": "nothing"}}, -32803),
    ]
    for message, code in cases:
        client.received.clear()
        client.write(b"stray bytes\r\n\r\nmore")
        client.send(message)
        assert wait_for(lambda: client.received)[0]["error"]["code"] == code, message

    client.send({"jsonrpc": "2.0", "id": "bare", "method": "handrail/session/new"})
    assert client.turn(client.answer_to("bare")["result"]["sessionId"])["reason"] == "completed"


def test_damaged_requests_never_crash_a_handler_or_go_unanswered(serve):
    chance = random.Random(9)
    client = serve()
    session = client.new_session()
    methods = [name for name in TO_SERVER if name != "handrail/session/delete"]
    for number in range(1000, 1400):
        method = chance.choice(methods)
        names = [field.alias for field in TO_SERVER[method][0].model_fields.values()]
        params = {name: chance.choice(ODD_VALUES) for name in names if chance.random() < 0.8}
        if chance.random() < 0.7:
            params["sessionId"] = session
        message = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        client.send(json.dumps(message).encode()[: chance.randrange(40)])
        client.send({"jsonrpc": "2.0", "method": "textDocument/didChange", "params": chance.choice(ODD_VALUES)})
        client.send(message)
    errors = [client.answer_to(number).get("error") for number in range(1000, 1400)]

    assert [error for error in errors if error and error["code"] not in (-32602, -32800, -32803)] == []
    client.request("handrail/turn/cancel", sessionId=session)
    assert client.turn(client.new_session())["reason"] == "completed"


def test_a_message_past_the_limit_is_refused_before_it_is_read(serve):
    client = serve()
    client.write(b"Content-Length: 99999999999\r\n\r\n")

    assert "128,000,000 bytes" in client.answer_to(None)["error"]["message"]
    client.process.wait(20)


def test_a_key_in_a_bad_message_is_not_logged(serve):
    client = serve()
    with pytest.raises(RpcError):
        client.request("handrail/configure", keys={"A_KEY": "very-secret-key"}, settings=7)
    client.notify("handrail/configure", keys=["very-secret-key"])
    client.close()

    assert b"very-secret-key" not in b"".join(client.log) + json.dumps(client.received).encode()


@pytest.mark.parametrize("how", ["stdin closes", "terminated", "shutdown"])
def test_no_child_stays_when_the_editor_goes(project, model, serve, how):
    model.play(call("shell", command="sleep 300", background=True), call("shell", command="touch up; sleep 301"))
    client = serve("--approve", "all")
    client.request("handrail/turn/start", sessionId=client.new_session(), text="Go.")
    wait_for((project.root / "up").exists)
    children = psutil.Process(client.process.pid).children(recursive=True)
    assert len(children) >= 2

    if how == "terminated":
        client.process.send_signal(signal.SIGTERM)
        client.process.wait(20)
    elif how == "shutdown":
        client.request("shutdown")
        client.notify("exit")
    else:
        client.close()

    wait_for(lambda: not any(map(_alive, children)), 10)


def test_after_a_kill_the_session_loads_closed_and_goes_on(project, model, serve):
    model.play(call("shell", command="touch ran"))
    first = serve()
    first.handlers["handrail/approve"] = lambda _: NO_ANSWER
    session = first.new_session()
    first.request("handrail/turn/start", sessionId=session, text="Go.")
    wait_for(lambda: first.messages("handrail/approve"))
    second = serve()
    assert second.request("handrail/session/load", sessionId=session)["events"][-1]["type"] == "assistant_message"

    first.process.kill()
    first.process.wait()

    assert second.request("handrail/session/load", sessionId=session)["events"][-1]["reason"] == "error"
    assert second.turn(session)["reason"] == "completed"
    assert not (project.root / "ran").exists()


def _alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
