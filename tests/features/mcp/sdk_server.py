"""A streamable HTTP server on the official SDK, with its newest protocol. It prints its port."""

import socket

import uvicorn
from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("sdk")


@server.tool()
def whoami(ctx: Context) -> str:
    return f"team {ctx.headers['x-team']}"


@server.tool()
async def grow(ctx: Context) -> str:
    server.add_tool(lambda: "here", name="grown")
    await ctx.notify_tools_changed()
    return "grew"


with socket.create_server(("127.0.0.1", 0)) as listener:
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run([listener])
