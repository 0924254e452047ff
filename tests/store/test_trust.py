"""An approval lasts only as long as its command."""

import random

from support.cron_samples import garbled
from support.machine import MachineCase
from timer import commands
from timer.batch import Batch
from timer.store.documents import trust

SEEDS = 100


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

    def test_one_of_0_9s_gets_its_kind(self):
        self.m.text("when --key live -- check")
        written = self.disk.get(self.m.paths.trusted)
        self.disk.put(self.m.paths.trusted, written.replace(b":when", b""))
        self.prune()
        self.assertEqual(self.disk.get(self.m.paths.trusted), written)

    def test_a_pool_has_one_approval_and_none_once_its_gate_is_off(self):
        self.m.env["TIMER_POOL_ROOT"] = "/usr"
        for gate, count in (("old", 1), ("new", 1), ("off", 0)):
            self.m.text(f"task config set quality_gate {gate}")
            self.assertEqual((self.approvals(), self.m.json("trust")["commands"]), (count, []))


class RolledBack(MachineCase):
    """A change that is not committed leaves the approvals as they were."""

    def setUp(self):
        super().setUp()
        self.m.env["TIMER_POOL_ROOT"] = "/usr"
        self.m.text("every 1m --until 1h --key beat --gate old")
        self.m.text("when --key up -- old")
        self.m.text("task config set quality_gate old")
        self.before = self.disk.get(self.m.paths.trusted)

    def test_by_a_disk_that_refuses(self):
        for line in (
            "every 1m --until 1h --key beat --gate new --replace",
            "every 1m --until 1h --key beat --replace",
            "when --key up --restart -- new",
            "task config set quality_gate new",
            "task config set quality_gate off",
        ):
            self.disk.refuse_writes(under=self.m.paths.state_folder)
            self.assertEqual(self.m.error(line), "read_only")
            self.assertEqual(self.disk.get(self.m.paths.trusted), self.before, line)

    def test_by_an_error_in_a_batch(self):
        with self.assertRaises(KeyError), Batch(self.m.context()) as batch:
            batch.call(commands.find("when"), {"key": "up", "restart": True, "command": "new"})
            raise KeyError
        self.assertEqual(self.disk.get(self.m.paths.trusted), self.before)


class Garbled(MachineCase):
    def test_a_damaged_line_approves_no_other_command_and_costs_no_other_line(self):
        for key in "abc":
            self.m.text(f"when --key {key} -- check")
        first, second, _ = self.disk.get(self.m.paths.trusted).decode().splitlines()
        for seed in range(SEEDS):
            line = garbled(random.Random(seed), [first], [*' \n\0:"', " {", " []", " {}", " null"])
            self.disk.put(self.m.paths.trusted, f"{line}\n{second}\n")
            with self.m.context().read() as tx:
                _, *others = map(tx.may_run, trust.inventory(tx))
            self.assertEqual(others, [True, False], line)
