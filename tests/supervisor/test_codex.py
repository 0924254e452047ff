import json
import os
import signal
from unittest import mock

from supervisor.case import SupervisorCase, event
from support.processes import eventually
from timer_supervisor import folder, notes

NOT_RESUMED = "echo 'Warning: message was queued, but could not resume thread T: {}' >&2"
HOLD = "until [ -e ~/go ]; do sleep 0.01; done"


class CodexTest(SupervisorCase):
    def test_a_resumed_thread_woke(self):
        self.codex()
        answer = self.supervise(event(message="Check"))
        fields = {"ok": True, "schema": "timer.supervisor.v1", "event": "queued", "event_id": "e1"}
        self.assertEqual(answer, {**fields, "thread": "T", "outcome": "woke"})
        [call] = self.calls()
        self.assertEqual(call, ["queue", "--thread", "T", "--message", mock.ANY, "--resume"])
        self.assertEqual((self.status, call[4].split()[0]), (0, "Check"))

    def test_values_with_a_leading_dash_are_joined_to_their_flags(self):
        self.codex()
        self.supervise(event(ref="session:-x", message="- item"))
        self.assertEqual(self.calls()[0][1], "--thread=-x")
        self.assertTrue(self.calls()[0][2].startswith("--message=- item\n"))

    def test_stored_is_not_woken(self):
        for warning, words in [
            ("start a local daemon or specify a server with --remote", "no Codex daemon"),
            ("thread T already has an active writer", "another Codex process"),
            ("something new", "something new"),
        ]:
            self.codex(NOT_RESUMED.format(warning))
            answer = self.supervise(event(event_id=warning))
            self.assertEqual((self.status, answer["outcome"]), (0, "queued"))
            self.assertIn(words, answer["detail"])

    def test_an_older_codex_gets_no_resume_flag(self):
        self.codex(usage="--thread --message")
        self.assertEqual(self.supervise(event())["outcome"], "queued")
        self.assertNotIn("--resume", self.calls()[0])

    def test_failures_say_whether_to_try_again(self):
        for said, status, outcome in [
            ("no rollout found for thread id T", 1, "permanent"),
            ("thread T is archived", 1, "permanent"),
            ("queue cannot contain more than 100 submissions", 1, "dependency"),
            ("env: node: No such file or directory", 127, "dependency"),
            ("database is locked", 1, "dependency"),
        ]:
            self.codex(f"echo '{said}' >&2; exit {status}")
            self.assertEqual((self.supervise(event())["outcome"], self.status), (outcome, 2))
            self.assertIn(f"timer-supervisor: Codex queue failed: {said}", self.stderr)

    def test_the_program_is_the_flag_else_the_variable(self):
        self.codex()
        real, absent = str(self.home / "bin/codex"), str(self.home / "absent")
        self.assertEqual(self.supervise(event(), TIMER_CODEX_BIN=absent)["outcome"], "dependency")
        answer = self.supervise(event(), "--codex-bin", real, TIMER_CODEX_BIN=absent)
        self.assertEqual(answer["outcome"], "woke")

    def test_notices_and_events_for_nobody_are_skipped(self):
        self.codex()
        self.assertEqual(self.supervise(event(event="notice"))["outcome"], "skipped")
        self.assertEqual(
            (self.supervise(event(ref="task:1"))["outcome"], self.status), ("skipped", 2)
        )
        self.assertEqual(self.calls(), [])

    def test_bad_input_is_permanent(self):
        bad = [b"", b"[]", b"\xff{", b"[" * 100_000, event(schema="x"), event(key=None)]
        for given in [*bad, event(event_id=7), event(payload=[1]), event(tick=float("nan"))]:
            self.assertEqual((self.supervise(given)["outcome"], self.status), ("permanent", 2))

    def test_a_dry_run_needs_no_codex_and_writes_nothing(self):
        answer = self.supervise(event(), "--dry-run")
        self.assertEqual(answer["route"], {"kind": "thread", "id": "T"})
        self.assertEqual(os.listdir(self.home), [])


class NotesTest(SupervisorCase):
    def repeats(self):
        return ["Possible repeat" in call[4] for call in self.calls()]

    def test_a_sent_event_is_never_queued_again(self):
        self.codex(NOT_RESUMED.format("start a local daemon"))
        first = self.supervise(event())
        self.assertEqual(self.supervise(event(redelivery=True)), {**first, "already_sent": True})
        self.assertEqual(len(self.calls()), 1)

    def test_only_an_attempt_that_was_cut_off_makes_later_ones_possible_repeats(self):
        for ending in ("exit 1", "kill -9 $$", "exit 1", ""):
            self.codex(ending)
            self.supervise(event())
        self.assertEqual(self.repeats(), [False, False, True, True])

    def test_attempts_that_may_each_have_arrived_are_few(self):
        self.codex("kill -9 $$")
        outcomes = [self.supervise(event())["outcome"] for _ in range(5)]
        self.assertEqual(outcomes, [*["dependency"] * 4, "permanent"])

    def test_a_process_that_codex_leaves_behind_holds_nothing_up(self):
        self.codex("sleep 60 & echo $! > ~/left")
        self.supervise(event())
        self.addCleanup(os.kill, int((self.home / "left").read_text()), signal.SIGTERM)
        with mock.patch.object(notes, "_PATIENCE_SECONDS", 0):
            self.assertTrue(self.supervise(event())["already_sent"])

    def test_a_torn_note_counts_as_cut_off(self):
        self.codex()
        self.supervise(event())
        [note] = (self.data / "supervisor/notes").iterdir()
        note.write_bytes(note.read_bytes()[:-5])
        self.supervise(event())
        self.assertEqual(self.repeats(), [False, True])

    def test_supervisors_at_once_send_once(self):
        self.codex(HOLD)
        running = [self.start_supervisor(event()) for _ in range(3)]
        eventually(self.calls)
        (self.home / "go").touch()
        outcomes = [json.loads(process.communicate()[0])["outcome"] for process in running]
        self.assertEqual((outcomes, len(self.calls())), (["woke"] * 3, 1))

    def test_the_codex_of_a_killed_supervisor_is_waited_for(self):
        self.codex(HOLD)
        killed = self.start_supervisor(event())
        eventually(self.calls)
        killed.kill()
        killed.wait()
        with mock.patch.object(notes, "_PATIENCE_SECONDS", 0):
            answer = self.supervise(event())
        (self.home / "go").touch()
        self.assertEqual(answer["outcome"], "dependency")
        self.assertEqual(self.supervise(event())["outcome"], "woke")
        self.assertEqual(self.repeats(), [False, True])

    def test_the_oldest_notes_are_forgotten(self):
        self.codex()
        kept = self.data / "supervisor/notes"
        kept.mkdir(parents=True)
        for age in range(4):
            (kept / f"old-{age}").touch()
            os.utime(kept / f"old-{age}", (0, 1000 - age))
        with mock.patch.object(notes, "MAX_NOTES", 4):
            self.supervise(event())
        self.assertEqual(set(os.listdir(kept)), {"old-0", "old-1", folder.digest("e1")})

    def test_notes_follow_the_state_file_whatever_the_id(self):
        self.codex()
        self.supervise(event(event_id="../../x"), TIMER_STATE="~/a/t.json", XDG_DATA_HOME="~/b")
        self.supervise(event(), XDG_DATA_HOME=str(self.home / "c"))
        found = [str(p.relative_to(self.home)) for p in sorted(self.home.glob("**/notes/*"))]
        names = folder.digest("../../x"), folder.digest("e1")
        self.assertEqual(
            found, [f"a/supervisor/notes/{names[0]}", f"c/timer/supervisor/notes/{names[1]}"]
        )

    def test_links_are_not_followed(self):
        self.codex()
        outside = self.home / "outside"
        outside.mkdir()
        for n, link in enumerate(["supervisor", f"supervisor/notes/{folder.digest('e1')}"]):
            path = self.home / str(n) / link
            path.parent.mkdir(parents=True)
            path.symlink_to(outside / "file" if n else outside)
            answer = self.supervise(event(), TIMER_STATE=f"~/{n}/timers.json")
            self.assertEqual(answer["outcome"], "dependency")
        self.assertEqual((os.listdir(outside), self.calls()), ([], []))


class Racing(SupervisorCase):
    def test_a_note_that_another_process_is_creating_is_no_failure(self):
        self.codex()
        refused = []

        def open_once_in_vain(name, flags, *rest, real=os.open, **more):
            if flags & os.O_CREAT and not refused:
                refused.append(name)
                raise FileNotFoundError
            return real(name, flags, *rest, **more)

        with mock.patch("os.open", open_once_in_vain):
            self.assertEqual((self.supervise(event())["outcome"], len(refused)), ("woke", 1))
