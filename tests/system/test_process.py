import os
import signal
import threading
from unittest import mock

from support.processes import ProcessCase, eventually, is_running
from timer.system import process


class Running(ProcessCase):
    def sh(self, script, runner=None, **options):
        options = {"timeout": 20, "env": self.env, "cwd": str(self.home), **options}
        return (runner or process.Runner()).run(["sh", "-c", script], **options)

    def test_input_output_and_status(self):
        result = self.sh(r"wc -c; printf '\377' >&2; exit 3", stdin=b"x" * 500_000)
        self.assertEqual(
            (result.status, result.stdout.strip(), result.stderr), (3, "500000", "\ufffd")
        )

    def test_the_input_is_there_even_if_we_never_get_to_send_any(self):
        with mock.patch.object(process._Child, "_send"):
            self.assertEqual(self.sh("head -n 1", stdin=b"event\n").stdout, "event\n")

    def test_a_child_may_ignore_its_input(self):
        self.assertTrue(self.sh("true", stdin=b"x" * 500_000).ok)

    def test_it_is_finished_when_the_child_exits_though_a_grandchild_keeps_the_pipes(self):
        result = self.sh("sleep 60 & echo $!")
        self.addCleanup(os.kill, int(result.stdout), signal.SIGKILL)
        self.assertTrue(result.ok and is_running(int(result.stdout)))

    def test_nothing_in_the_group_survives_being_stopped(self):
        runner, note = process.Runner(), self.home / "pid"
        stopper = threading.Thread(target=lambda: (eventually(note.exists), runner.stop()))
        stopper.start()
        result = self.sh("(trap '' TERM; sleep 60) & echo $! > p; mv p pid; wait", runner)
        stopper.join()
        self.assertEqual((result.ending, result.status), (process.STOPPED, None))
        eventually(lambda: not is_running(int(note.read_text())))

    def test_the_time_limit(self):
        self.assertEqual(self.sh("sleep 60", timeout=0.05).ending, process.TIMEOUT)

    def test_output_is_capped_to_its_end(self):
        self.assertEqual(self.sh("seq 100000", max_bytes=7).stdout, "100000\n")
        self.assertEqual(self.sh("yes", kill_on_overflow=True).ending, process.OVERFLOW)

    def test_a_program_that_cannot_start(self):
        result = process.Runner().run([str(self.home / "none")], timeout=1, env=self.env)
        self.assertEqual(result.ending, process.UNSTARTABLE)
        self.assertIn("none", result.describe())

    def test_systemds_socket_is_not_passed_on(self):
        env = {**self.env, "NOTIFY_SOCKET": "@x"}
        self.assertEqual(self.sh("echo ${NOTIFY_SOCKET-unset}", env=env).stdout, "unset\n")
