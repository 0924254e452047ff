"""Whatever a rule does to a document, its patch says so, and what is not committed is undone."""

import copy
import json
import random
import unittest
from unittest import mock

from support.slow import slow
from timer.store import journal, journal_files, patches, tracking

LIST_CHANGES = (
    lambda items, rng, new: items.append(new),
    lambda items, rng, new: items.insert(rng.randint(0, len(items)), new),
    lambda items, rng, new: items.extend([new, 1]),
    lambda items, rng, new: items.__iadd__([new]),
    lambda items, rng, new: items.reverse(),
    lambda items, rng, new: items.sort(key=json.dumps),
    lambda items, rng, new: items.__setitem__(slice(None), items[1:]),
    lambda items, rng, new: items.__delitem__(slice(None, -3)),
    lambda items, rng, new: items and items.remove(rng.choice(items)),
    lambda items, rng, new: items and items.pop(rng.randrange(len(items))),
    lambda items, rng, new: items and items.__setitem__(rng.randrange(len(items)), new),
)
DICT_CHANGES = (
    *[lambda fields, rng, new: fields.__setitem__(rng.choice("abc"), new)] * 4,
    lambda fields, rng, new: fields.setdefault(rng.choice("abc"), new),
    lambda fields, rng, new: fields.update(a=new),
    lambda fields, rng, new: fields.__ior__({"b": new}),
    lambda fields, rng, new: fields.pop(rng.choice("abc"), None),
    lambda fields, rng, new: "a" in fields and fields.__setitem__("c", fields.pop("a")),
)


def anything(rng, depth=2):
    kind = rng.randrange(5 if depth else 2)
    if kind < 2:
        return rng.choice([None, "text", rng.randrange(2, 99)])
    inner = [anything(rng, depth - 1) for _ in range(rng.randrange(4))]
    return inner if kind == 2 else dict(zip("abc", inner, strict=False))


def containers(value):
    if isinstance(value, dict | list):
        yield value
        for inner in value.values() if isinstance(value, dict) else value:
            yield from containers(inner)


def change(document, rng):
    for _ in range(rng.randrange(4)):
        found = list(containers(document))
        target = rng.choice(found[:3] if rng.random() < 0.3 else found)
        new = anything(rng)
        if rng.random() < 0.1:  # A rule may put a part of one record into another.
            part = rng.choice(found)
            new = part if all(inner is not target for inner in containers(part)) else new
        rng.choice(LIST_CHANGES if isinstance(target, list) else DICT_CHANGES)(target, rng, new)


def committed(stored, changed):
    return patches.applied(stored, patches.decode(patches.encode(patches.between(stored, changed))))


class Patches(unittest.TestCase):
    @slow
    def test_random_changes_commits_failures_and_other_writers(self):
        for seed in range(300):
            rng = random.Random(seed)
            stored, ours = {"records": [{"id": n, "a": []} for n in range(20)], "map": {}}, None
            for _ in range(30):
                ours = tracking.working_copy(stored, ours)
                self.assertEqual(ours, stored, seed)
                for _ in range(rng.randrange(3)):  # A transaction may commit more than once.
                    before, as_text = stored, json.dumps(stored)
                    change(ours, rng)
                    stored = committed(stored, ours)
                    self.assertEqual((stored, json.dumps(before)), (ours, as_text), seed)
                if rng.random() < 0.3:
                    change(ours, rng)
                if rng.random() < 0.3:
                    change(theirs := copy.deepcopy(stored), rng)
                    stored = committed(stored, theirs)

    def test_a_patch_has_only_the_records_that_changed(self):
        stored = {"records": [{"id": n} for n in range(1000)]}
        for ours in (copy.deepcopy(stored), tracking.working_copy(stored)):
            records = ours["records"]
            records[700]["done"] = True
            records.insert(300, {"id": "new"})
            del records[5:7]
            records.append({"id": "last"})
            given = [
                entry["id"] for *_, entries in patches.between(stored, ours) for entry in entries
            ]
            self.assertEqual(given, ["new", 700, "last"])

    def test_a_ctrl_c_in_the_middle_of_a_change_hides_no_later_one(self):
        stored = {"records": [{"id": 1}]}
        ours = tracking.working_copy(stored)
        with (
            mock.patch.object(tracking.TrackedDict, "touch_entry", side_effect=KeyboardInterrupt),
            self.assertRaises(KeyboardInterrupt),
        ):
            ours["records"][0]["id"] = 2
        ours = tracking.working_copy(stored, ours)
        ours["records"][0]["id"] = 3
        self.assertEqual(committed(stored, ours), {"records": [{"id": 3}]})

    def test_a_copy_of_a_tracked_record_is_a_plain_one(self):
        record = tracking.working_copy({"records": [{"laps": [1]}]})["records"][0]
        self.assertEqual({type(part) for part in containers(copy.deepcopy(record))}, {dict, list})

    def test_one_that_does_not_fit_is_refused(self):
        for step in (
            [["nope"], "a", 1],
            [["list"], 5, 1, []],
            [["list"], "a", 1],
            [[], "b"],
            [],
            7,
        ):
            with self.subTest(step), self.assertRaises(ValueError):
                patches.applied({"list": [1]}, [step])

    def test_true_is_not_1(self):
        changed = committed({"a": 1, "b": False}, {"a": True, "b": 0})
        self.assertEqual(json.dumps(changed), '{"a": true, "b": 0}')


class Edits(unittest.TestCase):
    def test_any_text_can_be_given_as_an_edit_of_any_other(self):
        rng = random.Random(0)
        for _ in range(2000):
            old, new = (bytes(rng.choices(b"ab", k=rng.randrange(8))) for _ in range(2))
            edit = journal.edit(old, journal.Change("replace", new))
            self.assertEqual(journal_files.edited(journal.Change("replace", old), edit).data, new)
