import random
import unittest
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

from support import cron_samples
from support.machine import instant
from support.slow import slow
from timer.core import cron
from timer.core.cron_words import describe
from timer.core.errors import TimerError

MINUTE = timedelta(minutes=1)


class CronCase(unittest.TestCase):
    def assertFires(self, text, zone_name, start, *expected):
        """The next fires, as the zone's clocks show them."""
        zone, at, found = ZoneInfo(zone_name), instant(start), []
        for _ in expected:
            at = cron.parse(text).next_after(at, zone)
            found.append(datetime.fromtimestamp(at, zone).isoformat(timespec="minutes"))
        self.assertEqual(found, list(expected), text)

    def assertDays(self, fields, start, *expected):
        days = (f"{day}T00:00+00:00" for day in expected)
        self.assertFires(f"0 0 {fields}", "UTC", f"{start}T00:00Z", *days)


class Syntax(CronCase):
    def test_values(self):
        for text, field, expected in [
            ("*/20 * * * *", "minutes", [0, 20, 40]),
            ("*/60 * * * *", "minutes", [0]),
            ("10/20,05 * * * *", "minutes", [5, 10, 30, 50]),
            ("5-5 * * * *", "minutes", [5]),
            ("0 9-17/4 * * *", "hours", [9, 13, 17]),
            ("0 22-2/2 * * *", "hours", [0, 2, 22]),
            ("0 0 * Nov-FEB *", "months", [1, 2, 11, 12]),
            ("0 0 * january,jul *", "months", [1, 7]),
            ("0 0 * * sat-sun", "weekdays", [0, 6]),
            ("0 8 * * FRI-MON", "weekdays", [0, 1, 5, 6]),
            ("0 8 * * fri-tue/2", "weekdays", [0, 2, 5]),
            ("15 10 * * 1,7", "weekdays", [0, 1]),
            ("0 0 * * mon-sun", "weekdays", [0, 1, 2, 3, 4, 5, 6]),
            ("0 0 * * 7-2", "weekdays", [0, 1, 2]),
            ("0 0 * * 1/2", "weekdays", [0, 1, 3, 5]),
            ("0 0 ? * Wednesday", "weekdays", [3]),
        ]:
            with self.subTest(text):
                self.assertEqual(sorted(getattr(cron.parse(text), field)), expected)

    def test_macros(self):
        for text, expected in [
            ("@hourly", "2026-01-01T01:00"),
            ("@daily", "2026-01-02T00:00"),
            ("@MIDNIGHT", "2026-01-02T00:00"),
            ("@weekly", "2026-01-04T00:00"),
            ("@monthly", "2026-02-01T00:00"),
            ("@yearly", "2027-01-01T00:00"),
            ("@annually", "2027-01-01T00:00"),
        ]:
            self.assertFires(text, "UTC", "2026-01-01T00:00Z", f"{expected}+00:00")

    def test_a_zone_prefix_is_taken_off(self):
        for text, zone in [
            ("CRON_TZ=America/New_York 0 9 * * *", "America/New_York"),
            ('TZ="Asia/Tokyo"  0 9\t* * *\n', "Asia/Tokyo"),
            ("0 9 * * *", None),
        ]:
            self.assertEqual((cron.parse(text).text, cron.parse(text).zone), ("0 9 * * *", zone))

    def test_refusals_say_what_is_wrong_and_the_way_out(self):
        for text, expected in [
            ("0 25 * * *", 'hour 25 in "0 25 * * *" is out of range; use 0-23'),
            ("60 * * * *", "minute 60"),
            ("0 0 0 * *", "day of month 0"),
            ("0 0 32W * *", "day of month 32"),
            ("0 0 * 13 *", "use 1-12 or jan-dec"),
            ("0 0 * * 8", "day of week 8"),
            ("0 0 * * fry", 'day of week "fry"'),
            ("0 0 * * L", "5L"),
            ("0 0 * * 1#6", "use #1 to #5"),
            ("*/90 * * * *", "`timer every 90m`"),
            ("0 */36 * * *", "`timer every 36h`"),
            ("0 0 */45 * *", "`timer every 45d`"),
            ("*/0 * * * *", "bad step; use 1-60"),
            ("50-10 * * * *", "write 10-50, or 50-59,0-10"),
            ("1,,2 * * * *", "lacks a value"),
            ("-5 * * * *", "lacks a value"),
            ("0 0 31 4 *", "never fires"),
            ("0 0 30,31 feb *", "never fires"),
            ("0 0 */31 * 1#2", "never fires"),
            ("", "has 0"),
            ("0 9 * *", "has 4"),
            ("0 9 * * * backup.sh", "none for seconds, a year or a command"),
            ("cron(30 8 ? * 2 *)", "AWS cron"),
            ("cron(30 8 ? * 2 *)", "write '30 8 * * mon' with --tz UTC"),
            ("0 18 ? * 2-6 2030", "write '0 18 * * mon-fri' with --tz UTC, and --from"),
            ("rate(5 minutes)", "`timer every 5 minutes`"),
            ("0 0 9 * * *", "starts with seconds; write '0 9 * * *'"),
            ("0 0 9 ? * 6L", "write '0 9 * * friL'; for Spring, '0 9 * * satL'"),
            ("0 15 10 ? * 6#3 *", "write '15 10 * * fri#3'"),
            ("*/30 * * * * *", "`timer every 30s`"),
            ("H/15 H(2-4) * * thu", "Jenkins's choosing; choose one, as in '*/15 2 * * thu'"),
            ("@reboot", "use @yearly"),
            ("@every 5m", "`timer every 5m`"),
            ("0 9 * * mon\N{EN DASH}fri", '"\N{EN DASH}"'),
            ("TZ= 0 9 * * *", "names no zone"),
            ("1," * 600 + "1 * * * *", "at most 1000"),
        ]:
            with self.assertRaises(TimerError, msg=text) as caught:
                cron.parse(text)
            self.assertEqual(caught.exception.code, "invalid")
            self.assertIn(expected, str(caught.exception))

    def test_any_text_is_refused_or_fires_later_and_has_words(self):
        rng, accepted = random.Random(1), 0
        samples = ["*/5 9-17 1,15W,L jan-jun mon#2,5L", "0 0 * * *", "TZ=UTC @daily", "1 2 3 4 5"]
        for _ in range(4000):
            text = cron_samples.garbled(rng, samples, [*"0123456789*/,-#LW? \0²٣", "9" * 30])
            with self.subTest(text):
                try:
                    parsed = cron.parse(text)
                except TimerError as error:
                    self.assertTrue(error.hint)
                    continue
                accepted += 1
                self.assertGreater(parsed.next_after(1.8e9, timezone.utc), 1.8e9)
                self.assertRegex(describe(parsed), r"^(at|every) \S")
        self.assertGreater(accepted, 100)


class Days(CronCase):
    def test_a_star_makes_both_day_fields_count(self):
        self.assertDays("*/2 * SAT", "2023-05-01", "2023-05-13", "2023-05-27", "2023-06-03")
        self.assertDays("1-7 * */7", "2026-01-01", "2026-01-04", "2026-02-01", "2026-03-01")

    def test_otherwise_either_is_enough(self):
        self.assertDays("1-31/2 * 1", "2026-01-10", "2026-01-11", "2026-01-12", "2026-01-13")
        self.assertDays("1-31 * 1", "2026-01-01", "2026-01-02", "2026-01-03")
        self.assertDays("31 2 1", "2026-01-01", "2026-02-02", "2026-02-09")

    def test_leap_days(self):
        self.assertDays("29 2 *", "2016-02-29", "2020-02-29")
        self.assertDays("29 2 *", "2096-02-29", "2104-02-29")
        self.assertDays("* 2 sun#5", "2088-02-29", "2128-02-29")

    def test_last_and_nth(self):
        self.assertDays("L * *", "2028-01-01", "2028-01-31", "2028-02-29", "2028-03-31")
        for last_friday in ("5L", "L5", "friL"):
            self.assertDays(f"* * {last_friday}", "2026-01-01", "2026-01-30", "2026-02-27")
        self.assertDays("* * 7#1,mon#5", "2026-03-01", "2026-03-30", "2026-04-05", "2026-05-03")

    def test_the_nearest_workday_stays_in_its_month(self):
        self.assertDays("15W * *", "2026-02-01", "2026-02-16", "2026-03-16", "2026-04-15")
        self.assertDays("15W,1W 8 *", "2026-07-01", "2026-08-03", "2026-08-14")
        self.assertDays("LW * *", "2026-04-01", "2026-04-30", "2026-05-29")

    def test_strictly_after_a_fractional_instant(self):
        minutely = cron.parse("* * * * *")
        for start, expected in [(599.9999999, 600), (600, 660), (600.001, 660), (-0.5, 0)]:
            self.assertEqual(minutely.next_after(start, timezone.utc), expected)

    def test_nothing_follows_the_end_of_the_calendar(self):
        for start in (instant("9999-06-01T00:00Z"), 1e18, float("inf")):
            self.assertIsNone(cron.parse("@yearly").next_after(start, timezone.utc))


class ClockChanges(CronCase):
    def berlin(self, time, day, start, *expected):
        """Each of `expected` is a time and an offset, on that day unless it has its own."""
        fires = (fire if "T" in fire else f"{day}T{fire}" for fire in expected)
        self.assertFires(f"{time} * * *", "Europe/Berlin", f"{day}T{start}", *fires)

    def test_a_fixed_time_in_a_gap_fires_just_after_it(self):
        self.berlin("30 2", "2026-03-29", "00:00+01:00", "03:00+02:00", "2026-03-30T02:30+02:00")
        fires = ("2017-03-12T03:00-04:00", "2017-03-13T02:00-04:00")
        self.assertFires("0 2 * * *", "America/New_York", "2017-03-11T17:00Z", *fires)

    def test_a_fixed_time_in_a_repeat_fires_in_the_first_pass(self):
        fires = ("2025-11-02T01:30-04:00", "2025-11-03T01:30-05:00")
        self.assertFires("30 1 * * *", "America/New_York", "2025-11-02T04:00Z", *fires)
        self.berlin("30 2", "2026-10-25", "02:10+01:00", "2026-10-26T02:30+01:00")

    def test_several_slots_in_one_gap_fire_once(self):
        self.berlin("15,45 2", "2026-03-29", "00:00+01:00", "03:00+02:00", "2026-03-30T02:15+02:00")
        self.berlin("0 2,3", "2026-03-29", "00:00+01:00", "03:00+02:00", "2026-03-30T02:00+02:00")

    def test_a_wildcard_loses_a_gap_and_fires_in_both_passes(self):
        self.berlin("30 */2", "2026-03-29", "01:00+01:00", "04:30+02:00")
        fires = ("02:00+02:00", "02:30+02:00", "02:00+01:00", "02:30+01:00")
        self.berlin("*/30 2", "2026-10-25", "00:00+02:00", *fires, "2026-10-26T02:00+01:00")
        fires = ("2017-10-29T03:30+03:00", "2017-10-29T03:30+02:00", "2017-10-29T04:30+02:00")
        self.assertFires("30 * * * *", "Europe/Helsinki", "2017-10-29T00:00Z", *fires)

    def test_spelling_decides_what_is_fixed(self):
        self.berlin("30 0-23", "2026-03-29", "01:30+01:00", "03:00+02:00", "03:30+02:00")
        self.berlin("30 *", "2026-03-29", "01:30+01:00", "03:30+02:00")

    def test_a_half_hour_shift(self):
        zone, back = "Australia/Lord_Howe", "2026-04-05T00:30+11:00"
        self.assertFires("15 2 * * *", zone, "2026-10-04T00:00+10:30", "2026-10-04T02:30+11:00")
        self.assertFires("0 */2 * * *", zone, back, "2026-04-05T02:00+10:30")
        self.assertFires("* 3 * * *", zone, back, "2026-04-05T03:00+10:30")

    def test_a_shift_at_midnight(self):
        zone, forward = "America/Santiago", "2026-09-05T12:00-04:00"
        self.assertFires("@daily", zone, forward, "2026-09-06T01:00-03:00")
        self.assertFires("* 0 * * 0", zone, forward, "2026-09-13T00:00-03:00")
        fires = ("2026-04-04T23:00-04:00", "2026-04-11T23:00-04:00")
        self.assertFires("*/60 23 * * 6", zone, "2026-04-04T23:30-03:00", *fires)

    def test_a_skipped_day_is_not_caught_up(self):
        start = "2011-12-29T12:00-10:00"
        self.assertFires("0 9 * * *", "Pacific/Apia", start, "2011-12-31T09:00+14:00")

    def test_slots_that_are_always_skipped_never_fire(self):
        self.assertIsNone(cron.parse("* 2 * 3 0L").next_after(1.8e9, ZoneInfo("Europe/Berlin")))


def minutes_of(zone, start, end):
    """Each minute as a cron daemon meets it: the instant, the time on the clock, whether it has
    shown before, and the times just jumped over."""
    minutes, latest = [], None
    for at in range(start, end, 60):
        wall = datetime.fromtimestamp(at, zone).replace(tzinfo=None)
        latest = latest or wall - MINUTE
        skipped = [latest + n * MINUTE for n in range(1, (wall - latest) // MINUTE)]
        minutes.append((at, wall.minute, wall, wall <= latest, skipped))
        latest = max(latest, wall)
    return minutes


def naive_fires(sample, minutes):
    minute, hour, day, _, weekday = sample.text.split()
    follows_clock = "*" in (minute[0], hour[0])
    combine = all if "*" in (day[0], weekday[0]) else any

    def matches(wall):
        if wall.minute not in sample.minutes or wall.hour not in sample.hours:
            return False
        its_weekday = wall.isoweekday() % 7
        places = [((wall.day + 6) // 7, its_weekday)]
        if (wall + timedelta(days=7)).day <= 7:
            places.append(("L", its_weekday))
        by_date = wall.day in sample.dates or (sample.last_date and (wall + timedelta(1)).day == 1)
        by_weekday = its_weekday in sample.weekdays or sample.nth in places
        return wall.month in sample.months and combine((by_date, by_weekday))

    return [
        at
        for at, minute, wall, repeated, skipped in minutes
        if (minute in sample.minutes and matches(wall) and (follows_clock or not repeated))
        or (skipped and not follows_clock and any(map(matches, skipped)))
    ]


class AgainstAnOracle(unittest.TestCase):
    def check(self, rng, sample, zone, minutes):
        """Compare from each of some starts. Says whether there were fires to compare."""
        fires = naive_fires(sample, minutes)
        try:
            parsed = cron.parse(sample.text)
        except TimerError as error:
            self.assertIn("never fires", error.message)
            self.assertEqual(fires, [])
            return False
        first, last = minutes[0][0], minutes[-1][0]
        starts = [first, *rng.sample(fires, min(len(fires), 12))]
        for start in starts + [rng.uniform(first, last) for _ in range(8)]:
            found, where = parsed.next_after(start, zone), (sample.text, zone, start)
            expected = next((fire for fire in fires if fire > start), None)
            self.assertEqual(found if found and found <= last else None, expected, where)
        return bool(fires)

    @slow
    def test_across_clock_changes(self):
        rng, compared = random.Random(2), 0
        for zone, midnight in cron_samples.clock_changes():
            minutes = minutes_of(zone, midnight - 3 * 3600, midnight + 5 * 3600)
            self.assertTrue(any(repeated or skipped for *_, repeated, skipped in minutes), zone)
            for _ in range(400):
                compared += self.check(rng, cron_samples.expression(rng), zone, minutes)
        self.assertGreater(compared, 2000)

    def test_across_the_ends_of_months(self):
        rng, start = random.Random(3), int(instant("2027-12-20T00:00Z"))
        half_days = range(start, start + 80 * 86400, 43200)
        minutes = [minutes_of(timezone.utc, at, at + 60)[0] for at in half_days]
        compared = 0
        for _ in range(400):
            sample = cron_samples.expression(rng, star=0.3)
            sample.text = "0 0,12 " + sample.text.split(None, 2)[2]
            sample.minutes, sample.hours = {0}, {0, 12}
            compared += self.check(rng, sample, timezone.utc, minutes)
        self.assertGreater(compared, 200)
