"""The README and the manual's first pages, as written, with real hosts and a real systemd."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from rig import Claude, Codex, Copilot, Gemini, HostCase, OpenCode, Pi
from systemd_rig import Session

from support.manual import recipe
from support.processes import eventually

INSTALLS = (recipe("README.md", "Install"), recipe("docs/install.md", "Install or remove Timer"))


class Phone(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.posts.append((self.path, body.decode()))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *arguments):
        pass


class Newcomer(HostCase):
    def setUp(self):
        super().setUp()
        self.codex = Codex(self)
        self.session = Session(self)

    def type(self, lines):
        done = self.session.call(["sh", "-ec", lines], "", str(self.work))
        self.assertEqual(done.returncode, 0, f"{lines}\n{done.stdout}\n{done.stderr}")
        return done.stdout

    def traces(self):
        """What is named after Timer outside the project, and the settings that would run it."""
        named = {path for path in self.home.rglob("timer*") if self.work not in path.parents}
        settings = (path for kind in ("json", "toml") for path in self.home.rglob(f"*.{kind}"))
        running = {path for path in settings if b"/bin/timer" in path.read_bytes()}
        return {str(path.relative_to(self.home)) for path in named | running}

    def test_from_installing_to_uninstalling(self):
        claude = Claude(self, {"permissions": {"allow": ["Read"]}})
        for host_type in (Copilot, Gemini, OpenCode, Pi):
            host_type(self)
        settings = [self.codex.folder / "config.toml", claude.folder / "settings.json"]
        codex_before, claude_before = (path.read_text() for path in settings)
        for lines in INSTALLS:
            package, rest = lines.split("\n", 1)
            self.assertRegex(package, r"^pipx install \. ")  # `.ci/run package` does that.
            self.type(rest)

        (self.work / "todo.md").write_text("- [ ] Write the notes\n")
        (self.home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
        self.type("git init -qb main; git add -A; git commit -qm Begin")
        write = self.codex.shell("echo done > notes")
        self.model.answer = lambda request: write if request.result is None else "Wrote them."
        self.type(recipe("README.md", "What people use it for"))
        self.assertEqual(self.type("git show timer/todo:notes"), "done\n")
        self.assertEqual(self.type("timer list --format '{label}'").split(), ["focus", "backup"])
        self.assertLess({".codex/config.toml", ".claude.json", ".config/timer"}, self.traces())

        self.type(recipe("docs/install.md", "Uninstall"))
        self.assertEqual(self.session.call(["pgrep", "-af", "/bin/timer"]).stdout, "")
        self.assertEqual(settings[0].read_text(), codex_before)
        self.assertEqual(json.loads(settings[1].read_text()), json.loads(claude_before))
        self.assertEqual(self.traces(), set())

    def test_the_nightly_agent_reaches_the_model_once_and_its_answer_reaches_the_phone(self):
        phone = HTTPServer(("127.0.0.1", 0), Phone)
        phone.posts = []
        threading.Thread(target=phone.serve_forever, daemon=True).start()
        lines = recipe("docs/notifications.md", "Ring on a phone")
        self.type(
            lines.replace("https://ntfy.example.org", f"http://127.0.0.1:{phone.server_port}")
        )
        self.assertEqual(len(phone.posts), 1)

        self.model.answer = lambda request: "The total is off by one."
        self.type(recipe("docs/recipes.md", "A nightly agent"))
        [(path, body)] = eventually(lambda: phone.posts[1:], 90)
        self.assertRegex(path, r"^/kitchen\?title=review")
        for told in (body, self.type("timer report")):
            self.assertIn("The total is off by one.", told)
        self.assertEqual(len(self.model.turns("Review yesterday's commits")), 1)
