import contextlib
import hashlib
import itertools
import json
import random

from support import old_release
from support.fake_disk import Crash
from support.machine import Machine, MachineCase
from support.old_release import dump, load
from timer.core.events import WAKE_KINDS
from timer.store.legacy import migration

LOG = (old_release.FIXTURE / "events.jsonl").read_bytes()
HOOK = "daemon-hook:/usr/bin/false"
TEA_EXPIRY = "bc1704a3-6623-4f73-bac7-01b35d2957bf"
COOK = "--namespace agent:cook --owner codex"


def narrowed(found, expected):
    """`found` without the fields that `expected` does not have."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return {key: narrowed(found[key], expected[key]) for key in expected if key in found}
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return list(map(narrowed, found, expected))
    return found


class OldFolder(MachineCase):
    def setUp(self):
        super().setUp()
        old_release.plant(self.m)
        self.paths = self.m.paths

    def data(self):
        return {p: raw for p, raw in self.disk.snapshot().items() if not p.endswith(".lock")}

    def keys(self, line):
        return [item["key"] for item in self.m.json(line)]

    def consumers(self):
        return {item["name"]: item for item in self.m.json("consumers")["consumers"]}


class Fixture(OldFolder):
    def test_every_field_that_0_8_0_printed(self):
        for run in load("expected.json")["runs"]:
            with self.subTest(argv=run["argv"]):
                machine = Machine()
                old_release.plant(machine)
                found = json.loads(machine.text(run["argv"]))
                self.assertEqual(narrowed(found, run["stdout"]), run["stdout"])

    def test_listings_are_the_same_after_the_migration(self):
        lines = ("list --all", f"list --all {COOK}", "stopwatch list --all")
        before = [self.m.json(line) for line in lines]
        self.m.json("5m pasta --namespace other")
        self.assertEqual([self.m.json(line) for line in lines], before)

    def test_reads_and_refusals_write_nothing(self):
        before = self.data()
        for line in (
            "list --all",
            "status tea",
            "wait eggs",
            "consumers",
            "dead list",
            "cancel no",
        ):
            self.m.json(line)
        self.assertEqual(self.data(), before)

    def test_the_first_write_keeps_a_backup_which_later_ones_leave_alone(self):
        before = self.data()
        self.m.json("5m pasta")
        self.m.json("drain")
        for path in (self.paths.state, self.paths.registry):
            self.assertEqual(self.disk.get(path + ".0.8-backup"), before[path])
            self.assertEqual(json.loads(self.disk.get(path))["format_version"], 2)
        self.assertTrue(self.disk.get(self.paths.log).startswith(LOG))

    def test_a_lease_and_the_last_ack_carry_over(self):
        old = load("consumers.json")["consumers"]["codex:cook"]
        claim = f"claim --consumer codex:cook --event expired --mine {COOK}"
        ack = "ack {} --consumer codex:cook --lease-id {}".format
        self.assertHas(self.m.json(claim), event="busy")
        repeat = ack(old["last_acked_event_id"], old["last_acked_lease_id"])
        self.assertHas(self.m.json(repeat), event="already_acked")
        lease = old["lease"]
        self.assertHas(self.m.json(ack(lease["event_id"], lease["lease_id"])), event="acked")
        self.assertHas(self.m.json(claim), event="empty")

    def test_wait_returns_the_event_that_0_8_0_logged(self):
        self.assertHas(self.m.json("wait tea"), event_id=TEA_EXPIRY)

    def test_a_paused_series_resumes_once_its_old_ticks_are_taken(self):
        self.m.json(f"drain --event tick {COOK}")
        self.assertHas(self.m.json(f"status deploy-check {COOK}"), status="active", tick_count=3)

    def test_hook_consumers_widen_and_are_named_by_namespace(self):
        registry = load("consumers.json")
        registry["consumers"]["wake-dir:/wake"] = {"filters": {"namespace": "agent:cook"}}
        self.disk.put(self.paths.registry, dump(registry))
        self.m.json("5m pasta")
        found = self.consumers()
        self.assertEqual(found[HOOK]["cursor"], 2446)
        for name in (HOOK, "wake-dir:/wake@agent:cook"):
            self.assertEqual(found[name]["filters"]["event_type"], ",".join(WAKE_KINDS))

    def test_it_is_all_or_nothing_at_every_step(self):
        def look(machine):
            return machine.json("list --all"), machine.json("stopwatch list --all")

        before = look(self.m)
        for step in itertools.count(1):
            machine = Machine(self.disk.copy())
            machine.disk.fail_at(step, Crash)
            with contextlib.suppress(Crash):
                machine.call("start", duration="5m", label="pasta", namespace="other")
                break
            machine.disk.cut_power(random.Random(step))
            self.assertEqual(look(machine), before, step)
        self.assertGreater(step, 20)


class OldDaemon(OldFolder):
    def setUp(self):
        super().setUp()
        self.lock = self.hold(migration.old_daemon_lock(self.m.context().store, "default"))

    def hold(self, path):
        self.disk.put(path, self.disk.get(path) or "4242\n")
        lock = self.disk.open_lock(path)
        lock.acquire()
        return lock

    def test_writes_are_refused_until_it_stops(self):
        before = self.data()
        self.assertIn("daemon-37a8eec1ce19687d.lock", str(self.disk.holders))
        with self.assertRefused("busy", "0.8.0 daemon is still running"):
            self.m.call("start", duration="5m", label="pasta")
        self.assertIn("pid 4242", self.m.json("drain")["error"]["message"])
        self.assertEqual(self.data(), before)
        self.lock.close()
        self.assertHas(self.m.json("5m pasta"), event="started")

    def test_reads_go_on_even_when_something_has_fallen_due(self):
        before = self.data()
        self.clock.advance(16 * 366 * 86400)
        self.assertHas(self.m.json("status 'time capsule'"), status="expired")
        self.assertEqual(self.data(), before)

    def test_the_migration_waits_for_0_8_0s_locks(self):
        self.lock.close()
        self.m.configure({"lock_timeout": "50ms"})
        for path in (self.paths.state, self.paths.registry_lock):
            lock = self.hold(path)
            with self.assertRefused("busy", path):
                self.m.call("start", duration="5m", label="pasta")
            lock.close()


class OddRecords(OldFolder):
    def state(self, **lists):
        self.disk.put(self.paths.state, dump(lists))

    def timer(self, label="bare", **fields):
        times = {"created_at": self.clock.wall, "due_at": self.clock.wall + 90}
        return {"id": f"id-{label}", "label": label, "status": "active", **times, **fields}

    def test_records_trimmed_by_hand(self):
        now = self.clock.wall
        series = {"id": "s", "key": "poll", "status": "active", "interval_seconds": 60}
        self.state(
            timers=[self.timer(), self.timer("gone", status="cancelled")],
            series=[{**series, "next_at": now + 60, "until_at": now + 600}],
            stopwatches=[{"id": "w", "label": "prep", "status": "running", "started_at": now}],
        )
        self.disk.put(self.paths.registry, dump({"consumers": {"c": {"cursor": len(LOG)}}}))
        self.assertEqual(self.m.text("bare"), "bare: 1m 30s remaining")
        self.clock.advance(90)
        self.assertEqual(self.keys("drain --consumer c"), ["bare", "poll"])
        self.assertHas(self.m.json("stopwatch prep"), elapsed_seconds=90)
        self.assertHas(self.m.json("wait gone"), event="cancelled")

    def test_empty_files_read_as_new(self):
        for raw in ("", "{}", '{"timers": null}'):
            self.disk.put(self.paths.state, raw)
            self.disk.put(self.paths.registry, raw.replace("timers", "consumers"))
            self.assertHas(self.m.json("5m pasta"), event="started")

    def test_unknown_fields_survive(self):
        self.state(timers=[self.timer(colour="red")], note="mine")
        self.m.json("5m pasta")
        state = json.loads(self.disk.get(self.paths.state))
        self.assertEqual((state["note"], state["timers"][0]["colour"]), ("mine", "red"))

    def test_a_record_that_lacks_what_0_8_0_required_is_damage(self):
        for field in ("id", "label", "status", "created_at", "due_at"):
            self.state(timers=[self.timer(**{field: None})])
            before = self.data()
            self.assertEqual(self.m.error("5m pasta"), "corrupt_state", field)
            self.assertEqual(self.data(), before)

    def test_nan_in_a_stored_payload_becomes_null(self):
        self.state(timers=[self.timer(payload={"a": float("nan"), "b": [float("inf")]})])
        self.clock.advance(90)
        self.assertHas(self.m.json("wait bare"), payload={"a": None, "b": [None]})

    def test_nan_in_a_logged_event_does_not_lose_it(self):
        self.disk.put(self.paths.log, LOG.replace(b'"attempt":2', b'"attempt":NaN'))
        self.disk.put(self.paths.registry, "")
        events = self.m.json(f"drain --event expired {COOK}")
        self.assertEqual([event["key"] for event in events], ["rice-check", "beans-check"])
        self.assertIsNone(events[1]["payload"]["attempt"])

    def test_a_window_that_0_8_0_could_not_print_has_no_end(self):
        state = load("timers.json")
        state["series"][0].update(until_at=3.6e11, window_seconds=3.6e11)
        self.disk.put(self.paths.state, dump(state))
        self.assertHas(self.m.json("status audit"), until_at=None, status="active")

    def test_an_expiry_that_0_8_0_logged_but_did_not_save_is_not_logged_again(self):
        state = load("timers.json")
        state["timers"][0].update(status="active", expired_at=None, emitted_events={})
        self.disk.put(self.paths.state, dump(state))
        self.m.json("5m pasta")
        self.assertHas(self.m.json("wait tea"), event_id=TEA_EXPIRY)
        self.assertEqual([e["key"] for e in self.m.events("expired")].count("tea"), 1)

    def test_nor_is_such_a_tick(self):
        state = load("timers.json")
        series = state["series"][1]
        series.update(status="active", tick_count=2, next_at=series["next_at"] - 120)
        del series["pause_reason"]
        self.disk.put(self.paths.state, dump(state))
        self.m.json(f"drain {COOK}")
        self.m.json("list")
        ticks = [event["tick"] for event in self.m.events("tick")]
        self.assertEqual(ticks, sorted(set(ticks)))

    def test_the_old_id_lists_are_skipped_by_their_new_consumers_only(self):
        eggs = "94864608-b48f-4d51-a1c9-8a9eaf3d9001"
        self.state(acked_event_ids=[TEA_EXPIRY], daemon_delivered_event_ids=[eggs])
        self.m.json("5m pasta")
        self.assertEqual(self.keys("drain --event expired"), ["eggs"])
        self.assertEqual(self.keys("drain --event expired --consumer named"), ["tea", "eggs"])
        received = self.m.hook()
        self.m.daemon(hook="/hook").settle()
        self.assertEqual([event["key"] for event in received], ["tea"])


class InterruptedCompaction(OldFolder):
    CUT = 2446

    def setUp(self):
        super().setUp()
        self.after = {**load("consumers.json"), "generation": 1}
        for consumer in self.after["consumers"].values():
            consumer["cursor"] -= self.CUT
            for field in ("offset", "next_offset") if consumer["lease"] else ():
                consumer["lease"][field] -= self.CUT
        journal = {"target_generation": 1, "consumer_state_after": self.after}
        for side, log in (("old", LOG), ("new", LOG[self.CUT :])):
            journal[f"{side}_event_digest"] = hashlib.sha256(log).hexdigest()
            journal[f"{side}_event_size"] = len(log)
        self.journal = self.paths.registry + ".compact-journal"
        self.disk.put(self.journal, dump(journal))

    def check(self, cursor):
        before = self.data()
        self.assertEqual(self.consumers()[HOOK]["cursor"], cursor)
        self.assertEqual(self.data(), before)
        self.m.json("5m pasta")
        self.assertEqual(self.consumers()[HOOK]["cursor"], cursor)
        self.assertIsNone(self.disk.get(self.journal))
        backup = json.loads(self.disk.get(self.paths.registry + ".0.8-backup"))
        self.assertEqual(backup["consumers"][HOOK]["cursor"], cursor)

    def test_before_the_log_was_replaced(self):
        self.check(self.CUT)

    def test_after_the_log_was_replaced_and_has_grown(self):
        self.disk.put(self.paths.log, LOG[self.CUT :] + LOG[: LOG.index(b"\n") + 1])
        self.check(0)

    def test_after_the_registry_was_replaced_too(self):
        self.disk.put(self.paths.log, LOG[self.CUT :])
        self.after["consumers"][HOOK]["cursor"] = 6576 - self.CUT
        self.disk.put(self.paths.registry, dump(self.after))
        self.check(6576 - self.CUT)

    def test_a_log_that_fits_neither_side(self):
        self.disk.put(self.paths.log, LOG[100:])
        before = self.data()
        self.assertEqual(self.m.error("consumers"), "compaction_recovery_required")
        self.assertEqual(self.data(), before)


class SharedLog(OldFolder):
    """The fixture's timers are in one state file, and its series in another."""

    def setUp(self):
        super().setUp()
        state = load("timers.json")
        self.other = {"TIMER_STATE": self.paths.state_folder + "/other.json"}
        theirs = {"series": state.pop("series"), "acked_event_ids": ["another-id"]}
        self.disk.put(self.other["TIMER_STATE"], dump(theirs))
        self.disk.put(self.paths.state, dump({**state, "acked_event_ids": [TEA_EXPIRY]}))
        self.m.json("5m pasta")

    def test_each_state_file_migrates_in_its_own_time(self):
        backup = self.disk.get(self.paths.registry + ".0.8-backup")
        self.m.json("5m beans", **self.other)
        self.assertHas(
            self.m.json(f"status deploy-check {COOK}", **self.other), unacknowledged_ticks=3
        )
        self.assertEqual(self.disk.get(self.paths.registry + ".0.8-backup"), backup)
        self.assertEqual(self.keys("drain --event expired"), ["eggs"])

    def test_ticks_taken_in_between_count(self):
        self.m.json(f"drain --event tick {COOK}")
        self.assertHas(self.m.json(f"status deploy-check {COOK}", **self.other), status="active")
