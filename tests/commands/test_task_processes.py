"""The worker loop as a real process."""

import signal
import subprocess
import sys

from support.pools import RepositoryCase, task
from support.processes import ROOT, eventually, is_running


class Work(RepositoryCase):
    def test_a_repository_goes_through_a_plan_whose_gate_rejects_one_attempt(self):
        agent = self.script(
            "agent",
            """case "$TIMER_TASK_ID $(cat)" in
                 "lib "*"Quality gate failed"*) echo 'greet() { echo hello; }' > lib.sh ;;
                 "lib "*) echo 'greet() {' > lib.sh ;;
                 *) echo '. ./lib.sh; greet' > app.sh ;;
               esac
               git add -A && git commit -qm "$TIMER_TASK_ID" """,
        )
        self.task("plan -", tasks=[task("lib"), task("app", blocked_by=["lib"])])
        self.task("config set quality_gate 'test -f lib.sh && sh -n lib.sh'")
        worker = self.spawn(f"task work --worker w --jobs 2 -- {agent}", cwd=self.repo)
        out, progress = worker.communicate(timeout=60)
        self.assertEqual(worker.returncode, 0, progress)
        self.assertIn("w: 2 completed, 1 failed attempt\nAll done", out)
        self.assertRegex(progress, r"lib: failed after .*Quality gate failed.*lib\.sh")
        self.assertEqual(self.git("log", "--format=%s").split(), ["app", "lib", "lib", "Begin"])
        self.assertEqual(subprocess.check_output(["sh", "app.sh"], cwd=self.repo), b"hello\n")

    def test_in_a_worktree_work_that_is_not_committed_is_never_called_complete(self):
        self.task("plan -", tasks=[task("a")])
        self.git("worktree", "add", "-q", worktree := self.home / "w1")
        worked = self.spawn("task work --worker w -- touch made", cwd=worktree)
        self.assertIn("Stuck: a is blocked", worked.communicate(timeout=60)[0])
        self.assertIn("It committed nothing", self.task("show a")["task"]["failure_reason"])

    def test_ctrl_c_ends_the_commands_and_releases_their_tasks(self):
        agent = self.script("agent", 'echo $$ >> "$HOME/pids"; exec sleep 600')
        pids = self.home / "pids"
        self.task("plan -", tasks=[task("a"), task("b")])
        worker = self.spawn(f"task work --worker w --jobs 2 -- {agent}", cwd=self.repo)
        eventually(lambda: pids.exists() and len(pids.read_text().split()) == 2)
        worker.send_signal(signal.SIGINT)
        self.assertEqual(worker.wait(60), 130)
        self.assertFalse(any(map(is_running, pids.read_text().split())))
        self.assertEqual([event["status"] for event in self.events("task")[-2:]], ["pending"] * 2)

    def test_a_claim_imports_nothing_slow(self):
        self.task("plan -", tasks=[task("a", write_scopes=["src"])])
        argv = [sys.executable, "-S", "-X", "importtime", ROOT / "contrib/bin/timer"]
        claim = self.launch([*argv, "task", "claim", "--worker", "w"], cwd=self.repo)
        out, imports = claim.communicate(timeout=60)
        self.assertIn("a: claimed", out)
        self.assertNotRegex(imports, r"(?m)\| +(typing|hashlib|subprocess|pathlib|contextlib)$")
