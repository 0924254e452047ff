"""A folder of each format that uses every feature. It must open, whole, in every release."""

import json
import os
import shutil
from pathlib import Path
from unittest import mock

from store.test_migration import narrowed
from supervisor.case import SupervisorCase, event
from support.fake_codex import SUPERVISOR, FakeCodex
from support.machine import FakeClock, Machine, MachineCase, exited
from support.processes import ROOT
from support.tour import WORKSPACE
from timer.store.documents import delegated
from timer_supervisor import contract
from timer_supervisor.hosts import claude

FIXTURES = ROOT / "tests/fixtures"
PARTS = {"data": ".local/share/timer", "config": ".config/timer", "codex": ".codex"}


class EveryFormat:
    def setUp(self):
        self.expected = json.loads((self.fixture / "expected.json").read_text())
        # Another seed than the one that wrote the folder, or new ids would repeat its own.
        self.m = Machine(clock=FakeClock(seed=1), TIMER_POOL_ROOT=WORKSPACE)
        self.m.clock.wall, self.m.clock.since_boot = self.expected["now"], self.expected["uptime"]
        for part, folder in PARTS.items():
            for file in filter(Path.is_file, (self.fixture / part).rglob("*")):
                name = file.relative_to(self.fixture / part)
                self.m.disk.put(f"/home/user/{folder}/{name}", file.read_bytes())

    def test_it_shows_what_it_showed_when_it_was_written(self):
        for line, printed in self.expected["printed"].items():
            with self.subTest(line):
                self.assertEqual(narrowed(self.m.json(line), printed), printed)
        self.assertEqual(self.m.json("repair --dry-run")["event"], "intact")

    def test_its_leases_still_hold(self):
        registry = json.loads((self.fixture / "data/consumers.json").read_text())
        entry = registry["consumers"]["w"]["open"][-1]
        ids = f"{entry['event_id']} --lease-id {entry['lease']['lease_id']}"
        self.assertEqual(self.m.json(f"ack {ids} --consumer w")["event"], "acked")
        pool = self.fixture / "data/pool-89cd049c521d2dbc.json"
        (task,) = [t for t in json.loads(pool.read_text())["tasks"] if t["status"] == "running"]
        self.m.programs["ok"] = exited()
        done = self.m.json(f"task complete e --lease-id {task['lease']['lease_id']}")
        self.assertEqual(done["event"], "completed")


class FormatOne(EveryFormat, MachineCase):
    fixture = FIXTURES / "format-1"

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


class FormatTwo(EveryFormat, MachineCase):
    """Its processes were all killed at once, with runs, turns and a merge under way."""

    fixture = FIXTURES / "format-2"

    def test_a_commit_that_only_the_journal_has_stands(self):
        self.assertNotIn(b"journalled", self.m.disk.get(self.m.paths.state))
        self.assertHas(self.m.json("status journalled --namespace other"), status="active")

    def test_its_runs_end_as_their_keepers_left_them_and_start_no_more(self):
        self.m.daemon().settle()
        self.assertHas(self.m.json("status noted")["last_run"], outcome="failed", exit_status=3)
        self.assertHas(self.m.json("status cut")["last_run"], outcome="unknown")
        self.assertEqual([c for c in self.m.calls if c["argv"][0] in ("noted", "cut")], [])

    def test_a_later_run_has_its_approval_and_its_variables(self):
        self.m.programs["ok"] = exited()
        self.m.clock.advance(2 * 3600)
        self.m.daemon().settle()
        (call,) = [call for call in self.m.calls if call["argv"] == ["ok"]]
        self.assertEqual(call["env"]["MODE"], "slow")

    def test_its_turns_are_followed_and_the_limited_one_is_sent_again_after_the_limit(self):
        records = {p: data for p, data in self.m.disk.snapshot().items() if "rollout" in p}
        codex = FakeCodex(self.m)
        busy, queued, limited = (codex.thread() for _ in range(3))
        for path, data in records.items():
            self.m.disk.put(path, data)
        busy.history, queued.queue = [[None] * 3], self.expected["queued"]
        self.m.programs["/timer-supervisor"] = self.m.programs[SUPERVISOR]
        daemon = self.m.daemon(hook="/timer-supervisor")
        busy.end()
        daemon.run_for(1700)
        self.assertEqual(limited.queue, [])
        daemon.run_for(300)
        for thread in (queued, limited):
            thread.take_turn()
            daemon.run_for(30)
        for key, thread in (("busy", busy), ("queued", queued), ("limited", limited)):
            self.assertEqual(self.m.json(f"status {key}")["turn"]["outcome"], "completed", key)
            self.assertEqual(thread.queue, [], key)

    def test_a_conversation_that_a_model_started_is_still_known(self):
        route = contract.route_of({"ref": "thread:delegated"})
        self.assertTrue(delegated.has(self.m.context().store, route))


class SupervisorsFolder(SupervisorCase):
    def setUp(self):
        super().setUp()
        shutil.copytree(
            FormatOne.fixture / "supervisor", self.data / "supervisor", copy_function=shutil.copy
        )

    def test_an_event_that_was_sent_is_not_sent_again(self):
        self.codex()
        self.assertEqual((self.supervise(event())["already_sent"], self.calls()), (True, []))

    def test_a_turn_that_was_waiting_still_is(self):
        with mock.patch.dict(os.environ, self.env, clear=True):
            self.assertEqual(claude.HOST.with_turns(), ["11111111-2222-4333-8444-555555555555"])
