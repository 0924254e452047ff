import inspect
import json
import pickle
import random
import runpy
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone
from unittest import mock

import timer
from support import manual
from support.machine import Machine, MachineCase
from support.processes import ROOT, ProcessCase, eventually
from timer import Client, TimerError
from timer.batch import PROMPT_REPLAYS

GENERATOR = runpy.run_path(str(ROOT / "contrib/generate_client.py"))


def client_on(machine):
    client = Client(env=machine.env)
    client._ctx = machine.context()
    return client


class ClientCase(MachineCase):
    def setUp(self):
        super().setUp()
        self.client = client_on(self.m)

    def keys(self):
        return [item["key"] for item in self.m.call("list")]


class Surface(ClientCase):
    def test_methods_match_the_declarations(self):
        self.assertTrue(
            GENERATOR["TARGET"].read_text() == GENERATOR["source"](),
            "run `python3 contrib/generate_client.py`",
        )

    def test_each_method_passes_on_every_argument(self):
        for operation in GENERATOR["operations"]():
            method = getattr(self.client, operation.name.replace(" ", "_").replace("-", "_"))
            with self.subTest(operation.name), mock.patch.object(type(operation), "bind") as bind:
                with mock.patch.object(operation, "handler", return_value={}):
                    method(**dict.fromkeys(inspect.signature(method).parameters, 1))
                offered = {arg.name for arg in operation.args if not arg.hidden}
                self.assertEqual(bind.call_args.args[0].keys(), offered)

    def test_public_names(self):
        self.assertEqual(timer.__all__, ["Client", "TimerError"])
        self.assertEqual([name for name in vars(Client) if name[0] != "_"], ["batch", "lease"])
        self.assertFalse(hasattr(timer, "Nothing"))

    def test_replies_are_those_of_the_command_line(self):
        self.assertEqual(
            self.client.start("10m", key="rice"), Machine().json("start 10m --key rice")
        )
        self.assertEqual(self.client.list(), self.m.json("list"))

    def test_durations_of_python(self):
        for duration in (90, 90.0, timedelta(seconds=90), "1m30s"):
            self.assertEqual(self.client.start(duration, key="a")["remaining_seconds"], 90)

    def test_datetimes_of_python(self):
        noon = datetime(2040, 1, 2, 12, 0, 0, 5)
        aware = self.client.at(noon.replace(tzinfo=timezone(timedelta(hours=9))), key="a")
        naive = self.client.at(noon, tz="Asia/Tokyo", key="b")
        self.assertEqual({aware["due_at"], naive["due_at"]}, {"2040-01-02T03:00:00+00:00"})

    def test_errors_carry_their_code(self):
        with self.assertRefused("not_found", "rice"):
            self.client.cancel("rice")
        with self.assertRefused("invalid", "not JSON"):
            self.client.start("1m", key="a", payload={"when": object()})
        with self.assertRefused("invalid", "namespace is blank"):
            Client(namespace=" ")

    def test_waiting(self):
        self.client.start("10m", key="rice")
        self.assertEqual(self.client.wait("rice", timeout=1)["event"], "timeout")
        self.clock.advance(598)
        self.assertEqual(self.client.wait(any=["rice"])["event"], "expired")


class Batches(ClientCase):
    def test_commits_once_at_the_end_and_sees_its_own_changes(self):
        self.client.start("1h", key="old")
        with self.client.batch():
            self.client.start("1m", key="a")
            self.client.cancel("old")
            self.assertEqual(self.client.start("1m", key="a")["event"], "existing")
            self.assertEqual(self.client.status("old")["status"], "cancelled")
            self.assertEqual(len(self.m.events()), 1)
        self.assertEqual(self.keys(), ["a"])
        self.assertEqual([e["event"] for e in self.m.events()], ["started", "started", "cancelled"])

    def test_an_exception_commits_nothing_and_is_not_disguised(self):
        with self.assertRaises(PermissionError), self.client.batch():
            self.client.start("1m", key="a")
            raise PermissionError
        self.assertEqual((self.keys(), self.m.events()), ([], []))
        self.assertEqual(self.client.start("1m", key="a")["event"], "started")

    def test_an_inner_batch_fails_alone(self):
        with self.client.batch():
            self.client.start("1m", key="a")
            with self.assertRaises(KeyError), self.client.batch():
                self.client.start("1m", key="b")
                raise KeyError
            self.client.start("1m", key="c")
        self.assertEqual(self.keys(), ["a", "c"])

    def test_claims_what_it_has_just_fired(self):
        with self.client.batch():
            self.client.start("1h", key="a")
            fired = self.client.fire("a")
            claim = self.client.claim(consumer="w", event="expired")
            self.client.ack(fired["event_id"], consumer="w", lease_id=claim["lease_id"])
        self.assertEqual(self.client.claim(consumer="w", event="expired")["event"], "empty")

    def fail_halfway(self):
        """Start the timer "half", and then fail."""
        with mock.patch("timer.commands.common.created", side_effect=TimerError("busy", "no")):
            self.assertRaises(TimerError, self.client.start, "1m", key="half")

    def test_a_call_that_fails_halfway_leaves_nothing(self):
        with self.client.batch():
            first = self.client.start("1m", key="a")
            self.clock.advance(5)
            self.fail_halfway()
            self.assertEqual(len(self.client.list()), 1)
            second = self.client.at("12:00", key="b")
        self.assertEqual([e["id"] for e in self.m.events()], [first["id"], second["id"]])
        self.assertHas(self.client.status("a"), id=first["id"], due_at=first["due_at"])

    def use_up_prompt_replays(self):
        for _ in range(PROMPT_REPLAYS):
            self.assertRaises(TimerError, self.client.cancel, "missing")

    def test_so_does_one_after_many_failures(self):
        with self.client.batch():
            self.use_up_prompt_replays()
            self.fail_halfway()
            self.client.start("1m", key="a")
        self.assertEqual(self.keys(), ["a"])

    def test_a_reply_that_rested_on_a_failed_call_stops_the_commit(self):
        with self.assertRefused("conflict", "nothing was committed"), self.client.batch():
            self.use_up_prompt_replays()
            self.fail_halfway()
            self.client.start("1m", key="half")
        self.assertEqual(self.keys(), [])

    def test_the_caller_may_change_what_it_passed_and_got(self):
        payload = {"n": 0}
        with self.client.batch():
            for payload["n"] in range(2):
                self.client.start("1m", key=f"k{payload['n']}", payload=payload)["payload"].clear()
            self.assertRaises(TimerError, self.client.cancel, "missing")
        self.assertEqual([item["payload"] for item in self.client.list()], [{"n": 0}, {"n": 1}])

    def test_refuses_what_would_block_or_escape_the_commit(self):
        self.client.start("1h", key="a")
        refused = [
            lambda: self.client.wait("a"),
            lambda: self.client.claim(consumer="w", wait="1s"),
            lambda: self.client.lease("w").__enter__(),
            lambda: self.client.config_set("retention", "1d"),
            self.client.compact,
        ]
        with self.client.batch():
            for call in refused:
                with self.assertRefused("invalid", "cannot be part of a batch"):
                    call()

    def test_no_gate_runs_under_its_lock(self):
        self.client.every("1m", key="g", until="1h", gate="check")
        self.clock.advance(60)
        with self.client.batch(), self.assertRefused("invalid", "run a program"):
            self.client.claim(consumer="w")
        self.assertEqual(self.m.calls, [])

    def test_work_is_linear_even_with_failures_and_reads(self):
        def python_calls(count):
            client, seen = client_on(Machine()), [0]

            def note(frame, event, argument):
                seen[0] += 1

            with client.batch():
                sys.setprofile(note)
                self.addCleanup(sys.setprofile, None)
                for number in range(count):
                    client.start("1h", key=f"k{number}")
                    client.status(key=f"k{number}")
                    self.assertRaises(TimerError, client.start, "2h", key=f"k{number}")
                for number in range(count):
                    client.cancel(key=f"k{number}")
            sys.setprofile(None)
            return seen[0]

        self.assertLess(python_calls(240), 4.4 * python_calls(60))

    def test_random_batches_equal_the_same_calls_one_by_one(self):
        def play(client, seed):
            rng, outcomes = random.Random(seed), []
            for _ in range(50):
                key, length = rng.choice("abcd"), rng.choice(["1m", "2m"])
                name, arguments = rng.choice(
                    [
                        ("start", {"duration": length, "key": key}),
                        ("every", {"interval": length, "key": key, "times": 2}),
                        ("extend", {"duration": length, "key": key}),
                        (rng.choice(["cancel", "pause", "resume", "fire", "status"]), {"key": key}),
                        (rng.choice(["claim", "drain", "pending"]), {"consumer": key}),
                    ]
                )
                try:
                    outcomes.append(getattr(client, name)(**arguments))
                except TimerError as error:
                    outcomes.append(error.view())
            return outcomes

        for seed in range(10):
            with self.subTest(seed=seed):
                plain, batched = Machine(), Machine()
                expected = play(client_on(plain), seed)
                with (client := client_on(batched)).batch():
                    self.assertEqual(play(client, seed), expected)
                self.assertEqual(batched.events(), plain.events())
                self.assertEqual(batched.call("list", all=True), plain.call("list", all=True))


class Leases(ClientCase):
    def setUp(self):
        super().setUp()
        self.client.start("1m", key="a")
        self.clock.advance(60)

    def lease(self, **options):
        return self.client.lease("w", event="expired", **options)

    def test_acks_on_success(self):
        with self.lease() as event:
            self.assertHas(event, event="expired", key="a")
        self.clock.advance(3600)
        with self.lease() as event:
            self.assertIsNone(event)

    def test_nacks_on_an_exception(self):
        with self.assertRaises(KeyError), self.lease(retry_delay="5s"):
            raise KeyError
        with self.lease() as event:
            self.assertIsNone(event)
        with self.lease(wait="6s") as event:
            self.assertHas(event, key="a", redelivery=None)

    def lose_the_lease(self):
        self.clock.advance(61)
        self.client.claim(consumer="w", event="expired")

    def test_a_lost_lease_is_reported(self):
        with self.assertRefused("lease_mismatch"), self.lease():
            self.lose_the_lease()

    def test_a_lost_lease_does_not_hide_the_exception_of_the_block(self):
        with self.assertRaises(KeyError), self.lease():
            self.lose_the_lease()
            raise KeyError


class OnARealDisk(ProcessCase):
    def setUp(self):
        super().setUp()
        self.client = Client(env=self.env)

    def test_importing_the_package_imports_nothing_else(self):
        script = "import sys; old = {*sys.modules}; import timer; print(*{*sys.modules} - old)"
        output = subprocess.check_output([sys.executable, "-SBc", script], cwd=ROOT, env=self.env)
        self.assertEqual(output, b"timer\n")

    def test_the_examples_in_the_manual(self):
        blocks = [each.text for each in manual.blocks("docs/python.md") if each.fence == "python"]
        env = {**self.env, "PYTHONPATH": str(ROOT)}
        output = subprocess.check_output([sys.executable, "-c", "".join(blocks)], env=env)
        self.assertEqual(output.split()[1:], [b"not_found", b"poll", b"succeeded", b"hello"])
        self.assertEqual(len(self.client.list()), 1001)

    def test_options_reach_the_same_store_as_the_variables(self):
        state = self.home / "elsewhere/timers.json"
        client = Client(env=self.env, state=state, namespace="n", owner="o", cwd=self.home / "w")
        pickle.loads(pickle.dumps(client)).when(key="a", file="flag")
        found = self.json("status a", TIMER_STATE=str(state), TIMER_NAMESPACE="n")
        self.assertEqual((found["owner"], found["condition"]["file"]), ("o", f"{self.home}/w/flag"))

    def test_a_lease_is_renewed_in_the_background(self):
        def lease_until():
            registry = json.loads((self.data / "consumers.json").read_text())
            return registry["consumers"]["w"]["open"][0]["lease"]["lease_until"]

        self.client.start("1h", key="a")
        threads = threading.active_count()
        with self.client.lease("w", lease=0.06):
            first = lease_until()
            eventually(lambda: lease_until() > first + 0.06)
        self.assertEqual(threading.active_count(), threads)

    def test_a_dry_run_in_a_batch_leaves_nothing(self):
        plan = [{"task_id": "a", "big_task_id": "b", "title": "A", "description": "Do it"}]
        with self.client.batch():
            self.client.task_plan(tasks=plan, dry_run=True, root=self.home)
            self.assertEqual(self.client.task_plan(tasks=plan, root=self.home)["created"], ["a"])
            claim = self.client.task_claim(worker="w", root=self.home)
            self.client.task_ready(root=self.home)
        done = self.client.task_complete("a", lease_id=claim["lease_id"], root=self.home)
        self.assertEqual(done["event"], "completed")

    def test_threads_share_a_client_but_not_a_batch(self):
        def work(number):
            self.client.start("1h", key=f"alone-{number}")
            with self.assertRaises(KeyError), self.client.batch():
                self.client.start("1h", key=f"dropped-{number}")
                raise KeyError
            return self.client.start("1h", key="shared")["event"]

        with ThreadPoolExecutor(4) as pool:
            outcomes = list(pool.map(work, range(8)))
        self.assertEqual(sorted(outcomes), ["existing"] * 7 + ["started"])
        expected = [*(f"alone-{number}" for number in range(8)), "shared"]
        self.assertEqual(sorted(item["key"] for item in self.client.list()), expected)
