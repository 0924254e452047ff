"""`task run` with the real hosts, by the recipe in docs/task-run.md."""

import json
import re
import shutil
import time
from pathlib import Path

from rig import Call, Claude, Codex, Copilot, Gemini, HostCase, OpenCode, Pi, Refusal

from support.manual import recipe
from support.pools import task
from support.processes import eventually

RECIPE = recipe("docs/task-run.md", "Take a task list to a green branch")
# Each part imports the one that it waits for, so the gate fails if that is not there.
CHECK = """import glob, unittest
class Parts(unittest.TestCase):
    def test_each_loads(self):
        for path in glob.glob("part*.py"):
            __import__(path[:-3])
"""
WOKEN = "Timer continuation envelope:"
# In a fresh run these have no shell. Each has a tool, which takes a path and a text.
WRITING_TOOLS = {
    "claude": ("Write", "file_path", "content"),
    "gemini": ("write_file", "file_path", "content"),
    "copilot": ("create", "path", "file_text"),
}


def part(number):
    blockers = [f"part{number - 3}"] * (number > 3)
    return task(f"part{number}", write_scopes=[f"part{number}.py"], blocked_by=blockers)


class PoolHostCase(HostCase):
    def prepare(self, host, count, ignored="__pycache__\n"):
        self.host = host
        (self.work / "test_parts.py").write_text(CHECK)
        (self.work / ".gitignore").write_text(ignored)
        (self.work / "tasks.json").write_text(json.dumps([part(n + 1) for n in range(count)]))
        (self.home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
        self.command(["sh", "-ec", "git init -qb main; git add -A; git commit -qm Begin"])
        self.model.answer = self.do_the_task

    def do_the_task(self, request):
        """The first try at part 5 does not load."""
        if not request.is_turn or not (found := re.search(r"Task part(\d+): ", request.text)):
            return "Wrote it." if request.result is not None else None
        number = int(found[1])
        code = f"import part{number - 3}" if number > 3 else "pass"
        if number == 5 and "SyntaxError" not in request.text:
            code = "oops oops"
        if self.host.name in WRITING_TOOLS:
            tool, path, text = WRITING_TOOLS[self.host.name]
            return Call(tool, {path: f"part{number}.py", text: code})
        return self.host.shell(f"echo '{code}' > part{number}.py")

    def git(self, *words):
        return self.command(["git", *words]).stdout

    def landed(self, branch):
        return self.git("log", "--format=%(trailers:key=Timer-Task,valueonly)", branch).split()

    def run_tasks(self, *flags):
        argv = ["timer", "task", "run", "tasks.json", "--agent", self.host.name, "--json", *flags]
        return self.launch(argv, cwd=self.work)

    def status(self):
        return json.loads(self.command(["timer", "task", "status", "--json"]).stdout)


class Recipe(PoolHostCase):
    def follow_with(self, host):
        self.prepare(host, 10)
        lines = RECIPE.replace("--agent codex", f"--agent {host.name}")
        shell = self.launch(["sh", "-ec", lines], cwd=self.work)
        out, progress = shell.communicate(timeout=280)
        self.assertEqual(shell.returncode, 0, progress + out)
        self.assertRegex(out, r"10 of 10 tasks completed \(.*, 1 failed attempt, \d+ tokens")
        self.assertEqual(sorted(self.landed("main")), sorted(f"part{n + 1}" for n in range(10)))
        self.assertEqual(len(self.model.turns("Task part")), 11)
        self.assertIn("Wrote it.", self.model.wait_for("Task part4:").text)
        self.assertEqual(len(self.git("worktree", "list").splitlines()), 1)
        for commit in self.git("rev-list", "feature").split():
            self.git("checkout", "-q", commit)
            self.command(["python3", "-m", "unittest"])

    def test_codex(self):
        self.follow_with(Codex(self))

    def test_claude(self):
        self.follow_with(Claude(self))

    def test_setup_gives_each_worktree_its_packages_and_the_uncommitted_env_file(self):
        beside_node = Path(shutil.which("node")).resolve().parent
        self.env.update(PATH=f"{self.env['PATH']}:{beside_node}", npm_config_offline="true")
        test = """node -e 'require("greeting")' && grep -q KEY=1 .env"""
        package = {"dependencies": {"greeting": "file:vendor"}, "scripts": {"test": test}}
        (self.work / "vendor").mkdir()
        for name, text in {
            "package.json": json.dumps(package),
            "vendor/package.json": '{"name": "greeting", "version": "1.0.0"}',
            "vendor/index.js": "",
            ".env": "KEY=1\n",
        }.items():
            (self.work / name).write_text(text)
        self.command(["npm", "install", "--package-lock-only"])
        self.prepare(Codex(self), 4, ignored="node_modules\n.env\n")
        self.command(["sh", "-ec", recipe("docs/task-run.md", "Install what the work needs")])
        out, progress = self.run_tasks().communicate(timeout=200)
        self.assertEqual(len(self.landed("timer/tasks")), 4, progress + out)
        self.assertEqual(len(self.model.turns("Task part")), 4)
        self.assertNotRegex(self.git("ls-tree", "timer/tasks"), r"\.env|node_modules")
        # The gate does need them: the user's own checkout has no packages.
        self.assertNotEqual(self.command(["npm", "test"], check=False).returncode, 0)


class OtherHosts(PoolHostCase):
    def finish_with(self, host):
        self.prepare(host, 2)
        out, progress = self.run_tasks().communicate(timeout=200)
        self.assertEqual(sorted(self.landed("timer/tasks")), ["part1", "part2"], progress + out)
        self.assertEqual(len(self.model.turns("Task part")), 2)
        self.assertEqual(self.git("status", "--porcelain"), "")

    def test_opencode(self):
        self.finish_with(OpenCode(self))

    def test_copilot(self):
        self.finish_with(Copilot(self))

    def test_pi(self):
        self.finish_with(Pi(self))

    def test_gemini(self):
        self.finish_with(Gemini(self))


class UnhappyEndings(PoolHostCase):
    def test_a_checkout_that_gemini_does_not_trust_stops_the_run(self):
        self.prepare(gemini := Gemini(self), 2)
        gemini.write("trustedFolders.json", {str(self.work): "DO_NOT_TRUST"})
        error = json.loads(self.run_tasks().communicate(timeout=200)[0])["error"]
        self.assertRegex(error["message"], "(?s)began no conversation.*trusted")
        self.assertEqual({each["retry_count"] for each in self.status()["tasks"]}, {0})
        self.assertEqual(self.model.turns("Task part"), [])

    def test_a_usage_limit_rests_the_host_until_it_is_resumed(self):
        self.prepare(Codex(self), 3)
        self.model.answer = lambda request: Refusal.limit(time.time() + 3600)
        running = self.run_tasks("--workers=1")
        eventually(lambda: any("resting_until" in w for w in self.status()["workers"]), 90)
        self.assertEqual(len(self.model.turns("Task part")), 1)
        self.model.answer = self.do_the_task
        self.json("resume --host codex")
        result = json.loads(running.communicate(timeout=200)[0])
        self.assertEqual((result["completed"], result["failed"]), (3, 0))

    def test_a_host_that_is_logged_out_stops_the_run(self):
        self.prepare(Claude(self), 3)
        del self.env["ANTHROPIC_API_KEY"]
        error = json.loads(self.run_tasks().communicate(timeout=200)[0])["error"]
        self.assertIn("Claude Code is logged out", error["message"])
        self.assertEqual({each["retry_count"] for each in self.status()["tasks"]}, {0})

    def test_an_agent_whose_edits_are_denied_or_that_gives_up_completes_nothing(self):
        self.prepare(Claude(self), 2)
        self.command(["timer", "task", "config", "set", "max_retries", "1"])
        self.model.answer = lambda request: (
            "ESCALATE: Which schema?" if "part2:" in request.text else self.do_the_task(request)
        )
        running = self.run_tasks("--", "--permission-mode", "default")
        denied, escalated = json.loads(running.communicate(timeout=200)[0])["blocked"]
        self.assertRegex(denied["failure_reason"], "^It changed nothing.*, and was denied Write")
        self.assertEqual(escalated["failure_reason"], "Which schema?")
        self.assertEqual(self.landed("timer/tasks"), [])


class LeadAgent(PoolHostCase):
    def test_it_starts_the_workers_ends_its_turn_and_is_woken_with_the_branch(self):
        self.prepare(codex := Codex(self), 2)
        self.json("connect codex")
        self.json(["config", "set", "agents.allow", '["codex"]'])
        gate = f"touch written && ! touch {self.home}/escaped"
        self.command(["timer", "task", "config", "set", "quality_gate", gate])
        self.daemon(f"--hook {self.supervisor}")
        codex.start_daemon()
        call = codex.mcp("task_run", tasks=[part(1), part(2)], agent=["codex"])
        lead = codex.closed(call.prompt())
        self.model.wait_for_result('"started"', 1)
        turn = self.model.wait_for(WOKEN, 200)
        self.assertIn("2 of 2 tasks completed", turn.text)
        self.assertIn("git merge timer/tasks", turn.text)
        self.assertEqual((turn.thread, len(self.model.turns(WOKEN))), (lead, 1))
        self.assertEqual(sorted(self.landed("timer/tasks")), ["part1", "part2"])
        self.assertFalse((self.home / "escaped").exists())
        shown = self.command(["timer", "task", "show", "part1", "--json"]).stdout
        worker = json.loads(shown)["attempts"][0]["ref"]
        refused = json.loads(self.timer(f"start 1s w --ref {worker} --json").stdout)
        self.assertIn("a model started", refused["error"]["message"])
