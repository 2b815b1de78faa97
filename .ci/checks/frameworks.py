"""Runs the examples of docs/guides/frameworks.md as their readers would, on a scripted model.

An agent waits for mail, which comes only after the seconds given as the argument, and answers it.
"""

import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from restante import Client
from restante.app.client.keys import add_member

DOCS = Path(__file__).parents[2] / "docs"
AGENTS = ("langgraph_agent", "openai_agent", "pydantic_ai_agent")
owner = Client(profile="owner")


def next_step(agent: str, history: list[dict]) -> tuple[str, dict] | None:
    results = [turn for turn in history if turn.get("role") == "tool" or "output" in turn]
    if not results:
        mail = {"to": [agent], "body": "What is the word?"}
        threading.Timer(float(sys.argv[1]), owner.message_send, kwargs=mail).start()
        return "inbox", {"wait": 50}
    if len(results) == 1:
        seen = json.dumps(results[0])
        assert "What is the word?" in seen, seen
        question = re.findall(r"r_[0-9a-f]{32}", seen)[0]
        return "send", {"reply_to": question, "body": agent, "done": True, "request_id": "answer"}
    return None


def chat_completion(request: dict) -> dict:
    message: dict = {"role": "assistant", "content": "Answered."}
    if step := next_step(request["model"], request["messages"]):
        function = {"name": step[0], "arguments": json.dumps(step[1])}
        call = {"id": step[0], "type": "function", "function": function}
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if step else "stop"}
    return {"object": "chat.completion", "created": 1, "choices": [choice]}


def response(request: dict) -> dict:
    text = {"type": "output_text", "text": "Answered.", "annotations": []}
    item = {"type": "message", "role": "assistant", "content": [text]}
    if step := next_step(request["model"], request["input"]):
        item = {"type": "function_call", "call_id": step[0], "name": step[0]}
        item["arguments"] = json.dumps(step[1])
    output = [item | {"id": os.urandom(8).hex(), "status": "completed"}]
    return {"object": "response", "created_at": 1, "status": "completed", "output": output}


def anthropic_message(request: dict) -> dict:
    block: dict = {"type": "text", "text": "Noted."}
    if first := "tool_result" not in json.dumps(request["messages"]):
        assert request["tools"] == [{"type": "memory_20250818", "name": "memory"}]
        note = {"command": "create", "path": "/memories/releases.md", "file_text": "Tuesdays"}
        block = {"type": "tool_use", "id": "note", "name": "memory", "input": note}
    return {
        "type": "message",
        "role": "assistant",
        "content": [block],
        "stop_reason": "tool_use" if first else "end_turn",
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }


ROUTES = {
    "/v1/chat/completions": chat_completion,
    "/v1/responses": response,
    "/v1/messages": anthropic_message,
}


class Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = ROUTES[self.path.partition("?")[0]](request)
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer | {"id": "1", "model": request["model"]}).encode())

    def log_message(self, *_: object) -> None:
        pass


def start(agent: str, model_url: str) -> subprocess.Popen:
    with Client(profile=add_member(owner, agent).name) as client:
        environment = os.environ | {
            "MSG_TOKEN": client.identity_token_create().token,
            "OPENAI_BASE_URL": f"{model_url}/v1",
            "OPENAI_API_KEY": "scripted",
            # Or they would send their traces to the makers' services.
            "OPENAI_AGENTS_DISABLE_TRACING": "1",
            "LANGSMITH_TRACING": "false",
        }
    command = [sys.executable, DOCS / f"examples/{agent}.py", agent]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


def remember(model_url: str) -> None:
    add_member(owner, "alice")
    os.environ |= {"ANTHROPIC_BASE_URL": model_url, "ANTHROPIC_API_KEY": "scripted"}
    [program] = re.findall(
        r"```python\n(.*?)```", (DOCS / "guides/frameworks.md").read_text(), re.S
    )
    exec(program, {"model": "scripted"})
    [note] = Client(profile="alice").memory_read(collection="notes").items
    assert (note.path, note.text) == ("releases.md", "Tuesdays")
    print("The memory tool stored its note.")


model = ThreadingHTTPServer(("127.0.0.1", 0), Model)
threading.Thread(target=model.serve_forever, daemon=True).start()
url = f"http://127.0.0.1:{model.server_port}"
running = {agent: start(agent, url) for agent in AGENTS}
try:
    remember(url)
    for agent, process in running.items():
        assert process.communicate(timeout=300)[0] == "Answered.\n", agent
        items = owner.inbox_read(pending=True, sender=agent).items
        [answer] = [item.message for item in items if item.message]
        assert answer.body == agent
        assert owner.message_receipts(id=answer.reply_to).items[0].stage == "processed"
        print(f"{agent} waited for its mail and answered it.")
finally:
    for process in running.values():
        process.kill()
