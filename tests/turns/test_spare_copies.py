"""A delivery that is cut off and repeated can leave its host with the turn twice."""

from turns.case import TurnCase


class SpareCopies(TurnCase):
    def test_a_cancel_takes_every_copy_out_of_the_queue(self):
        self.wake()
        self.thread.queue.append(f"Possible repeat. {self.thread.queue[0]}")
        self.m.text("cancel k")
        self.daemon.run_for(5)
        self.assertEqual(self.thread.queue, [])
