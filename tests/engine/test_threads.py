"""The real executor keeps the promises on which the fake one lets other tests rely."""

import unittest

from timer.engine.engine import Errand
from timer.engine.threads import Threads


class Waiting(unittest.TestCase):
    def test_an_ended_errand_ends_every_wait_until_it_is_collected(self):
        threads = Threads()
        self.addCleanup(threads.stop)
        errand = Errand("e", lambda runner: "done", lambda tx, result: None)
        threads.start(errand)
        self.assertEqual([threads.wait(seconds) for seconds in (20, 0, 0)], [True, True, True])
        self.assertEqual(threads.collect(), [(errand, "done")])
