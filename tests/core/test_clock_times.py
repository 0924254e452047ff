import random
import unittest
from datetime import datetime, timezone

from support.cron_samples import garbled
from support.machine import FakeClock, instant
from timer.cli.calendar import splitting
from timer.core import clock_times
from timer.core.durations import MAX_SECONDS
from timer.core.errors import TimerError

WEDNESDAY = "2026-07-01T08:00Z"
# In UTC, as typed at that moment.
MEANINGS = {
    "2026-07-02T00:30": ["12:30 AM", "0:30", "00:30", "12:30a.m."],
    "2026-07-01T12:30": ["12:30 PM", "12:30", "12.30pm", "at 12:30"],
    "2026-07-01T09:00": ["9AM", "9 am", "9a", "9:00", "today 9am", "wed 9am", "Jul 1 9am"],
    "2026-07-01T10:00": ["10:00am", "10:00\N{NARROW NO-BREAK SPACE}AM", " 10:00:00 "],
    "2026-07-01T12:00": ["noon", "12pm", "12 noon", "midday"],
    "2026-07-01T17:30": ["17:30", "5:30 P.M.", "17:30Z", "17:30 UTC", "19:30+02:00", "12:30 UTC-5"],
    "2026-07-01T17:30:15": ["17:30:15", "5:30:15pm"],
    "2026-07-01T21:00": ["tonight 9pm", "21:00 tonight"],
    "2026-07-02T00:00": ["midnight", "12am", "24:00", "midnight tonight", "2026-07-02", "Jul 2"],
    "2026-07-02T08:00": ["8am"],
    "2026-07-02T09:00": ["tomorrow 9am", "9 AM tomorrow", "Tomorrow at 09:00", "thurs, 9am"],
    "2026-07-03T17:00": ["fri 17:00", "5pm on Friday", "this fri 5pm", "Fri, 3 Jul 2026 17:00 GMT"],
    "2026-07-06T09:00": ["mon 9am", "next monday 9am"],
    "2026-07-08T07:00": ["wed 7am", "next wed 7am"],
    "2026-08-03T05:00": ["Aug 3, 7am (Europe/Zurich)", "7am Europe/Zurich on the 3rd of August"],
    "2026-08-03T07:00": ["3 Aug 7am", "7 am Aug. 3rd", "Mon Aug  3 07:00:00 UTC 2026"],
    "2027-03-04T10:00": ["Mar 4 10am", "March 4, 2027 at 10:00", "4-Mar-2027 10:00"],
    "2028-02-29T09:00": ["Feb 29 9am"],
    "2027-05-06T10:00": [
        *("2027-05-06T10:00", "2027-05-06 10:00", "2027/5/6 10am", "2027-05-06T10"),
        *("2027-05-06T10:00:00.000Z", "2027-05-06T05:00-05:00", "2027-05-06 15:30 +0530"),
        *("20270506T100000Z", "@1809597600"),
    ],
}
REFUSALS = {
    "25:00": "hour 25 is out of range; use 0-23",
    "24:01": "hour 24",
    "9:60": "minute 60",
    "9:00:61": "second 61",
    "13pm": "hour 13 does not go with am or pm",
    "0am": "hour 0",
    "9": "write 9am, 9pm or 09:00",
    "tomorrow at 9": "write 9am, 9pm or 09:00",
    "1730": "write 17:30",
    "17.30": "write 17:30",
    "2030": "write 20:30",
    "03/04": "the day or the month first",
    "03/04/2027 9am": "the day or the month first",
    "3.4.2027 9am": "the day or the month first",
    "2020-01-01T10:00": "in the past",
    "today 7am": "in the past",
    "Jul 1 7am": "in the past",
    "yesterday 9am": "in the past",
    "now": "in the past",
    "2126-08-01": "more than 100 years",
    "9999-12-31T24:00": "more than 100 years",
    "@1809597600000": "more than 100 years",
    "Feb 30 9am": "no such date",
    "2027-02-29": "no such date",
    "2027-13-01": "no such date",
    "Tue Aug 3 7am": "2026-08-03 is a Monday",
    "next fri 9am": "2026-07-03 or 2026-07-10",
    "fri midnight": "00:00 for its start or 24:00",
    "tonight 9am": "not in the night",
    "tomorrow": "no time of day",
    "9am 10am": "more than one time",
    "tomorrow Aug 3 9am": "more than one day",
    "2027-05-06 2028": "more than one year",
    "9am PST": "America/Los_Angeles",
    "9:00-10:00": "the end of a span",
    "9:00+25:00": "no zone has the offset",
    "9:00+02:00 Asia/Tokyo": "both a zone and an offset",
    "9am Europe/Zurch": 'did you mean "Europe/Zurich"',
    "2h": "use `timer 2h`",
    "9am sharp": 'cannot read "sharp"',
    " ": "empty",
    "9am " * 100: "too long",
}


def resolve(text, now=WEDNESDAY, zone=None, **options):
    return clock_times.resolve(text, instant(now), FakeClock().zone, zone, **options)


def split_label(words):
    line = splitting.split("at", words, [])
    return [" ".join(part) for part in (line.time, line.label) if part]


class Resolve(unittest.TestCase):
    def assertMeans(self, text, expected, *context, **options):
        found = datetime.fromtimestamp(resolve(text, *context, **options), timezone.utc)
        self.assertEqual(found, datetime.fromisoformat(expected.replace("Z", "+00:00")), text)

    def assertRefused(self, text, fragment, *context, **options):
        with self.assertRaises(TimerError, msg=text) as caught:
            resolve(text, *context, **options)
        self.assertIn(fragment, str(caught.exception))

    def test_spellings(self):
        for expected, spellings in MEANINGS.items():
            for text in spellings:
                with self.subTest(text):
                    self.assertMeans(text, f"{expected}Z")

    def test_refusals(self):
        for text, fragment in REFUSALS.items():
            with self.subTest(text):
                self.assertRefused(text, fragment)

    def test_a_bare_time_is_the_next_to_come(self):
        self.assertMeans("9am", "2027-01-01T09:00Z", "2026-12-31T23:00Z")
        self.assertMeans("12am", "2026-07-02T00:00Z", "2026-07-01T00:13Z")

    def test_days_are_those_of_the_zone(self):
        self.assertMeans(
            "tomorrow 9am", "2026-07-03T09:00+09:00", "2026-07-01T20:00Z", "Asia/Tokyo"
        )

    def test_the_text_overrides_a_default_zone_but_not_a_chosen_one(self):
        chicago = (WEDNESDAY, "America/Chicago")
        self.assertMeans("2027-05-06T10:00", "2027-05-06T15:00Z", *chicago, strict=True)
        self.assertMeans("9am America/Chicago", "2026-07-01T14:00Z", *chicago, strict=True)
        for text in ("9am UTC", "11:00+02:00", "11am (Europe/Zurich)"):
            self.assertMeans(text, "2026-07-01T09:00Z", *chicago)
            self.assertRefused(text, "--tz is America/Chicago", *chicago, strict=True)

    def test_a_skipped_time_is_just_after_the_gap(self):
        for text, expected, zone in [
            ("2027-03-28 02:30", "2027-03-28T03:00+02:00", "Europe/Berlin"),
            ("2027-03-28 02:00:00.5", "2027-03-28T03:00+02:00", "Europe/Berlin"),
            ("2026-10-04 02:15", "2026-10-04T02:30+11:00", "Australia/Lord_Howe"),
            ("2026-09-06", "2026-09-06T01:00-03:00", "America/Santiago"),
        ]:
            self.assertMeans(text, expected, WEDNESDAY, zone)

    def test_a_repeated_time_is_the_first_pass_still_ahead(self):
        for now, expected in [
            ("2026-10-25T01:00+02:00", "2026-10-25T02:30+02:00"),
            ("2026-10-25T02:40+02:00", "2026-10-25T02:30+01:00"),
            ("2026-10-25T02:10+01:00", "2026-10-25T02:30+01:00"),
            ("2026-10-25T02:40+01:00", "2026-10-26T02:30+01:00"),
        ]:
            self.assertMeans("2:30", expected, now, "Europe/Berlin")

    def test_a_preview_may_start_in_the_past(self):
        for text, expected in [
            ("2017-03-11T17:00Z", "2017-03-11T17:00Z"),
            ("2023-05-01", "2023-05-01T00:00Z"),
            ("yesterday", "2026-06-30T00:00Z"),
            ("now", WEDNESDAY),
        ]:
            self.assertMeans(text, expected, allow_past=True)
        self.assertRefused("0001-01-01", "100 years", allow_past=True)

    def test_any_text_is_refused_or_lies_ahead(self):
        rng, accepted = random.Random(6), 0
        samples = [text for spellings in MEANINGS.values() for text in spellings]
        for _ in range(4000):
            text = garbled(rng, samples, [*"0123456789:.,-+/@T() \0²٣İ", "9" * 30])
            with self.subTest(text):
                try:
                    when = split_label(text.split(" "))[0] if rng.random() < 0.2 else text
                    found = clock_times.resolve(when, 1.8e9, lambda name: timezone.utc, None)
                except TimerError as error:
                    self.assertTrue(error.hint)
                    continue
                accepted += 1
                self.assertTrue(0 < found - 1.8e9 <= MAX_SECONDS)
        self.assertGreater(accepted, 100)

    def test_the_next_working_day_from_a_weekend_is_monday(self):
        for now in ("2026-07-03T12:00Z", "2026-07-04T12:00Z", "2026-07-05T12:00Z"):
            self.assertMeans("next working day 9am", "2026-07-06T09:00Z", now)

    def test_a_date_in_numbers_is_unclear_up_to_the_12th(self):
        self.assertRefused("12/8 9am", "the day or the month first")
        self.assertMeans("13/8 9am", "2026-08-13T09:00Z")


class SplitLabel(unittest.TestCase):
    def test_the_time_comes_first(self):
        for words, expected in [
            ("9 AM", ["9 AM"]),
            ("9:30 pm tea", ["9:30 pm", "tea"]),
            ("tomorrow 9am standup", ["tomorrow 9am", "standup"]),
            ("5pm on friday call the bank", ["5pm on friday", "call the bank"]),
            ("Aug 3, 7am Europe/Zurich flight", ["Aug 3, 7am Europe/Zurich", "flight"]),
            ("17:30 feature/login", ["17:30", "feature/login"]),
            ("17:30 may", ["17:30", "may"]),
            ("17:30 a walk", ["17:30", "a walk"]),
            ("17:30 2 eggs", ["17:30", "2 eggs"]),
        ]:
            self.assertEqual(split_label(words.split()), expected)

    def test_a_quoted_label_is_left_whole(self):
        self.assertEqual(split_label(["9am", "friday drinks"]), ["9am", "friday drinks"])

    def test_part_of_a_time_never_becomes_the_label(self):
        for words in (
            *("9am PST", "9am 03/04", "Aug 3 9 standup", "9 standup", "17:30 pm", "9am next week"),
            *("9am call tomorrow", "9:00 evening walk", "9am every day"),
        ):
            with self.subTest(words), self.assertRaises(TimerError):
                resolve(split_label(words.split())[0])
