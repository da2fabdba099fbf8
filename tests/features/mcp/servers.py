"""Ways to configure and watch the test servers."""

import json
import sys
from pathlib import Path

import psutil

from tests.support.project import json_lines


class WireServer:
    def __init__(self, log, *extra_tools, **env):
        self.log = log
        script = str(Path(__file__).with_name("wire_server.py"))
        self.entry = {"command": sys.executable, "args": ["-I", script, str(log), *extra_tools], "env": env}

    def heard(self, method):
        return [message for message in self._records() if message.get("method") == method]

    @property
    def pids(self):
        return [record["pid"] for record in self._records() if "pid" in record]

    @property
    def running(self):
        return any(map(is_running, self.pids))

    def _records(self):
        return json_lines(self.log.read_text().rpartition("\n")[0]) if self.log.exists() else []


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def configure(home, **servers):
    home.mkdir(exist_ok=True)
    (home / "mcp.json").write_text(json.dumps({"mcpServers": servers}))


def offered(model, request=-1):
    return [tool["function"]["name"] for tool in model.requests[request]["tools"]]


def warnings(ran):
    return "\n".join(notice.message for notice in ran.of("notice") if notice.level == "warning")
