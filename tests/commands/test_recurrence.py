"""Schedules in words, with a label, a start and an end. Today is Thursday 1 January."""

from support.machine import MachineCase
from support.terminals import on_terminal
from timer import commands


class Case(MachineCase):
    def ticks(self, days):
        self.m.daemon().run_for(days * 86400)
        return [tick["scheduled_at"][5:16] for tick in self.m.events("tick")]


class Bounds(Case):
    def test_refusals_store_nothing(self):
        for words, fragment in {
            "every 5m --key k": "needs --until or --times",
            "every weekday 9am standup --key k": "needs --until or --times",
            "every 5m x --until yesterday": '"yesterday": it is in the past',
            "every 5m x --until 00:03": "before its first tick",
            "every 5m x --until soon": "cannot read it",
            "every 5m x --until 2months": "vary in length",
            "every 5m x --from 'mon 9am' --until tomorrow": "before its first tick",
            "every 5m --until 10 mintues": "could belong to --until",
            "every 5m --times 2 --message Check it": "quote a value",
            "every 5m tea --label two": "tea",
            "every day 9am UTC x --tz Asia/Tokyo": "--tz is Asia/Tokyo",
            "cron 0 9 1 1 1 x": "put it in quotes",
            "every '0 9 * * 1' --key k": "`timer cron`",
            "connect pi gemini": "one host at a time",
            "run z --agent pi -- 'do it'": "--message",
            "start 1h tea --ref auto": "thread:ID, session:ID, claude:ID",
            "run --from mon -- true": "add --every or --cron",
            "run --at 9am weekdays -- true": "could belong to --at",
        }.items():
            status, _, said = self.m.run(words)
            self.assertEqual((status, fragment in said), (2, True), (words, said))
        self.assertEqual(self.m.events(), [])

    def test_a_model_must_say_when_it_ends_even_with_a_label(self):
        ctx = self.m.context()
        ctx.is_confined = True
        with self.assertRefused("invalid", "needs --until"):
            commands.find("every").call(ctx, interval="weekday at 9am", label="standup")

    def test_until_a_time_has_a_last_tick_at_that_time(self):
        self.m.text("every 45m stretch --until 01:30")
        self.assertEqual(self.ticks(1), ["01-01T00:45", "01-01T01:30"])

    def test_until_a_day_takes_that_day_in(self):
        self.m.text("every weekday 9am standup --from 2026-01-06 --until jan 7")
        self.assertEqual(self.ticks(10), ["01-06T09:00", "01-07T09:00"])

    def test_through_friday_on_a_friday_is_the_next_once_todays_tick_has_gone(self):
        self.clock.advance(32 * 3600)
        refusal = self.m.run("every day 9am through friday")[2]
        line = refusal.split("`")[1].removeprefix("timer ")
        self.assertHas(self.m.json(f"{line} --key a"), until_at="2026-01-02T23:59:59+00:00")
        self.clock.advance(2 * 3600)
        self.assertHas(self.m.json(f"{line} --key b"), until_at="2026-01-09T23:59:59+00:00")
        for rest in ("day 9am --until today", "day 9am --until this friday", "mon 9am --until sat"):
            self.assertIn("before its first tick", self.m.run(f"every {rest}")[2])

    def test_the_start_is_a_slot_and_the_end_is_counted_from_it(self):
        self.m.text("cron '0 * * * *' a --from 'fri 9am' --until 1h")
        self.m.text("every 30m b --from 'sat 9am' --until 10:00 --max-unacked 9")
        expected = ["01-02T09:00", "01-02T10:00", "01-03T09:00", "01-03T09:30", "01-03T10:00"]
        self.assertEqual(self.ticks(4), expected)

    def test_a_start_that_has_passed_gives_only_the_rhythm(self):
        reply = self.m.json("every 2 weeks bins --from '2025-12-01 7am'")
        self.assertHas(reply, next_at="2026-01-12T07:00:00+00:00")
        self.assertEqual(self.ticks(1), [])

    def test_the_same_line_later_is_the_same_schedule(self):
        line = "every 1w --key k --from 'mon 7am' --until 2026-06-01"
        first = self.m.json(line)
        self.clock.advance(8 * 86400 + 0.37)
        self.assertHas(self.m.json(line), event="existing", id=first["id"])
        self.assertEqual(self.m.error(line.replace("mon", "tue")), "conflict")
        self.assertEqual(self.m.error(line.replace("06-01", "06-02")), "conflict")

    def test_repair_brings_the_start_back(self):
        before = self.m.json("every 2 weeks bins --from 'mon 7am'")
        self.disk.put(self.m.paths.state, "{")
        self.m.json("repair")
        self.assertHas(self.m.json("status bins"), starts_at=before["starts_at"], timezone="UTC")

    def test_for_as_long_as_one_round_is_no_lifetime(self):
        with self.assertRefused("invalid", "would end it before it repeats"):
            self.m.call("every", interval="hour for 1 hour", key="k")

    def test_an_interval_cannot_keep_to_a_weekday_unless_it_is_whole_weeks(self):
        with self.assertRefused("invalid", "can start at only one time, on one day"):
            self.m.call("every", interval="10 days on monday 7am", key="k", times=2)


class ClockChanges(Case):
    """Berlin's clocks go forward on 29 March."""

    def test_days_in_words_keep_their_time(self):
        self.m.text("every sunday 9am Europe/Berlin x --from 'mar 22' --times 2")
        self.assertEqual(self.ticks(100), ["03-22T08:00", "03-29T07:00"])

    def test_whole_days_from_a_start_keep_its_time(self):
        self.m.text("every 2 weeks --from 'mar 15 2:30' x --tz Europe/Berlin --times 3")
        self.assertEqual(self.ticks(120), ["03-15T01:30", "03-29T01:00", "04-12T00:30"])

    def test_a_start_keeps_its_rhythm_through_a_pause_and_a_sleep(self):
        self.m.text("every other monday 7am bins --max-unacked 1")
        self.assertEqual(self.ticks(17), ["01-05T07:00"])
        self.m.text("resume bins")
        self.clock.advance(40 * 86400)
        self.assertEqual(self.ticks(0), ["01-05T07:00", "02-16T07:00"])


class Labels(Case):
    def test_a_label_is_enough_to_find_it_again(self):
        self.m.text("every 45m stand up")
        self.clock.advance(4 * 3600)
        self.assertEqual(self.ticks(0), ["01-01T03:45"])
        self.m.text("cron @hourly other")
        self.assertEqual({run["key"] for run in self.m.json("runs stand up")["runs"]}, {"stand up"})
        self.assertEqual(self.m.error("runs nothing"), "not_found")
        self.assertHas(self.m.json("rm stand up"), status="cancelled")

    def test_the_reply_says_the_schedule_in_words(self):
        for line, said in {
            "every weekday at 9am standup": "standup: at 09:00 on weekdays (UTC)\n"
            "  next: today 09:00, then tomorrow (Fri) 09:00\n",
            "every 2 weeks --from 'mon 7am' bins --until 2027-03-01T9:00": "bins: every 2 weeks,"
            " until Mon 1 Mar 2027 09:00\n  next: Mon 5 Jan 07:00, then Mon 19 Jan 07:00\n",
            "every hour --times 1": "every hour, 1 time\n  next: today 01:00\n",
        }.items():
            self.assertEqual(on_terminal(self.m, line)[1], said)

    def test_every_door_takes_the_same_words(self):
        called = self.m.call("every", interval="first monday 9am", key="k", until="june 1")
        self.assertHas(called, cron="0 9 * * 1#1", until_at="2026-06-01T23:59:59+00:00")
        self.assertHas(
            self.m.call("start", duration="half an hour", key="t"), remaining_seconds=1800
        )
        ran = self.m.json("run --every weekday at 9am backup -- true")
        self.assertHas(ran, label="backup", cron="0 9 * * 1-5")
        self.assertHas(self.m.json("run --in 10 minutes -- true"), remaining_seconds=600)

    def test_a_preview_stores_nothing(self):
        preview = self.m.json("every other monday 7am --dry-run --times 2")
        self.assertHas(preview, next=[f"2026-01-{day}T07:00:00+00:00" for day in ("05", "19")])
        self.assertEqual(self.m.events(), [])
