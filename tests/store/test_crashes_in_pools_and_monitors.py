"""Fail each file operation of the pool's, the heartbeat's and follow-ups' writing commands."""

import json
import shlex

from store.test_crashes import check_all_or_nothing, each_failure, succeeds
from support.fake_disk import Crash
from support.pools import PoolCase, task
from support.slow import slow

PARTS = shlex.quote(json.dumps([task("x"), task("y")]))
HELD = "held --lease-id {lease_id}"
POOL_COMMANDS = (
    f"plan --tasks {PARTS}",
    "claim --worker w --start",
    f"start {HELD}",
    f"heartbeat {HELD}",
    f"release {HELD}",
    f"complete {HELD}",
    f"complete {HELD} --failed",
    f"escalate {HELD} --reason lost",
    "reap",
    "set-deps free held",
    "edit free --priority 1",
    "retry failed",
    "reopen done --message again",
    "cancel free",
    f"split free --tasks {PARTS}",
    "worker w --tier premium",
    "config set max_workers 5",
)


class AllOrNothing(PoolCase):
    def check(self, line):
        with self.subTest(line):
            check_all_or_nothing(self, self.m, line)

    @slow
    def test_the_pool(self):
        self.plan("held", "free", "failed", "done")
        self.finish("done")
        self.finish("failed", failed=True)
        held = self.claim("held")
        self.clock.advance(600)
        for line in POOL_COMMANDS:
            self.check(f"task {line} --root {self.root}".replace("{lease_id}", held["lease_id"]))

    def test_an_archived_task_is_in_one_place(self):
        self.plan("a")
        self.finish("a")
        root = f"--root {self.root}"
        for where, m, done in each_failure(self.m, lambda m: succeeds(m, f"task archive {root}")):
            live = len(m.json(f"task status {root}")["tasks"])
            names = m.disk.names(m.paths.state_folder)
            archives = sum(n.startswith("archive-") and n.endswith(".json") for n in names)
            self.assertIn((live, archives), [(0, 1)] if done else [(0, 1), (1, 0)], where)

    def test_a_heartbeat_cycle_and_its_alert_go_together(self):
        checks = {"absent": ["absent"]}
        self.m.configure({"heartbeat": {"sources": [], "checks": checks, "alert_threshold": 1}})

        def saves(m):  # It prints its table even where it cannot save it.
            try:
                return bool(m.json("heartbeat run").get("events"))
            except Crash:
                return False

        for where, m, saved in each_failure(self.m, saves):
            found = len(m.json("heartbeat status")["sources"]), len(m.events("alert"))
            self.assertIn(found, [(1, 1)] if saved else [(1, 1), (0, 0)], where)

    def test_followups(self):
        self.m.configure({"followups.enabled": True})
        self.m.text("followup add --ref thread:a --text Old --in 1h")
        turn = shlex.quote(json.dumps({"ref": "thread:a", "assistant": "I will look"}))
        self.check(f"followup submit {turn}")
        self.check("followup add --ref thread:a --text New --in 1h")
        self.m.text(f"followup submit {turn}")
        self.check("followup cancel --all")
