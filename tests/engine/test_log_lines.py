"""`when --file --match`, with real files and the real matcher under the fake clock and store."""

import gzip
import os
import random
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

from support.machine import MachineCase, exited
from support.processes import ProcessCase, eventually
from timer import commands
from timer.system import log_files, matching
from timer.system.process import UNSTARTABLE, Result, Runner

SEEDS = 6  # Each costs a process.
OLD = "started\nERROR yesterday\nfine\n"


def really(call):
    return Runner().run(call["argv"], timeout=call["timeout"], stdin=call["stdin"])


def append(path, text):
    with open(path, "ab") as file:
        file.write(text if isinstance(text, bytes) else text.encode())


class LogCase(MachineCase):
    def setUp(self):
        super().setUp()
        self.folder = Path(tempfile.mkdtemp()).resolve()
        self.addCleanup(shutil.rmtree, self.folder)
        self.log = self.folder / "app.log"
        self.m.programs[sys.executable] = really

    def watch(self, text=OLD, pattern="ERROR"):
        if text is not None:
            self.log.write_text(text)
        self.m.call("when", name="k", file=self.log, match=pattern)
        self.daemon = self.m.daemon()
        self.assertIsNone(self.fired())

    def fired(self):
        self.daemon.run_for(2)
        events = self.m.events("expired")
        return (events[-1]["reason"], events[-1].get("context")) if events else None

    def assertFires(self, line):
        self.assertEqual(self.fired(), ("condition", line))

    def beside(self, suffix):
        return self.folder / f"app.log{suffix}"

    def rename(self, suffix=".1"):
        self.log.rename(self.beside(suffix))
        self.log.touch()

    def copy_and_truncate(self, suffix=".1"):
        shutil.copy(self.log, self.beside(suffix))
        os.truncate(self.log, 0)

    def compress(self, suffix=".1"):
        self.beside(f"{suffix}.gz").write_bytes(gzip.compress(self.log.read_bytes()))
        self.log.unlink()


class Lines(LogCase):
    def test_only_a_new_line_fires_and_it_is_the_context(self):
        self.watch(pattern="^ERROR.*now$")
        append(self.log, "fine\n")
        self.assertIsNone(self.fired())
        append(self.log, b"\xff\nERROR caf\xc3\xa9 now\r\nERROR also now\n")
        self.assertFires("ERROR caf\xe9 now")

    def test_a_line_counts_once_it_is_whole(self):
        self.watch(OLD + "ERR")
        append(self.log, "OR in two")
        self.assertIsNone(self.fired())
        append(self.log, " parts\n")
        self.assertFires("ERROR in two parts")

    def test_an_old_last_line_is_not_made_new_by_its_newline(self):
        self.watch("ERROR yesterday")
        append(self.log, "\nfine\n")
        self.assertIsNone(self.fired())

    def test_a_file_and_its_folder_may_come_later(self):
        self.log = self.folder / "logs/app.log"
        self.watch(None)
        self.assertIn("does not exist", self.m.json("k")["last_check"]["output"])
        self.log.parent.mkdir()
        self.log.write_text("ERROR first\n")
        self.assertFires("ERROR first")

    def test_truncated_and_grown_past_its_old_size(self):
        self.watch()
        self.log.write_text("ERROR again\n" + "fine\n" * 20)
        self.assertFires("ERROR again")

    def test_the_same_text_again_after_a_truncation_and_a_restart(self):
        self.watch()
        self.log.write_text("")
        self.assertIsNone(self.fired())
        self.daemon.kill()
        self.log.write_text(OLD)
        self.daemon = self.m.daemon()
        self.assertFires("ERROR yesterday")

    def test_touched_saved_anew_or_away_for_a_while_it_has_nothing_new(self):
        self.watch()
        os.utime(self.log)
        self.assertIsNone(self.fired())
        (self.folder / "new").write_text(OLD + "more\n")
        (self.folder / "new").rename(self.log)
        self.assertIsNone(self.fired())
        self.log.rename(self.folder / "away")
        self.assertIsNone(self.fired())
        (self.folder / "away").rename(self.log)
        self.assertIsNone(self.fired())

    def test_a_long_line_gives_the_part_that_matched(self):
        self.watch()
        append(self.log, "x" * (log_files.BATCH_BYTES + 9000) + "ERROR" + "y" * 9000 + "\n")
        self.assertFires("x" * 2000 + "ERROR" + "y" * 1995)

    def test_a_growing_log_is_read_once_and_seldom_stored(self):
        self.m.programs[sys.executable] = exited(0)
        self.watch()
        writes = self.disk.writes
        for number in range(100):
            append(self.log, f"line {number}\n")
            self.daemon.run_for(2)
        self.assertEqual(self.disk.writes, writes)
        lines = [call["stdin"].partition(b"\n")[2] for call in self.m.calls]
        self.assertEqual(lines, [b"line %d\n" % number for number in range(100)])
        self.daemon.run_for(200)
        self.daemon.kill()
        self.m.daemon().run_for(5)
        self.assertEqual(len(self.m.calls), 100)

    def test_a_restart_of_the_timer_forgets_the_lines_before_it(self):
        self.watch()
        append(self.log, "ERROR before\n")
        self.m.call("when", name="k", file=self.log, match="ERROR", restart=True)
        self.assertIsNone(self.fired())

    def test_a_matcher_that_cannot_start_loses_no_line(self):
        self.watch()
        self.m.programs[sys.executable] = Result(UNSTARTABLE, stderr="no memory")
        append(self.log, "ERROR now\n")
        self.assertIsNone(self.fired())
        self.m.programs[sys.executable] = really
        self.assertFires("ERROR now")

    def test_a_pattern_that_runs_away_is_an_error(self):
        self.watch(pattern="(a+)+$")
        append(self.log, "a" * 60 + "!\n")
        with mock.patch.object(matching, "CPU_SECONDS", 0.1):
            reason, context = self.fired()
        self.assertEqual(reason, "error")
        self.assertIn('"(a+)+$" was stopped', context)

    def test_refusals(self):
        os.mkfifo(self.folder / "pipe")
        for flags, fragment in {
            "--match x -- grep x f": "needs --file",
            f"--file {self.log} --match x --changed": "--changed",
            f"--file {self.log} --match ''": "empty",
            f"--file {self.log} --match 'exit('": "not a regular expression",
            f"--file {self.log} --match 'a{{99999999999}}'": "not a regular expression",
            f"--file {self.log} --match '[[:digit:]]'": "no [:digit:]",
            f"--file {self.log} --match {'a' * 1001}": "limit",
            f"--file {self.folder} --match x": "not a regular file",
            f"--file {self.folder}/pipe --match x": "not a regular file",
        }.items():
            self.assertIn(fragment, self.m.json(f"when k {flags}")["error"]["message"])

    def test_the_first_line_that_matches_is_found_among_any_bytes(self):
        pieces = [b"ERR", b" OR", b"\xff", b"\xe2\x82", b"\0", b"\r", b"\x0b", "\u2028".encode()]
        for seed in range(SEEDS):
            rng = random.Random(seed)
            lines = [b"".join(rng.choices(pieces, k=rng.randrange(6))) for _ in range(200)]
            for number in (places := rng.sample(range(200), seed % 3)):
                lines[number] = f"{number} ERROR é".encode() + rng.choice([b"", b"\r"])
            found = matching.first_match(r"^\d+ ERROR .$", b"\n".join([*lines, b""]), Runner())
            expected = f"{min(places)} ERROR é" if places else None
            self.assertEqual(found and found.output.strip(), expected, seed)


class Rotation(LogCase):
    def each_way(self):
        for way in ("rename", "copy_and_truncate", "compress"):
            self.setUp()
            yield getattr(self, way)

    def test_old_lines_stay_old(self):
        for rotate in self.each_way():
            self.beside(".7").write_text("ERROR last week\n")
            self.watch()
            self.beside(".7").rename(self.beside(".8"))
            rotate()
            append(self.log, "started\n")
            self.assertIsNone(self.fired(), rotate)
            append(self.log, "ERROR now\n")
            self.assertFires("ERROR now")

    def test_a_line_written_just_before(self):
        for text in (OLD, "", None):
            for rotate in self.each_way():
                self.watch(text)
                append(self.log, "ERROR just before\n")
                rotate()
                self.assertFires("ERROR just before")

    def test_two_rotations_while_no_daemon_runs(self):
        for rotate in self.each_way():
            self.watch()
            self.daemon.kill()
            rotate("-20260101")
            append(self.log, "started\nERROR in between\nfine\n")
            rotate("-20260102")
            self.daemon = self.m.daemon()
            self.assertFires("ERROR in between")

    def test_a_writer_that_still_holds_the_old_file_under_any_name(self):
        self.watch()
        self.log.rename(self.folder / "before")
        self.log.touch()
        self.assertIsNone(self.fired())
        append(self.folder / "before", "ERROR late\n")
        self.assertFires("ERROR late")

    def test_a_line_that_the_copy_cuts_in_two(self):
        self.watch()
        append(self.log, "an ERR")
        self.copy_and_truncate()
        self.assertIsNone(self.fired())
        append(self.log, "OR in halves\n")
        self.assertFires("an ERROR in halves")

    def test_the_hole_left_by_a_writer_that_does_not_append(self):
        self.watch(pattern="^ERROR")
        self.copy_and_truncate()
        append(self.log, "\0" * len(OLD) + "ERROR now\n")
        self.assertFires("ERROR now")

    def test_a_copy_that_is_seen_while_still_empty(self):
        self.watch()
        for suffix, contents in ((".1", OLD.encode()), (".2.gz", gzip.compress(OLD.encode()))):
            self.beside(suffix).touch()
            self.assertIsNone(self.fired())
            append(self.beside(suffix), contents)
            self.assertIsNone(self.fired())

    def test_partial_copies_and_other_logs_are_not_news(self):
        self.watch()
        self.beside(".1").write_text(OLD[:-5])
        self.beside(".2.gz").write_bytes(gzip.compress(OLD.encode())[:20])
        for name in ("app-2.log", "app.log.err", "other.log"):
            (self.folder / name).write_text("ERROR elsewhere\n")
        self.assertIsNone(self.fired())

    def test_every_new_line_is_read_and_no_old_one(self):
        for seed in range(150):
            self.setUp()
            rng, written, read = random.Random(seed), set(), set()
            self.log.write_text(rng.choice([OLD, ""]))
            reader = log_files.LogReader(str(self.log), None, 0, [])
            reader.skip_to_end()
            stored = bookmarks = reader.bookmarks
            for step in range(6):
                for number in range(rng.randrange(3)):
                    written.add(line := f"{step}.{number} {'x' * rng.choice([0, 2000])}")
                    append(self.log, line + "\n")
                if rotate := rng.choice([None, self.rename, self.copy_and_truncate, self.compress]):
                    rotate(f".{step}")
                    self.log.touch()
                if step == 5 or rng.random() < 0.6:
                    start = stored if rng.random() < 0.3 else bookmarks  # As after a restart.
                    reader = log_files.LogReader(str(self.log), None, 0, start)
                    read.update(b"".join(reader.new_lines()).decode().splitlines())
                    bookmarks = reader.bookmarks
            self.assertEqual(read, written, seed)


class ConfinedAuthor(LogCase):
    def setUp(self):
        super().setUp()
        self.log = self.folder / "work/logs/app.log"
        self.log.parent.mkdir(parents=True)
        self.log.write_text(OLD)
        self.outside = self.folder / "app.log"
        self.outside.write_text(OLD + "ERROR private\n")
        self.when(self.log)
        self.daemon = self.m.daemon()

    def when(self, path):
        ctx = self.m.context()
        ctx.is_confined, ctx.cwd = True, str(self.folder / "work")
        commands.find("when").call(ctx, name=path.parent.name, file=path, match="ERROR")

    def test_its_own_log_is_read_and_no_other(self):
        with self.assertRefused("invalid", "outside the workspace"):
            self.when(self.outside)
        self.log.with_name("app.log.1").symlink_to(self.outside)
        self.assertIsNone(self.fired())
        append(self.log, "ERROR now\n")
        self.assertFires("ERROR now")

    def test_a_folder_that_becomes_a_link_out(self):
        shutil.rmtree(self.log.parent)
        self.log.parent.symlink_to(self.folder)
        self.assertEqual(self.fired(), ("error", f"{self.log} now leads outside the workspace"))


class RealDaemon(ProcessCase):
    def test_a_pattern_that_runs_away_holds_up_nothing_else(self):
        self.json("when slow --file app.log --match '(a+)+$' --every 0.05s")
        self.json("when quick --file app.log --match '!' --every 0.05s")
        (self.home / "app.log").write_text("a" * 60 + "!\n")
        self.daemon()
        (event,) = eventually(lambda: self.events("expired"))
        self.assertEqual((event["key"], event["context"]), ("quick", "a" * 60 + "!"))
        self.assertEqual(self.json("status slow")["status"], "active")
