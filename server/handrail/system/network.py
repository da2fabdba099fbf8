"""Proxies and TLS: how a connection to a server is made."""

import ipaddress
import ssl
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from handrail.errors import UsageError


def on_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def proxy_for(url: str, env: Mapping[str, str]) -> str | None:
    """Returns the proxy for a URL, if any. HTTP clients would miss one that is set in `$HANDRAIL_HOME/.env`."""
    if on_loopback(url):  # a proxy cannot reach it
        return None
    from urllib.request import getproxies, proxy_bypass_environment  # type: ignore[attr-defined]

    saved = {name[:-6].lower(): value for name, value in env.items() if name.lower().endswith("_proxy")}
    proxies, parts = saved | getproxies(), urlsplit(url)
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or proxy_bypass_environment(parts.netloc.rpartition("@")[2], proxies):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def tls_context(ca_file: Path | None) -> ssl.SSLContext:
    """Returns a context that trusts the usual authorities, the system's, and those in `ca_file`."""
    import httpx

    try:
        context = httpx.create_ssl_context()
        context.load_default_certs()
        if ca_file:
            context.load_verify_locations(ca_file)
    except OSError as error:
        raise UsageError(
            f"Cannot load certificates from {ca_file or 'SSL_CERT_FILE'}: {error.strerror}. Name a PEM file."
        ) from None
    return context
