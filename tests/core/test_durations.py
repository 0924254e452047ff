import random
import unittest

from timer.core import durations
from timer.core.errors import TimerError

RIGHT = {
    "0.5h": 1800,
    ".5h": 1800,
    "1.5s": 1.5,
    "1ms": 0.001,
    "150m": 9000,
    "1w": 604800,
    "2d": 172800,
    "1h45m17s": 6317,
    "10min": 600,
    "2 hours": 7200,
    "+30m": 1800,
    "in 30m": 1800,
    "PT1H30M": 5400,
    "P1DT1S": 86401,
    "5m30": 330,
    "1h30": 5400,
    "1:30:00": 5400,
    "90": 90,
    " 10M ": 600,
    "1s1h": 3601,
    "1m1m": 120,
    "1 hour, 5 minutes and 2 seconds": 3902,
}
WRONG = ("0m", "0", "-5m", "nan", "inf", "1" * 22, "1 month", "P1M", "1.5", "1:30", "1:99:00")
ALSO_WRONG = ("", "m", "٣", "1e3", "1..5s", "5s30", "1h30 5s", "10 apples", "101y", "40000d")


class Parsing(unittest.TestCase):
    def test_what_people_type(self):
        for typed, seconds in RIGHT.items():
            self.assertEqual(durations.parse(typed), seconds, typed)

    def test_what_is_refused(self):
        for typed in (*WRONG, *ALSO_WRONG):
            with self.subTest(typed), self.assertRaisesRegex(TimerError, "invalid duration"):
                durations.parse(typed)

    def test_an_unclear_clock_form_offers_each_meaning(self):
        with self.assertRaisesRegex(TimerError, "1m30s, 1h30m or `timer at 1:30`"):
            durations.parse("1:30")

    def test_the_unit_is_the_largest_typed(self):
        units = [durations.parse(typed).unit for typed in ("90", "90m", "1s1h", "2d", "5ms")]
        self.assertEqual(units, ["s", "m", "h", "h", "s"])

    def test_showing_and_parsing_agree(self):
        rng = random.Random(1)
        for seconds in (rng.randint(1, 10 ** rng.randint(1, 9)) for _ in range(500)):
            self.assertEqual(durations.parse(durations.show(seconds)), seconds)

    def test_any_text_is_a_sane_duration_or_a_refusal(self):
        rng = random.Random(2)
        pieces = [*"0159.:+- ,hmsdwPT²", "in ", "min", "and ", "hours", "9" * 15]
        for _ in range(5000):
            words = ["".join(rng.choices(pieces, k=rng.randint(0, 4))) for _ in range(3)]
            self.assertIn(durations.leading_words(words), range(4), words)
            try:
                self.assertTrue(0 < durations.parse("".join(words)) <= durations.MAX_SECONDS, words)
            except TimerError as error:
                self.assertEqual(error.code, "invalid")
