"""A write costs what it changes, counted in flushes and bytes. The benchmarks have the times."""

import json
from unittest import mock

from support.machine import MachineCase, exited
from support.pools import task
from support.tour import WORKSPACE
from timer import Client
from timer.core import dead_letters, handover
from timer.store import shapes

MEBIBYTE = {"text": "x" * (2**20 - 20)}


class CostCase(MachineCase):
    def setUp(self):
        super().setUp()
        self.m.env["TIMER_POOL_ROOT"] = WORKSPACE

    def cost(self, counter, action):
        before = getattr(self.disk, counter)
        action()
        return getattr(self.disk, counter) - before

    def fill(self, count, duration="10h", fields=lambda number: {}):
        client = Client(env=self.m.env)
        client._ctx = self.m.context()
        with client.batch():
            for number in range(count):
                client.start(duration, key=f"k{number}", **fields(number))


class Flushes(CostCase):
    def test_an_ordinary_write_takes_one(self):
        self.m.text("1s first")
        self.m.call("task plan", tasks=[task("a")])
        lease = self.m.json("task claim --worker w")["lease_id"]
        self.clock.advance(2)
        self.m.text("list")
        claims = []
        for action in (
            lambda: self.m.text("1h second"),
            lambda: claims.append(self.m.json("claim --consumer w")),
            lambda: self.m.call(
                "ack",
                consumer="w",
                event_id=claims[0]["delivery"]["event_id"],
                lease_id=claims[0]["lease_id"],
            ),
            lambda: self.m.text(f"task heartbeat a --lease-id {lease}"),
        ):
            self.assertEqual(self.cost("flushes", action), 1)

    def test_checkpoints_add_little_and_keep_the_journal_short(self):
        ctx = self.m.context()
        for _ in range(600):
            self.m.call("start", ctx, duration="1h", key="again", restart=True)
        self.assertLess(self.disk.flushes, 600 * 1.05)
        self.assertLess(self.disk.get(self.m.paths.journal).count(b'"restarted"'), 600)
        self.assertLess(len(self.disk.get(self.m.paths.journal)), 200_000)

    def test_a_batch_of_wake_files_takes_two(self):
        self.fill(50, "1s")
        self.clock.advance(1)
        daemon = self.m.daemon(wake_dir="/wake")
        daemon.step()
        self.assertEqual(self.cost("flushes", daemon.executor.run), 2)
        self.assertEqual(len(self.disk.names("/wake")), 50)


class Bytes(CostCase):
    def test_with_100_records_the_state_file_is_always_current(self):
        self.fill(99, fields=lambda number: {"message": "m" * 1000, "payload": {"n": number}})
        for line, keys in (("1h last", 100), ("cancel k5", 99)):
            self.m.text(line)
            self.assertEqual(len(json.loads(self.disk.get(self.m.paths.state))["timers"]), keys)

    def test_it_is_current_again_as_soon_as_most_have_expired(self):
        self.fill(2000, "1s")
        self.m.text("1h last")
        self.clock.advance(1)
        self.m.text("list")
        self.assertEqual(len(json.loads(self.disk.get(self.m.paths.state))["timers"]), 1)

    def test_with_many_a_change_writes_its_own_record(self):
        self.fill(2000)
        for line in ("1h last", "extend k900 1m", "cancel k5"):
            self.assertLess(self.cost("bytes_written", lambda line=line: self.m.text(line)), 25_000)
        self.assertEqual(len(self.m.json("list")), 2000)

    def test_a_process_that_stays_reads_only_what_is_new(self):
        self.fill(2000)
        ctx = self.m.context()
        self.m.call("status", ctx, key="k1")
        self.m.text("rename k1 renamed")
        found = []
        read = self.cost("bytes_read", lambda: found.append(self.m.call("status", ctx, key="k1")))
        self.assertEqual((found[0]["label"], read < 2000), ("renamed", True))

    def test_large_payloads_cost_other_records_nothing(self):
        self.fill(5, fields=lambda number: {"payload": MEBIBYTE})
        self.m.text("every 1s --until 1h --key beat")
        self.clock.advance(1)
        self.assertLess(self.cost("bytes_written", lambda: self.m.text("1h other")), 50_000)
        self.assertLess(self.cost("bytes_written", lambda: self.m.text("status beat")), 50_000)
        self.assertLess(self.cost("bytes_read", lambda: self.m.text("1h another")), 50_000)
        self.assertEqual(len(self.m.events("tick")), 1)

    def test_a_miss_parses_none_of_the_history(self):
        self.fill(20, "1s")
        self.clock.advance(1)
        self.m.text("list")
        with mock.patch.object(shapes, "check", wraps=shapes.check) as check:
            for word in ("timer", "default", "expired", "kind"):
                self.assertEqual(self.m.error(f"status {word}"), "not_found")
        self.assertNotIn("a record", [call.args[2] for call in check.call_args_list])


class Backlogs(CostCase):
    def test_no_number_of_events_for_a_slow_ref_holds_up_another(self):
        received = self.m.hook()
        self.fill(1500, "1s", lambda number: {"ref": "thread:slow"})
        self.m.text("start 2s --key other --ref thread:other")
        self.clock.advance(2)
        daemon = self.m.daemon(hook="/hook")
        daemon.step()
        daemon.executor.run(daemon.executor.pending[1])
        self.assertEqual([event["key"] for event in received], ["other"])
        self.assertLess(len(self.disk.get(self.m.paths.registry)), 2000)

    def test_each_lane_keeps_its_order_through_a_restart_and_a_compaction(self):
        received = self.m.hook()
        self.fill(30, "1s", lambda number: {"ref": f"thread:{number % 3 // 2}"})
        self.clock.advance(1)
        for _ in range(4):
            daemon = self.m.daemon(hook="/hook")
            for _ in range(3):
                daemon.step()
                daemon.executor.run()
            daemon.stop()
            self.assertTrue(self.m.json("compact")["events_removed"])
        self.m.daemon(hook="/hook").settle()
        by_lane = sorted(received, key=lambda event: event["ref"])
        expected = sorted(range(30), key=lambda number: number % 3 // 2)
        self.assertEqual([event["key"] for event in by_lane], [f"k{n}" for n in expected])

    def test_idle_namespaces_are_not_written_and_do_not_lag_or_pin_the_log(self):
        received = self.m.hook()
        self.fill(200, "1s", lambda number: {"namespace": f"n{number}"})
        daemon = self.m.daemon(hook="/hook", all_namespaces=True)
        daemon.run_for(2)
        self.m.text("start 1s --key again --namespace n7")
        patches = self.m.paths.registry + ".patches"
        with mock.patch("timer.store.open_documents.PATCHES_SHARE", 9):
            before = len(self.disk.get(patches))
            daemon.run_for(2)
        self.assertLess(len(self.disk.get(patches)) - before, 4000)
        self.assertEqual((len(received), received[-1]["key"]), (201, "again"))
        self.assertEqual(
            {found["lag_bytes"] for found in self.m.json("consumers")["consumers"]}, {0}
        )
        self.assertEqual(self.m.json("compact")["events_removed"], 402)

    def test_a_namespace_misses_nothing_when_its_scout_is_forgotten(self):
        received = self.m.hook()
        self.m.text("start 1s --key first --namespace n")
        daemon = self.m.daemon(hook="/hook", all_namespaces=True)
        daemon.run_for(2)
        daemon.stop()
        self.m.text("start 1s --key second --namespace n")
        self.clock.advance(1)
        self.m.text("list")
        self.m.text("forget daemon-hook:/hook@*")
        with self.m.context().write() as tx:  # As `timer setup` would.
            handover.start_at_end(tx, "daemon-hook:/hook", "*")
        self.m.daemon(hook="/hook", all_namespaces=True).settle()
        self.assertEqual([event["key"] for event in received], ["first", "second"])


class Bounds(CostCase):
    def test_the_oldest_dead_letters_make_room_and_that_is_said(self):
        self.m.programs["/hook"] = exited(1)
        for limit in (("MOST_DEAD_LETTERS", 3), ("MOST_DEAD_LETTER_BYTES", 35_000)):
            self.fill(5, "1s", lambda number: {"message": "m" * 10_000})
            daemon = self.m.daemon(hook="/hook", max_hook_failures=1)
            with mock.patch.object(dead_letters, *limit):
                daemon.run_for(2)
            daemon.stop()
            listed = self.m.json("dead list")
            self.assertEqual([letter["key"] for letter in listed["events"]], ["k2", "k3", "k4"])
            self.assertIn("there is no room", " ".join(daemon.said))
        self.assertEqual(listed["discarded"], 7)
        self.assertIn("discarded for lack of room: 7", self.m.text("dead list"))

    def test_only_the_newest_archives_are_kept(self):
        paths = []
        with mock.patch("timer.store.documents.pools.MOST_ARCHIVES", 3):
            for _ in range(6):
                self.m.call("task plan", tasks=[task("a")])
                self.m.text("task cancel a")
                paths.append(self.m.json("task archive")["path"])
                self.clock.advance(1.5)
        self.assertEqual({path for path in self.disk.files if "archive-" in path}, {*paths[3:]})
