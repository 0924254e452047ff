"""Reading and editing a host's commented JSON, on seeded files."""

import json
import random
import re
import unittest

from support.cron_samples import garbled
from timer.core.errors import TimerError
from timer.system.connection.commented_json import CommentedJson

SEEDS = 200
TEXTS = ["a", "timer", "http://x/*", "*/", 'q"', "\\", ",}", ", ]", "é", ""]


def value(rng, depth):
    kind = rng.randrange(4) if depth else 0
    if kind == 0:
        return rng.choice([*TEXTS, None, True, 2, 1.5])
    if kind == 1:
        return [value(rng, depth - 1) for _ in range(rng.randrange(3))]
    return table(rng, depth - 1)


def table(rng, depth=2):
    return {name: value(rng, depth) for name in rng.sample(TEXTS, rng.randrange(4))}


def changed(rng, old):
    new = {name: each for name, each in old.items() if rng.random() < 0.8}
    new |= {name: changed(rng, each) for name, each in new.items() if isinstance(each, dict)}
    return new | (table(rng, 1) if rng.random() < 0.5 else {})


def written(rng, document):
    """With numbered comments between its tokens, and some trailing commas."""
    tokens = re.findall(r'"(?:[^"\\]|\\.)*"|[\w.]+|\S', json.dumps(document, ensure_ascii=False))
    text = rng.choice(["", "\ufeff"])
    for number, token in enumerate(tokens):
        if token in "]}" and tokens[number - 1] not in "[{" and rng.random() < 0.3:
            text += ","
        remark = f"<{number}> {rng.choice(['', '{', '}', ',', chr(34), '//'])}"
        text += rng.choice(["", " ", "\n  ", "\r\n\t", f"/*{remark}*/", f" //{remark}\n"]) + token
    return text


class Properties(unittest.TestCase):
    def test_an_edit_gives_what_was_wanted_and_keeps_every_comment(self):
        for rng in map(random.Random, range(SEEDS)):
            text = written(rng, old := table(rng))
            file, wanted = CommentedJson("f", text.encode()), changed(rng, old)
            self.assertEqual((file.object, file.becoming(old)), (old, text.encode()), text)
            edited = file.becoming(wanted)
            self.assertEqual(CommentedJson("f", edited).object, wanted, text)
            self.assertCountEqual(*(re.findall(rb"<\d+>", raw) for raw in (edited, text.encode())))

    def test_a_garbled_file_is_refused_or_can_be_edited(self):
        accepted = 0
        for rng in map(random.Random, range(SEEDS)):
            text = garbled(rng, [written(rng, table(rng))], [*'{}[],:"\\\n\0', "//", "/*", "*/"])
            with self.subTest(text):
                try:
                    file = CommentedJson("f", text.encode())
                    edited = file.becoming(wanted := changed(rng, file.object))
                except TimerError as error:
                    self.assertEqual(error.code, "invalid")
                    continue
                accepted += 1
                self.assertEqual(CommentedJson("f", edited).object, wanted)
        self.assertGreater(accepted, SEEDS / 20)
