"""What only the real disk can get wrong."""

import errno
import os
from unittest import mock

from support.processes import ProcessCase
from timer import Client, TimerError


class FullDisk(ProcessCase):
    def test_an_append_that_is_still_owed_makes_the_next_an_io_error(self):
        def pwrite(fd, data, offset, real=os.pwrite):
            if os.path.samestat(os.fstat(fd), os.stat(self.data / "events.jsonl")):
                raise OSError(errno.ENOSPC, "No space left")
            return real(fd, data, offset)

        client = Client(env=self.env, cwd=self.home)
        for key in "abc":
            client.start("1h", key=key)
        client.cancel("a")
        with mock.patch("os.pwrite", pwrite):
            client.cancel("b")  # The journal has it, and the log does not.
            with self.assertRaises(TimerError) as caught:
                client.cancel("c")
            self.assertEqual(caught.exception.code, "io_error")
