"""What a fresh agent needs in order to start again after a usage limit."""

import errno

from actions.case import RunCase
from actions.test_agents import codex


class AfterALimit(RunCase):
    def test_a_full_disk_does_not_cost_a_one_shot_its_approval(self):
        def refuse(call):
            self.disk.refuse_writes(errno.ENOSPC, under=self.m.paths.trusted)
            self.m.programs["codex"] = codex()
            return codex(failure="You've hit your usage limit.", status=1)

        def make_room():
            self.disk.fault = None

        self.m.programs["codex"], self.clock.on_sleep = refuse, make_room
        self.m.text("run job --agent codex --message Work.")
        self.m.keep()
        self.assertEqual(self.outcomes(), ["succeeded"])
