"""What differs on a Mac, with stand-ins for its programs."""

import errno
import os
import sys
from unittest import mock

from support.machine import MachineCase, exited
from support.pools import scratch
from timer.system import workspace


class MacCase(MachineCase):
    def setUp(self):
        super().setUp()
        patch = mock.patch.object(sys, "platform", "darwin")
        patch.start()
        self.addCleanup(patch.stop)


class Privacy(MacCase):
    def test_what_the_service_may_be_denied_gets_a_warning(self):
        for line in ("when --key w -- check", "every 1h --times 1 --key g --gate check"):
            for folder, is_warned in (("Documents/app", True), ("code", False)):
                ctx = self.m.context()
                ctx.cwd = f"/home/user/{folder}"
                with mock.patch.object(self.m, "context", return_value=ctx):
                    reply = self.m.json(line.replace("--key ", f"--key {folder}"))
                python = os.path.realpath(sys.executable)
                self.assertEqual(python in reply.get("warning", ""), is_warned, reply)

    def test_a_file_that_cannot_be_looked_at_is_neither_absent_nor_changed(self):
        self.m.text("when --key w --file /usr --changed")
        with mock.patch("os.stat", side_effect=PermissionError(errno.EPERM, "Not permitted")):
            self.m.daemon().run_for(5)
        self.assertEqual(
            self.m.json("w")["last_check"]["output"], "cannot look at /usr: Not permitted"
        )


class Processes(MacCase):
    def is_over_once_ps_says(self, line):
        self.m.programs["/bin/ps"] = exited(0, "S+   Thu Jan  1 00:00:00 2026\n")
        self.m.text(f"when --key p --pid {os.getpid()} --restart")
        self.m.programs["/bin/ps"] = line
        daemon = self.m.daemon()
        daemon.run_for(5)
        daemon.stop()
        return self.m.json("p")["status"] == "expired"

    def test_an_unreaped_exit_and_a_reused_id_are_endings(self):
        self.assertTrue(self.is_over_once_ps_says(exited(0, "Z    Thu Jan  1 00:00:00 2026\n")))
        self.assertTrue(self.is_over_once_ps_says(exited(0, "S    Fri Jan  2 09:00:00 2026\n")))

    def test_another_state_or_no_answer_is_not(self):
        self.assertFalse(self.is_over_once_ps_says(exited(0, "R    Thu Jan  1 00:00:00 2026\n")))
        self.assertFalse(self.is_over_once_ps_says(exited(1)))


class Sandbox(MacCase):
    def check(self, preset, program, answer):
        self.m.configure({"commands.sandbox": preset})
        self.m.programs[program] = answer
        self.disk.refuse_writes(under="/home/user/.config")
        self.m.text("when --key w --while-exit 8 -- check")
        return self.m.json("wait w")

    def test_a_sandbox_that_cannot_start_is_not_the_commands_answer(self):
        for preset, program, status in (
            ("sandbox-exec", "sandbox-exec", 71),
            ("bubblewrap", "bwrap", 1),
        ):
            failure = exited(status, stderr=f"{program}: Operation not permitted\n")
            self.assertEqual(self.check(preset, program, failure)["reason"], "error")
            self.assertEqual(self.check(preset, program, exited(status))["reason"], "condition")

    def test_each_run_has_a_temporary_folder_of_its_own(self):
        def sandbox(call):
            folder = call["env"]["TMPDIR"]
            return exited(
                int(not (os.path.isdir(folder) and f"TEMPORARY={folder}" in call["argv"]))
            )

        self.assertEqual(self.check("sandbox-exec", "sandbox-exec", sandbox)["exit_status"], 0)
        self.assertFalse(os.path.exists(self.m.calls[0]["env"]["TMPDIR"]))


class Spelling(MacCase):
    """Two real folders stand for the two spellings of one."""

    def setUp(self):
        super().setUp()
        top = scratch(self)
        self.typed, self.stored = top / "code", top / "Code"
        for folder in (self.typed, self.stored):
            folder.mkdir(exist_ok=True)

    def pool(self, root, stored):
        with mock.patch.object(workspace, "_path_of_open_folder", return_value=str(stored)):
            return self.m.json(f"task status --root {root}")["pool"]

    def test_either_names_the_same_pool(self):
        self.assertEqual(self.pool(self.typed, self.stored), str(self.stored))

    def test_an_answer_that_is_no_other_spelling_is_ignored(self):
        self.assertEqual(self.pool(self.typed, "/usr"), str(self.typed))

    def test_a_pool_that_0_9_made_under_the_other_is_still_found(self):
        with mock.patch.object(workspace, "_path_of_open_folder", lambda path: path):
            self.m.json(f"task worker w --root {self.typed}")
        self.assertEqual(self.pool(self.typed, self.stored), str(self.typed))
