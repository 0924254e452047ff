"""`task run` when a worker hangs or is limited, and when the run itself is stopped."""

import signal
import sys

from support.pools import RunCase, task
from support.processes import ROOT, eventually, is_running
from support.terminals import Pty


class Workers(RunCase):
    def test_a_hung_attempt_is_ended_with_all_that_it_started(self):
        self.plan("a")
        body = f"[ $n = 1 ] && {{ sleep 600 & echo $! > ~/pid; wait; }}; {self.WRITE}"
        self.run_pool(body, "--timeout 2s")
        self.assertIn("timed out", self.failures("a")[0])
        self.assertFalse(is_running((self.home / "pid").read_text().strip()))

    def test_a_process_that_an_attempt_leaves_cannot_write_into_the_next(self):
        self.plan("a")
        self.run_pool(f"sleep 600 >/dev/null 2>&1 & echo $! > ~/pid; {self.WRITE}")
        self.assertFalse(is_running((self.home / "pid").read_text().strip()))

    def test_a_limit_rests_the_worker_and_uses_no_attempt(self):
        self.plan("a", "b", max_retries=1)
        for body in ("exit 75", 'echo "You\'ve hit your usage limit."; exit 1'):
            before = len(self.attempts())
            running = self.start(body, "--workers 1")
            eventually(lambda n=before: len(self.attempts()) > n)
            eventually(lambda: self.task("status")["counts"]["pending"] == 2)
            (worker,) = self.task("status")["workers"]
            running.send_signal(signal.SIGINT)
            running.communicate(timeout=60)
            self.assertEqual((worker["failures"], "resting_until" in worker), (0, True))
        self.run_pool()
        self.assertEqual(sorted(self.landed()), ["a", "b"])

    def test_a_worker_that_is_logged_out_stops_the_run_with_the_reason(self):
        self.plan("a", "b")
        error = self.refusal("echo 'Not logged in. Please run /login'; exit 1", "--workers 1")
        self.assertRegex(error["message"], "is logged out .*Please run /login")
        self.assertEqual((self.attempts(), self.shown("a")["retry_count"]), (["a"], 0))
        self.assert_nothing_left()

    def test_a_failing_test_of_a_login_or_a_limit_is_only_a_failure(self):
        self.plan("a", max_retries=2)
        said = "[ $n = 1 ] && echo 'expected: limit reached' || echo 'unexpected status 401'"
        self.run_pool(f"{said}; exit 1", reason="stuck")
        self.assertEqual(self.attempts(), ["a", "a"])

    def test_a_missing_host_is_refused_before_anything_is_made(self):
        self.plan("a")
        running = self.spawn("task run --agent codex --json", cwd=self.repo)
        self.assertEqual(self.ending(running)["error"]["message"], "codex is not on the PATH")
        self.assertEqual(self.git("branch", "--list", "timer/*"), "")


class Stopped(RunCase):
    HANG = f"[ $n$TIMER_TASK_ID = 1b ] && {{ echo $$ > ~/pid; exec sleep 600; }}; {RunCase.WRITE}"

    def hang_at_b(self):
        self.plan("a", task("b", blocked_by=["a"]), max_retries=1)
        running, pid = self.start(self.HANG), self.home / "pid"
        return running, eventually(lambda: pid.exists() and pid.read_text().strip())

    def test_ctrl_c_leaves_nothing_and_the_same_command_carries_on(self):
        running, pid = self.hang_at_b()
        self.assertEqual(self.refusal(self.HANG)["code"], "busy")
        running.send_signal(signal.SIGINT)
        self.assertEqual(running.wait(60), 130)
        self.assertFalse(is_running(pid))
        self.assert_nothing_left()
        self.run_pool(self.HANG)
        self.assertEqual((self.landed(), self.attempts()), (["a", "b"], ["a", "b", "b"]))

    def test_after_kill_9_its_worker_is_ended_and_no_attempt_is_used(self):
        running, pid = self.hang_at_b()
        running.kill()
        running.wait()
        [need] = self.json("report")["needs_you"]
        self.assertIn("was interrupted", need["message"])
        self.run_pool(self.HANG)
        self.assertEqual(self.json("report")["needs_you"], [])
        self.assertFalse(is_running(pid))
        self.assertEqual((self.landed(), self.attempts()), (["a", "b"], ["a", "b", "b"]))

    def kill_at_the_gate(self):
        gate = self.script("gate", "[ -e ~/at-gate ] || { touch ~/at-gate; exec sleep 600; }")
        self.plan("a", quality_gate=gate)
        running = self.start()
        eventually((self.home / "at-gate").exists)
        running.kill()
        running.wait()

    def test_work_that_was_at_the_gate_is_merged_without_being_done_again(self):
        self.kill_at_the_gate()
        self.run_pool()
        self.assertEqual((self.landed(), self.attempts()), (["a"], ["a"]))

    def test_such_work_is_done_again_if_its_task_has_been_edited(self):
        self.plan("a", quality_gate="./missing")
        self.refusal()
        self.assertIn("done again", self.task("edit a --set write_scopes=b.txt")["warning"])
        self.task("config set quality_gate true")
        self.run_pool("touch b.txt")
        self.assertEqual(self.files(), ["b.txt"])

    def run_patched(self, patch, *flags):
        program = f"import os\n{patch}\nfrom timer.cli.main import run\nrun()"
        argv = [sys.executable, "-c", program, "task", "run", *flags, "--", self.worker(self.WRITE)]
        running = self.launch(argv, cwd=self.repo, env={**self.env, "PYTHONPATH": str(ROOT)})
        running.communicate(timeout=60)
        return running.returncode

    def test_a_store_that_fails_just_after_the_branch_moves_cannot_merge_a_task_twice(self):
        self.plan("a")
        patch = """from timer.commands.tasks.work_loop import WorkLoop
from timer.core.pool import attempts
land = attempts.land
def failing(*given):
    attempts.land = land
    raise OSError("full")
attempts.land = failing
WorkLoop.takes_no_more = lambda loop: False  # The other job gets to the task first."""
        self.assertNotEqual(self.run_patched(patch, "--workers=2"), 0)
        self.assertEqual((self.shown("a")["status"], self.landed()), ("completed", ["a"]))

    def test_killed_just_before_while_or_just_after_the_branch_moves(self):
        locking = "open('.git/refs/heads/timer/tasks.lock', 'x')"
        for name, move in (("before", "pass"), ("during", locking), ("after", "move(*given)")):
            self.plan(name)
            patch = f"""from timer.system.repository import Branch
move = Branch.move
def dying(*given):
    if given[2]: {move}; os._exit(9)
    return move(*given)
Branch.move = dying"""
            self.assertEqual(self.run_patched(patch), 9)
            self.assertEqual(self.shown(name)["status"], "running")
            self.run_pool()
        self.assertEqual([self.landed(), self.attempts()], [["before", "during", "after"]] * 2)

    def die_as_git_holds_the_branch(self, when):
        patch = f"""from timer.system.repository import Branch
move = Branch.move
def dying(branch, git, old, *rest):
    if {when}:
        os.makedirs('.git/refs/heads/timer', exist_ok=True)
        open('.git/refs/heads/timer/tasks.lock', 'x'); os._exit(9)
    return move(branch, git, old, *rest)
Branch.move = dying"""
        self.assertEqual(self.run_patched(patch), 9)

    def test_killed_while_the_branch_is_made_and_while_it_moves_for_a_task_then_cancelled(self):
        self.plan("a")
        self.die_as_git_holds_the_branch("not old")
        self.die_as_git_holds_the_branch("old")
        self.task("cancel a")
        self.plan("b")
        self.run_pool()
        self.assertEqual(self.landed(), ["b"])
        (someone_elses := self.repo / ".git/refs/heads/timer/tasks.lock").touch()
        self.run_pool()
        self.assertTrue(someone_elses.exists())


class Detached(RunCase):
    def detach(self, body):
        return self.ending(self.start(body, "--detach --ref thread:lead"))

    def wake_ups(self):
        return [e for e in self.events("expired", "alert") if e.get("ref") == "thread:lead"]

    def test_the_lead_is_woken_once_at_the_end_with_the_branch(self):
        self.plan("a", "b")
        body = f"await go; {self.WRITE}"
        self.assertEqual(self.detach(body)["event"], "started")
        again = self.ending(self.start(body, "--detach --into timer/other"))
        self.assertEqual((again["event"], again["branch"]), ("existing", self.BRANCH))
        self.assertEqual(self.git("branch", "--list", "timer/other"), "")
        (self.home / "go").touch()
        (woken,) = eventually(self.wake_ups, 60)
        self.assertIn("git merge timer/tasks", woken["context"])
        self.assertEqual((woken["run"]["outcome"], len(self.attempts())), ("succeeded", 2))
        self.assert_nothing_left()

    def test_no_news_is_promised_that_no_daemon_would_bring(self):
        self.plan("a")
        self.daemon(f"--hook {self.script('timer-supervisor', 'true')}")
        running = self.spawn("task run --detach -- touch a", cwd=self.repo)
        out, err = running.communicate(timeout=60)
        self.assertNotIn("You are told", out)
        self.assertRegex(err, "won't ring.*`timer setup --notify`")
        eventually(lambda: self.events("expired"), 60)

    def test_cancelling_it_stops_its_workers_and_frees_their_tasks(self):
        self.plan("a")
        started, pid = self.detach("echo $$ > ~/pid; exec sleep 600"), self.home / "pid"
        worker = eventually(lambda: pid.exists() and pid.read_text().strip())
        self.json(["cancel", started["label"]])
        eventually(lambda: not self.task("status")["is_running"])
        self.assertEqual((is_running(worker), self.shown("a")["status"]), (False, "pending"))
        self.assert_nothing_left()


class Steered(RunCase):
    def test_an_escalation_is_answered_while_the_run_goes_on(self):
        self.plan("a", "slow")
        escalate = f"{self.timer_line} task escalate a --lease-id $TIMER_LEASE_ID"
        body = f"""case "$TIMER_TASK_ID $(cat)" in
              *"Use v2"*) touch ~/answered ;;
              a*) exec {escalate} --reason 'Is the fixture too large?' ;;
              *) await answered ;;
            esac; {self.WRITE}"""
        running = self.start(body)
        eventually(lambda: self.events("alert"))
        self.assertNotIn("warning", self.task("retry a --message 'Use v2'"))
        self.assertEqual(self.ending(running)["completed"], 2)

    def test_the_log_has_each_attempt_and_gate_whole_and_can_be_followed(self):
        self.plan("a", quality_gate="echo checking; test -e a.txt")
        following = self.spawn("task logs a --follow", cwd=self.repo)
        self.run_pool(f"seq 5000; touch other; [ $n = 1 ] || {self.WRITE}")
        log = self.task("logs a")["output"]
        self.assertEqual(following.communicate(timeout=60)[0].split()[:5000], log.split()[:5000])
        steps = r"attempt {0}, .*\n1\n2\n[\d\n]*5000\n.*quality gate on .*\nchecking\n"
        self.assertRegex(log, steps.format(1) + "(.*\n)*.*" + steps.format(2) + ".*merged into")

    def test_a_terminal_shows_the_workers_the_queue_and_the_progress(self):
        gate = self.script("gate", "until [ -e ~/go ]; do sleep 0.02; done")
        self.plan("a", task("b", title="Chop"), quality_gate=gate)
        worker = self.worker(f'[ "$TIMER_TASK_ID" = a ] || await go; {self.WRITE}')
        terminal = Pty(self, f"task run --root {self.repo} -- {worker}")
        for text in ("0/2", "WORKERS", "Chop", "MERGE QUEUE", "at the quality gate"):
            terminal.expect(text)
        (self.home / "go").touch()
        terminal.expect("git merge timer/tasks")
        self.assertEqual((terminal.wait(), terminal.modes()), (0, terminal.modes_before))

    def test_a_reopened_task_is_done_again_on_top(self):
        self.plan("a")
        self.run_pool()
        self.assertIn("start `timer task run` again", self.task("reopen a")["warning"])
        self.run_pool("echo more >> a.txt")
        self.assertEqual(self.git("show", "timer/tasks:a.txt"), "a\nmore")
