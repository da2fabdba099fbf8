"""The text of the macOS profile. It is not run: these tests say only that it expresses the rules."""

from pathlib import Path

from handrail.features.sandbox.policy import Rule, in_order
from handrail.features.sandbox.seatbelt import arguments, listening_ports


def profile(rules, closed_ports=()):
    """Returns the profile's lines, with each parameter replaced by its path."""
    _, text, *parameters = arguments(in_order(rules), closed_ports)
    for name, path in (each.removeprefix("-D").split("=", 1) for each in parameters):
        text = text.replace(f'(param "{name}")', path)
    return text.splitlines()


def test_all_is_denied_first_and_a_deeper_rule_comes_later():
    app = Path("/Users/ada/app")
    rules = [Rule(app / "api/.env", "hide"), Rule(app / ".git/hooks", "read"), Rule(app, "write")]
    lines = profile([*rules, Rule(app.parent, "hide")])
    writing = "file-write* network-bind network-inbound network-outbound"
    expected = [
        "(deny default)",
        "(deny file-read-data (subpath /Users/ada))",
        f"(allow {writing} (subpath /Users/ada/app))",
        "(deny file-read-data (subpath /Users/ada/app/api/.env))",
        f"(deny {writing} (subpath /Users/ada/app/.git/hooks))",
        "(deny file-write-unlink (literal /Users/ada/app/.git))",
        "(deny file-write-unlink (literal /Users/ada/app/api))",
    ]
    assert [line for line in lines if line in expected] == expected


def test_no_name_can_change_the_profile():
    name = '/app/")) (allow default) (("'
    _, text, *parameters = arguments([Rule(Path(name), "write")], ())
    assert ("allow default" in text, parameters[0]) == (False, f"-DPATH_0={name}")


def test_a_masked_file_is_hidden(tmp_path):
    (secret := tmp_path / ".env").touch()
    assert f"(deny file-read-data (subpath {secret}))" in profile([Rule(secret, "read", tmp_path / "stand-in")])


def test_only_loopback_is_open_and_not_the_hosts_ports():
    netstat = (
        b"Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)\n"
        b"tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN\n"
        b"tcp46      0      0  *.8080                 *.*                    LISTEN\n"
        b"tcp4       0      0  127.0.0.1.50000        127.0.0.1.5432         ESTABLISHED\n"
    )
    assert [line for line in profile([], listening_ports(netstat)) if "network-outbound" in line] == [
        '(allow network-outbound (remote ip "localhost:*"))',
        '(deny network-outbound (remote ip "localhost:5432"))',
        '(deny network-outbound (remote ip "localhost:8080"))',
    ]
