import contextlib
import errno
import itertools
import json
import random
from unittest import mock

from support import old_release
from support.fake_disk import Crash
from support.machine import Machine, MachineCase, exited
from support.processes import ProcessCase
from timer.core.errors import TimerError
from timer.store import journal, journal_files


def names(items):
    return sorted(item["name"] for item in items)


class RepairCase(MachineCase):
    def setUp(self):
        super().setUp()
        self.paths = self.m.paths

    def cut(self, path, before):
        """Cut a file short where some text first appears in it."""
        raw = self.disk.get(path)
        self.disk.put(path, raw[: raw.index(before.encode())])

    def repair(self, flags="", **env):
        """Repair one damaged file, and return its report."""
        before = self.disk.snapshot()
        preview = self.m.json(f"repair --dry-run {flags}", **env)
        self.assertEqual((preview["event"], self.disk.snapshot()), ("preview", before))
        result = self.m.json(f"repair {flags}", **env)
        self.assertHas(result, event="repaired", files=preview["files"])
        for file in result["files"]:
            self.assertEqual(self.disk.get(file["set_aside"]), before.get(file["path"]) or None)
        self.assertHas(self.m.json("repair", **env), event="intact")
        return result["files"][-1]


class State(RepairCase):
    def fill(self):
        for line in (
            "1s done",
            "1h dropped",
            "cancel dropped",
            'start 10m --key rice --label Rice --ref thread:a --payload \'{"n":{"m":1}}\'',
            "extend Rice 5m",
            "20m held",
            "pause held",
            "every 1m --until 1h --key poll --times 9 --max-unacked 9",
            "cron @hourly --key hourly --tz Europe/Berlin --gate check",
            "pause hourly",
        ):
            self.assertTrue(self.m.json(line)["ok"], line)
        self.clock.advance(150)
        return self.m.json("list --all")

    def test_an_intact_store_is_left_alone(self):
        self.assertEqual(self.m.text("repair"), "Nothing to repair.")
        self.assertEqual(self.disk.snapshot(), {})
        self.fill()
        before = self.disk.snapshot()
        self.assertHas(self.m.json("repair"), event="intact", files=[])
        self.assertEqual(self.disk.snapshot(), before)

    def test_the_same_timers_come_back_wherever_the_file_is_cut(self):
        listed, whole = self.fill(), self.disk.get(self.paths.state)
        for length in range(0, len(whole) - 1, 53):
            self.disk.put(self.paths.state, whole[:length])
            self.assertEqual(self.repair()["lost"], [])
            self.assertEqual(self.m.json("list --all"), listed, length)

    def test_nothing_fires_twice_afterwards(self):
        self.fill()
        self.disk.put(self.paths.state, b"\0\xff" * 50)
        self.assertEqual(self.m.error("5m pasta"), "corrupt_state")
        self.assertEqual(names(self.repair()["recovered"]), ["Rice", "held", "hourly", "poll"])
        self.assertHas(self.m.json("start 10m --key rice"), event="existing")
        self.clock.advance(3000)
        self.m.json("list")
        self.assertEqual([event["key"] for event in self.m.events("expired")], ["done", "rice"])
        ticks = [(event["tick"], event["scheduled_at"][14:19]) for event in self.m.events("tick")]
        self.assertEqual(ticks, [(n, f"0{n}:00") for n in range(1, 10)])

    def test_the_history_vouches_for_an_expiry_whose_line_is_damaged(self):
        self.fill()
        log = self.disk.get(self.paths.log)
        self.disk.put(self.paths.log, log.replace(b'"event":"expired"', b"\0" * 17))
        self.disk.put(self.paths.state, "{")
        self.assertNotIn("done", names(self.repair()["recovered"]))
        self.assertIn("1 unreadable line", self.m.text("repair"))

    def test_a_stale_copy_put_back_by_hand(self):
        self.m.json("1s done")
        stale = self.disk.get(self.paths.state)
        self.clock.advance(2)
        self.m.json("5m newer")
        self.disk.put(self.paths.state, stale)
        self.assertEqual(names(self.repair()["recovered"]), ["newer"])
        self.m.json("list")
        self.assertEqual(len(self.m.events("expired")), 1)

    def test_it_says_what_the_log_cannot_give(self):
        for line in ("when --key ci -- check", "stopwatch start prep", "lap"):
            self.m.json(line)
        whole = self.disk.get(self.paths.state)
        self.disk.put(self.paths.state, whole[:-2])
        self.assertEqual(self.repair()["lost"], [])
        self.assertHas(self.m.json("status ci"), trusted=True)
        self.disk.put(self.paths.state, "[]")
        text = self.m.text("repair")
        self.assertIn("recovered timer ci from the log: its condition is lost", text)
        self.assertIn("lost stopwatch prep", text)
        self.assertEqual(sum(".damaged-" in path for path in self.disk.files), 2)

    def test_a_later_releases_file_is_not_damage(self):
        self.disk.put(self.paths.state, '{"format_version":3}')
        self.assertEqual(self.m.error("repair"), "newer_format")

    def test_a_file_that_0_8_0_cut_short(self):
        old_release.plant(self.m)
        listed = self.m.json("list --all --namespace agent:cook")
        self.cut(self.paths.state, "Check whether the rice")
        self.disk.put(self.paths.lock, "")
        self.assertEqual(self.repair()["lost"], [])
        found = self.m.json("list --all --namespace agent:cook")
        self.assertEqual(
            {i["id"]: i["status"] for i in found}, {i["id"]: i["status"] for i in listed}
        )
        self.assertEqual(len(self.m.events()), 22)

    def test_timers_of_a_state_file_beside_it_stay_there(self):
        self.m.json("5m mine")
        self.m.json("5m theirs", TIMER_STATE=self.paths.state_folder + "/other.json")
        self.disk.put(self.paths.state, "{")
        self.assertEqual(names(self.repair()["recovered"]), ["mine"])

    def test_with_a_log_elsewhere_it_takes_only_what_it_is_sure_of(self):
        env = {"TIMER_STATE": "/a/timers.json", "TIMER_EVENTS": "/log/events.jsonl"}
        self.m.json("5m sure", **env)
        self.m.json("5m unsure", **env)
        self.cut("/a/timers.json", "due_at")
        report = self.repair(**env)
        self.assertEqual(
            (names(report["recovered"]), names(report["lost"])), (["sure"], ["unsure"])
        )
        self.assertEqual(names(self.repair("--adopt", **env)["recovered"]), ["sure", "unsure"])

    def test_timers_that_vanished_before_a_later_write_are_pointed_out(self):
        self.m.json("10m rice")
        self.assertEqual(self.m.json("repair")["notes"], [])
        self.disk.put(self.paths.state, "")
        self.m.json("10m beans")
        self.assertRegex(self.m.text("repair"), "lacks them: rice; .* --adopt")
        self.assertEqual(names(self.repair("--adopt")["recovered"]), ["beans", "rice"])
        self.assertEqual(self.m.json("repair")["notes"], [])

    def test_a_failure_at_any_step_loses_nothing(self):
        listed = self.fill()
        self.cut(self.paths.state, "held")
        self.disk.put(self.paths.of("dead"), "[")
        damaged = self.disk.get(self.paths.state)
        for fault in (Crash, errno.ENOSPC):
            for step in itertools.count(1):
                machine = Machine(self.disk.copy(), self.clock)
                machine.disk.fail_at(step, fault, lasting=True)
                with contextlib.suppress(Crash, TimerError):
                    machine.call("repair")
                if machine.disk.steps < step:
                    break
                machine.disk.cut_power(random.Random(step))
                self.assertIn(damaged, machine.disk.snapshot().values())
                machine.call("repair")
                self.assertEqual(machine.json("list --all"), listed, step)
            self.assertGreater(step, 20)


class AfterTheBreaker(RepairCase):
    def setUp(self):
        super().setUp()
        self.m.configure({"schedules.max_consecutive_dependency_errors": 1})
        self.m.text("cron @hourly --key k")
        self.m.hook(lambda event: exited(1, '{"outcome": "dependency"}'))
        self.daemon = self.m.daemon(hook="/hook")
        self.daemon.run_for(3600)
        self.m.hook()

    def status_after_repair(self):
        self.disk.put(self.paths.state, "{")
        self.repair()
        return self.m.json("k")["status"]

    def test_a_schedule_that_is_still_tripped_stays_paused(self):
        self.assertEqual(self.status_after_repair(), "paused")

    def test_one_that_has_recovered_goes_on(self):
        self.daemon.run_for(60)
        self.assertEqual(self.status_after_repair(), "active")

    def test_so_does_one_whose_recovery_0_9_did_not_log(self):
        self.daemon.run_for(7200)
        log = self.disk.get(self.paths.log)
        self.disk.put(self.paths.log, log.replace(b'"event":"resumed"', b'"event":"ignored"'))
        self.assertEqual(self.status_after_repair(), "active")


class Consumers(RepairCase):
    def setUp(self):
        super().setUp()
        self.received, self.daemon = self.m.hook(), self.m.daemon(hook="/hook")
        for line in ("1s old", "2h recent"):
            self.m.json(line)
        self.daemon.run_for(7300)
        self.claim = self.m.json("claim --consumer worker")

    def delivered(self):
        self.daemon.settle()
        return [event["key"] for event in self.received]

    def test_whole_consumers_keep_their_cursors_and_leases(self):
        self.m.json("pending --consumer zed")
        self.disk.put(self.paths.registry, self.disk.get(self.paths.registry)[:-90])
        report = self.repair()
        self.assertEqual(names(report["recovered"]), ["daemon-hook:/hook", "worker"])
        self.assertEqual(names(report["lost"]), ["zed"])
        self.assertHas(self.m.json("claim --consumer worker"), event="busy")
        self.assertEqual(self.delivered(), ["old", "recent"])

    def test_a_lost_cursor_repeats_events_and_misses_none(self):
        self.disk.put(self.paths.registry, "junk")
        self.assertEqual(names(self.repair()["lost"]), ["daemon-hook:/hook"])
        self.assertEqual(self.delivered(), ["old", "recent"] * 2)
        self.assertEqual(self.received[:2], self.received[2:])

    def test_the_repeats_can_be_limited(self):
        self.disk.put(self.paths.registry, "junk")
        self.repair("--replay 1h")
        self.assertEqual(self.delivered(), ["old", "recent", "recent"])

    def test_the_count_of_compacted_bytes_is_worked_out(self):
        self.m.json("forget worker --force")
        removed = self.m.json("compact")["bytes_removed"]
        self.m.json("1s newer")
        self.daemon.run_for(2)
        self.disk.put(self.paths.registry, "junk")
        self.repair()
        self.assertHas(json.loads(self.disk.get(self.paths.registry)), compacted_bytes=removed)


class OldCompaction(RepairCase):
    def test_one_that_fits_no_log_rewinds_the_consumers(self):
        old_release.plant(self.m)
        sides = {
            f"{side}_event_{k}": v
            for side in ("old", "new")
            for k, v in (("size", 1), ("digest", ""))
        }
        self.disk.put(self.paths.of("registry-journal-0.8"), old_release.dump(sides))
        self.disk.put(self.paths.lock, "")
        self.assertEqual(self.m.error("list"), "compaction_recovery_required")
        self.repair()
        self.assertEqual([c["cursor"] for c in self.m.json("consumers")["consumers"]], [0, 0, 0])
        self.assertEqual(len(self.m.json("list --all")), 6)


class Journal(RepairCase):
    @mock.patch("timer.store.recovery._LARGEST_LOSS_BYTES", 0)
    def test_a_commit_whose_log_was_cut_is_finished_once(self):
        self.m.json("1s rice")
        self.disk.cut_power(random.Random(0))
        self.m.json("list")  # Empties the journal, which could otherwise bring back what is cut.
        self.clock.advance(2)

        def crash_after_the_commit_point(operation, path):
            if (operation, path) == ("sync", self.paths.journal):
                raise Crash

        self.disk.fault = crash_after_the_commit_point
        self.assertRaises(Crash, self.m.call, "list")
        self.disk.kill()
        self.cut(self.paths.log, "due_at")
        self.assertEqual(self.m.error("list"), "corrupt_state")
        for step in itertools.count(1):
            machine = Machine(self.disk.copy(), self.clock)
            machine.disk.fail_at(step, Crash)
            with contextlib.suppress(Crash):
                machine.call("repair")
                break
            machine.disk.cut_power(random.Random(step))
            machine.call("repair")
            self.assertEqual((machine.json("list"), len(machine.events("expired"))), ([], 1), step)
        self.assertEqual([item["kind"] for item in self.repair()["recovered"]], ["commit"])

    def test_one_that_names_no_store_file_is_not_applied(self):
        self.m.json("5m rice")
        changes = {role: journal.Change("replace", b"{") for role in ("state", "../elsewhere")}
        self.disk.put(
            self.paths.journal,
            journal_files.encode([journal.Commit(self.paths.state_tag, changes)]),
        )
        self.assertEqual([item["kind"] for item in self.repair()["lost"]], ["commit"])
        self.assertEqual(len(self.m.json("list")), 1)


class OtherFiles(RepairCase):
    def test_dead_letters(self):
        self.m.json("1s first")
        self.m.json("2s second")
        self.m.daemon(hook="/missing", max_hook_failures=1).run_for(5)
        self.cut(self.paths.of("dead"), '"second"')
        self.repair()
        self.assertEqual([event["key"] for event in self.m.json("dead list")["events"]], ["first"])

    def test_followups(self):
        self.m.configure({"followups.enabled": True})
        for text in ("first", "second"):
            self.m.json(f"followup add --ref thread:a --text {text} --in 1d")
        self.cut(self.paths.of("followups"), "second")
        (report,) = self.m.json("repair")["files"]
        self.assertEqual(names(report["recovered"]), ["first"])
        self.assertTrue(self.disk.get(report["set_aside"]).startswith(b'"items":'))
        self.assertIn("first", self.m.text("followup list"))

    def test_the_heartbeat(self):
        self.disk.put(self.paths.lock, "")
        self.disk.put(self.paths.of("heartbeat"), "{")
        self.assertEqual(names(self.repair()["lost"]), ["heartbeat"])
        self.assertTrue(self.m.json("heartbeat status")["ok"])


class Pool(ProcessCase):
    def test_sound_tasks_stay_and_the_rest_are_named(self):
        tasks = [
            {
                "task_id": name,
                "big_task_id": "x",
                "title": name,
                "description": name,
                "blocked_by": needs,
            }
            for name, needs in (("a", []), ("b", ["c"]), ("c", []), ("d", ["a"]))
        ]
        self.env["TIMER_POOL_ROOT"] = str(self.home)
        self.assertTrue(self.json("task plan -", json.dumps(tasks))["ok"])
        (path,) = self.data.glob("pool-*.json")
        path.write_text(path.read_text().replace('"title":"c"', "\0\0\0"))
        (report,) = self.json("repair")["files"]
        self.assertEqual(
            (names(report["recovered"]), names(report["lost"])), (["a", "d"], ["b", "c"])
        )
        self.assertEqual(self.json("task claim --worker w")["event"], "claimed")
