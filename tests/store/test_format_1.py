"""A folder of format version 1 that uses every feature. It must open, whole, in every release."""

import json
import os
import shutil
from unittest import mock

from store.test_migration import narrowed
from supervisor.case import SupervisorCase, event
from support.machine import FakeClock, Machine, MachineCase, exited
from support.processes import ROOT
from support.tour import WORKSPACE
from timer_supervisor.hosts import claude

FIXTURE = ROOT / "tests/fixtures/format-1"
EXPECTED = json.loads((FIXTURE / "expected.json").read_text())


class FormatOne(MachineCase):
    def setUp(self):
        # Another seed than the one that wrote the folder, or new ids would repeat its own.
        self.m = Machine(clock=FakeClock(seed=1), TIMER_POOL_ROOT=WORKSPACE)
        self.m.clock.wall, self.m.clock.since_boot = EXPECTED["now"], EXPECTED["uptime"]
        for part, folder in (("data", ".local/share/timer"), ("config", ".config/timer")):
            for file in (FIXTURE / part).iterdir():
                self.m.disk.put(f"/home/user/{folder}/{file.name}", file.read_bytes())

    def test_it_shows_what_it_showed_when_it_was_written(self):
        for line, printed in EXPECTED["printed"].items():
            with self.subTest(line):
                self.assertEqual(narrowed(self.m.json(line), printed), printed)
        self.assertEqual(self.m.json("repair --dry-run")["event"], "intact")

    def test_its_leases_still_hold(self):
        registry = json.loads((FIXTURE / "data/consumers.json").read_text())
        entry = registry["consumers"]["w"]["open"][-1]
        ids = f"{entry['event_id']} --lease-id {entry['lease']['lease_id']}"
        self.assertEqual(self.m.json(f"ack {ids} --consumer w")["event"], "acked")
        (pool,) = FIXTURE.glob("data/pool-*.json")
        (task,) = [t for t in json.loads(pool.read_text())["tasks"] if t["status"] == "running"]
        self.m.programs["ok"] = exited()
        done = self.m.json(f"task complete e --lease-id {task['lease']['lease_id']}")
        self.assertEqual(done["event"], "completed")

    def test_the_daemon_goes_on_where_it_left_off(self):
        self.m.programs.update(no=exited(), gate=exited(0, "wake"), model=exited(1))
        self.m.json("dead retry --all")
        self.m.json("cancel beat")
        received = self.m.hook()
        self.m.daemon(hook="/hook", all_namespaces=True).run_for(3 * 3600)
        expired = sorted(event["key"] for event in received if event["event"] == "expired")
        self.assertEqual(expired, ["build", "tea", "up"])
        self.assertLessEqual({"tick", "followup"}, {event["event"] for event in received})
        gate_input = next(call["stdin"] for call in self.m.calls if call["argv"] == ["gate"])
        self.assertEqual(json.loads(gate_input)["state"], 1)


class SupervisorsFolder(SupervisorCase):
    def setUp(self):
        super().setUp()
        shutil.copytree(FIXTURE / "supervisor", self.data / "supervisor", copy_function=shutil.copy)

    def test_an_event_that_was_sent_is_not_sent_again(self):
        self.codex()
        self.assertEqual((self.supervise(event())["already_sent"], self.calls()), (True, []))

    def test_a_turn_that_was_waiting_still_is(self):
        with mock.patch.dict(os.environ, self.env, clear=True):
            self.assertEqual(claude.HOST.with_turns(), ["11111111-2222-4333-8444-555555555555"])
