"""A model on loopback that hands each request to a script, in three vendors' streaming formats."""

import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import NamedTuple

_ids = count()


class Call(NamedTuple):
    name: str
    arguments: dict | str  # text for one of Codex's free-form tools
    namespace: str | None = None


def _anthropic(reply):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{next(_ids)}", "type": "message", "role": "assistant", "model": "m"}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}
    if isinstance(reply, Call):
        block = {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": reply.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    reason = "tool_use" if isinstance(reply, Call) else "end_turn"
    return [
        {"type": "message_start", "message": message | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def _openai(reply):
    if not isinstance(reply, Call):
        content = [{"type": "output_text", "text": reply}]
        item = {"type": "message", "role": "assistant", "content": content}
    else:
        item = {"call_id": f"call_{next(_ids)}", "name": reply.name, "namespace": reply.namespace}
        if isinstance(reply.arguments, str):
            item |= {"type": "custom_tool_call", "input": reply.arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(reply.arguments)}
    response = {"id": f"resp_{next(_ids)}"}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]


def _google(reply):
    part = {"text": reply}
    if isinstance(reply, Call):
        part = {"functionCall": {"name": reply.name, "args": reply.arguments}}
    return [
        {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
    ]


_FORMATS = {"/messages": _anthropic, "/responses": _openai, ":streamGenerateContent": _google}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        path = self.path.partition("?")[0]
        spell = next((spell for end, spell in _FORMATS.items() if path.endswith(end)), None)
        if not spell:
            self.send_error(404)
            return
        reply = "A title"
        if json.loads(body).get("tools") and "thread_title" not in body:  # a turn, not an errand
            self.server.requests.put(body)
            reply = self.server.replies.get()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in spell(reply):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


class ScriptedModel(ThreadingHTTPServer):
    """Take each body from `requests`, and put a text or a `Call` in `replies`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.replies = queue.Queue(), queue.Queue()
        threading.Thread(target=self.serve_forever, daemon=True).start()
