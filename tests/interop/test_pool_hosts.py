"""`task work` with the real `codex exec` and `claude -p`, as docs/task-pool.md runs them."""

import json

from rig import Claude, Codex, HostCase

from support.pools import task


class WorkerLoop(HostCase):
    def work_with(self, *agent):
        plan = [task("a", description="Peel"), task("b", description="Chop", blocked_by=["a"])]
        self.command(["git", "init", "-q"])
        self.command(["timer", "task", "plan", "-"], json.dumps(plan))
        done = self.command(["timer", "task", "work", "--worker=w", "--", *agent])
        self.assertIn("w: 2 completed, 0 failed attempts", done.stdout)
        for description in ("Peel", "Chop"):
            self.assertIn("Do the task", self.model.wait_for(description).text)

    def test_codex_gets_each_task(self):
        Codex(self)
        self.work_with("codex", "exec", "--sandbox", "workspace-write", "Do the task")

    def test_claude_gets_each_task(self):
        Claude(self)
        self.work_with("claude", "-p", "Do the task", "--permission-mode", "acceptEdits")
