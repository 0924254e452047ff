"""The readers of times, on seeded phrases whose meaning is known and on garbled ones."""

import random
import re
import unittest
from datetime import datetime, timedelta

from support.cron_samples import garbled
from support.machine import FakeClock
from timer.core import clock_times, cron, durations, number_words, past_times, recurrence
from timer.core.errors import TimerError

SEEDS = 300
ONES = "one two three four five six seven eight nine".split()  # noqa: SIM905
TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen".split()  # noqa: SIM905
TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()  # noqa: SIM905
UNITS = {"week": 604800, "day": 86400, "hour": 3600, "minute": 60, "second": 1}
ZONES = ("UTC", "Europe/Berlin", "America/Los_Angeles", "Asia/Kolkata", "Pacific/Auckland")
EXTRAS = [*"0123456789:.,-+/&()\0²½İ\N{LATIN SMALL LETTER LONG S}", " ", " and ", "9" * 30]
DAY = timedelta(days=1)
zone_of = FakeClock().zone


def each_seed():
    return map(random.Random, range(SEEDS))


def spelt(rng, number):
    if number < 20:
        return [*ONES, *TEENS][number - 1]
    tens, ones = divmod(number, 10)
    return TENS[tens - 2] + (rng.choice(" -") + ONES[ones - 1] if ones else "")


def as_typed(rng, text):
    return rng.choice([str, str.lower, str.upper])(text).replace(" ", rng.choice([" ", "  ", "\t"]))


def length(rng):
    """In words, and in seconds."""
    if rng.random() < 0.3:
        unit, count = rng.choice(list(UNITS)), rng.randint(2, 99)
        text, amount = rng.choice(
            [
                (f"{spelt(rng, count)} and a half {unit}s", count + 0.5),
                (f"{count} {unit}s and a quarter", count + 0.25),
                (f"{count}¾ {unit}s", count + 0.75),
                (f"half a {unit}", 0.5),
                (f"three quarters of a {unit}", 0.75),
            ]
        )
        return text, amount * UNITS[unit]
    counts = {unit: rng.randint(1, 99) for unit in UNITS if rng.random() < 0.4} or {"hour": 2}
    parts = (
        rng.choice([f"{count}{unit[0]}", f"{count} {unit}s", f"{spelt(rng, count)} {unit}s"])
        for unit, count in list(counts.items())[:3]
    )
    seconds = sum(count * UNITS[unit] for unit, count in list(counts.items())[:3])
    return rng.choice([" ", ", ", " and "]).join(parts), seconds


def moment(rng):
    """Not in the small hours, which a change of the clocks may skip or repeat."""
    day = datetime(2027, 1, 1, tzinfo=zone_of(rng.choice(ZONES))) + rng.randrange(800) * DAY
    return day.replace(hour=rng.randint(4, 23), minute=rng.choice([0, 15, 30, rng.randrange(60)]))


def clock(rng, at):
    hour, half = at.hour % 12 or 12, "am" if at.hour < 12 else "pm"
    forms = [f"{at:%H:%M}", f"{hour}:{at:%M}{half}", f"{hour}.{at:%M} {half[0]}.m."]
    forms += {
        0: [f"{hour}{half}", f"{spelt(rng, hour)} {half}"],
        15: [f"quarter past {hour}{half}"],
        30: [f"half past {spelt(rng, hour)} {half}"],
    }.get(at.minute, [])
    return rng.choice(forms)


def date(rng, at):
    nth = number_words.ordinal(at.day)
    return rng.choice([f"{at:%Y-%m-%d}", f"{at:%b} {at.day}", f"the {nth} of {at:%B}"])


def coming(rng):
    """A phrase, the moment at which it is said, and the one that it means."""
    at, days = moment(rng), rng.choice([0, 1, rng.randint(2, 6), rng.randint(7, 300)])
    names = [date(rng, at), f"{at:%A}, {at:%b} {at.day} {at.year}"]
    names += {0: ["", "today"], 1: ["tomorrow"]}.get(days, [f"in {days} days"])
    names += [f"{at:%a}", f"on {at:%A}"] * (days < 7)
    pieces = [rng.choice(names), f"at {clock(rng, at)}"]
    rng.shuffle(pieces)
    return " ".join(pieces), (at - days * DAY).replace(hour=3, minute=59), at


def gone(rng):
    at, days = moment(rng), rng.choice([0, 1, rng.randint(2, 6), rng.randint(7, 27), 200])
    names = [date(rng, at), *{0: ["", "today"], 1: ["yesterday"]}.get(days, [])]
    names += [f"{at:%A}"] * (days < 7) + [f"the {number_words.ordinal(at.day)}"] * (days < 28)
    now = (at + days * DAY).replace(hour=23, minute=59, second=30)
    return f"{rng.choice(names)} {clock(rng, at)}", now, at


def repeating(rng):
    """A phrase, a moment, and which days have a tick at that moment's time."""
    at, other = moment(rng), moment(rng)
    nth, week = number_words.ordinal(at.day), (at.day - 1) // 7
    days, has_tick = rng.choice(
        [
            ("day", lambda day: True),
            ("weekday", lambda day: day.weekday() < 5),
            ("weekend", lambda day: day.weekday() >= 5),
            (
                f"{at:%a} and {other:%A}",
                lambda day: day.weekday() in (at.weekday(), other.weekday()),
            ),
            (f"day except {at:%A}s", lambda day: day.weekday() != at.weekday()),
            (f"month on the {nth}", lambda day: day.day == at.day),
            ("last day of the month", lambda day: (day + DAY).day == 1),
            (f"year on {at:%b} {at.day}", lambda day: (day.month, day.day) == (at.month, at.day)),
            (
                f"{number_words.ordinal(week + 1)} {at:%A} of the month",
                lambda day: (day.weekday(), (day.day - 1) // 7) == (at.weekday(), week),
            ),
        ]
    )
    return f"{days} at {clock(rng, at)}", at, has_tick


class KnownMeanings(unittest.TestCase):
    def test_a_length(self):
        for rng in each_seed():
            text, seconds = length(rng)
            self.assertEqual(durations.parse(as_typed(rng, text)), seconds, text)
            self.assertEqual(durations.parse(durations.in_words(seconds)), seconds, text)
            words = text.split()
            self.assertEqual(durations.leading_words([*words, "tea"]), len(words), text)

    def test_a_number_in_words(self):
        for rng in each_seed():
            first, second = rng.randint(1, 99), rng.randint(1, 99)
            text = f"{spelt(rng, first)} past {spelt(rng, second).title()}, someone"
            self.assertEqual(number_words.cardinals(text), f"{first} past {second}, someone")

    def test_each_day_of_a_month_has_its_ending(self):
        endings = [number_words.ordinal(day).removeprefix(str(day)) for day in range(1, 32)]
        self.assertEqual(
            endings, ["st", "nd", "rd", *["th"] * 17, "st", "nd", "rd", *["th"] * 7, "st"]
        )

    def test_a_time_to_come(self):
        for rng in each_seed():
            text, now, at = coming(rng)
            text = as_typed(rng, text)
            text, zone = rng.choice([(text, at.tzinfo), (f"{text} {at.tzinfo}", "Asia/Tokyo")])
            found = clock_times.resolve(text, now.timestamp(), zone_of, str(zone))
            self.assertEqual(found, at.timestamp(), (text, now))

    def test_a_time_that_has_passed(self):
        for rng in each_seed():
            text, now, at = gone(rng)
            found = past_times.resolve(
                as_typed(rng, text), now.timestamp(), zone_of, str(at.tzinfo)
            )
            self.assertEqual(found, at.timestamp(), (text, now))

    def test_a_length_ago(self):
        for rng in each_seed():
            text, seconds = length(rng)
            text = as_typed(rng, text + rng.choice(["", " ago"]))
            self.assertEqual(past_times.resolve(text, 1.8e9, zone_of, "UTC"), 1.8e9 - seconds, text)

    def test_a_recurrence(self):
        for rng in each_seed():
            text, at, has_tick = repeating(rng)
            parsed = cron.parse(recurrence.timing(as_typed(rng, text))["cron"])
            day = at + rng.randrange(60) * DAY
            found = parsed.next_after(day.timestamp() - 1, at.tzinfo)
            while not has_tick(day):
                day += DAY
            self.assertEqual(found, day.timestamp(), text)

    def test_hours_within_a_day(self):
        for rng in each_seed():
            step, first = rng.randint(1, 4) * 60, rng.randrange(0, 600, 30)
            last = rng.randrange(first + 240, 1440, 30)
            start, end = (f"{minutes // 60:02}:{minutes % 60:02}" for minutes in (first, last))
            text = f"{step}m from {start} to {end}"
            parsed, ticks = cron.parse(recurrence.timing(text)["cron"]), [-1]
            while (tick := parsed.next_after(ticks[-1], zone_of("UTC"))) < 86400:
                ticks.append(tick)
            self.assertEqual(ticks[1:], [60 * at for at in range(first, last + 1, step)], text)

    def test_another_systems_cron_is_refused_with_one_that_means_the_same(self):
        for rng in each_seed():
            minute, hour, day = rng.randrange(60), rng.randrange(24), rng.randrange(7)
            text = rng.choice(["cron({} {} ? * {} *)", "0 {} {} ? * {} *"])
            with self.assertRaises(TimerError) as caught:
                cron.parse(text.format(minute, hour, day + 1))
            advised = re.search("'(.*)'", caught.exception.hint)[1]
            ticks = [
                cron.parse(expression).next_after(0, zone_of("UTC"))
                for expression in (advised, f"{minute} {hour} * * {day}")
            ]
            self.assertEqual(*ticks, advised)


class Garbled(unittest.TestCase):
    def check(self, write, read):
        """`read` says whether its result is sound."""
        accepted = 0
        for rng in each_seed():
            text = garbled(rng, [write(rng), write(rng)], EXTRAS)
            with self.subTest(text):
                try:
                    self.assertTrue(read(text))
                    accepted += 1
                except TimerError as error:
                    self.assertEqual(error.code, "invalid")
        self.assertGreater(accepted, SEEDS / 100)

    def test_a_length(self):
        self.check(
            lambda rng: length(rng)[0],
            lambda text: 0 < durations.parse(text) <= durations.MAX_SECONDS,
        )

    def test_a_time_that_has_passed(self):
        self.check(
            lambda rng: rng.choice([gone, length])(rng)[0],
            lambda text: past_times.resolve(text, 1.8e9, zone_of, "UTC") <= 1.8e9,
        )

    def test_a_recurrence(self):
        def write(rng):
            others = ["30m on mon-fri from 9am to 5pm", "other monday 7am", "hour at :15"]
            limit = rng.choice(["", " for 3 weeks", " 5 times", " for 2 months", " UTC"])
            return rng.choice([repeating(rng)[0], rng.choice(others)]) + limit

        def read(text):
            found = recurrence.timing(text)
            return cron.parse(found["cron"]) if "cron" in found else found["every"] > 0

        self.check(write, read)

    def test_another_systems_cron(self):
        others = [
            "cron(0 9 ? * 2#1 *)",
            "0 0 12 ? * 6L",
            "H/15 H(0-7) * * *",
            "0 9 * * 1",
            "rate(1 day)",
        ]
        self.check(lambda rng: rng.choice(others), cron.parse)
