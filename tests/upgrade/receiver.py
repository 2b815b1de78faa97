"""One loopback endpoint for webhooks and tools."""

import json
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook

from tests.upgrade.installations import wait_for


class Receiver(ThreadingHTTPServer):
    """Takes only requests that are signed with the secret of their path."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.secrets = {}
        self.accepted = defaultdict(list)  # by path
        self.put_off = defaultdict(list)
        self.busy = True  # answers 429 to whatever says "later" in its path or body
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        hook = Webhook(wait_for(lambda: receiver.secrets.get(self.path), "a secret"))
        event = hook.verify(body, dict(self.headers))
        if challenge := self.headers.get("webhook-challenge"):
            self.send_response(200)
            answer = hook.endpoint_verification_response(challenge)
            self.send_header("webhook-challenge-response", answer)
        else:
            busy = receiver.busy and "later" in self.path + json.dumps(event)
            (receiver.put_off if busy else receiver.accepted)[self.path].append(event)
            self.send_response(429 if busy else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
