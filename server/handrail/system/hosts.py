"""Host names as the user allows them, and the addresses that belong to the user's own machine or network."""

import ipaddress
import re
from collections.abc import Iterable
from functools import cache

Address = ipaddress.IPv4Address | ipaddress.IPv6Address

_HOST = re.compile(r"((?:\*\.)?[a-z\d_-]+(?:\.[a-z\d_-]+)*|\[[\da-f:.]+\])\.?(?::(\d{1,5}))?")
_PRIVATE = (
    "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.168.0.0/16 "
    "224.0.0.0/3 168.63.129.16/32 ::/96 64:ff9b:1::/48 fc00::/7 fe80::/9 ff00::/8"  # the single one is Azure's own
)


def split_host(text: str) -> tuple[str, int | None] | None:
    """Returns the host and the port of `HOST[:PORT]`, or None if it is not written so."""
    match = _HOST.fullmatch(text.strip().lower())
    if match is None or not 0 < int(match[2] or 1) < 65_536:
        return None
    return "127.0.0.1" if match[1] == "localhost" else match[1].strip("[]"), int(match[2]) if match[2] else None


def checked_host(text: str) -> str:
    """Returns an entry of `allow_host` as it is. Raises ValueError if it cannot be used."""
    if (parts := split_host(text)) is None:
        raise ValueError("write it as example.com, *.example.com or example.com:8080, without a scheme or a path")
    if parts[1] is None and (address := as_address(parts[0])) and address.is_loopback:
        raise ValueError("name the port of your machine to open, as in 127.0.0.1:5432")
    return text


def join_host(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def is_listed(host: str, port: int, entries: Iterable[str]) -> bool:
    """Whether an entry names this host, for this port or for any. `*.example.com` covers its subdomains."""
    for name, only_port in filter(None, map(split_host, entries)):
        is_named = host.endswith(name[1:]) and not as_address(host) if name.startswith("*.") else host == name
        if is_named and only_port in (None, port):
            return True
    return False


def as_address(host: str) -> Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_private(address: Address) -> bool:
    """Whether it is a loopback, private, link-local or cloud metadata address, also when wrapped in IPv6."""
    if isinstance(address, ipaddress.IPv6Address):
        is_translated = address in ipaddress.ip_network("64:ff9b::/96")
        wrapped = ipaddress.IPv4Address(address.packed[-4:]) if is_translated else None
        address = wrapped or address.ipv4_mapped or address.sixtofour or address
    return any(address in network for network in _private_networks())


@cache
def _private_networks() -> list[ipaddress.IPv4Network | ipaddress.IPv6Network]:
    return [ipaddress.ip_network(network) for network in _PRIVATE.split()]
