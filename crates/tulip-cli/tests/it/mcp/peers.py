"""The official MCP SDK as a peer, and a terminal for the command.

peers.py client ERA CALLS COMMAND...  makes each [tool, arguments] call; prints what came of it
peers.py server [http]                serves `count`; over HTTP it prints its URL first
peers.py terminal COMMAND...          runs the command on a terminal that types standard input
"""

import asyncio
import json
import os
import pty
import socket
import sys

import uvicorn
from mcp import Client, StdioServerParameters
from mcp.server.mcpserver import Context, MCPServer


async def client(era: str, calls: str, command: str, *args: str) -> None:
    server = StdioServerParameters(command=command, args=list(args))
    reports: list[float] = []

    async def on_progress(
        progress: float, total: float | None, message: str | None
    ) -> None:
        reports.append(progress)

    async with Client(server, mode=era) as session:
        tools = (await session.list_tools()).tools
        results = [
            await session.call_tool(name, arguments, progress_callback=on_progress)
            for name, arguments in json.loads(calls)
        ]
        seen = {
            "version": session.protocol_version,
            "tools": [
                tool.model_dump(mode="json", exclude={"execution"}) for tool in tools
            ],
            "results": [
                result.model_dump(mode="json", exclude={"meta"}) for result in results
            ],
            "progress": reports,
        }
    print(json.dumps(seen))


def server(transport: str = "stdio") -> None:
    app = MCPServer("counter", log_level="ERROR")

    @app.tool()
    async def count(to: int, context: Context) -> int:
        for step in range(1, to + 1):
            await context.report_progress(step, to)
        return to

    if transport == "stdio":
        app.run()
        return
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    uvicorn.Server(uvicorn.Config(app.streamable_http_app(), log_level="error")).run(
        [listener]
    )


if __name__ == "__main__":
    role, *rest = sys.argv[1:]
    if role == "client":
        asyncio.run(client(*rest))
    elif role == "server":
        server(*rest)
    else:
        sys.exit(os.waitstatus_to_exitcode(pty.spawn(rest)))
