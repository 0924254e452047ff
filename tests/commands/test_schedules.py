import json
import random

from support.machine import MachineCase, exited
from support.slow import slow

HOUR = 3600


class ScheduleCase(MachineCase):
    def ticks(self, field="scheduled_at"):
        self.m.text("list")
        found = [event[field] for event in self.m.events("tick")]
        return [text[11:16] for text in found] if field == "scheduled_at" else found

    def outcomes(self):
        return [(run["outcome"], run.get("slots")) for run in reversed(self.m.json("runs")["runs"])]


class Every(ScheduleCase):
    def test_it_ticks_up_to_and_including_the_windows_end(self):
        self.assertEqual(self.m.text("every 2m --until 6m --key k"), "k: every 2m 00s until 6m 00s")
        self.clock.advance(120)
        self.assertEqual(self.m.text("list"), "k: every 2m 00s, 1/3 unacknowledged ticks")
        self.assertEqual(self.ticks(), ["00:02"])
        self.clock.advance(HOUR)
        self.assertEqual(self.ticks(), ["00:02", "00:04", "00:06"])
        self.assertEqual(self.m.text("k"), "k: recurring schedule completed")
        self.assertEqual(len(self.m.events("completed")), 1)

    def test_rounding_does_not_lose_the_last_tick(self):
        self.clock.advance(0.123)
        self.m.text("every 0.1s --until 7s --key k --max-unacked 100")
        self.clock.advance(10)
        self.assertEqual(len(self.ticks()), 70)

    def test_the_brake_and_what_it_cost(self):
        self.m.text("every 1m --until forever --key k")
        self.clock.advance(8 * HOUR + 30)
        self.assertEqual(self.m.text("k"), "k: every 1m 00s, paused at 3/3 unacknowledged ticks")
        self.assertEqual(self.m.error("start 1m --key k"), "conflict")
        self.m.json("drain")
        self.assertHas(self.m.json("k"), status="active", next_at="2026-01-01T08:01:30+00:00")
        self.clock.advance(60)
        self.assertEqual([self.ticks("tick"), self.ticks("missed")], [[1, 2, 3, 4], [0, 0, 0, 477]])

    def test_resuming_after_the_clock_was_set_back_replays_no_slot(self):
        self.m.text("every 1m --until forever --key k")
        self.clock.advance(180)
        self.m.json("drain")
        self.clock.wall -= 150
        self.assertEqual(self.m.json("k")["next_at"], "2026-01-01T00:04:00+00:00")

    def test_a_paused_series_ends_with_its_window(self):
        self.m.text("every 1m --until 10m --key k")
        self.clock.advance(HOUR)
        self.m.text("list")
        self.assertEqual(self.m.json("list"), [])
        self.assertEqual(self.m.events("completed")[0]["missed"], 7)

    def test_a_long_catch_up_comes_a_hundred_at_a_time(self):
        self.m.text("every 1m --until 1d --key k --max-unacked 1000")
        self.clock.advance(150 * 60)
        self.assertEqual([len(self.ticks()), len(self.ticks())], [100, 150])

    def test_repeating_and_replacing(self):
        first = self.m.json("every 1m --until 1h --key k --label Long")
        self.assertEqual(
            self.m.text("every 60 --until 1h --key K"), "k: recurring schedule already active"
        )
        self.assertEqual(self.m.error("every 2m --until 1h --key k"), "conflict")
        self.assertEqual(self.m.error("every 1m --until 1h --key k --owner bob"), "owner_mismatch")
        self.assertEqual(self.m.json("long")["id"], self.m.json(first["id"][:6])["id"])
        self.clock.advance(60)
        self.m.text("list")
        replaced = self.m.json("every 5m --until 1h --key k --replace --message new")
        self.assertHas(replaced, event="replaced", id=first["id"], tick_count=1, message="new")
        self.clock.advance(300)
        self.assertEqual(self.ticks(), ["00:01", "00:06"])

    def test_replacing_keeps_count_of_fires_and_slots(self):
        for _ in range(2):
            self.m.text("cron '* * * * *' --key twice --times 2 --replace")
            self.clock.advance(60)
            self.m.text("list")
        self.assertEqual(self.m.json("twice")["status"], "completed")
        self.m.text("every 1m --until 1d --key k")
        self.clock.advance(1800)
        self.m.text("list")
        self.m.text("every 1m --until 1d --key k --max-unacked 99 --replace")
        self.assertEqual(self.m.json("k")["tick_count"], 3)
        self.clock.advance(120)
        self.m.text("every 1h --until 1d --key k --replace")
        self.assertEqual(self.outcomes()[-2:], [("missed", 27), ("missed", 2)])

    def test_runs_says_why_a_series_is_not_firing(self):
        for line in ("cron @hourly --key held", "pause held", "cron @hourly --key gated --gate x"):
            self.m.text(line)
        self.clock.advance(2 * HOUR)
        idle = [(item["key"], item["reason"]) for item in self.m.json("runs")["not_firing"]]
        self.assertEqual(idle, [("held", "manual"), ("gated", "no_daemon")])
        self.m.text("cancel held")
        self.assertEqual(self.outcomes(), [("missed", 2)])

    def test_refusals_store_nothing(self):
        for flags in (
            "1m",
            "2h --until 1h",
            "1h --until 99999999h",
            "1m --until 1h --max-unacked 0",
        ):
            self.assertEqual(self.m.error(f"every {flags} --key k"), "invalid", flags)
        self.assertEqual(self.m.json("list --all"), [])

    def test_cancelling_logs_no_overdue_tick(self):
        self.m.text("every 1m --until 1h --key k")
        self.clock.advance(90)
        self.assertEqual(self.m.text("cancel --key k"), "k: recurring schedule cancelled")
        self.assertEqual(self.ticks(), [])

    def test_times(self):
        self.m.text("every 1m --times 2 --key k")
        self.m.text("fire k")
        self.clock.advance(HOUR)
        self.assertEqual(self.ticks("trigger"), ["manual", "catchup", "catchup"])
        self.assertEqual(self.m.json("k")["status"], "completed")

    def test_a_pause_by_hand_keeps_the_rhythm(self):
        self.m.text("every 4h --until forever --key k")
        self.m.text("pause --key k")
        self.clock.advance(9 * HOUR)
        self.assertHas(self.m.json("k"), status="paused", pause_reason="manual", tick_count=0)
        self.assertEqual(self.m.json("resume --key k")["next_at"], "2026-01-01T12:00:00+00:00")

    def test_stagger_is_stable_and_inside_its_window(self):
        self.m.configure({"schedules.stagger_window": "10m"})
        firsts = [self.m.json(f"every 1h --until forever --key k{n}")["next_at"] for n in range(5)]
        self.assertEqual({text[11:15] for text in firsts}, {"01:0"})
        self.assertGreater(len(set(firsts)), 1)
        self.clock.advance(HOUR + 600)
        seconds = [series["next_at"] for series in self.m.json("list")]
        self.assertEqual([text[14:] for text in seconds], [text[14:] for text in firsts])


class Naming(ScheduleCase):
    def test_an_interval_is_described_exactly(self):
        for typed, shown in (
            ("500ms", "500ms"),
            ("1.5s", "1.5s"),
            ("90.25s", "1m 30.25s"),
            ("10s", "10s"),
        ):
            started = self.m.json(f"every {typed} --until 1h --key {typed}")
            self.assertEqual(started["description"], f"every {shown}")
            self.assertIn(f"every {shown},", self.m.text(f"status --key {typed}"))

    def test_a_plain_timer_cannot_take_a_schedules_key(self):
        self.m.text("every 1h --until 1d --key deploy")
        self.m.text("5m tea")
        for line in ("5m deploy", "at 17:00 Deploy", "rename tea deploy"):
            error = self.m.json(line)["error"]
            self.assertEqual(error["code"], "conflict")
            self.assertRegex(
                error["message"], '(?i)schedule "deploy" is already active; try "deploy-2"'
            )

    def test_where_0_9_let_one_the_key_is_still_the_schedules(self):
        self.m.text("every 1h --until 1d --key deploy")
        self.m.text("5m tea")
        state = self.disk.get(self.m.paths.state)
        self.disk.put(self.m.paths.state, state.replace(b'"tea"', b'"deploy"'))
        self.assertEqual(self.m.json("every 1h --until 1d --key deploy")["event"], "existing")
        self.assertEqual(self.m.json("cancel --key deploy")["kind"], "series")


class MissedSlots(ScheduleCase):
    def test_policies(self):
        for flags, ticks, missed, outcomes in (
            ("", ["05:00"], [4], [("missed", 4), ("fired", None)]),
            ("--missed skip", [], [], [("missed", 5)]),
            ("--missed skip --late-limit 45m", ["05:00"], [4], [("missed", 4), ("fired", None)]),
            ("--late-limit 10m", [], [], [("missed", 5)]),
            ("--missed all --late-limit 2h", ["04:00", "05:00"], [3, 0], None),
        ):
            with self.subTest(flags):
                self.setUp()
                self.m.text(f"cron @hourly --key k {flags}")
                self.clock.advance(5.5 * HOUR)
                self.assertEqual([self.ticks(), self.ticks("missed")], [ticks, missed])
                self.assertEqual(
                    self.outcomes(), outcomes or [("missed", 3), *[("fired", None)] * 2]
                )

    def test_cron_has_no_brake_unless_asked(self):
        self.m.text("cron @hourly --key k")
        self.m.daemon().run_for(10 * HOUR)
        self.assertEqual(len(self.ticks()), 10)


class Limits(ScheduleCase):
    def test_a_pass_admits_the_oldest_due_first(self):
        for minute in (5, 1, 4, 2, 3):
            self.m.text(f"cron '{minute} * * * *' --key m{minute}")
        self.m.text("every 6m --times 1 --key plain")
        self.clock.advance(600)
        self.assertEqual(self.ticks("key"), ["plain", "m1", "m2", "m3"])
        self.assertEqual(self.ticks("key")[4:], ["m4", "m5"])

    def test_the_switch_and_the_cap_leave_plain_every_alone(self):
        self.m.configure({"schedules": {"enabled": False, "max_jobs": 1}})
        self.assertIn("schedules.enabled", self.m.json("cron @hourly --key a")["warning"])
        self.assertEqual(self.m.error("every 1h --until 1d --key b --gate true"), "invalid")
        self.assertEqual(self.m.json("cron @daily --key a --replace")["event"], "replaced")
        self.m.text("every 1d --until 1d --key plain")
        self.clock.advance(24 * HOUR)
        self.assertEqual(self.ticks("key"), ["plain"])

    def test_jobs_that_are_switched_off_do_not_keep_the_daemon_awake(self):
        self.m.text("cron @hourly --key k")
        self.m.configure({"schedules.enabled": False})
        self.clock.advance(2 * HOUR)
        self.assertEqual(self.m.daemon().settle(), float("inf"))

    def test_the_ledger_is_bounded_by_whole_runs_and_by_bytes(self):
        self.m.configure({"execution": {"retained_executions": 20, "max_log_bytes": 6000}})
        self.m.text("every 1m --until forever --key k")
        self.m.hook()
        daemon = self.m.daemon(hook="/hook")
        for _ in range(40):
            daemon.run_for(60)
            self.assertLessEqual(len(self.disk.get(self.m.paths.of("ledger"))), 6000)
        runs = self.m.json("runs")["runs"]
        self.assertEqual([run["tick"] for run in runs], list(range(40, 40 - len(runs), -1)))
        self.assertEqual({run["deliveries"][0]["outcome"] for run in runs}, {"delivered"})

    def test_the_ledger_is_not_trimmed_while_the_config_is_broken(self):
        self.m.configure({"execution.retained_executions": 2})
        self.m.text("every 1m --until forever --key k --max-unacked 99")
        self.m.configure({"execution.retained_executions": 100, "misspelt": True})
        self.m.daemon().run_for(600)
        self.m.configure({"execution.retained_executions": 100})
        self.assertEqual(len(self.m.json("runs")["runs"]), 10)


class Declared(ScheduleCase):
    def test_the_config_file_starts_changes_and_ends_them(self):
        job = {"key": "report", "cron": "0 * * * *", "message": "Write it."}
        self.m.configure({"schedules": {"max_jobs": 1, "jobs": [job]}})
        first = self.m.json("list")[0]
        self.m.text("cron @daily --key other")
        self.assertEqual(self.m.error("cancel report"), "conflict")
        self.assertEqual(len(self.m.json("list", TIMER_CONFIG="/another.json")), 2)
        self.m.text('config set schedules.jobs.report \'{"cron": "30 * * * *"}\'')
        self.assertHas(self.m.json("report"), id=first["id"], cron="30 * * * *")
        self.disk.put(self.m.paths.config, "{")
        self.clock.advance(HOUR)
        self.assertEqual(self.ticks(), ["00:30"])
        self.m.configure({})
        self.assertEqual(self.m.json("report")["status"], "cancelled")

    def test_a_job_never_takes_over_a_series_made_by_hand(self):
        self.m.text("every 1h --until 1d --key report --owner bob")
        self.m.configure({"schedules.jobs": [{"key": "report", "cron": "@daily"}]})
        self.assertHas(self.m.json("report"), owner="bob", interval_seconds=3600)


class AWrongClock(ScheduleCase):
    YEARS = 10 * 365 * 24 * HOUR

    def list_with_the_clock_off_by(self, seconds):
        self.clock.wall += seconds
        self.m.text("list")
        self.clock.wall -= seconds

    def ticks_in_two_days(self):
        before = len(self.m.events("tick"))
        self.m.hook()
        self.m.daemon(hook="/hook").run_for(48 * HOUR)
        return [tick["scheduled_at"][:13] for tick in self.m.events("tick")[before:]]

    def test_after_it_was_far_ahead_a_schedule_fires_tomorrow(self):
        for line in ("cron @daily --key k", "every 1d --until forever --missed once --key k"):
            self.setUp()
            self.m.text(line)
            self.list_with_the_clock_off_by(self.YEARS)
            self.assertEqual(self.ticks_in_two_days(), ["2026-01-02T00", "2026-01-03T00"], line)

    def test_so_does_one_that_was_made_then_or_that_0_9_left_stranded(self):
        self.clock.wall += self.YEARS
        self.m.text("cron @daily --key k")
        self.clock.wall -= self.YEARS
        state = json.loads(self.disk.get(self.m.paths.state))
        del state["series"][0]["planned_at"]
        self.disk.put(self.m.paths.state, json.dumps(state))
        self.assertEqual(self.ticks_in_two_days(), ["2026-01-02T00", "2026-01-03T00"])

    def test_after_it_was_behind_no_slot_fires_twice(self):
        for seconds in (2 * HOUR, self.YEARS):
            self.setUp()
            self.m.text("cron @daily --key k")
            self.clock.advance(25 * HOUR)
            self.m.text("list")
            self.list_with_the_clock_off_by(-seconds)
            self.assertEqual(self.ticks_in_two_days(), ["2026-01-03T00", "2026-01-04T00"])

    def test_nor_if_it_went_back_twice_and_the_schedule_was_replaced_meanwhile(self):
        self.m.text("cron @daily --key k")
        self.clock.advance(25 * HOUR)
        self.m.text("list")
        for line in ("list", "cron @daily --key k --replace --message New"):
            self.clock.wall -= self.YEARS
            self.m.text("list")
            self.m.text(line)
        self.clock.wall += 2 * self.YEARS
        self.assertEqual(self.ticks_in_two_days(), ["2026-01-03T00", "2026-01-04T00"])

    def test_a_lease_or_a_retry_from_then_holds_nothing_up(self):
        self.m.text("1s tea")
        self.clock.wall += self.YEARS
        self.m.text("claim --consumer w --event expired")
        self.m.hook(lambda event: exited(1))
        daemon = self.m.daemon(hook="/hook")
        daemon.settle()
        self.clock.wall -= self.YEARS
        received = self.m.hook()
        daemon.settle()
        self.assertEqual([event["key"] for event in received], ["tea"])
        self.assertEqual(self.m.json("claim --consumer w --event expired")["event"], "claimed")


class AYear(ScheduleCase):
    @slow
    def test_every_slot_is_fired_skipped_or_missed_once(self):
        rng, start = random.Random(1), self.clock.wall
        self.m.configure({"execution": {"retained_executions": 10**6, "max_log_bytes": 10**9}})
        self.m.programs["gate"] = lambda call: exited(
            rng.choice([0, 0, 1]), rng.choice(["NO_REPLY", "go"])
        )
        self.m.hook()
        periods = {"weekly": 168, "daily": 24, "gated": 72, "skip": 48, "all": 120}
        for line in (
            "cron '0 0 * * thu' --key weekly",
            "cron @daily --key daily --late-limit 3h",
            "every 72h --until forever --key gated --gate gate --max-unacked 999",
            "every 48h --until forever --key skip --missed skip --max-unacked 999",
            "every 120h --until forever --key all --max-unacked 999",
        ):
            self.m.text(line)
        daemon, end = self.m.daemon(hook="/hook"), start + 365 * 24 * HOUR + 60
        while self.clock.wall < end - 20 * 24 * HOUR:
            daemon.run_for(rng.uniform(0, 100 * HOUR))
            trouble = rng.choice(["suspend", "jump back", "restart"])
            self.clock.wall += rng.uniform(0, 200 * HOUR) if trouble != "jump back" else -30 * HOUR
            if trouble == "restart":
                daemon.step()
                daemon.kill()
                daemon = self.m.daemon(hook="/hook")
        daemon.run_for(end - self.clock.wall)
        for key, hours in periods.items():
            runs = self.m.json(f"runs --key {key}")["runs"]
            self.assertEqual(sum(run.get("slots", 1) for run in runs), 365 * 24 // hours, key)
            self.assertEqual(len({run["scheduled_at"] for run in runs}), len(runs), key)
            ticks = [tick["event_id"] for tick in self.m.events("tick") if tick["key"] == key]
            self.assertEqual([run["event_id"] for run in runs[::-1] if "event_id" in run], ticks)
        outcomes = {run["outcome"] for run in self.m.json("runs")["runs"]}
        self.assertEqual(outcomes, {"fired", "skipped", "missed", "unknown"})
