"""A server on the official Python SDK, for both eras, with what the conformance suite asks for by name.

`server.py` speaks stdio, and `server.py http|https` Streamable HTTP. The reference servers leave most scenarios failing
with or without a guard, which would prove little.
"""

import base64
import socket
import sys
from typing import Annotated

import anyio
import uvicorn
from mcp import types
from mcp.server.mcpserver import Context, MCPServer
from pydantic import BaseModel, Field

server = MCPServer("fixture", version="1.0.0", instructions="Samples of each kind of content.", log_level="ERROR")
DATA = base64.b64encode(b"sample").decode()
TEXT = types.TextContent(type="text", text="A sample.")
IMAGE = types.ImageContent(type="image", data=DATA, mime_type="image/png")


def embedded(uri="test://embedded-resource"):
    contents = types.TextResourceContents(uri=uri, mime_type="text/plain", text="A sample.")
    return types.EmbeddedResource(type="resource", resource=contents)


def constant(name, content):
    server.add_tool(lambda: content, name=name, description="Returns a sample.", structured_output=False)


constant("test_simple_text", [TEXT])
constant("test_reconnection", [TEXT])
constant("test_input_required_result_elicitation", [TEXT])
constant("test_image_content", [IMAGE])
constant("test_audio_content", [types.AudioContent(type="audio", data=DATA, mime_type="audio/wav")])
constant("test_embedded_resource", [embedded()])
constant("test_multiple_content_types", [TEXT, IMAGE, embedded()])


@server.tool(description="Returns its text, which also travels in a header.")
def echo(message: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Message"})]) -> str:
    return f"Echo: {message}"


@server.tool(description="Always fails.")
def test_error_handling() -> str:
    raise ValueError("as expected")


@server.tool(description="Logs three lines.")
async def test_tool_with_logging(context: Context) -> str:
    for line in ("started", "working", "done"):
        await context.info(line)
        await anyio.sleep(0.05)
    return "logged"


@server.tool(description="Reports three steps.")
async def test_tool_with_progress(context: Context) -> str:
    for step in (0, 50, 100):
        await context.report_progress(step, 100)
        await anyio.sleep(0.05)
    return "done"


@server.tool(description="Asks the client's model.")
async def test_sampling(prompt: str, context: Context) -> str:
    message = types.SamplingMessage(role="user", content=types.TextContent(type="text", text=prompt))
    answer = await context.session.create_message([message], max_tokens=100, related_request_id=context.request_id)
    return answer.content.text


class Account(BaseModel):
    username: str
    email: str


@server.tool(description="Asks the user.")
async def test_elicitation(message: str, context: Context) -> str:
    return (await context.elicit(message, Account)).action


@server.resource("test://static-text", description="Text.", mime_type="text/plain")
def text() -> str:
    return "A sample."


@server.resource("test://static-binary", description="Bytes.", mime_type="image/png")
def binary() -> bytes:
    return b"sample"


@server.resource("test://template/{id}/data", description="One record.", mime_type="application/json")
def record(id: str) -> str:
    return f'{{"id": "{id}"}}'


@server.prompt(description="Takes nothing.")
def test_simple_prompt():
    return "A sample."


@server.prompt(description="Takes two words.")
def test_prompt_with_arguments(arg1: str, arg2: str):
    return f"{arg1} and {arg2}"


@server.prompt(description="Holds a resource.")
def test_prompt_with_embedded_resource(resourceUri: str):
    return [{"role": "user", "content": embedded(resourceUri)}]


@server.prompt(description="Holds an image.")
def test_prompt_with_image():
    return [{"role": "user", "content": IMAGE}]


@server.completion()
async def complete(_reference, _argument, _context):
    return types.Completion(values=["sample"])


if sys.argv[1:]:
    scheme, *pem = sys.argv[1:]
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"listening at {scheme}://127.0.0.1:{listener.getsockname()[1]}/mcp", file=sys.stderr, flush=True)
    config = uvicorn.Config(server.streamable_http_app(), log_level="error", ssl_certfile=next(iter(pem), None))
    uvicorn.Server(config).run([listener])
else:
    server.run()
