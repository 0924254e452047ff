"""pi exits with 0 whatever became of a run, so only its last reply counts."""

from actions.case import RunCase
from actions.test_agents import printing


def reply(reason, text="", error=None):
    message = {"role": "assistant", "content": [{"type": "text", "text": text}]}
    usage = {"totalTokens": 21, "cost": {"total": 0.125}}
    message |= {"stopReason": reason, "errorMessage": error, "usage": usage}
    return {"type": "message_end", "message": message}


SETTLED = {"type": "agent_settled"}


class PiRuns(RunCase):
    def ending(self, *lines):
        self.m.programs["pi"] = printing({"type": "session", "id": "S"}, *lines)
        return self.ran("run --agent pi --message Work.")

    def test_an_error_that_it_recovers_from_is_none(self):
        event = self.ending(reply("error", error="429: slow"), reply("stop", "Done."), SETTLED)
        self.assertHas(event["run"], outcome="succeeded", ref="pi:S", tokens=42, cost=0.25)
        self.assertEqual(event["context"], "Done.")

    def test_the_unhappy_endings(self):
        for lines, outcome in (
            ([reply("toolUse"), reply("error", error="500: down"), SETTLED], "failed"),
            ([reply("aborted"), SETTLED], "failed"),
            ([reply("length", "Half"), SETTLED], "failed"),
            ([reply("toolUse")], "unknown"),
            ([], "unknown"),
        ):
            self.assertEqual(self.ending(*lines)["run"]["outcome"], outcome, lines)
