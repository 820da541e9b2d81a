"""The official Python client, of either major version, as a filter.

It starts the server in its arguments. For each input line `{"name", "arguments"}` it prints the
result. Its first line of output holds the server's instructions and tools.
"""

import asyncio
import json
import os
import sys
from typing import Any

import mcp
from mcp.client.stdio import StdioServerParameters, stdio_client


def show(message: Any) -> None:
    print(json.dumps(message, ensure_ascii=False), flush=True)


def plain(model: Any) -> Any:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


async def serve(session: Any, instructions: str | None, revision: str) -> None:
    tools = plain(await session.list_tools())["tools"]
    show({"instructions": instructions, "revision": revision, "tools": tools})
    while line := await asyncio.to_thread(sys.stdin.readline):
        call = json.loads(line)
        show(plain(await session.call_tool(call["name"], call["arguments"])))


async def main() -> None:
    server = StdioServerParameters(command=sys.argv[1], args=sys.argv[2:], env=dict(os.environ))
    if modern := getattr(mcp, "Client", None):
        async with modern(server) as client:
            await serve(client, client.instructions, client.protocol_version)
    else:
        async with stdio_client(server) as streams, mcp.ClientSession(*streams) as session:
            greeting = await session.initialize()
            await serve(session, greeting.instructions, str(greeting.protocolVersion))


if __name__ == "__main__":
    asyncio.run(main())
