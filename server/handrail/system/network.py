"""The way to a server: straight, or through a proxy."""

import ipaddress
from collections.abc import Mapping
from urllib.parse import urlsplit


def on_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def proxy_for(url: str, env: Mapping[str, str]) -> str | None:
    """HTTP clients look only at the process's environment, and `env` has `$HANDRAIL_HOME/.env` too."""
    if on_loopback(url):  # a proxy cannot reach it
        return None
    from urllib.request import getproxies, proxy_bypass_environment  # type: ignore[attr-defined]

    saved = {name[:-6].lower(): value for name, value in env.items() if name.lower().endswith("_proxy")}
    proxies, parts = saved | getproxies(), urlsplit(url)
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or proxy_bypass_environment(parts.netloc.rpartition("@")[2], proxies):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
