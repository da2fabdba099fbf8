"""Serves one client until it leaves."""

from lsprotocol import types

from handrail.app.sessions import Sessions
from handrail.frontends.lsp.client import Client
from handrail.frontends.lsp.connection import Connection
from handrail.frontends.lsp.methods import Methods
from handrail.frontends.lsp.protocol import TO_SERVER
from handrail.frontends.stdin import on_signals


async def serve(sessions: Sessions) -> int:
    """Answers requests on stdio. However the client goes, each turn ends and each child process with it."""
    connection = Connection(sessions.wording)
    methods = Methods(sessions, Client(connection, sessions))
    for name, (params, _) in TO_SERVER.items():
        connection.answer(name, params, getattr(methods, name.removeprefix("handrail/").replace("/", "_")))

    @connection.feature(types.SHUTDOWN)
    async def shut_down(_: None) -> None:
        await sessions.aclose()

    on_signals(connection.closed.set, "SIGINT", "SIGTERM", "SIGHUP")
    connection.listen()
    try:
        await connection.closed.wait()
    finally:
        await sessions.aclose()
    return 0
