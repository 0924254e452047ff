"""What Claude Code's transcript, its list of sessions and the inbox say of a turn."""

import json
import os
import tempfile
import unittest
import uuid
from pathlib import Path

from support.machine import Machine
from timer import hosts
from timer.hosts.trackers import SentTurn
from timer.store.disk import Disk
from timer_supervisor import contract
from timer_supervisor.inbox.files import name_of

SESSION = str(uuid.UUID(int=1))
MARK = contract.mark_of({"event_id": "e1"})
PROMPT = {"type": "user", "promptSource": "hook", "message": {"content": f"Go. {{{MARK}"}}
TYPED = {"type": "user", "promptSource": "typed", "message": {"content": "Something else."}}
TOOL = [{"type": "tool_use", "id": "u", "name": "Edit"}]


def said(content="Done.", stop_reason="end_turn", **more):
    usage = {"input_tokens": 3, "cache_read_input_tokens": 4, "output_tokens": 5}
    message = {"id": "m", "model": "m", "content": content, "stop_reason": stop_reason}
    return {"type": "assistant", "message": {**message, "usage": usage, **more}}


def error(code, text="API Error"):
    message = {"model": "<synthetic>", "content": [{"type": "text", "text": text}]}
    return {"type": "assistant", "isApiErrorMessage": True, "error": code, "message": message}


class Transcripts(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="timer-test-")
        self.addCleanup(scratch.cleanup)
        home = Path(scratch.name).resolve()
        self.m = Machine(Disk(), HOME=str(home))
        self.path = home / f".claude/projects/p/{SESSION}.jsonl"
        self.record = home / ".claude/sessions/1.json"
        self.turn = Path(self.m.paths.state_folder, contract.FOLDER, "claude")
        self.turn /= name_of(SESSION, "e1")
        for path in (self.path, self.record, self.turn):
            path.parent.mkdir(parents=True)
        self.begin()

    def begin(self):
        self.path.write_text("")
        self.set_status("idle")
        ctx = self.m.context()
        turn = SentTurn(ctx.store, ctx.env, str(self.path), "e1", MARK)
        self.tracker = hosts.named("claude").tracker(turn)

    def set_status(self, status):
        record = {"sessionId": SESSION, "pid": os.getpid(), "status": status}
        self.record.write_text(json.dumps(record))

    def look(self, *lines, asks_back=False):
        with self.path.open("a") as file:
            file.writelines(json.dumps(line) + "\n" for line in lines)
        return self.tracker.look(None, asks_back=asks_back)

    def close_session(self):
        self.record.unlink()
        self.m.clock.advance(60)
        return self.look()

    def test_an_error_says_whose_fault_it_was(self):
        for code, outcome, is_logged_out in (
            ("rate_limit", "limited", False),
            ("authentication_failed", "failed", True),
            ("server_error", "failed", False),
        ):
            self.begin()
            seen = self.look(PROMPT, error(code))
            self.assertEqual((seen.outcome, seen.is_logged_out), (outcome, is_logged_out))

    def test_an_error_that_it_recovers_from_is_none(self):
        self.set_status("busy")
        self.assertEqual(self.look(PROMPT, error("server_error")).outcome, "running")
        self.assertEqual(self.look(said()).outcome, "completed")

    def test_a_failed_resume_leaves_the_inbox_so_that_only_timer_repeats_it(self):
        self.turn.write_text("+Go.")
        self.assertEqual(self.look(PROMPT, error("rate_limit")).outcome, "limited")
        self.assertFalse(self.turn.exists())

    def test_a_resume_that_the_courier_repeats_is_remembered(self):
        self.turn.write_text("+Go.")
        self.look(PROMPT)
        self.assertEqual(self.close_session().outcome, "running")
        seen = self.look(PROMPT, error("server_error", "Broke."), PROMPT, said())
        self.assertEqual(seen.outcome, "completed")
        self.assertEqual(seen.earlier_failures, ["its host stopped in the middle of it", "Broke."])

    def test_a_session_that_closes_in_the_middle_has_failed(self):
        self.look(PROMPT, said(TOOL, "tool_use"))
        self.assertEqual(self.close_session().outcome, "failed")

    def test_a_session_that_closes_with_the_turn_in_hand_has_failed(self):
        handed = {"type": "queue-operation", "content": PROMPT["message"]["content"]}
        self.assertEqual(self.look(handed).outcome, "waiting")
        self.assertEqual(self.close_session().outcome, "failed")

    def test_an_answer_in_a_form_that_we_do_not_know_is_not_repeated(self):
        for answer in (
            said(stop_reason=None),
            {"type": "assistant", "message": {"content": "Done."}},
            {"type": "assistant", "text": "Done."},
        ):
            self.begin()
            self.look(PROMPT, answer)
            self.assertEqual(self.close_session().outcome, "unknown", answer)

    def test_only_its_own_turn_counts(self):
        summary, aside = {**PROMPT, "isCompactSummary": True}, {**said(), "isSidechain": True}
        self.assertEqual(self.look(TYPED, said(), summary, [], 7).outcome, "waiting")
        self.assertEqual(self.look(PROMPT, aside).outcome, "running")
        self.assertEqual(self.look(said(), TYPED, error("rate_limit")).outcome, "completed")

    def test_a_turn_that_has_completed_is_not_opened_again_by_a_quotation(self):
        quoted = {**TYPED, "message": {"content": f"What was this? {MARK}"}}
        seen = self.look(PROMPT, said(), quoted, error("server_error"))
        self.assertEqual(seen.outcome, "completed")

    def test_tokens_are_counted_once_for_each_message_and_denials_by_name(self):
        denial = {"type": "user", "toolDenialKind": "rule"}
        denial["message"] = {"content": [{"tool_use_id": "u"}]}
        seen = self.look(PROMPT, said("Hm.", None), said(TOOL, None), denial, said(id="n"))
        self.assertEqual((seen.outcome, seen.tokens, seen.denied), ("completed", 24, {"Edit"}))

    def test_it_can_be_taken_back_only_from_the_inbox(self):
        self.turn.write_text("-Go.")
        answers = [self.look(asks_back=True).is_taken_back for _ in range(2)]
        self.assertEqual((answers, self.turn.exists()), ([True, False], False))
