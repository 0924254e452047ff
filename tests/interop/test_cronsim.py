"""Timer beside cronsim, which follows the same rules of Debian's cron."""

import random
import unittest
from datetime import datetime, timezone

from support import cron_samples, outside
from timer.core import cron
from timer.core.errors import TimerError

FIRES = 8


class AgainstCronsim(unittest.TestCase):
    def setUp(self):
        self.cronsim = outside.package("cronsim")

    def both(self, text, start, zone):
        """The next fires by Timer and by cronsim. None if either holds that there are none."""
        try:
            parsed = cron.parse(text)
            theirs = self.cronsim.CronSim(text, datetime.fromtimestamp(start, zone))
        except TimerError as error:
            self.assertIn("never fires", error.message)
            with self.assertRaises((self.cronsim.CronSimError, StopIteration), msg=text):
                next(self.cronsim.CronSim(text, datetime.fromtimestamp(start, zone)))
            return None
        except self.cronsim.CronSimError as error:
            # It refuses 31 February even where the weekday would be enough.
            self.assertIn("day-of-month", str(error), text)
            return None
        ours = [start]
        for _ in range(FIRES):
            ours.append(parsed.next_after(ours[-1], zone))
        return ours[1:], [next(theirs).timestamp() for _ in range(FIRES)]

    def test_days_and_months(self):
        rng, compared = random.Random(7), 0
        for _ in range(5000):
            text = cron_samples.expression(rng, wraps=False, star=0.3).text
            start = rng.randrange(1_700_000_000, 2_000_000_000)
            if fires := self.both(text, start, timezone.utc):
                self.assertEqual(*fires, (text, start))
                compared += 1
        self.assertGreater(compared, 4900)

    def test_across_clock_changes(self):
        rng, compared = random.Random(8), 0
        for zone, midnight in cron_samples.clock_changes():
            for _ in range(1000):
                text = cron_samples.expression(rng, wraps=False).text
                start = midnight + rng.randrange(-3 * 3600, 4 * 3600)
                if not _known_fault(text, start, zone) and (fires := self.both(text, start, zone)):
                    self.assertEqual(*fires, (text, start, zone))
                    compared += 1
        self.assertGreater(compared, 7500)


def _known_fault(text, start, zone):
    """Where cronsim is wrong. tests/core/test_cron.py holds these cases to a naive oracle."""
    if _is_fixed(text):
        # Started in a repeat's second pass, it answers with the first, which is in the past.
        return datetime.fromtimestamp(start, zone).fold == 1
    if zone.key == "America/Santiago":
        # It fires in the midnight hour that September's change skips.
        return datetime.fromtimestamp(start, zone).month == 9 and _allows_midnight(text)
    return zone.key == "Australia/Lord_Howe"  # Its hourly steps go astray at a half-hour shift.


def _allows_midnight(text):
    return 0 in cron.parse(f"0 {text.split()[1]} * * *").hours


def _is_fixed(text):
    return not any(field.startswith("*") for field in text.split()[:2])
