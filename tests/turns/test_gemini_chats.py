"""What Gemini CLI's chat file and the inbox say of a turn."""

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
from timer_supervisor.hosts.gemini import presence
from timer_supervisor.inbox.files import name_of

SESSION = str(uuid.UUID(int=1))
MARK = contract.mark_of({"event_id": "e1"})
PROMPT = {"id": "p", "type": "user", "content": [{"text": f"Go. {{{MARK}"}]}
TYPED = {"type": "user", "content": [{"text": "Something else."}]}
RESULT = {"type": "user", "content": [{"functionResponse": {}}]}
CANCELLED = {"type": "info", "content": "Request cancelled."}
QUOTA = "[API Error: You have exhausted your daily quota on this model.]"


def said(text="Done.", name="m", **call):
    calls = {"toolCalls": [{"name": "write_file", **call}]} if call else {}
    return {"id": name, "type": "gemini", "content": text, "tokens": {"total": 7}, **calls}


class Chats(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="timer-test-")
        self.addCleanup(scratch.cleanup)
        self.m = Machine(Disk(), HOME=scratch.name)
        self.path = Path(scratch.name, "session.jsonl")
        self.inbox = Path(self.m.paths.state_folder, contract.FOLDER, "gemini")
        self.inbox.mkdir(parents=True)
        self.turn = self.inbox / name_of(SESSION, "e1")
        self.opener = 7
        patch = mock.patch.object(presence, "process_of", lambda *_: self.opener)
        patch.start()
        self.addCleanup(patch.stop)
        self.begin()

    def begin(self):
        self.path.write_text(json.dumps({"sessionId": SESSION}) + "\n")
        ctx = self.m.context()
        turn = SentTurn(ctx.store, ctx.env, str(self.path), "e1", MARK)
        self.tracker = hosts.named("gemini").tracker(turn)

    def look(self, *lines):
        with self.path.open("a") as file:
            file.writelines(json.dumps(line) + "\n" for line in lines)
        return self.tracker.look(None, asks_back=False)

    def later(self):
        self.m.clock.advance(60)
        return self.look()

    def test_an_error_in_an_open_session_says_whose_fault_it_was(self):
        for text, outcome, is_logged_out in (
            (QUOTA, "limited", False),
            ("[API Error: API key not valid.]", "failed", True),
            ("[API Error: 500]", "failed", False),
        ):
            self.begin()
            seen = self.look(PROMPT, {"$rewindTo": "p"}, {"type": "error", "content": text})
            self.assertEqual((seen.outcome, seen.is_logged_out), (outcome, is_logged_out))

    def test_a_failed_resume_is_judged_by_what_the_courier_heard_and_leaves_the_inbox(self):
        problem = self.inbox / f"{SESSION}{contract.PROBLEM_SUFFIX}"
        for rollback in ({"$rewindTo": "p"}, {"$patch": {"removeIds": ["p"]}}):
            self.begin()
            self.turn.write_text("+Go.")
            self.assertEqual(self.look(PROMPT, rollback).outcome, "running")
            problem.write_text(QUOTA)
            self.assertEqual((self.look().outcome, self.turn.exists()), ("limited", False))
            problem.unlink()

    def test_the_problem_of_an_earlier_resume_is_not_this_ones(self):
        (self.inbox / f"{SESSION}{contract.PROBLEM_SUFFIX}").write_text(QUOTA)
        self.assertEqual(self.look(PROMPT, {"$rewindTo": "p"}, PROMPT).outcome, "running")

    def test_a_session_that_closes_in_the_middle_has_failed(self):
        self.look(PROMPT, said(status="scheduled"))
        self.assertEqual(self.later().outcome, "running")
        self.opener = None
        self.assertEqual(self.later().outcome, "failed")

    def test_one_that_its_user_interrupts_is_withdrawn(self):
        self.assertEqual(self.look(PROMPT, CANCELLED).outcome, "withdrawn")

    def test_words_before_a_tool_call_are_not_its_end(self):
        self.assertEqual(self.look(PROMPT, said("I will write it.")).outcome, "running")
        self.look(said("I will write it.", status="scheduled"), RESULT)
        self.assertEqual(self.later().outcome, "running")

    def test_it_counts_each_message_once_and_names_the_tools_that_were_denied(self):
        refused = said(status="error", result=[{"error": 'Tool "write_file" not found.'}])
        self.look(PROMPT, said(status="scheduled"), refused, RESULT, said(name="last"))
        seen = self.later()
        self.assertEqual(
            (seen.outcome, seen.tokens, seen.denied), ("completed", 14, {"write_file"})
        )

    def test_only_its_own_turn_counts(self):
        self.assertEqual(self.look(TYPED, said(), said(MARK)).outcome, "waiting")
        self.assertEqual(self.look(PROMPT, said(), TYPED, CANCELLED).outcome, "completed")
        self.begin()
        self.assertEqual(self.look(PROMPT, TYPED, said()).outcome, "unknown")
