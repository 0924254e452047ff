"""What pi's session file, its waiter's card and the inbox say of a turn."""

import fcntl
import json
import tempfile
import unittest
import uuid
from pathlib import Path
from unittest import mock

from support.machine import Machine
from timer import hosts
from timer.hosts.trackers import SentTurn
from timer.store.disk import Disk
from timer_supervisor import contract
from timer_supervisor.inbox.files import name_of

SESSION = str(uuid.UUID(int=1))
MARK = contract.mark_of({"event_id": "e1"})


def message(role, text="", **more):
    return {"type": "message", "message": {"role": role, "content": [{"text": text}], **more}}


def reply(reason, error=None):
    return message("assistant", stopReason=reason, errorMessage=error, usage={"totalTokens": 7})


PROMPT = message("user", f"Go. {{{MARK}")


class RecordCase(unittest.TestCase):
    """Real files. `host` keeps the conversation in `record`, below the home folder."""

    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="timer-test-")
        self.addCleanup(scratch.cleanup)
        self.home = Path(scratch.name).resolve()
        self.m = Machine(Disk(), HOME=str(self.home))
        self.path = self.home / self.record
        self.inbox = Path(self.m.paths.state_folder, contract.FOLDER, self.host)
        for folder in (self.path.parent, self.inbox):
            folder.mkdir(parents=True)
        self.begin()

    def begin(self):
        self.path.write_text("")
        ctx, host = self.m.context(), hosts.named(self.host)
        path = host.record_of(SESSION, ctx.env, ctx.store.disk)
        self.tracker = host.tracker(SentTurn(ctx.store, ctx.env, path, "e1", MARK))

    def lock(self, path):
        file = path.open("wb", buffering=0)
        self.addCleanup(file.close)
        fcntl.flock(file, fcntl.LOCK_EX)
        return file

    def attend(self):
        return self.lock(self.inbox / f"{SESSION}.1-2.open")

    def look(self, *lines):
        with self.path.open("a") as file:
            file.writelines(json.dumps(line) + "\n" for line in lines)
        return self.tracker.look(None, asks_back=False)

    def look_later(self):
        self.m.clock.advance(60)
        return self.look()


class SessionFiles(RecordCase):
    host, record = "pi", f".pi/agent/sessions/--p--/2026_{SESSION}.jsonl"

    def setUp(self):
        super().setUp()
        patch = mock.patch("subprocess.check_output", return_value="")
        patch.start()
        self.addCleanup(patch.stop)

    def test_the_endings(self):
        for lines, outcome, is_logged_out in (
            ([reply("error", "429: slow down")], "limited", False),
            ([reply("error", "You have hit your ChatGPT usage limit.")], "limited", False),
            ([reply("error", "401 bad key")], "failed", True),
            ([reply("error", "500: 429 of them")], "failed", False),
            ([reply("length")], "failed", False),
            ([reply("aborted"), message("user")], "withdrawn", False),
            ([reply("toolUse"), message("user"), reply("stop")], "unknown", False),
            ([{"type": "message", "message": 5}, message("assistant", usage=3)], "running", False),
        ):
            self.begin()
            seen = self.look(PROMPT, *lines)
            self.assertEqual((seen.outcome, seen.is_logged_out), (outcome, is_logged_out), lines)

    def test_an_aborted_turn_is_withdrawn_unless_pi_was_quitting(self):
        self.assertEqual(self.look(PROMPT, reply("aborted")).outcome, "running")
        self.assertEqual(self.look_later().outcome, "withdrawn")
        self.begin()
        self.look(PROMPT, reply("aborted"))
        cut_off = {"type": "custom", "customType": "timer.cut_off"}
        self.assertEqual(self.look(cut_off).outcome, "failed")

    def test_a_completed_turn_counts_only_its_own_tokens(self):
        seen = self.look(reply("stop"), PROMPT, reply("toolUse"), reply("stop"), reply("stop"))
        self.assertEqual((seen.outcome, seen.tokens), ("completed", 14))

    def test_a_tool_that_prints_the_envelope_begins_no_turn(self):
        self.assertEqual(self.look(message("toolResult", MARK), reply("stop")).outcome, "waiting")

    def test_an_error_counts_once_pi_has_stopped_trying(self):
        card = self.attend()
        self.assertEqual(self.look(PROMPT, reply("error", "500")).outcome, "running")
        card.write(b"idle")
        self.assertEqual(self.look().outcome, "failed")

    def test_a_failed_resume_leaves_the_inbox_so_that_only_timer_repeats_it(self):
        turn = self.inbox / name_of(SESSION, "e1")
        for path in (turn, self.inbox / f"{SESSION}.courier", self.inbox / f"{SESSION}.problem"):
            path.write_text("+")
        self.assertEqual(self.look(PROMPT, reply("error", "429")).outcome, "limited")
        self.assertFalse(turn.exists())

    def test_a_silent_turn_has_failed_only_once_pi_is_killed(self):
        card = self.attend()
        self.look(PROMPT, reply("toolUse"))
        self.assertEqual(self.look_later().outcome, "running")
        card.close()
        self.assertEqual(self.look_later().outcome, "failed")

    def test_a_resume_without_the_extension_is_not_taken_for_dead(self):
        (self.inbox / f"{SESSION}.courier").touch()
        self.look(PROMPT, reply("toolUse"))
        self.assertEqual(self.look_later().outcome, "running")
