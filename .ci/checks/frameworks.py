"""Runs each framework's example as its reader would, with a scripted model behind OpenAI's API.

The model waits for mail, which comes only after the seconds given as the argument, and answers it.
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

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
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


class Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        offered = {tool.get("function", tool)["name"] for tool in request["tools"]}
        assert {"inbox", "send"} <= offered, offered
        answer = (response if self.path.endswith("/responses") else chat_completion)(request)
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
            "OPENAI_BASE_URL": model_url,
            "OPENAI_API_KEY": "scripted",
            # Or they would send their traces to the makers' services.
            "OPENAI_AGENTS_DISABLE_TRACING": "1",
            "LANGSMITH_TRACING": "false",
        }
    command = [sys.executable, EXAMPLES / f"{agent}.py", agent]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


model = ThreadingHTTPServer(("127.0.0.1", 0), Model)
threading.Thread(target=model.serve_forever, daemon=True).start()
running = {agent: start(agent, f"http://127.0.0.1:{model.server_port}/v1") for agent in AGENTS}
try:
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
