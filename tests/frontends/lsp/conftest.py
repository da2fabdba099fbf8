import pytest

from tests.support.rpc import Client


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
