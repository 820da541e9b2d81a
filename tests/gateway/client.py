"""The official Python client: `client.py first|legacy|auto TARGETS`, where `first` is the 1.x SDK.

TARGETS is a JSON list of URLs and commands. One line is printed for each.
"""

import json
import os
import sys
from contextlib import asynccontextmanager

import anyio
import mcp
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._httpx_utils import create_mcp_http_client

era = sys.argv[1]


def transport(target):
    if isinstance(target, list):
        return stdio_client(
            mcp.StdioServerParameters(command=target[0], args=target[1:], env=dict(os.environ))
        )
    headers = {"Authorization": f"Bearer {os.environ['GATEWAY_TOKEN']}"}
    return streamable_http_client(target, http_client=create_mcp_http_client(headers))


@asynccontextmanager
async def connect(target):
    if era == "first":
        async with transport(target) as streams, mcp.ClientSession(*streams[:2]) as session:
            yield session, (await session.initialize()).protocolVersion
    else:
        async with mcp.Client(transport(target), mode=era) as client:
            yield client, client.protocol_version


async def visit(target):
    async with connect(target) as (client, revision):
        seen = [revision]

        async def on_progress(progress, total, message):
            seen.append(message)

        await client.list_tools()
        owner = (
            (await client.call_tool("find_owner", {}, progress_callback=on_progress))
            .content[0]
            .text
        )
        greeting = (await client.call_tool("greet", {"to": owner.split()[1]})).content[0].text
        print(" | ".join([*seen, owner, greeting]))


for each in json.loads(sys.argv[2]):
    anyio.run(visit, each)
