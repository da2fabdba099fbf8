import os

import pytest
from hypothesis import HealthCheck, settings

from handrail.settings.schema import UNPREFIXED
from tests.support.model import ScriptedModel
from tests.support.project import Project
from tests.support.rpc import Client

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(request, tmp_path, monkeypatch):
    """No test sees the developer's settings or keys, or looks for a server that it did not start."""
    for name in list(os.environ):
        if (
            name.startswith("HANDRAIL_")
            or name.endswith(("_API_KEY", "_BASE_URL", "OLLAMA_HOST"))
            or name.lower() in UNPREFIXED
        ):
            monkeypatch.delenv(name)
    if not any(map(request.node.get_closest_marker, ("installs", "editor", "real_model"))):  # they need the caches
        monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("HANDRAIL_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HANDRAIL_DETECT_LOCAL", "false")
    monkeypatch.setenv("HANDRAIL_RETRY_DELAY", "0.001")
    return tmp_path / "home"


@pytest.fixture
def new_model():
    servers = []

    def start():
        servers.append(ScriptedModel())
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def model(new_model):
    return new_model()


@pytest.fixture
def project(tmp_path, home, model):
    root = tmp_path.resolve() / "app"
    root.mkdir()
    return Project(root, home, model)


@pytest.fixture
def serve(project):
    """Starts `handrail serve` on the scripted model, and returns an initialized client."""
    clients = []

    def start(*flags, model=True, **capabilities):
        clients.append(Client(project, *(project.model_flags if model else ()), *flags))
        clients[-1].initialize(**capabilities)
        return clients[-1]

    yield start
    for client in clients:
        client.close()
