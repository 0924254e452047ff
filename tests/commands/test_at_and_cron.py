from support.machine import MachineCase

NINE = "cron '0 9 * * *'"


class At(MachineCase):
    def test_it_is_an_ordinary_timer_that_expires_on_time(self):
        started = self.m.json("at 17:30 tea --message Pour --key k")
        due_at = "2026-01-01T17:30:00+00:00"
        self.assertHas(started, event="started", label="tea", message="Pour", due_at=due_at)
        self.clock.advance(63000 - 1)
        self.assertHas(self.m.json("status tea"), status="active", remaining_seconds=1)
        self.clock.advance(1)
        self.assertHas(self.m.json("status tea"), status="expired", due_at=due_at)

    def test_a_person_is_told_the_instant(self):
        self.assertIn("17:30", self.m.text("at 5:30pm tea"))

    def test_words_need_no_quotes(self):
        for words, label, due_at in [
            ("tomorrow 9am standup", "standup", "2026-01-02T09:00:00+00:00"),
            ("9 AM", "9 AM timer", "2026-01-01T09:00:00+00:00"),
            ("9:30 pm --label tea", "tea", "2026-01-01T21:30:00+00:00"),
            ("9am -- friday", "friday", "2026-01-01T09:00:00+00:00"),
        ]:
            self.assertHas(self.m.json(f"at {words}"), label=label, due_at=due_at)

    def test_a_dry_run_stores_nothing(self):
        preview = self.m.json("at 2027-05-06T10:00 --tz America/Chicago --dry-run")
        self.assertHas(preview, event="preview", due_at="2027-05-06T15:00:00+00:00")
        self.assertEqual((self.m.json("list"), self.m.events()), ([], []))

    def test_the_zone_is_the_flag_or_the_text_or_else_the_default(self):
        self.m.configure({"schedules.default_timezone": "Europe/Berlin"})
        for words, hour in [("noon", 11), ("noon --tz UTC", 12), ("'noon America/Chicago'", 18)]:
            due_at = f"2026-01-01T{hour}:00:00+00:00"
            self.assertHas(self.m.json(f"at {words} --dry-run"), due_at=due_at)

    def test_repeating_a_key_finds_the_same_timer(self):
        self.clock.advance(0.1234567)
        first = self.m.json("at 17:30 --key k")
        self.clock.advance(3600.7654321)
        for when in ("17:30", "5:30pm"):
            self.assertHas(self.m.json(f"at {when} --key k"), event="existing", id=first["id"])
        self.assertEqual(len(self.m.events("started")), 1)

    def test_another_time_for_the_key_needs_restart(self):
        first = self.m.json("at 17:30 --key k")
        self.assertEqual(self.m.error("at 18:00 --key k"), "conflict")
        moved = self.m.json("at 18:00 --key k --restart")
        self.assertHas(moved, event="restarted", id=first["id"], due_at="2026-01-01T18:00:00+00:00")

    def test_refusals_store_nothing(self):
        for words in (
            *("25:00", "03/04", "2020-01-01T10:00", "9am --tz Mars/Olympus"),
            *("9:00Z --tz Asia/Tokyo", "9am one --label two"),
        ):
            self.assertEqual(self.m.error(f"at {words}"), "invalid", words)
        self.assertEqual(self.m.events(), [])


class CronPreview(MachineCase):
    def test_it_needs_no_key_and_stores_nothing(self):
        preview = self.m.json("cron '0 9 * * mon-fri' --dry-run")
        self.assertHas(
            preview,
            event="preview",
            description="at 09:00 on weekdays (UTC)",
            next=[f"2026-01-0{day}T09:00:00+00:00" for day in (1, 2, 5, 6, 7)],
        )
        self.assertEqual((self.m.json("list"), self.m.events()), ([], []))

    def test_from_and_count(self):
        flags = "--tz America/New_York --dry-run --from 2017-03-11T17:00Z --count 2"
        fires = ["2017-03-12T03:00:00-04:00", "2017-03-13T02:00:00-04:00"]
        self.assertHas(self.m.json(f"cron '0 2 * * *' {flags}"), next=fires)

    def test_from_is_read_in_the_zone_of_the_schedule(self):
        preview = self.m.json(f"{NINE} --tz Asia/Tokyo --dry-run --from 2026-05-01T08:00 --count 1")
        self.assertHas(preview, next=["2026-05-01T09:00:00+09:00"])

    def test_it_ends_where_the_schedule_would(self):
        for flags, count in [("--until 2d", 2), ("--times 3", 3)]:
            self.assertEqual(len(self.m.json(f"{NINE} --dry-run {flags}")["next"]), count)

    def test_a_person_gets_words_and_times(self):
        shown = self.m.text(f"{NINE} --dry-run --count 1")
        self.assertIn("at 09:00 every day (UTC)", shown)
        self.assertIn("2026-01-01", shown)


class Cron(MachineCase):
    def test_the_zone_is_the_prefix_or_the_flag_or_else_the_default(self):
        self.assertHas(self.m.json(f"{NINE} --key a"), timezone="UTC")
        self.m.configure({"schedules.default_timezone": "Europe/Berlin"})
        self.assertHas(self.m.json(f"{NINE} --key b"), timezone="Europe/Berlin")
        self.assertHas(self.m.json(f"{NINE} --key c --tz Asia/Tokyo"), timezone="Asia/Tokyo")
        prefixed = self.m.json("cron 'CRON_TZ=America/New_York 0 9 * * *' --key d")
        self.assertHas(prefixed, cron="0 9 * * *", timezone="America/New_York")
        self.assertEqual(prefixed["next"][0], "2026-01-01T09:00:00-05:00")

    def test_the_zone_is_fixed_at_creation(self):
        self.m.configure({"schedules.default_timezone": "Europe/Berlin"})
        self.m.json(f"{NINE} --key k")
        self.m.configure({"schedules.default_timezone": "Asia/Tokyo"})
        self.m.daemon().run_for(2 * 86400)
        ticks = [tick["scheduled_at"] for tick in self.m.events("tick")]
        self.assertEqual(ticks, ["2026-01-01T08:00:00+00:00", "2026-01-02T08:00:00+00:00"])

    def test_it_has_a_backlog_brake_only_when_asked(self):
        self.m.json("cron @hourly --key free")
        self.m.json("cron @hourly --key braked --max-unacked 2")
        self.m.daemon().run_for(5 * 3600)
        keys = [tick["key"] for tick in self.m.events("tick")]
        self.assertEqual((keys.count("free"), keys.count("braked")), (5, 2))

    def test_repeating_a_key_finds_the_same_schedule(self):
        first = self.m.json(f"{NINE} --key k")
        again = self.m.json("cron '0  9 * * *' --key k")
        self.assertHas(again, event="existing", id=first["id"], next=first["next"])
        self.assertEqual(self.m.error("cron @daily --key k"), "conflict")

    def test_refusals_store_nothing(self):
        for words, fragment in [
            (NINE, "needs --key"),
            (f"{NINE} --key k --from 2026-05-01 --until 2026-04-01", "in the past"),
            (f"{NINE} --key k --tz Europe/Berln", "Europe/Berlin"),
            (f"{NINE} --key k --until 1h", "before its first tick"),
            ("cron 'TZ=UTC 0 9 * * *' --key k --tz Asia/Tokyo", "--tz is Asia/Tokyo"),
            ("cron '0 0 31 4 *' --key k", "never fires"),
            ("cron '* 2 * 3 0L' --dry-run --tz Europe/Berlin", "never fires in Europe/Berlin"),
            ("cron '*/90 * * * *'", "timer every 90m"),
        ]:
            status, _, said = self.m.run(words)
            self.assertEqual(status, 2, words)
            self.assertIn(fragment, said)
        self.assertEqual(self.m.events(), [])
