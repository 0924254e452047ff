"""Real keepers and children, and what becomes of them when something is killed."""

import os
import signal

from support.processes import ProcessCase, eventually, is_running
from support.slow import slow


class Keepers(ProcessCase):
    def begin(self, body="sleep 60 & echo $! >helper; wait", flags=""):
        """Start a run, and return the ids of its keeper, its child and the child's helper."""
        self.script("job", f'echo "$PPID $$" >pids\n{body}')
        self.json(f"run {flags} -- ./job")
        helper = self.home / "helper"
        eventually(lambda: helper.exists() and helper.read_text())
        pids = [
            int(pid)
            for name in ("pids", "helper")
            for pid in (self.home / name).read_text().split()
        ]
        self.addCleanup(self.timer, "cancel job")
        return pids

    def test_cancel_returns_once_the_whole_group_has_tidied_up_and_gone(self):
        helper = "trap 'sleep 0.2; echo tidied; exit' TERM; echo $$ >helper; sleep 60 & wait"
        _, *group = self.begin(f'sh -c "$(cat <<"END"\n{helper}\nEND\n)" & wait')
        self.assertEqual(self.json("cancel job")["last_run"]["outcome"], "cancelled")
        self.assertEqual(self.timer("logs job").stdout, "tidied\n")
        eventually(lambda: not any(map(is_running, group)))

    @slow
    def test_a_killed_keepers_child_is_ended_before_the_run_is(self):
        keeper, *group = self.begin()
        os.kill(keeper, signal.SIGKILL)
        self.assertEqual(self.json("wait job")["run"]["outcome"], "unknown")
        self.assertEqual(list(filter(is_running, group)), [])

    def test_a_killed_child_takes_its_helpers_along(self):
        _, child, helper = self.begin()
        os.kill(child, signal.SIGKILL)
        self.assertEqual(self.json("wait job")["run"]["exit_status"], 137)
        eventually(lambda: not is_running(helper))

    def test_a_keeper_that_is_told_to_stop_says_so(self):
        os.kill(self.begin()[0], signal.SIGTERM)
        self.assertIn("shutdown", self.json("wait job")["run"]["summary"])

    def test_output_is_in_order_and_the_status_is_passed_on(self):
        line = 'for n in 1 2 3; do echo out $n; echo err $n >&2; done; printf "\\377$STAGE"; exit 9'
        done = self.timer(["run", "--wait", "--", line], STAGE="prod")
        both = "".join(f"out {n}\nerr {n}\n" for n in (1, 2, 3))
        self.assertEqual((done.returncode, done.stdout), (9, both + "\ufffdprod"))
        self.assertEqual(list(self.data.glob("run-*")), [])

    def test_a_link_in_the_place_of_the_logs_is_not_followed(self):
        self.json("1h tea")
        (self.home / "outside").mkdir()
        (self.data / "logs").symlink_to(self.home / "outside")
        self.assertEqual(self.json("run --wait -- echo hello")["context"], "hello")
        self.assertEqual(list((self.home / "outside").iterdir()), [])
