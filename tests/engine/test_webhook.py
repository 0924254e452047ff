"""`notify.url`, against a server on loopback."""

import http.server
import json
import threading
from unittest import mock
from urllib.parse import parse_qs, urlsplit

from support.machine import MachineCase, exited
from timer.system import webhooks
from timer.system.notifications import Notification

SECRET = "s3cret-topic"
SLOW = "slow"


class Server(http.server.ThreadingHTTPServer):
    """It gives each of `answers` once, and then 200. It repeats the path wherever it can."""

    def __init__(self, case):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answers, self.posts, self.released = [], [], threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/{SECRET}"
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        case.addCleanup(self.stop)

    def handle_error(self, request, address):
        """A client that hangs up is expected, and a report on stderr would be taken for Timer's."""

    def stop(self):
        self.released.set()
        self.shutdown()
        self.server_close()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        title = parse_qs(urlsplit(self.path).query).get("title", [None])[0]
        post = {"path": self.path, "title": title, "body": body, "headers": self.headers}
        self.server.posts.append(post)
        answer = self.server.answers.pop(0) if self.server.answers else 200
        if answer == SLOW:
            self.server.released.wait(10)
        elif answer == "garbage":
            self.wfile.write(f"no such {self.path}\r\n".encode())
        else:
            self.send_response(answer, f"about {self.path}")
            self.send_header("Location", f"{self.server.url}/moved")
            self.end_headers()

    def log_message(self, *args):
        pass


class Webhook(MachineCase):
    def setUp(self):
        super().setUp()
        self.server = Server(self)
        self.m.env["PATH"] = "/nowhere"  # A machine with no desktop.
        self.m.configure({"notify.url": self.server.url})
        self.daemon = self.m.daemon(notify=True)
        self.daemon.settle()

    def ring(self, *answers, seconds=120):
        self.server.answers += answers
        self.m.text("1s rice")
        self.daemon.run_for(seconds)
        self.assertKeptSecret()

    def assertKeptSecret(self):
        folder = self.m.paths.state_folder
        files = [self.disk.get(f"{folder}/{name}") or b"" for name in self.disk.names(folder)]
        self.assertIn(b"rice", b"".join(files))
        lines = ("consumers", "dead list", "runs", "report", "report --json")
        said = f"{files} {self.daemon.said} {[self.m.run(line) for line in lines]}"
        for part in (SECRET, "127.0.0.1"):
            self.assertNotIn(part, said)

    def dead(self):
        return [letter["error"] for letter in self.m.json("dead list")["events"]]

    def test_it_posts_what_is_for_a_person_in_the_desktops_words(self):
        self.m.text("1s theirs --ref thread:x")
        self.m.text("2s 'ご飯 & tea' --message 'Take it off'")
        self.daemon.run_for(2 * 86400)
        [post] = self.server.posts
        self.assertHas(post, title="ご飯 & tea", body="Take it off (00:00)")
        self.assertEqual(self.dead(), [])

    def test_the_title_says_what_failed(self):
        self.m.programs["no"] = exited(2, "", "disk full\n")
        self.m.text("run backup --in 1m -- no")
        self.daemon.run_for(120)
        self.assertEqual(self.server.posts[0]["title"], "backup failed")
        self.assertIn("disk full", self.server.posts[0]["body"])

    def test_no_terminal_code_is_posted(self):
        link = "\x1b]8;;file:///log\x1b\\log\x1b]8;;\a"
        self.m.programs["no"] = exited(2, "", f"\x1b[1;31mdisk full\x1b[0m,\0see {link}\n")
        for format in ("ntfy", "json"):
            self.m.configure({"notify.url": self.server.url, "notify.format": format})
            self.m.text(["run", "\x1b[1mbackup", "--in", "1m", "--", "no"])
            self.daemon.run_for(120)
        ntfy, other = self.server.posts
        self.assertEqual([ntfy["title"], json.loads(other["body"])["title"]], ["backup failed"] * 2)
        for body in (ntfy["body"], json.loads(other["body"])["message"]):
            self.assertIn("\ndisk full, see log (", body)

    def test_json_a_login_and_a_query(self):
        url = self.server.url.replace("//", "//:tk%40x@") + "?a=b"
        self.m.configure({"notify.url": url, "notify.format": "json"})
        self.ring()
        [post] = self.server.posts
        self.assertEqual(
            json.loads(post["body"]), {"title": "rice", "message": "Time is up (00:00)"}
        )
        self.assertEqual(post["path"], f"/{SECRET}?a=b")
        self.assertEqual(post["headers"]["Authorization"], "Basic OnRrQHg=")

    def test_429_500_and_garbage_are_tried_again(self):
        self.ring(429, 500, "garbage")
        self.assertEqual((len(self.server.posts), self.dead()), (4, []))

    def test_so_is_408(self):
        self.ring(408)
        self.assertEqual((len(self.server.posts), self.dead()), (2, []))

    def test_a_server_that_may_have_had_it_is_not_sent_it_for_ever(self):
        self.ring(*["garbage"] * 20, seconds=3600)
        self.assertEqual((len(self.server.posts), len(self.dead())), (5, 1))

    def test_a_long_message_is_cut_between_characters(self):
        for lead in ("", "a"):
            body = webhooks._for_ntfy(Notification("rice", lead + "é" * 3000))[2]
            self.assertEqual(body.decode(), lead + "é" * (2000 - len(lead)))

    def test_a_slow_server_is_given_up_on_and_tried_again(self):
        with mock.patch.object(webhooks, "TIMEOUT_SECONDS", 0.3):
            self.ring(SLOW, seconds=1.5)
        self.assertIn("gave no answer: timed out", self.m.text("consumers"))
        self.daemon.run_for(60)
        self.assertEqual((len(self.server.posts), self.dead()), (2, []))

    def test_a_server_that_is_down_is_waited_for(self):
        self.server.stop()
        self.ring(seconds=3600)
        [need] = self.m.json("report")["needs_you"]
        self.assertIn("notify.url cannot be reached: Connection refused", need["message"])
        server = Server(self)
        self.m.configure({"notify.url": server.url})
        self.daemon.run_for(700)
        self.assertEqual((len(server.posts), self.m.json("report")["needs_you"]), (1, []))

    def test_a_redirect_is_not_followed_and_a_refusal_is_final(self):
        self.ring(307)
        self.ring(403)
        self.assertEqual(len(self.server.posts), 2)
        self.assertRegex(" ".join(self.dead()), "answered 307, a redirect.*answered 403")

    def test_a_server_that_speaks_no_tls(self):
        self.m.configure({"notify.url": self.server.url.replace("http:", "https:")})
        with mock.patch.object(webhooks, "TIMEOUT_SECONDS", 0.3):
            self.ring(seconds=1.5)
        self.assertIn("notify.url cannot be reached", self.m.text("consumers"))

    def test_it_has_a_consumer_only_while_it_is_set(self):
        self.m.configure({"notify.sound": False})
        self.ring()
        self.assertNotIn("webhook", self.m.text("consumers"))
        self.m.configure({"notify.url": self.server.url})
        self.daemon.run_for(5)
        self.assertIn("webhook", self.m.text("consumers"))
        self.assertEqual(self.server.posts, [])

    def test_a_bad_url_is_refused_without_being_repeated(self):
        for url in (
            "{}",
            "ftp://h/{}",
            "http:///{}",
            "http://h:x/{}",
            "http://h/a {}",
            "http://[/{}",
        ):
            status, _, err = self.m.run(["config", "set", "notify.url", url.format(SECRET)])
            self.assertEqual((status, SECRET in err), (2, False), url)
