"""The environment of a sandboxed command: the user's without its secrets, and the way to the proxy."""

import os
import re

from handrail.features.sandbox.credentials import public_variables
from handrail.system.processes import child_environment
from handrail.system.secrets import Secrets

# They name the host's sockets or settings, or would undo ours.
_DROPPED = re.compile(
    r"(?i).*_proxy|npm_config_cache|DISPLAY|WAYLAND_DISPLAY|DBUS_.*|DOCKER_HOST|XDG_CONFIG_HOME|GIT_CONFIG.*"
)


class Variables:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._inherited: dict[str, str] = {}
        self._public: dict[str, str] = {}

    def for_command(self, proxy_port: int) -> dict[str, str]:
        if (inherited := child_environment()) != self._inherited:
            public = public_variables(inherited, self._secrets)
            self._inherited = inherited
            self._public = {name: value for name, value in public.items() if not _DROPPED.fullmatch(name)}
        proxies = dict.fromkeys(("http_proxy", "https_proxy"), f"http://127.0.0.1:{proxy_port}")
        proxies["no_proxy"] = "localhost,127.0.0.1,::1"
        own = {**proxies, **{name.upper(): value for name, value in proxies.items()}, "NODE_USE_ENV_PROXY": "1"}
        if os.geteuid() == 0:  # root has no right to change an owner in there
            own["TAR_OPTIONS"] = "--no-same-owner"
        return {**self._public, **self._secrets.passed, **own}
