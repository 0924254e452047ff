import random
import unittest

from support import cron_samples
from timer.core import cron
from timer.core.cron_words import describe
from timer.core.errors import TimerError

TIMES = {
    "* *": "every minute",
    "*/5 *": "every 5 minutes",
    "*/45 *": "at minutes 0 and 45 of every hour",
    "5/15 *": "every 15 minutes from 5 minutes past the hour",
    "0-10 *": "at minutes 0 to 10 of every hour",
    "0 *": "every hour",
    "1 *": "every hour at 1 minute past",
    "30 */3": "every 3 hours at 30 minutes past",
    "0 */5": "every 5 hours from 00:00 to 20:00",
    "0 9-17": "every hour from 09:00 to 17:00",
    "0 9-11,14-16": "every hour from 09:00 to 11:00 and from 14:00 to 16:00",
    "*/10 22-2": "every 10 minutes from 22:00 to 02:50",
    "* 3": "every minute from 03:00 to 03:59",
    "*/10 */2": "every 10 minutes during every 2nd hour from 00:00 to 22:50",
    "0,20 9-17": "at minutes 0 and 20 of every hour from 09:00 to 17:20",
    "30 9,17": "at 09:30 and 17:30 every day",
    "0 1,5,9-11": "at 01:00, 05:00, 09:00, 10:00 and 11:00 every day",
}
DAYS = {
    "* * *": "every day",
    "1-31 * 1": "every day",
    "* * 1-5": "on weekdays",
    "* 6 sat,sun": "on weekends in June",
    "* * 1,3,7": "on Mondays, Wednesdays and Sundays",
    "* * fri-mon": "on Friday to Monday",
    "* nov-feb *": "every day from November to February",
    "1,2,13,23 * *": "on the 1st, 2nd, 13th and 23rd of the month",
    "29 2 *": "on the 29th of February",
    "1 */3 *": "on the 1st of January, April, July and October",
    "*/5 * *": "on every 5th day from the 1st to the 31st of the month",
    "L * *": "on the last day of the month",
    "LW * *": "on the last weekday of the month",
    "15W * *": "on the weekday nearest the 15th of the month",
    "* * L5": "on the last Friday of the month",
    "* nov thu#4": "on the fourth Thursday of November",
    "13 * 5": "on the 13th of the month, and also on Fridays",
    "*/2 * SAT": "on every odd day of the month, if it is a Saturday",
    "1-7 * */7": "on the 1st to 7th of the month, if it is a Sunday",
}


class Describe(unittest.TestCase):
    def test_times(self):
        for fields, expected in TIMES.items():
            self.assertEqual(describe(cron.parse(f"{fields} * * *")), expected)

    def test_days(self):
        for fields, expected in DAYS.items():
            self.assertEqual(describe(cron.parse(f"0 9 {fields}")), f"at 09:00 {expected}")

    def test_different_times_never_read_alike(self):
        rng, meanings = random.Random(4), {}
        for _ in range(1500):
            sample = cron_samples.expression(rng)
            words = describe(cron.parse(" ".join(sample.text.split()[:2]) + " * * *"))
            meaning = (sample.minutes, sample.hours)
            self.assertEqual(meanings.setdefault(words, meaning), meaning, words)

    def test_every_expression_reads_as_a_phrase(self):
        rng = random.Random(5)
        for _ in range(500):
            try:
                parsed = cron.parse(cron_samples.expression(rng, star=0.3).text)
            except TimerError:
                continue
            self.assertRegex(describe(parsed), r"^(at|every)( [\w:]+,?)+$")
