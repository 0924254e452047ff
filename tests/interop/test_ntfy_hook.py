"""The example hook, run by the real daemon against a server on the loopback interface."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from support.processes import ROOT, ProcessCase


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        size = int(self.headers["Content-Length"])
        body = json.loads(self.rfile.read(size))
        self.server.posts.append((self.path, self.headers["Authorization"], body))
        self.send_response(self.server.status if size <= 8192 else 413)  # As ntfy does.
        self.end_headers()

    def log_message(self, *arguments):
        pass


class Ntfy(ProcessCase):
    def setUp(self):
        super().setUp()
        self.server = HTTPServer(("127.0.0.1", 0), Handler)
        self.server.posts, self.server.status = [], 200
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        self.addCleanup(self.server.server_close)
        self.addCleanup(self.server.shutdown)
        self.url = f"http://127.0.0.1:{self.server.server_port}/kitchen"
        self.timer(["1ms", 'ご飯 "now"', "--message", "Off the heat"])

    def deliver(self, **env):
        self.timer(["daemon", "--once", "--hook", ROOT / "contrib/hooks/ntfy"], **env)
        return self.json("consumers")["consumers"][0]["last_delivery"]["outcome"]

    def test_it_posts_what_is_for_a_person(self):
        self.timer("1ms build --ref thread:x")
        self.assertEqual(self.deliver(NTFY_URL=self.url, NTFY_TOKEN="example"), "queued")
        body = {"topic": "kitchen", "title": 'ご飯 "now"', "message": "Off the heat"}
        self.assertEqual(self.server.posts, [("/", "Bearer example", body)])

    def test_a_server_in_trouble_is_waited_for_and_a_refusal_is_final(self):
        for self.server.status, outcome in ((503, "dependency"), (403, "permanent")):
            self.assertEqual(self.deliver(NTFY_URL=self.url), outcome)

    def test_the_longest_message_fits(self):
        self.timer(["1ms", "🍚" * 256, "--message", "🍚" * 1000])
        self.assertEqual((self.deliver(NTFY_URL=self.url), len(self.server.posts)), ("queued", 2))

    def test_there_is_no_default_server(self):
        self.assertEqual(self.deliver(), "permanent")
        self.assertIn("set NTFY_URL", self.json("dead list")["events"][0]["error"])
