"""Damage is never overwritten; no change, no write; cost follows live work; no path escapes."""

import errno
import fcntl
import json
import os
import random
import shutil
import stat
from unittest import mock

from support.machine import MachineCase
from support.processes import ProcessCase
from timer import Client
from timer.store import journal, journal_files
from timer.store.disk import Disk
from timer.store.journal import Change


class Damage(MachineCase):
    def test_a_state_file_cut_in_half_is_named_and_kept(self):
        self.m.text("10m rice")
        half = self.disk.get(self.m.paths.state)[:150]
        self.disk.put(self.m.paths.state, half)
        for line in ("start 1m --key x", "list", "cancel rice"):
            error = self.m.json(line)["error"]
            self.assertEqual(error["code"], "corrupt_state")
            self.assertIn(self.m.paths.state, error["message"])
            self.assertIn("timer repair", error["hint"])
        self.assertEqual(self.disk.get(self.m.paths.state), half)

    def test_a_newer_format_is_refused_untouched(self):
        for path in (self.m.paths.registry, self.m.paths.state):
            self.disk.put(path, '{"format_version": 3, "timers": "anything"}')
            self.assertEqual(self.m.error("claim --consumer w"), "newer_format")
            self.assertIn(b"anything", self.disk.get(path))

    def test_bad_log_lines_cost_no_other_event(self):
        self.m.text("1s tea")
        junk = b'\xff\xfe\n[1]\n\n{"event":"expired"}\n{"a":NaN}\n{"a":'
        self.disk.put(self.m.paths.log, self.disk.get(self.m.paths.log) + junk)
        self.assertEqual(len(self.m.json("drain --consumer w")), 1)
        self.clock.advance(1)
        self.assertEqual(self.m.json("claim --consumer w")["delivery"]["event"], "expired")

    def test_a_damaged_registry_does_not_hold_up_an_expiry(self):
        self.m.text("1s tea")
        self.disk.put(self.m.paths.registry, "{")
        self.clock.advance(1)
        self.assertEqual(self.m.json("wait tea")["event"], "expired")
        self.assertEqual(self.m.error("consumers"), "corrupt_state")

    def test_a_deleted_log_does_not_hide_new_events(self):
        self.m.text("1h a-long-label-that-moves-the-cursor-well-along")
        self.m.json("drain --consumer w")
        self.disk.put(self.m.paths.log, b"")
        for label in "bcd":
            self.m.text(f"1s {label}")
        self.assertEqual([e["label"] for e in self.m.json("drain --consumer w")], ["b", "c", "d"])

    def test_unknown_fields_survive(self):
        self.m.text("10m rice")
        state = json.loads(self.disk.get(self.m.paths.state))
        state["note"] = state["timers"][0]["note"] = "mine"
        self.disk.put(self.m.paths.state, json.dumps(state))
        self.m.text("rename rice risotto")
        self.assertEqual(self.disk.get(self.m.paths.state).count(b'"mine"'), 2)

    def test_any_wrong_value_gives_a_result_or_a_clear_error(self):
        m = self.m
        for line in ("10m rice", "stopwatch start", "lap", "every 1s --until 1h --key e"):
            m.text(line)
        m.text("cron '* * * * *' --key c --gate true")
        m.text("when --key w -- check")
        self.clock.advance(61)
        m.json("claim --consumer w")
        pristine, rng = self.disk.snapshot(), random.Random(1)
        values = [None, True, -1, 0, 1e300, 10**30, "", "x", [], [1], {}, {"a": 1}]
        for _ in range(250):
            for path, data in pristine.items():
                self.disk.put(path, data)
            path = rng.choice([m.paths.state, m.paths.registry])
            document = json.loads(pristine[path])
            holder, key = rng.choice(list(places(document)))
            holder[key] = rng.choice(values)
            if rng.random() < 0.2:
                del holder[key]
            self.disk.put(path, json.dumps(document))
            with self.subTest(key=key, document=document):
                for line in ("list --all", "claim --consumer w", "consumers", "lap", "compact"):
                    self.assertIn(m.run(line)[0], (0, 2))


def places(value):
    """Each container in a document, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


class NoChangeNoWrite(MachineCase):
    READS = ("list --all", "status rice", "consumers", "watch --once", "runs", "dead list")

    def test_reading_an_empty_store_creates_nothing(self):
        for line in (*self.READS, "stopwatch", "trust"):
            self.m.run(line)
        self.assertEqual(self.disk.snapshot(), {})

    def test_commands_that_change_nothing_write_nothing(self):
        self.m.text("start 10m --key rice")
        self.m.text("every 1h --until 1d --key beat")
        self.m.json("drain --consumer w")
        writes = self.disk.writes
        repeats = ("start 10m --key rice", "claim --consumer w", "pending --consumer w")
        for line in (*self.READS, *repeats, "wait rice --timeout 3s", "cancel nope"):
            self.m.run(line)
        self.assertEqual(self.disk.writes, writes)

    def test_reads_work_where_nothing_can_be_written(self):
        self.m.text("1s rice")
        self.clock.advance(5)
        for error, code in ((errno.EROFS, "read_only"), (errno.ENOSPC, "io_error")):
            self.disk.refuse_writes(error)
            self.assertEqual(self.m.text("rice"), "rice: expired")
            waited = self.m.json("wait rice")
            self.assertEqual(waited["event"], "expired")
            self.assertNotIn("event_id", waited)
            self.assertEqual([e["event"] for e in self.m.json("pending")], ["started"])
            self.assertEqual(self.m.error("start 1m --key x"), code)
        self.disk.fault = None
        self.assertIn("event_id", self.m.json("wait rice"))
        self.assertEqual(len(self.m.events("expired")), 1)

    def test_a_read_only_folder_says_how_to_allow_it(self):
        self.disk.refuse_writes()
        self.assertIn("writable_roots", self.m.json("start 1m --key x")["error"]["hint"])


class CostFollowsLiveWork(MachineCase):
    def test_everyday_commands_read_little_of_a_long_past(self):
        self.m.text("1s old")
        self.m.text("every 1h --until 1d --key beat")
        self.clock.advance(3600)
        self.m.text("10m rice")
        self.m.text("list")
        for role in ("log", "history"):
            path = self.m.paths.of(role)
            self.disk.put(path, self.disk.get(path) * 3000)
        self.m.text("1h primer")  # The hourly look for something to compact.
        for line in ("start 1m --key k", "list", "status rice", "claim --consumer new", "wait old"):
            before = self.disk.bytes_read
            self.m.text(line)
            self.assertLess(self.disk.bytes_read - before, 40_000, line)


class Locking(MachineCase):
    def test_waiting_for_the_lock_is_bounded(self):
        self.m.text("10m rice")
        self.disk.open_lock(self.m.paths.lock).acquire()
        began = self.clock.wall
        self.assertEqual(self.m.error("cancel rice"), "busy")
        self.assertAlmostEqual(self.clock.wall - began, 10, delta=0.1)

    def test_a_reader_that_found_no_lock_leaves_a_writers_journal_alone(self):
        changes = {"log": Change("append", b"{}\n")}
        self.disk.put(
            self.m.paths.journal,
            journal_files.encode([journal.Commit(self.m.paths.state_tag, changes)]),
        )
        self.m.text("watch --once")
        self.assertEqual(self.disk.writes, 0)


class Confinement(MachineCase):
    def test_a_journal_can_name_only_store_files(self):
        self.m.text("10m rice")
        for role in ("/etc/passwd", "../x", "pool-../../../../abcd"):
            changes = {"state": Change("replace", b"{}"), role: Change("replace", b"x")}
            self.disk.put(
                self.m.paths.journal,
                journal_files.encode([journal.Commit(self.m.paths.state_tag, changes)]),
            )
            before = self.disk.snapshot()
            self.assertEqual(self.m.error("list"), "corrupt_state")
            self.assertEqual(self.disk.snapshot(), before)

    def test_an_event_cannot_choose_its_wake_file(self):
        event = {"event_id": "../../x", "event": "expired", "timestamp": "2026"}
        self.disk.put(self.m.paths.log, json.dumps(event) + "\n")
        self.m.daemon(wake_dir="/wake").settle()
        self.assertEqual([path for path in self.disk.files if "wake" in path], [])
        self.assertEqual(len(self.m.json("dead list")["events"]), 1)


class RealFiles(ProcessCase):
    def test_links_and_special_files_are_not_followed(self):
        self.json("start 10m --key rice")
        victim = self.home / "victim"
        for name in ("events.jsonl", "history.jsonl", "events.jsonl.redo", "timers.json"):
            victim.write_text("")
            path, aside = self.data / name, self.data / "aside"
            path.touch()
            path.rename(aside)
            for plant in (
                lambda path=path: path.symlink_to(victim),
                lambda path=path: os.mkfifo(path),
            ):
                plant()
                self.assertEqual(self.json("cancel rice")["error"]["code"], "corrupt_state", name)
                path.unlink()
            aside.rename(path)
            self.assertEqual(victim.read_text(), "")

    def test_the_documented_backup_restores_whole_on_another_boot(self):
        client = Client(env=self.env)
        with client.batch():
            for number in range(300):
                client.start("1h", key=f"k{number}")
        client.start("1h", key="large", payload={"text": "x" * 5000})
        client.cancel(key="k7")
        claim = client.claim(consumer="w")
        backup = self.home / "backup"
        with (self.data / "events.lock").open() as lock:  # `flock events.lock cp -R . DESTINATION`
            fcntl.flock(lock, fcntl.LOCK_EX)
            shutil.copytree(self.data, backup)
        listed, events = client.list(all=True), self.events()
        client.cancel(key="large")
        shutil.rmtree(self.data)
        shutil.copytree(backup, self.data)
        for boot in (Disk().boot(), "another"):
            with mock.patch.object(Disk, "boot", return_value=boot):
                found = client.list(all=True)
            self.assertEqual(
                [(t["id"], t["status"], t.get("payload")) for t in found],
                [(t["id"], t["status"], t.get("payload")) for t in listed],
            )
            self.assertEqual(self.events(), events)
        client.ack(claim["delivery"]["event_id"], consumer="w", lease_id=claim["lease_id"])
        self.assertEqual(self.json("repair --dry-run")["event"], "intact")

    def test_only_the_user_can_read_the_store(self):
        self.json("start 10m --key rice")
        self.json("drain")
        self.assertEqual(stat.S_IMODE(self.data.stat().st_mode), 0o700)
        self.assertEqual({stat.S_IMODE(p.stat().st_mode) for p in self.data.iterdir()}, {0o600})

    def test_an_unusable_state_path_is_an_error(self):
        (self.home / "file").touch()
        result = self.json("start 1m --key x", TIMER_STATE=f"{self.home}/file/timers.json")
        self.assertEqual(result["error"]["code"], "io_error")
