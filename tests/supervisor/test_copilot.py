"""Telling an open Copilot CLI session from a closed one, and resuming that."""

import fcntl
import json
import os

from supervisor.test_pi import OTHER, SESSION, PluginCase
from timer_supervisor.hosts import copilot


def printing(kind, **data):
    return f"echo '{json.dumps({'type': kind, 'data': data})}'\n"


class ResumeTest(PluginCase):
    host = copilot.HOST

    def setUp(self):
        super().setUp()
        self.file = self.home / f".copilot/session-state/{SESSION}/events.jsonl"
        self.file.parent.mkdir(parents=True)
        self.record("session.start", context={"cwd": str(self.project)})
        self.program(printing("assistant.message"))
        self.script("bin/ps", "cat ~/processes")
        self.list_processes()

    def list_processes(self, *lines):
        (self.home / "processes").write_text("\n".join(lines))

    def record(self, kind, **data):
        with self.file.open("a") as file:
            print(json.dumps({"type": kind, "data": data}), file=file)

    def test_a_session_with_no_sound_record_is_refused(self):
        for spoil in (lambda: self.file.write_text('{"cwd": torn'), self.file.unlink):
            spoil()
            self.assertEqual(self.send()["outcome"], "permanent")
        self.assertEqual((self.inbox.pending(), self.calls()), ([], []))

    def test_an_error_before_any_answer_keeps_the_turn(self):
        self.program(printing("session.error", message="429 quota"))
        self.send()
        self.serve()
        self.assertEqual((len(self.inbox.pending()), self.inbox.problem()), (1, "429 quota"))

    def test_it_is_open_only_while_a_process_holds_its_lock(self):
        (self.file.parent / "inuse.6.hold").touch()
        with (self.file.parent / "inuse.7.hold").open("w") as hold:
            fcntl.flock(hold, fcntl.LOCK_EX)
            self.assertEqual(self.process(), 7)
            self.assertIn("is open", self.send()["detail"])
        self.assertIsNone(self.process())

    def test_with_a_waiter_it_is_open_though_it_has_no_lock_and_its_folder_has_moved(self):
        self.project.rmdir()
        self.waiter()
        self.assertEqual(self.process(), os.getpid())
        self.assertIn("is open", self.send()["detail"])

    def test_it_is_open_while_a_process_that_has_no_waiter_yet_may_be_reopening_it(self):
        for command, pid in {
            "node /bin/copilot --continue": 7,
            "/lib/copilot --model m --resume": 7,
            f"copilot --resume={SESSION} --model m": 7,
            f"copilot --resume {SESSION[:8]}": 7,
            f"copilot --resume={OTHER}": None,
            "copilot": None,
            "grep copilot -r .": None,
        }.items():
            self.list_processes(f"7 1 pts/0 {command}")
            self.assertEqual(self.process(), pid, command)

    def test_a_process_that_has_reopened_another_session_does_not_keep_it_open(self):
        self.list_processes("7 1 pts/0 copilot --continue", f"{os.getpid()} 7 pts/0 extension")
        self.waiter(OTHER)
        self.assertIsNone(self.process())

    def test_a_closed_session_is_resumed_in_the_folder_that_it_was_last_in(self):
        self.record("session.context_changed", cwd=str(self.home))
        self.record("tool.execution_start", cwd="/")
        self.send()
        self.serve()
        [[folder, arguments, _]] = self.calls()
        self.assertEqual(folder, str(self.home))
        self.assertEqual(arguments, f"--output-format json --resume={SESSION}")
        self.assertEqual(self.inbox.pending(), [])
