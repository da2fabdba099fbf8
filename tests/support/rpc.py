"""A plain LSP client of `handrail serve`, written against the wire alone."""

import json
import re
import subprocess
import threading
from contextlib import suppress
from itertools import count

from tests.support.project import wait_for

NO_ANSWER = object()


class RpcError(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code = error["code"]
        self.data = error.get("data")


class Client:
    """`handlers` answer the server's requests by method. `received` holds every message, in order."""

    def __init__(self, project, *flags):
        self.root = project.root
        self.process = project.start("serve", *flags)
        self.received = []
        self.log = []
        self.documents = {}
        self.handlers = {"handrail/approve": lambda _: {"decision": "once"}, "workspace/applyEdit": self._apply_edit}
        self._ids = count(1)
        self._writing = threading.Lock()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        threading.Thread(target=lambda: self.log.extend(self.process.stderr), daemon=True).start()

    def initialize(self, **capabilities):
        result = self.request("initialize", processId=None, rootUri=self.root.as_uri(), capabilities=capabilities)
        self.notify("initialized")
        return result

    def write(self, data):
        with self._writing:
            self.process.stdin.write(data)
            self.process.stdin.flush()

    def send(self, message):
        body = message if isinstance(message, bytes) else json.dumps(message).encode()
        self.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    def notify(self, method, /, **params):
        self.send({"jsonrpc": "2.0", "method": method, "params": params})

    def request(self, method, /, **params):
        number = next(self._ids)
        self.send({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
        answer = self.answer_to(number)
        if "error" in answer:
            raise RpcError(answer["error"])
        return answer["result"]

    def answer_to(self, request_id):
        def answers():
            connected = self._reader.is_alive()
            found = [message for message in self.received if "method" not in message and message["id"] == request_id]
            assert found or connected, b"".join(self.log).decode()
            return found

        return wait_for(answers)[0]

    def messages(self, method):
        return [message for message in self.received if message.get("method") == method]

    def events(self, kind=None):
        events = [message["params"]["event"] for message in self.messages("handrail/event")]
        return [event for event in events if kind in (None, event["type"])]

    def new_session(self):
        return self.request("handrail/session/new")["sessionId"]

    def turn(self, session, text="Do the task.", **more):
        """Returns the turn's last event."""
        before = len(self.events("turn_ended"))
        self.request("handrail/turn/start", sessionId=session, text=text, **more)
        return wait_for(lambda: self.events("turn_ended")[before:])[0]

    def open(self, name, text):
        uri = (self.root / name).as_uri()
        self.documents[uri] = text
        self.notify("textDocument/didOpen", textDocument={"uri": uri, "languageId": "", "version": 1, "text": text})
        return uri

    def close(self):
        with suppress(OSError):
            self.process.stdin.close()
        try:
            return self.process.wait(20)
        except subprocess.TimeoutExpired:
            self.process.kill()
            raise

    def _apply_edit(self, params):
        for uri, (edit,) in params["edit"]["changes"].items():
            text = self.documents[uri]
            start, end = (_offset(text, **edit["range"][side]) for side in ("start", "end"))
            self.documents[uri] = text[:start] + edit["newText"] + text[end:]
        return {"applied": True}

    def _read(self):
        while header := self.process.stdout.readline():
            while self.process.stdout.readline().strip():
                pass
            message = json.loads(self.process.stdout.read(int(header.removeprefix(b"Content-Length: "))))
            self.received.append(message)
            if "id" in message and "method" in message:
                result = self.handlers[message["method"]](message["params"])
                if result is not NO_ANSWER:
                    self.send({"jsonrpc": "2.0", "id": message["id"], "result": result})


def _offset(text, line, character):
    """`character` counts UTF-16 units."""
    start = [0, *(match.end() for match in re.finditer(r"\r\n|\r|\n", text))][line]
    return start + len(text[start:].encode("utf-16-le")[: 2 * character].decode("utf-16-le"))
