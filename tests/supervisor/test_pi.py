"""pi's inbox, and the waiter that plugins share, with a test in the place of the plugin."""

import json
import os
import subprocess
from unittest import mock

from supervisor.case import SUPERVISOR, SupervisorCase, envelope_in, event
from support.processes import eventually
from timer_supervisor.delivery import Program
from timer_supervisor.hosts import pi
from timer_supervisor.inbox import courier, host
from timer_supervisor.inbox.waiter import all_live, live

SESSION, OTHER = (f"{digit * 8}-0000-4000-8000-{digit * 12}" for digit in "ab")


def ended(reason, **more):
    message = {"role": "assistant", "stopReason": reason, **more}
    return f"echo '{json.dumps({'type': 'message_end', 'message': message})}'\n"


class PluginCase(SupervisorCase):
    """No courier is started unless a test does so, and the supervisor does not linger."""

    def setUp(self):
        super().setUp()
        self.project = self.home / "my project"
        self.project.mkdir()
        for patch in (
            mock.patch.dict(os.environ, self.env, clear=True),
            mock.patch.object(courier, "dispatch"),
            mock.patch.multiple(courier, RETRY_DELAYS=(), _POLL_SECONDS=0.01),
            mock.patch.multiple(host, _WAITER_SECONDS=0, _COURIER_SECONDS=0),
        ):
            patch.start()
            self.addCleanup(patch.stop)
        self.inbox = self.host.inbox(SESSION)
        self.addCleanup(self.inbox.__exit__)

    def program(self, turn):
        noting = 'printf \'%s\\0\' "$(pwd)" "$*" "$(cat)" END >> ~/calls'
        self.script(f"bin/{self.host.name}", f"{noting}\n{turn}")

    def send(self, **fields):
        return self.supervise(event(**{"ref": f"{self.host.name}:{SESSION}", **fields}))

    def serve(self):
        courier.serve(self.host, self.inbox, Program(self.host.name))

    def process(self):
        return self.host.holder_of(Program(self.host.name), SESSION)

    def waiter(self, session=SESSION):
        """It has asked its first question."""
        waiter = self.launch([*SUPERVISOR, f"--{self.host.name}-waiter"], stdin=subprocess.PIPE)
        self.assertIsNone(self.answer(waiter, session))
        return waiter

    def tell(self, waiter, value):
        print(json.dumps(value), file=waiter.stdin, flush=True)

    def answer(self, waiter, value):
        self.tell(waiter, value)
        return json.loads(waiter.stdout.readline())


class PiCase(PluginCase):
    host = pi.HOST

    def setUp(self):
        super().setUp()
        self.file = self.record(".pi/agent/sessions/--p--")
        self.program(ended("stop"))
        self.script("bin/ps", "cat ~/processes")
        self.list_processes()

    def record(self, folder):
        path = self.home / folder / f"2026-01-01T00-00-00-000Z_{SESSION}.jsonl"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps({"type": "session", "cwd": str(self.project)}) + "\n")
        return path

    def list_processes(self, *lines):
        (self.home / "processes").write_text("\n".join(lines))


class WaiterTest(PiCase):
    def test_a_busy_session_is_given_nothing_until_it_is_idle(self):
        waiter = self.waiter()
        self.assertIn("busy", self.send()["detail"])
        self.assertEqual([self.answer(waiter, False) for _ in range(3)], [None] * 3)
        self.assertEqual(envelope_in(self.answer(waiter, True))["event_id"], "e1")
        self.assertTrue(live(self.inbox).is_busy)
        self.assertIsNone(self.answer(waiter, False))
        self.assertEqual((self.inbox.pending(), self.calls()), ([], []))
        self.tell(waiter, True)
        eventually(lambda: not live(self.inbox).is_busy)

    def test_a_turn_that_the_plugin_never_confirms_comes_by_a_resume_as_a_repeat(self):
        waiter = self.waiter()
        self.send()
        self.assertNotIn("Possible repeat", self.answer(waiter, True))
        waiter.stdin.close()
        self.assertEqual((waiter.wait(), waiter.stderr.read()), (0, ""))
        self.serve()
        [[_, _, prompt]] = self.calls()
        self.assertIn("Possible repeat", prompt)
        self.assertEqual(self.inbox.names(), [])

    def test_a_killed_waiter_does_not_keep_the_session_open(self):
        waiter = self.waiter()
        self.assertEqual(self.process(), os.getpid())
        waiter.kill()
        waiter.wait()
        self.assertIsNone(self.process())

    def test_a_session_stays_open_however_old_its_card(self):
        self.waiter()
        [card] = self.inbox.names()
        os.utime(self.data / "supervisor/pi" / card, (0, 0))
        self.inbox.sweep()
        self.assertEqual(self.process(), os.getpid())

    def test_an_id_never_chooses_a_path(self):
        self.waiter("../../escape")
        self.assertEqual([a.conversation for a in all_live(self.inbox)], ["unnamed"])

    def test_what_is_not_json_ends_it_with_a_reason(self):
        waiter = self.launch([*SUPERVISOR, "--pi-waiter"], stdin=subprocess.PIPE)
        self.assertIn("cannot wait", waiter.communicate("{\n")[1])
        self.assertEqual(waiter.returncode, 1)


class ResumeTest(PiCase):
    def test_a_closed_session_is_resumed_by_its_file_in_its_folder(self):
        self.send(message="/new")
        self.serve()
        [[folder, arguments, prompt]] = self.calls()
        self.assertEqual(folder, str(self.project))
        self.assertEqual(arguments, f"--mode json --session {self.file}")
        self.assertTrue(prompt.startswith("From Timer:\n/new"))

    def test_sessions_are_found_where_the_settings_put_them(self):
        self.file.unlink()
        moved = self.record("elsewhere")
        (self.home / ".pi/agent/settings.json").write_text('{"sessionDir": "~/elsewhere"}')
        self.assertEqual(self.host.resume(SESSION).arguments[-1], str(moved))

    def test_a_session_with_no_sound_file_is_refused_as_pi_would_start_another(self):
        for spoil in (lambda: self.file.write_text("{torn"), self.file.unlink):
            spoil()
            self.assertEqual(self.send()["outcome"], "permanent")
        self.assertEqual((self.inbox.pending(), self.calls()), ([], []))

    def test_an_error_keeps_the_turn_though_pi_exits_with_0(self):
        self.program(ended("error", errorMessage="429: quota"))
        self.send()
        self.serve()
        self.assertEqual((len(self.inbox.pending()), self.inbox.problem()), (1, "429: quota"))

    def test_an_error_that_it_recovers_from_does_not(self):
        self.program(ended("error") + ended("stop"))
        self.send()
        self.serve()
        self.assertEqual((self.inbox.pending(), len(self.calls())), ([], 1))

    def test_only_a_pi_in_a_terminal_and_without_the_extension_holds_a_resume_back(self):
        self.waiter(OTHER)
        harmless = ("7 1 ? pi", "8 1 ?? pi", "9 1 pts/0 pip", f"{os.getpid()} 5 pts/1 pi")
        self.list_processes(*harmless, "5 1 pts/1 pi --continue")
        self.assertIsNone(self.process())
        self.list_processes(*harmless, "6 1 ttys002 pi")
        self.assertEqual(self.process(), 6)
        self.assertIn("lacks the extension", self.send()["detail"])

    def test_with_no_telling_whether_it_is_open_it_is_not_resumed(self):
        self.script("bin/ps", "exit 1")
        self.send()
        self.serve()
        self.assertEqual((len(self.inbox.pending()), self.calls()), (1, []))
        self.assertIn("`ps`", self.inbox.problem())
