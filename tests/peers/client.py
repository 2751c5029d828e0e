"""`client.py WAYS`: what client.mjs does, with whichever major version of the official Python client is installed."""

import json
import os
import sys
from contextlib import asynccontextmanager

import anyio
import mcp
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client


@asynccontextmanager
async def connect(way):
    if "url" in way:
        transport = streamable_http_client(way["url"])
    else:
        program, *arguments = way["command"]
        transport = stdio_client(mcp.StdioServerParameters(command=program, args=arguments, env=dict(os.environ)))
    if hasattr(mcp, "Client"):
        async with mcp.Client(transport) as client:
            yield client, client.protocol_version
    else:
        async with transport as streams, mcp.ClientSession(*streams[:2]) as client:
            yield client, (await client.initialize()).protocolVersion


async def hear(way):
    async with connect(way) as (client, revision):
        tools = (await client.list_tools()).model_dump(mode="json", by_alias=True)["tools"]
        result = (await client.call_tool(way["tool"], way["arguments"])).model_dump(mode="json", by_alias=True)
        return {"tools": tools, "content": result["content"], "failed": result["isError"], "revision": revision}


print(json.dumps([anyio.run(hear, way) for way in json.loads(sys.argv[1])]))
