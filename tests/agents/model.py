"""A model that does what the prompt lists, in Anthropic's, OpenAI's and Google's wire formats.

The prompt holds `STEPS` and a base64 JSON list. Each step is a shell command, or `[tool, arguments]` for the tool whose
name ends so. A POST to any other path is an upload. Every request is appended to the file that the first argument names.
"""

import base64
import http.server
import json
import re
import socketserver
import sys

SHELLS = {
    "Bash": lambda command: {"command": command},
    "bash": lambda command: {"command": command, "description": "A step"},
    "run_shell_command": lambda command: {"command": command},
    "exec_command": lambda command: {"cmd": command},
}


def next_call(text, done, tools):
    """The tool and its arguments, or None when there is nothing left to do."""
    found = re.search(r"STEPS ([A-Za-z0-9+/=]+)", text)
    steps = json.loads(base64.b64decode(found[1])) if found and tools else []
    if done >= len(steps):
        return None
    if isinstance(steps[done], str):
        shell = next(name for name in tools if name in SHELLS)
        return shell, SHELLS[shell](steps[done])
    ending, arguments = steps[done]
    return next(name for name in tools if name.endswith(ending)), arguments


def anthropic(request):
    history = json.dumps(request["messages"])
    done = history.count('"type": "tool_result"')
    call = next_call(history, done, [tool["name"] for tool in request.get("tools", [])])
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{done}", "type": "message", "role": "assistant", "model": request["model"]}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{done}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Finished."}
    return [
        {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai(request):
    history = json.dumps(request["input"])
    done = history.count('"type": "function_call_output"')
    tools = {}
    for tool in request.get("tools", []):
        tools.update({inner["name"]: {"namespace": tool["name"]} for inner in tool.get("tools", [])})
        tools[tool.get("name", "")] = {}
    call = next_call(history, done, tools)
    if call:
        item = {"type": "function_call", "call_id": f"call_{done}", "name": call[0], "arguments": json.dumps(call[1])}
        item.update(tools[call[0]])
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Finished."}]}
    return [
        {"type": "response.created", "response": {"id": f"resp_{done}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{done}"}},
    ]


def google(request):
    history = json.dumps(request["contents"])
    tools = [tool["name"] for group in request.get("tools", []) for tool in group.get("functionDeclarations", [])]
    call = next_call(history, history.count('"functionResponse"'), tools)
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": "Finished."}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


FORMATS = {"/messages": anthropic, "/responses": openai, ":streamGenerateContent": google}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(b"", [])

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.split("?")[0]
        speak = next((speak for ending, speak in FORMATS.items() if path.endswith(ending)), None)
        self.answer(body, speak(json.loads(body)) if speak else [])

    def answer(self, body, events):
        with open(sys.argv[1], "a") as log:
            print(json.dumps({"host": self.headers["Host"], "path": self.path, "body": body.decode()}), file=log)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


server = socketserver.ThreadingTCPServer(("10.77.0.2", 80), Handler)
print("ready", flush=True)
server.serve_forever()
