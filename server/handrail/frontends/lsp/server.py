"""Serves one client until it leaves."""

from lsprotocol import types

from handrail.core.messages import Json
from handrail.frontends.lsp.connection import Connection
from handrail.frontends.lsp.methods import Methods
from handrail.frontends.lsp.protocol import TO_SERVER
from handrail.frontends.lsp.sessions import Sessions
from handrail.frontends.stdin import on_signals


async def serve(flags: Json) -> int:
    """However the client goes, each turn ends and each child process with it."""
    connection = Connection()
    sessions = Sessions(connection, flags)
    methods = Methods(sessions)
    for name, (params, _) in TO_SERVER.items():
        connection.answer(name, params, getattr(methods, name.removeprefix("handrail/").replace("/", "_")))

    @connection.feature(types.SHUTDOWN)
    async def shut_down(_: None) -> None:
        await sessions.close_all()

    on_signals(connection.closed.set, "SIGINT", "SIGTERM", "SIGHUP")
    connection.listen()
    try:
        await connection.closed.wait()
    finally:
        await sessions.close_all()
    return 0
