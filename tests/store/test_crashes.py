"""Fail each file operation of every writing command: the store is wholly before or after."""

import copy
import errno
import itertools
import json
import random
import unittest
from pathlib import Path
from unittest import mock

from support.fake_disk import Crash
from support.machine import Machine, exited
from support.slow import slow
from timer.core.documents import FILES
from timer.core.errors import TimerError
from timer.store import journal_files
from timer.store.paths import is_document

FIXTURE = Path(__file__).parents[1] / "fixtures/timer-0.8"
FAULTS = {
    "kill -9": (Crash, False),
    "power cut": (Crash, False),
    "disk full": (errno.ENOSPC, True),
    "one I/O error": (errno.EIO, False),
}
LEASE = "{event_id} --consumer worker --lease-id {lease_id}"
COMMANDS = {
    "start": "start 5m --key new",
    "at": "at 17:30 tea",
    "cancel": "cancel rice",
    "rename": "rename rice risotto",
    "extend": "extend rice 1m",
    "pause": "pause --key beat",
    "resume": "resume --key held",
    "fire": "fire --key beat",
    "every": "every 1h --until 1d --key hourly",
    "cron": "cron @daily --key daily",
    "when": "when --key built --file /project/out",
    "run": "run --in 1h --key later -- make",
    "claim": "claim --consumer other",
    "ack": f"ack {LEASE}",
    "nack": f"nack {LEASE}",
    "renew": f"renew {LEASE} --lease 1h",
    "drain": "drain",
    "forget": "forget worker --force",
    "compact": "compact",
    "dead retry": "dead retry --all",
    "dead drop": "dead drop --all",
    "stopwatch start": "stopwatch start other",
    "stopwatch lap": "lap prep",
    "stopwatch pause": "stopwatch pause prep",
    "stopwatch resume": "stopwatch resume rest",
    "stopwatch reset": "reset prep",
    "stopwatch stop": "stopwatch stop prep",
}


def busy_machine():
    """A store with something of everything, and nothing due."""
    m = Machine()
    m.programs["/hook"] = exited(1)
    for line in ("1s a", "2s b", "10m rice", "1h held", "pause held", "stopwatch start prep"):
        m.text(line)
    for line in ("stopwatch start rest", "pause rest", "every 1m --until 1h --key beat"):
        m.text(line)
    m.clock.advance(61)
    daemon = m.daemon(hook="/hook", max_hook_failures=1)
    daemon.settle()
    daemon.stop()
    m.json("drain --consumer worker --event expired")
    m.text("1s c")
    m.clock.advance(1)
    claim = m.json("claim --consumer worker --event expired")
    return m, {"event_id": claim["delivery"]["event_id"], "lease_id": claim["lease_id"]}


def twin(m):
    return Machine(m.disk.copy(), copy.copy(m.clock))


def contents(m):
    """The store as its next reader sees it."""
    with m.context().peek(refresh=None) as tx:
        roles = [role for file in FILES.values() for role in tx.store.roles(file)]
        roles += [role + ".patches" for role in roles if is_document(role)]
        roles += tx.files.changes
        return {role: data for role in roles if (data := tx.files.read(role))}


def succeeds(m, line):
    try:
        result = m.json(line)
    except Crash:
        return False
    return isinstance(result, list) or result["ok"]


def each_failure(base, action):
    """A machine for each step and fault at which `action` can fail, and whether it succeeded."""
    for name, (error, lasting) in FAULTS.items():
        for step in itertools.count(1):
            m = twin(base)
            m.disk.fail_at(step, error, lasting=lasting)
            succeeded = action(m)
            if m.disk.steps < step:
                assert step > 5, "the command hardly touched the disk"
                break
            m.disk.kill()
            if name != "kill -9":  # What was reported as done must survive this too.
                m.disk.cut_power(random.Random(step))
            yield f"{name} at step {step}", m, succeeded


def check_all_or_nothing(case, base, line):
    done = twin(base)
    case.assertTrue(succeeds(done, line), line)
    before, after = contents(base), contents(done)
    case.assertNotEqual(before, after, line)
    for where, m, succeeded in each_failure(base, lambda m: succeeds(m, line)):
        m.disk.refuse_writes()
        read_only = contents(m)
        m.disk.kill()
        recovered = contents(m)
        case.assertIn(recovered, [after] if succeeded else [before, after], f"{line}: {where}")
        case.assertEqual(read_only, recovered, f"{line}, read-only: {where}")


class AllOrNothing(unittest.TestCase):
    @slow
    def test_every_writing_command(self):
        base, lease = busy_machine()
        for name, line in COMMANDS.items():
            with self.subTest(name):
                check_all_or_nothing(self, base, line.format(**lease))

    def test_a_commit_that_ends_in_a_checkpoint(self):
        base, lease = busy_machine()
        with mock.patch("timer.store.files.CHECKPOINT_COMMITS", 1):
            for name in ("cancel", "ack"):
                check_all_or_nothing(self, base, COMMANDS[name].format(**lease))

    def test_patches_and_the_rewrite_that_takes_them_in(self):
        with mock.patch("timer.core.documents.WATCHED_BYTES", 100):
            base, _ = busy_machine()
            for share, has_grown in ((99, True), (0, False)):
                with mock.patch("timer.store.open_documents.PATCHES_SHARE", share):
                    done, patches = twin(base), base.paths.state + ".patches"
                    done.text("cancel rice")
                    self.assertEqual(done.disk.get(patches).count(b"\n") > 1, has_grown)
                    check_all_or_nothing(self, base, "cancel rice")
                    base.text("extend rice 1m")

    def test_a_large_payload_coming_and_going(self):
        base, _ = busy_machine()
        line = f"""start 1h --key large --payload '{{"text": "{"x" * 5000}"}}'"""
        check_all_or_nothing(self, base, line)
        base.text(line)
        check_all_or_nothing(self, base, "cancel large")

    def test_the_write_that_leaves_format_1(self):
        base = Machine()
        for file in (FIXTURE.with_name("format-1") / "data").iterdir():
            base.disk.put(f"{base.paths.state_folder}/{file.name}", file.read_bytes())
        before = [timer["id"] for timer in base.json("list")]
        done = twin(base)
        after = [*before, done.json("5m new")["id"]]
        for where, m, succeeded in each_failure(base, lambda m: succeeds(m, "5m new")):
            if journal_files.decode(
                m.disk.get(m.paths.journal) or b""
            ):  # 0.9.0 must be shut out by now.
                self.assertNotIn(b'"format_version":1', m.disk.get(m.paths.state), where)
            found = sorted(timer["id"] for timer in m.json("list"))
            self.assertIn(found, map(sorted, [after] if succeeded else [before, after]), where)

    def test_the_first_write_of_a_new_store(self):
        check_all_or_nothing(self, Machine(), "start 5m --key first")

    @slow
    def test_the_write_that_migrates_a_folder_of_0_8(self):
        base = Machine()
        for name in ("timers.json", "events.jsonl", "consumers.json"):
            base.disk.put(f"{base.paths.state_folder}/{name}", (FIXTURE / name).read_bytes())

        def view(m):
            return [m.json(line) for line in ("list --all", "consumers", "stopwatch list --all")]

        done = twin(base)
        done.text("5m new")
        for where, m, succeeded in each_failure(base, lambda m: succeeds(m, "5m new")):
            self.assertIn(view(m), [view(done)] if succeeded else [view(base), view(done)], where)

    def test_a_crash_during_recovery(self):
        base, _ = busy_machine()
        m = twin(base)
        with mock.patch("timer.store.files.Files._apply", side_effect=Crash):
            succeeds(m, "cancel rice")
        m.disk.cut_power(random.Random(0))
        expected = contents(twin(m))
        self.assertIn(b'"cancelled"', expected["log"])
        for where, recovering, _ in each_failure(m, lambda m: succeeds(m, "consumers")):
            self.assertEqual(contents(recovering), expected, where)

    def test_a_compaction_that_cannot_be_finished_lets_reads_work_and_writes_say_why(self):
        base = Machine()
        base.text("5m rice")
        base.json("drain --consumer w")
        for where, m, _ in each_failure(base, lambda m: succeeds(m, "compact")):
            m.clock.advance(300)
            m.disk.refuse_writes()
            self.assertEqual(m.json("status rice")["status"], "expired", where)
            self.assertEqual(m.error("1h more"), "read_only", where)


class OneEventPerFact(unittest.TestCase):
    @slow
    def test_whoever_notices_an_expiry_and_however_they_fail(self):
        base = Machine()
        base.text("1s tea")
        base.text("every 1m --until 1h --key beat")
        base.clock.advance(60)

        def daemon_pass(m):
            try:
                m.daemon(wake_dir="/wake").settle()
            except (Crash, TimerError):
                return False
            return True

        lines = ("list", "status typo", "cancel nope", "claim --consumer w", "wait tea")
        actions = [lambda m, line=line: succeeds(m, line) for line in lines]
        for action in (*actions, daemon_pass):
            for where, m, _ in each_failure(base, action):
                m.text("list")
                kinds = [event["event"] for event in m.events("expired", "tick")]
                self.assertEqual(kinds, ["expired", "tick"], where)
                self.assertEqual(m.json("wait tea"), m.events("expired")[0], where)


class SharedLog(unittest.TestCase):
    def test_another_state_file_finishes_only_the_shared_part_of_a_commit(self):
        env = {"TIMER_STATE": "/elsewhere/other.json", "TIMER_EVENTS": Machine().paths.log}
        base = Machine()
        base.text("1h old")
        for where, m, succeeded in each_failure(base, lambda m: succeeds(m, "5m mine")):
            m.text("5m theirs", **env)
            mine = [timer["label"] for timer in m.json("list")]
            self.assertEqual([e["label"] for e in m.events()], [*mine, "theirs"], where)
            self.assertEqual([t["label"] for t in m.json("list", **env)], ["theirs"], where)
            self.assertTrue("mine" in mine or not succeeded, where)
            self.assertEqual(len(json.loads(m.disk.get(m.paths.state))["timers"]), len(mine))
