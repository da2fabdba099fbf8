"""An MCP server of protocol 2025-06-18, written out so that it can misbehave. It appends what it hears to a file."""

import json
import os
import sys
import time

log_path, *extra_names = sys.argv[1:]
names = ["echo", "fail", "hang", "grow", "crash", "environment", "picture", *extra_names]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def text(value, **fields):
    return {"content": [{"type": "text", "text": value}], **fields}


def list_page(start):
    tools = [
        {"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
        for name in names[start : start + 3]
    ]
    return {"tools": tools} | ({"nextCursor": str(start + 3)} if start + 3 < len(names) else {})


def call(name, arguments):
    match name:
        case "fail":
            return text("no such ticket", isError=True)
        case "misshapen":
            return {"content": "no list"}
        case "hang":
            return None
        case "crash":
            sys.exit("out of cheese")
        case "grow":
            names[names.index("grow")] = "grown"
            send(method="notifications/tools/list_changed")
        case "environment":
            return text(" ".join(f"{key}={os.environ.get(key)}" for key in arguments["names"]))
        case "picture":
            image = {"type": "image", "mimeType": "image/png", "data": "AAAA"}
            return {"content": [image], "structuredContent": {"width": 3}}
    return text(f"{name}: {arguments.get('text', '')}")


def record(entry):
    with open(log_path, "a") as log:
        print(json.dumps(entry), file=log)


record({"pid": os.getpid()})
print("chatter on stderr " * 10_000, file=sys.stderr, flush=True)
print("chatter on stdout", flush=True)
while (gate := os.environ.get("WAIT_FOR")) and not os.path.exists(gate):
    time.sleep(0.02)
for line in sys.stdin:
    message = json.loads(line)
    record(message)
    params = message.get("params") or {}
    if message["method"] == "initialize":
        info = {"name": "wire", "version": "1"}
        result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {"listChanged": True}}, "serverInfo": info}
    elif message["method"] == "tools/list":
        result = list_page(int(params.get("cursor", 0)))
    elif message["method"] == "tools/call":
        result = call(params["name"], params["arguments"])
    else:
        result = None
        if "id" in message:
            send(id=message["id"], error={"code": -32601, "message": "Method not found"})
    if result is not None:
        send(id=message["id"], result=result)
if os.environ.get("LINGER"):
    time.sleep(60)
