"""Reading journals and patches, on seeded ones that are whole, cut short or garbled."""

import binascii
import contextlib
import json
import random
import unittest

from support.cron_samples import garbled
from timer.store import journal, journal_files, patches

SEEDS = 300
JUNK = [*'[]{},:"-019\n', "null", "true", "1.5", "1e999", "[]", "9" * 30]


def commits(rng):
    def change():
        action = rng.choice(journal.ACTIONS)
        data = b"".join(rng.choices([b"\n", b"\0", b"{}", b"00000000 2\n", b"\xff"], k=5))
        made = journal.Change(action, data, rng.randrange(99) * (action in ("append", "edit")))
        made.kept, made.displaces = rng.randrange(9), rng.sample(range(99), rng.randrange(3))
        return made

    roles = [rng.sample(["state", "log", "registry"], rng.randint(1, 3)) for _ in range(3)]
    return [journal.Commit("0123abcd", {role: change() for role in some}, True) for some in roles]


def facts(some):
    return [
        {
            role: (c.action, c.offset, c.data, c.kept, c.displaces)
            for role, c in commit.changes.items()
        }
        for commit in some
    ]


class Journals(unittest.TestCase):
    def test_one_that_is_cut_anywhere_gives_the_commits_before_the_cut(self):
        for seed in range(SEEDS):
            written = commits(rng := random.Random(seed))
            raw = journal_files.encode(written)
            self.assertEqual(facts(journal_files.decode(raw)), facts(written), seed)
            *before, last = map(journal.entry, written[: rng.randint(1, 3)])
            torn = last[: rng.randrange(len(last) - 1)] + rng.choice([b"", b"\x01" * 500])
            found = journal_files.decode(b"".join([journal.IDLE, *before, torn]))
            self.assertEqual(facts(found), facts(written[: len(before)]), seed)

    def test_a_wrong_byte_is_noticed_or_changes_no_commit(self):
        for seed in range(SEEDS):
            written = commits(rng := random.Random(seed))
            raw = bytearray(journal_files.encode(written))
            raw[rng.randrange(len(raw))] ^= 1 << rng.randrange(8)
            with contextlib.suppress(ValueError):
                self.assertEqual(facts(journal_files.decode(bytes(raw))), facts(written), seed)

    def test_a_mark_with_a_wrong_byte_is_no_mark(self):
        raw = journal.Mark("boot", 4096, 7).encode()
        self.assertEqual(journal.mark_of(raw).end, 4096)
        self.assertIsNone(journal.mark_of(raw.replace(b"4096", b"4097")))

    def test_a_garbled_header_with_a_right_checksum_is_read_or_refused(self):
        for seed in range(SEEDS):
            _, header, data = journal.entry(commits(rng := random.Random(seed))[0]).split(b"\n", 2)
            body = garbled(rng, [header.decode()], JUNK).encode() + b"\n" + data
            raw = b"\n%08x %d\n%b\n" % (binascii.crc32(body), len(body), body)
            with self.subTest(seed), contextlib.suppress(ValueError):
                (commit,) = journal_files.decode(raw)
                self.assertLessEqual(
                    {c.action for c in commit.changes.values()}, {*journal.ACTIONS}
                )


class GarbledPatches(unittest.TestCase):
    def test_one_is_applied_or_refused_and_leaves_the_old_document_alone(self):
        old = {"list": [1, {"a": 2}, 3], "map": {"a": [1], "b": 2}}
        new = {"list": [1, 3, 4], "map": {"a": [], "c": None}, "n": 1}
        line, as_text, applied = (
            patches.encode(patches.between(old, new)).decode(),
            json.dumps(old),
            0,
        )
        for seed in range(SEEDS):
            text = garbled(random.Random(seed), [line], JUNK)
            with self.subTest(text), contextlib.suppress(ValueError):
                patch = patches.decode(text.encode())
                patches.touched(patches.applied(old, patch), patch)
                applied += 1
            self.assertEqual(json.dumps(old), as_text, text)
        self.assertGreater(applied, SEEDS / 50)
