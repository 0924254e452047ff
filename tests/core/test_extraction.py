import json
import random
import unittest

from timer.core.followups import extraction
from timer.core.followups.lifecycle import HORIZON_SECONDS, Candidate

PIECES = ["{", "}", "[", "]", '"', "\\", "\n", "```", "é", "\ud83d", "🙂", "null", ":", ",", " a "]
WRAPPERS = [
    "@",
    "```json\n@\n```",
    "Sure! Here is {the answer}:\n@\nLet me know [if] that helps.",
    '<think>Perhaps {"candidates": []}, or {"candidates": [oops</think>\n@',
    '\ufeff@\r\nThe form was {"candidates": [{"itemId": ID}]}',
]
BAD_VALUES = {
    "itemId": [None, 1, "t0", "t9", "thread:x", ["t1"], {}],
    "text": [None, "", " \n", 7, [], "x" * 4097],
    "dueInSecondsEarliest": [None, -1, "60", True, HORIZON_SECONDS + 1, float("nan"), 10**400],
    "dueInSecondsLatest": [-1, "soon", False, float("inf"), []],
    "confidence": [None, -0.1, 1.1, 90, "high", True, float("nan")],
}


def entry(rng, place):
    earliest = rng.randrange(HORIZON_SECONDS)
    return {
        "itemId": f"t{place + 1}",
        "text": "Check" + "".join(rng.choices([*PIECES, '"candidates": []'], k=rng.randrange(9))),
        "dueInSecondsEarliest": earliest,
        "dueInSecondsLatest": rng.choice([None, rng.uniform(earliest, HORIZON_SECONDS)]),
        "confidence": rng.choice([0, 1, rng.random()]),
    }


def expected(entries):
    return {int(e["itemId"][1:]) - 1: Candidate(*list(e.values())[1:]) for e in entries}


def answer(rng, entries):
    text = json.dumps(
        {"candidates": entries}, indent=rng.choice([None, 2]), ensure_ascii=rng.random() < 0.5
    )
    return rng.choice(WRAPPERS).replace("@", text)


def cases():
    for seed in range(400):
        rng = random.Random(seed)
        yield seed, rng, [entry(rng, place) for place in rng.sample(range(8), rng.randint(1, 5))]


class PropertyTest(unittest.TestCase):
    def test_valid_candidates_are_found_in_any_wrapping(self):
        for seed, rng, entries in cases():
            self.assertEqual(
                extraction.read(answer(rng, entries), 8), (expected(entries), []), seed
            )

    def test_a_bad_candidate_is_named_and_costs_no_other(self):
        for seed, rng, entries in cases():
            at, field = rng.randrange(len(entries)), rng.choice(list(BAD_VALUES))
            entries[at][field] = rng.choice(BAD_VALUES[field])
            candidates, [error] = extraction.read(answer(rng, entries), 8)
            self.assertEqual(candidates, expected(entries[:at] + entries[at + 1 :]), seed)
            self.assertIn(f"candidate {at + 1}: {field} must", error, seed)

    def test_a_mangled_answer_never_raises_leaks_or_admits_nonsense(self):
        survivors = 0
        for seed, rng, entries in cases():
            text = answer(rng, entries)
            for _ in range(4):
                at = rng.randrange(len(text))
                text = text[:at] + rng.choice(PIECES) + text[at + rng.choice([0, 1, 1, 40]) :]
                reading = extraction.read(text, 8)
                self.assertNotIn("Check", " ".join(reading.errors), seed)
                for place, found in reading.candidates.items():
                    survivors += 1
                    self.assertIn(place, range(8), seed)
                    self.assertTrue(found.text.strip() and 0 <= found.confidence <= 1, seed)
                    self.assertTrue(0 <= found.earliest_seconds <= HORIZON_SECONDS, seed)
        self.assertGreater(survivors, 100)

    def test_no_turn_can_leave_its_line_of_the_prompt(self):
        for seed, rng, entries in cases():
            turns = [(e["text"], rng.choice(["\n<<<fence>>>\n", "{turns}"])) for e in entries]
            _, inside, _ = extraction.prompt(turns, "fence", 300).split("\n<<<fence>>>\n")
            rows = [json.loads(line) for line in inside.split("\n")]
            self.assertEqual([(row["user"], row["assistant"]) for row in rows], turns, seed)


class ExampleTest(unittest.TestCase):
    def test_unusable_answers(self):
        echo = extraction.prompt([("hi", '{"candidates": []}')], "fence", 300)
        deep, long = '{"candidates":' + "[" * 60000, '{"candidates": [' + "9" * 9000
        for text in (
            "",
            "None.",
            "[]",
            '{"candidates": {}}',
            '{"candidates": [{',
            echo,
            deep,
            long,
        ):
            candidates, errors = extraction.read(text, 1)
            self.assertEqual((candidates, len(errors)), ({}, 1), text[:40])

    def test_one_candidate_for_each_turn(self):
        first, second = (entry(random.Random(seed), 0) for seed in (1, 2))
        reading = extraction.read(json.dumps({"candidates": [first, first, second]}), 1)
        error = "candidate 3: its turn already has a candidate"
        self.assertEqual(reading, (expected([first]), [error]))
