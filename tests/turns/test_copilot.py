"""What Copilot CLI's record of a session says of a turn."""

from turns.test_pi import MARK, SESSION, RecordCase


def event(kind, **data):
    return {"type": kind, "data": data}


def error(kind):
    return event("session.error", errorType=kind, message="No.")


PROMPT = event("user.message", content=f"Go. {{{MARK}")
SPENT = event("session.usage_record", usage={"inputTokens": 5, "outputTokens": 2})
WORKING = [event("assistant.message", toolRequests=[{}]), SPENT, event("assistant.turn_end")]
ANSWER = [event("assistant.message", content="Done."), SPENT, event("assistant.turn_end")]


class SessionEvents(RecordCase):
    host, record = "copilot", f".copilot/session-state/{SESSION}/events.jsonl"

    def hold(self):
        return self.lock(self.path.with_name("inuse.7.hold"))

    def test_the_endings(self):
        for lines, outcome, is_logged_out in (
            ([error("quota")], "limited", False),
            ([error("rate_limit"), event("session.shutdown")], "limited", False),
            ([error("authentication")], "failed", True),
            ([error("query"), event("abort")], "failed", False),
            ([*WORKING, event("session.shutdown")], "failed", False),
            ([*WORKING, event("abort")], "withdrawn", False),
            ([*WORKING, event("user.message", delivery="idle"), *ANSWER], "unknown", False),
            ([error("query"), *ANSWER], "completed", False),
            ([*WORKING, event("session.task_complete")], "completed", False),
            ([{"type": "assistant.turn_end", "data": 5}, {"type": []}], "running", False),
        ):
            self.begin()
            seen = self.look(PROMPT, *lines)
            self.assertEqual((seen.outcome, seen.is_logged_out), (outcome, is_logged_out), lines)

    def test_a_silent_turn_has_failed_only_once_its_process_is_killed(self):
        hold = self.hold()
        self.look(PROMPT, *WORKING)
        self.assertEqual(self.look_later().outcome, "running")
        hold.close()
        self.assertEqual(self.look_later().outcome, "failed")

    def test_an_error_counts_once_it_has_stopped_trying(self):
        card = self.attend()
        self.assertEqual(self.look(PROMPT, error("query")).outcome, "running")
        card.write(b"idle")
        self.assertEqual(self.look().outcome, "failed")

    def test_a_prompt_that_is_taken_out_of_the_record_was_interrupted(self):
        self.hold()
        self.assertEqual(self.look(PROMPT).outcome, "running")
        self.path.write_text("")
        self.assertEqual(self.look().outcome, "withdrawn")

    def test_it_asks_for_approval_until_it_is_answered(self):
        self.look(PROMPT, event("tool.execution_start", toolCallId="c", toolName="bash"))
        self.assertTrue(self.look(event("permission.requested", requestId="r")).asks_approval)
        seen = self.look(
            event("permission.completed", requestId="r"),
            event("tool.execution_complete", toolCallId="c", error={"code": "denied"}),
        )
        self.assertEqual((seen.asks_approval, seen.denied), (False, {"bash"}))

    def test_a_sub_agent_spends_the_turns_tokens_but_does_not_end_it(self):
        theirs = [{**line, "agentId": "a"} for line in ANSWER]
        self.assertEqual(self.look(*ANSWER, PROMPT, *theirs).outcome, "running")
        seen = self.look(*ANSWER, *ANSWER)
        self.assertEqual((seen.outcome, seen.tokens), ("completed", 14))
