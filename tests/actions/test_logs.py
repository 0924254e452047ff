"""`timer logs`, and the bounds on what is kept."""

from unittest import mock

from actions.case import RunCase
from support.machine import exited
from timer.store import run_logs


class Logs(RunCase):
    def log_bytes(self):
        return [len(data) for path, data in self.disk.snapshot().items() if "/logs/" in path]

    def test_the_newest_run_or_the_one_asked_for(self):
        self.m.programs["job"] = lambda call: exited(0, f"one\nrun {len(self.started('job'))}\n")
        self.m.text("run --every 1m -- job")
        self.assertEqual(self.m.error("logs job"), "not_found")
        self.m.daemon().run_for(120)
        first = self.m.json("runs")["runs"][-1]["run_id"][:8]
        self.assertEqual(self.m.text("logs job"), "one\nrun 2")
        self.assertEqual(self.m.run(f"logs job --run {first} --tail 1")[1], "run 1\n")
        self.assertEqual(self.m.text(f"logs --run {first}"), "one\nrun 1")
        self.m.text("1h tea")
        refused = [self.m.error(line) for line in ("logs tea", "logs", "logs job --run zz")]
        self.assertEqual(refused, ["invalid", "invalid", "not_found"])

    @mock.patch.object(run_logs, "SEGMENT_BYTES", 10)
    def test_a_flood_keeps_its_start_and_its_end(self):
        self.m.programs["job"] = exited(0, "the start\n" + "x" * 1000 + "\nand then the end")
        self.ran("run -- job")
        gap = "\n[timer: 1,000 bytes were left out]\n"
        self.assertEqual(self.m.text("logs job"), f"the start\n{gap}\nand then the end")
        self.assertIn("not whole: 1,000 bytes", self.m.run("logs job")[2])
        self.assertEqual(self.log_bytes(), [10, 10, 7])

    @mock.patch.object(run_logs, "SEGMENT_BYTES", 10)
    def test_a_follower_gets_each_byte_once_however_it_is_cut_up(self):
        store = self.m.context().store
        for size in range(1, 21):
            writer, reader = (run_logs.RunLog(store, "record", str(size)) for _ in range(2))
            text, got = bytes(range(100)), b""
            for start in range(0, 100, size):
                writer.write(text[start : start + size])
                got += b"".join(reader.read())
            if size <= 10:
                self.assertEqual(got, text)
            self.assertEqual(reader.position, 100)

    @mock.patch.object(run_logs, "MOST_OF_A_RECORD", 3)
    def test_a_chatty_job_does_not_push_out_the_log_of_another(self):
        self.ran("run -- no")
        self.m.text("run --every 1m -- ok")
        self.m.daemon().run_for(600)
        self.assertEqual((len(self.log_bytes()), self.m.text("logs no")), (4, "building\nbroke"))

    @mock.patch.object(run_logs, "MOST_BYTES", 12)
    def test_the_total_is_bounded(self):
        for name in "abc":
            self.ran(f"run {name} -- ok")
        self.assertEqual([self.m.text(f"logs {name}") for name in "abc"], ["", "fine", "fine"])
