"""What Copilot CLI prints of a fresh run."""

from turns.test_copilot import error, event

from actions.case import RunCase
from actions.test_agents import printing

DONE = event("assistant.message", content="Done.")


def result(status):
    return {"type": "result", "sessionId": "S", "exitCode": status}


class CopilotRuns(RunCase):
    def ending(self, *lines):
        self.m.programs["copilot"] = printing(*lines)
        return self.ran("run --agent copilot --message Work.")

    def test_the_unhappy_endings(self):
        for lines, outcome in (
            ([DONE, error("query"), result(1)], "failed"),
            ([DONE], "unknown"),
            ([], "unknown"),
        ):
            self.assertEqual(self.ending(*lines)["run"]["outcome"], outcome, lines)

    def test_neither_an_error_that_it_recovers_from_nor_a_sub_agents_answer_counts(self):
        theirs = {**event("assistant.message", content="Half."), "agentId": "a"}
        ending = self.ending(error("rate_limit"), DONE, theirs, result(0))
        self.assertHas(ending["run"], outcome="succeeded", ref="copilot:S")
        self.assertEqual(ending["context"], "Done.")
