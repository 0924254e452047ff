"""An approval lasts only as long as its command."""

from support.machine import MachineCase
from timer.store.documents import trust


class Pruning(MachineCase):
    def approvals(self):
        return self.disk.get(self.m.paths.trusted).count(b"\n")

    def prune(self):
        with self.m.context().write() as tx:
            trust.prune(tx)

    def test_a_record_has_one_approval(self):
        for gate in ("old", "new"):
            self.m.text(f"every 1m --until 1h --key beat --replace --gate {gate}")
        self.assertEqual(self.approvals(), 1)

    def test_only_this_stores_ended_commands_lose_theirs(self):
        self.m.text("when --key theirs -- check", TIMER_STATE="/elsewhere/timers.json")
        for key in ("live", "ended"):
            self.m.text(f"when --key {key} -- check")
        self.m.text("cancel ended")
        self.prune()
        self.assertEqual(self.approvals(), 2)
        self.assertNotIn("live", self.m.text("trust"))

    def test_with_nothing_to_drop_it_writes_nothing(self):
        self.m.text("when --key live -- check")
        writes = self.disk.writes
        self.prune()
        self.assertEqual(self.disk.writes, writes)
