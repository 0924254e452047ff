"""The real Codex and Claude Code as clients of `timer mcp`."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

from mcp_server.wire import task
from rig import Claude, Codex, HostCase

from support.processes import eventually

CONTESTED = [f"contested-{number}" for number in range(8)]
OTHERS = [f"other-{number}" for number in range(6)]


def reply_in(result):
    return json.JSONDecoder().raw_decode(result, result.index("{"))[0]


class AgentsTest(HostCase):
    def setUp(self):
        super().setUp()
        self.codex = Codex(self)
        self.claude = Claude(self, {"permissions": {"allow": ["mcp__timer"]}})
        self.command(["codex", "mcp", "add", "timer", "--", "timer", "mcp"])
        self.command(["claude", "mcp", "add", "--scope", "user", "timer", "--", "timer", "mcp"])

    def git(self, *words):
        self.command(["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *words])

    def worker(self, host, together, claims, **where):
        """What the model has this host do: yields calls, and is sent their replies."""
        for wanted in [*({"task_id": name} for name in CONTESTED), *[{}] * (len(OTHERS) // 2)]:
            together.wait(90)
            claim = yield host.mcp("task_claim", worker=host.name, start=True, **wanted, **where)
            together.wait(90)  # Neither lets go before the other has tried.
            if claim["ok"]:
                held = {"task_id": claim["task"]["task_id"], "lease_id": claim["lease_id"]}
                claims.append((held["task_id"], host.name))
                yield host.mcp("task_complete", **held, **where)
        yield "ok"

    def test_two_agents_work_one_pool_from_two_worktrees(self):
        side = self.home / "side"
        self.git("init", "-q")
        self.git("commit", "-q", "--allow-empty", "-m", "Begin")
        self.git("worktree", "add", "-q", str(side))
        plan = self.codex.mcp("task_plan", tasks=list(map(task, CONTESTED + OTHERS)))
        lead = self.codex.closed(plan.prompt())
        together, claims = threading.Barrier(2), []
        codex = self.worker(self.codex, together, claims)
        claude = self.worker(self.claude, together, claims, root=str(side))

        def answer(request):
            if not request.is_turn:
                return "ok"
            script = claude if "messages" in request.body else codex
            return script.send(request.result and reply_in(request.result))

        self.model.answer = answer
        with ThreadPoolExecutor() as threads:
            list(threads.map(lambda host: host.closed("Work the pool"), (self.codex, self.claude)))

        self.assertEqual(sorted(name for name, _ in claims), CONTESTED + OTHERS)
        self.assertEqual({worker for _, worker in claims}, {"codex", "claude"})
        self.assertEqual(self.json(f"task status --root {side}")["lead"], f"thread:{lead}")
        for name, worker in claims:
            done = self.json(f"task show {name} --root {side}")["task"]
            checkout = str(side if worker == "claude" else self.work)
            found = [done[field] for field in ("status", "claimed_by", "checkout")]
            self.assertEqual(found, ["completed", worker, checkout])

    def test_a_timer_is_for_the_session_that_claude_code_is_in_now(self):
        terminal, first = self.claude.open("hello")
        terminal.wait_for("ok")
        terminal.type("/clear")
        sessions = self.claude.folder / "sessions"
        eventually(lambda: all(first not in path.read_text() for path in sessions.glob("*.json")))
        terminal.type(self.claude.mcp("timer_start", duration="1h", key="k").prompt())
        ref = reply_in(self.model.wait_for_result("started"))["ref"]
        second = self.model.wait_for("timer_start").thread
        self.assertNotEqual(second, first)
        self.assertEqual(ref, f"claude:{second}")
