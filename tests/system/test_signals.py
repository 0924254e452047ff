import signal
import unittest

from timer.system.signals import trap


class Trap(unittest.TestCase):
    def given(self, number, handler):
        self.addCleanup(signal.signal, number, signal.signal(number, handler))

    def test_takes_a_signal_until_released(self):
        self.given(signal.SIGHUP, signal.SIG_DFL)
        seen = []
        release = trap(seen.append, signal.SIGHUP)
        signal.raise_signal(signal.SIGHUP)
        release()
        self.assertEqual((seen, signal.getsignal(signal.SIGHUP)), ([signal.SIGHUP], signal.SIG_DFL))

    def test_leaves_one_that_is_ignored_or_handled_except_sigint(self):
        seen, theirs = [], []
        self.given(signal.SIGHUP, signal.SIG_IGN)
        self.given(signal.SIGTERM, lambda number, frame: theirs.append(number))
        self.given(signal.SIGINT, signal.SIG_IGN)
        numbers = (signal.SIGHUP, signal.SIGTERM, signal.SIGINT)
        trap(seen.append, *numbers)
        for number in numbers:
            signal.raise_signal(number)
        self.assertEqual((seen, theirs), ([signal.SIGINT], [signal.SIGTERM]))
