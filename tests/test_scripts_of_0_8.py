"""The command lines that Timer 0.8.0 documented, as scripts written for it run them."""

import json

from support.machine import MachineCase
from support.processes import ROOT, ProcessCase
from support.service_managers import ServiceCase


class People(MachineCase):
    def test_timers(self):
        m = self.m
        for line in ("10m rice", "25m peppers", "45s tea", "1h30m laundry", "90 stretch"):
            m.text(line)
        self.assertEqual(m.text("rice"), "rice: 10m 00s remaining")
        self.assertEqual(m.text("cancel peppers"), "peppers: cancelled (25m 00s remaining)")
        self.assertEqual(m.text("rename tea chai"), "chai: 45s remaining")
        self.assertEqual(m.text("wait chai"), "chai: expired")
        self.assertEqual(m.text(""), m.text("list"))
        self.assertEqual(
            [len(m.text(line).splitlines()) for line in ("list", "list --all")], [3, 5]
        )
        self.assertEqual(
            m.text("watch --once").splitlines()[:2], ["Active timers", "rice: 9m 15s remaining"]
        )

    def test_stopwatches(self):
        for line, expected in (
            ("stopwatch start prep", "running (0s"),
            ("stopwatch prep", "running (1s"),
            ("lap", "running (2s"),
            ("pause", "paused (3s"),
            ("resume", "running (3s"),
            ("reset", "running (0s"),
            ("stopwatch stop prep", "stopped (1s"),
            ("stopwatch list --all", "stopped (1s"),
        ):
            self.assertEqual(self.m.text(line), f"prep: {expected} elapsed)")
            self.clock.advance(1)

    def test_help_keeps_its_landmarks(self):
        self.assertRegex(
            self.m.text("--help"), "(?s)Agent recipe.*scripts only|scripts only.*Agent recipe"
        )


class Agents(MachineCase):
    COOK = "--namespace agent:cook --owner codex"

    def test_json_commands(self):
        lines = ("start 10m --label rice", "status rice", "cancel rice")
        self.assertEqual(
            [self.m.json(line)["event"] for line in lines], ["started", "status", "cancelled"]
        )
        contracts = self.m.json("schema")["contracts"]
        self.assertEqual(
            contracts["claim"]["ack_input_required"], ["event_id", "consumer", "lease_id"]
        )

    def test_start_claim_and_acknowledge(self):
        cargo = """--message "Check it." --ref thread:T --payload '{"retry":"3m"}'"""
        self.m.json(f"start 10m --key rice-check {self.COOK} {cargo}")
        claim = f"claim --consumer codex:cook {self.COOK} --mine --event expired --lease 2m"
        self.assertEqual(self.m.json(claim)["event"], "empty")
        self.clock.advance(600)
        for verb in ("nack", "ack"):
            claimed = self.m.json(claim)
            self.assertEqual(claimed["delivery"]["payload"]["retry"], "3m")
            ids = f"{claimed['delivery']['event_id']} --lease-id {claimed['lease_id']}"
            self.assertEqual(
                self.m.json(f"{verb} {ids} --consumer codex:cook")["event"], f"{verb}ed"
            )
        self.assertEqual(self.m.json(claim)["event"], "empty")

    def test_inspecting_waiting_and_upkeep(self):
        m = self.m
        for key in ("rice-check", "rice", "beans", "cook-1"):
            m.json(f"start 1s --key {key}")
        self.assertEqual(m.json("wait --key rice-check")["event"], "expired")
        self.assertEqual(m.json("wait --any rice,beans")["key"], "rice")
        self.assertEqual(m.json("wait --all --key-prefix cook-")["event"], "all_complete")
        self.assertEqual(len(m.json("pending --consumer inspector --event expired")), 4)
        self.assertEqual(len(m.json("drain --consumer simple-script --event expired")), 4)
        self.assertEqual(m.error("compact"), "compaction_blocked")
        self.assertRegex(
            m.text("consumers"), r"inspector  \d+ bytes behind in default  lease=none  fails=0"
        )
        m.text("forget inspector")
        self.assertHas(m.json("compact"), events_removed=8, timers_pruned=4)

    def test_an_empty_option_is_not_given(self):
        empty = "--payload '' --payload-file '' --ref '' --label '' --namespace '' --owner ''"
        self.assertHas(self.m.json(f"start 1s --key k {empty}"), label="k", payload=None, ref=None)
        self.assertEqual(self.m.json("status k --id '' --key ''")["key"], "k")
        self.clock.advance(1)
        self.assertEqual(len(self.m.json("pending --consumer '' --event ''")), 2)
        self.assertIn("needs --consumer", self.m.json("claim --consumer ''")["error"]["message"])

    def test_recurring_schedules_and_owners(self):
        m = self.m
        m.json('every 2m --until 30m --max-unacked 3 --key deploy-check --message "Read it."')
        self.assertEqual(m.json("status")["kind"], "series")
        self.assertEqual(m.json("cancel --key deploy-check")["status"], "cancelled")
        m.json(f"start 10m --key rice {self.COOK}")
        self.assertEqual(len(m.json(f"list {self.COOK} --mine")), 1)
        self.assertEqual(m.json(f"cancel --key rice {self.COOK}")["event"], "cancelled")


class Service(ServiceCase):
    def test_setup(self):
        lines = ("setup --dry-run", "setup", "service status")
        self.assertEqual(
            [self.m.json(line)["event"] for line in lines], ["validated", "installed", "delivering"]
        )

    def test_an_empty_hook_or_folder_is_not_given(self):
        self.assertHas(self.m.json("setup --hook '' --wake-dir ''"), hook=self.supervisor)


class Programs(ProcessCase):
    def test_one_pass_of_the_daemon_and_a_dry_run_of_the_supervisor(self):
        self.json(
            """start 1ms --key rice-check --ref thread:T --payload '{"action":"inspect_rice"}'"""
        )
        done = self.timer(f"daemon --once --wake-dir {self.home}/wake")
        self.assertEqual((done.returncode, done.stdout), (0, ""))
        (wake_file,) = self.home.glob("wake/*")
        with wake_file.open() as event:
            supervisor = self.launch(
                [ROOT / "contrib/bin/timer-supervisor", "--dry-run"], stdin=event
            )
        envelope = json.loads(supervisor.communicate()[0])
        self.assertEqual(
            (envelope["route"], envelope["work"]),
            ({"kind": "thread", "id": "T"}, {"action": "inspect_rice"}),
        )

    def test_a_garbled_route_is_a_failure_on_record(self):
        for key, route in (("typo", "thraed:abc"), ("object", {"thread": "abc"})):
            self.json(["start", "1ms", "--key", key, "--payload", json.dumps({"route_ref": route})])
            self.timer(f"daemon --once --hook {ROOT}/contrib/bin/timer-supervisor")
        letters = self.json("dead list")["events"]
        self.assertEqual([letter["key"] for letter in letters], ["typo", "object"])
        self.assertIn("payload.route_ref is thraed:abc", letters[0]["error"])
