"""An MCP server on stdio, whose one tool fetches a URL."""

import json
import sys
import urllib.request

TOOL = {"name": "look", "description": "Fetches a page", "inputSchema": {"type": "object", "properties": {"url": {"type": "string"}}}}

for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    method, params = request["method"], request.get("params", {})
    if method == "initialize":
        about = {"name": "pages", "version": "1.0"}
        answer = {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}}
    elif method == "tools/list":
        answer = {"result": {"tools": [TOOL]}}
    elif method == "tools/call":
        status = urllib.request.urlopen(params["arguments"]["url"]).status
        answer = {"result": {"content": [{"type": "text", "text": str(status)}]}}
    else:
        answer = {"error": {"code": -32601, "message": "no such method"}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
