"""Hosts and ports. Every name here leads to a server of the test's own, on loopback."""

import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address

import httpx
import pytest

from handrail import UsageError
from handrail.system.hosts import is_listed, is_private
from tests.support.desk import meanwhile, sh
from tests.support.model import call
from tests.support.project import wait_for
from tests.support.sandbox import SECRET, Asked, get, replies


class Page(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.requestline, self.headers.get("Proxy-Authorization")))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"a page")

    do_CONNECT = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    servers = []

    def start(address):
        servers.append(made := ThreadingHTTPServer((address, 0), Page))
        made.seen, made.port, made.name = [], made.server_port, f"{address}:{made.server_port}"
        threading.Thread(target=made.serve_forever, args=[0.01], daemon=True).start()
        return made

    yield start
    for made in servers:
        made.shutdown()
        made.server_close()


@pytest.fixture(autouse=True)
def lookups(monkeypatch):
    """Stands in for DNS: names in `.test` are 127.0.0.2, and no other name is known."""
    real, names = socket.getaddrinfo, []

    def resolve(host, port, family=0, type=0, proto=0, flags=0):
        names.append(host)
        address = "127.0.0.2" if str(host).endswith(".test") else host
        return real(address, port, family, type, proto, flags | socket.AI_NUMERICHOST)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    return names


@pytest.mark.parametrize(("decision", "prompts"), [("once", 3), ("session", 2), ("always", 1)])
def test_a_new_host_asks(machine, server, decision, prompts):
    site, asked = server("127.0.0.2"), Asked(*[decision] * 3)
    fetch, options = get(f"http://packages.test:{site.port}/"), {"allow_host": [site.name], "approver": asked}

    pages = machine.outputs(f"{fetch}; {fetch}", fetch, **options) + machine.outputs(fetch, **options)

    assert pages == ["a page\na page", "a page", "a page"]
    assert [(each.tool, each.rules) for each in asked] == [("network", [f"host: packages.test:{site.port}"])] * prompts


def test_a_rejected_host_is_not_even_looked_up(machine, server, lookups):
    site = server("127.0.0.2")
    (output,) = machine.outputs(get(f"http://packages.test:{site.port}/"), allow_host=[site.name], approver=Asked())
    assert ("the user rejected it" in output, site.seen, "packages.test" in lookups) == (True, [], False)


def test_with_nobody_to_ask_the_run_names_the_flag(project, server):
    site = server("127.0.0.2")
    project.model.play(sh(get(f"http://{site.name}/")))
    ran = project.run("--approve", "auto", "Go.")
    assert f"--allow-host {site.name}" in ran.stderr.splitlines()[-1]


def test_an_allowed_host_gets_a_tunnel(machine, project, server):
    site = server("127.0.0.2")
    project.write(
        "tunnel.py",
        "import http.client, os\n"
        "connection = http.client.HTTPConnection(os.environ['HTTPS_PROXY'].removeprefix('http://'))\n"
        f"connection.set_tunnel('files.packages.test', {site.port})\n"
        "connection.request('GET', '/x')\n"
        "print(connection.getresponse().read().decode())",
    )
    assert machine.outputs("python3 tunnel.py", allow_host=["*.packages.test", site.name]) == ["a page"]


def test_a_name_for_a_private_address_is_refused(machine, server):
    site, asked = server("127.0.0.2"), Asked("once")
    by_name, by_address = (get(f"http://{host}:{site.port}/") for host in ("packages.test", "127.0.0.2"))

    outputs = machine.outputs(by_name, by_address, allow_host=["packages.test"], approver=asked)

    assert ["own machine or network" in output for output in outputs] == [True, True]
    assert (site.seen, list(asked)) == ([], [])


def test_one_port_of_the_host_can_be_opened(machine, server):
    opened, other = server("127.0.0.1"), server("127.0.0.1")
    through_proxy = f"no_proxy= NO_PROXY= {get(f'http://{other.name}/')}"

    outputs = machine.outputs(
        get(f"http://{opened.name}/"), get(f"http://{other.name}/"), through_proxy, allow_host=[opened.name]
    )

    assert (outputs[0], other.seen) == ("a page", [])


def test_the_users_proxy_is_followed_and_its_password_stays_outside(machine, server, monkeypatch):
    proxy = server("127.0.0.1")
    monkeypatch.setenv("http_proxy", f"http://ada:{SECRET}@{proxy.name}")

    page, variables = machine.outputs(get("http://far.invalid/x"), "env | rev", allow_host=["far.invalid"])

    assert page == "a page"
    assert proxy.seen == [("GET http://far.invalid:80/x HTTP/1.1", "Basic YWRhOm1hZGUtdXAtdHVsaXAtMDQ1MQ==")]
    assert SECRET[::-1] not in variables


def test_the_user_opens_a_server_and_it_outlives_a_change_of_rules(machine, project):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, pages = f"http://127.0.0.1:{port}/app.py", []

    def browse():
        try:
            return httpx.get(url).text
        except httpx.TransportError:
            return None

    ran = machine.turn(
        call("shell", command=f"python3 -m http.server {port} --bind 127.0.0.1", background=True),
        meanwhile(lambda: (wait_for(browse), pages.append(browse()), project.write("new.key", SECRET)), sh(get(url))),
    )

    assert (pages, ran.results[1].output.strip()) == (["x = 1\n"], "x = 1")
    assert [n.cause.data["url"] for n in ran.of("notice") if n.cause.kind == "server"] == [f"http://127.0.0.1:{port}"]
    assert browse() is None


def test_a_wait_for_the_user_does_not_count_as_the_commands_time(machine, server):
    site, asked = server("127.0.0.2"), Asked("once")

    def slowly(request):
        threading.Event().wait(4)
        return asked(request)

    fetch = call("shell", command=get(f"http://packages.test:{site.port}/"), timeout=3)
    machine.project.model.play(*replies([fetch]))
    with machine.agent(approver=slowly, allow_host=[site.name]) as agent:
        assert [e.output.strip() for e in agent.run("Go.").events if e.type == "tool_result"] == ["a page"]


@pytest.mark.parametrize(
    "address",
    ["127.0.0.1", "10.1.2.3", "169.254.169.254", "100.100.100.200", "::1", "::ffff:10.0.0.1", "fd00:ec2::254"],
)
def test_private_loopback_and_metadata_addresses_are_known(address):
    assert (is_private(ip_address(address)), is_private(ip_address("198.51.100.7"))) == (True, False)


def test_an_entry_covers_just_its_host():
    entries = ["*.example.com", "Example.ORG:8080"]
    covered = [("a.b.example.com", 1), ("example.org", 8080)]
    others = [("example.com", 1), ("badexample.com", 1), ("example.org", 80), ("a.example.org", 8080)]
    assert [each for each in covered + others if is_listed(*each, entries)] == covered


@pytest.mark.parametrize("entry", ["https://example.com", "*", "localhost", "example.com:0"])
def test_a_wrong_entry_is_an_error(project, entry):
    with pytest.raises(UsageError, match="allow_host"):
        project.agent(allow_host=[entry])
