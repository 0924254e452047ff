"""Each format's reader, on seeded random plans and on damaged ones."""

import graphlib
import random
import re
import unittest

from support.plan_files import SAMPLES, WRITERS, Author, blockers, read, sample
from timer.core import inputs
from timer.core.errors import TimerError

JUNK = ["null", "[]", "{}", "true", "-1", "1e999", '""', '"\\ud800"', "[[1]]", "\0", "```", "1.1"]
JUNK += ["<!--", "T002", "\n- [ ] ", "\n  ", "\n# ", "(depends on T001-T999999)", "→"]


def waits_by_title(plan):
    """All that each task waits for, however indirectly."""
    direct, waits = blockers(plan), {}
    for name in graphlib.TopologicalSorter(direct).static_order():
        waits[name] = direct[name].union(*(waits[blocker] for blocker in direct[name]))
    titles = {name: spec["title"] for name, spec in plan.specs.items()}
    return {titles[name]: {titles[other] for other in others} for name, others in waits.items()}


class Properties(unittest.TestCase):
    maxDiff = None

    def test_a_plan_is_read_as_its_author_meant_it(self):
        for format, write in WRITERS.items():
            with self.subTest(format):
                for seed in range(150):
                    self.check(format, write, seed)

    def check(self, format, write, seed):
        author = Author(rng := random.Random(seed))
        text = write(author).replace("\n", rng.choice(["\n", "\r\n"]))
        plan = read(inputs.decode("plan", text.encode(rng.choice(["utf-8-sig", "utf-16"]))))
        items = [item for item in author.items if not item.is_done]
        meant = {item.title: {w.title for w in item.waits if not w.is_done} for item in items}
        self.assertEqual(waits_by_title(plan), meant, f"seed {seed}")
        self.assertEqual((plan.source["format"], plan.warnings), (format, []), f"seed {seed}")
        done = plan.source["left_out"].get("done", [])
        self.assertEqual((len(plan.specs), len(done)), (len(items), len(author.items) - len(items)))
        texts = {spec["title"]: spec["description"] for spec in plan.specs.values()}
        lost = [line for item in items for line in item.lines if line not in texts[item.title]]
        self.assertEqual(lost, [], f"seed {seed}")

    def test_a_damaged_plan_is_refused_or_can_be_finished(self):
        for path in sorted(SAMPLES.iterdir()):
            pieces, accepted = re.findall(r'"[^"\n]*"|\w+|\[\]|.', sample(path.name), re.S), 0
            for seed in range(400):
                rng, damaged = random.Random(seed), list(pieces)
                for _ in range(rng.randint(1, 3)):
                    damaged[rng.randrange(len(pieces))] = rng.choice(rng.choice([JUNK, pieces]))
                with self.subTest(path.name, seed=seed):
                    try:
                        plan = read("".join(damaged))
                    except TimerError as error:
                        self.assertIn(error.code, ("invalid", "cycle_detected"))
                        continue
                    accepted += 1
                    if plan.listing:
                        order = graphlib.TopologicalSorter(blockers(plan)).static_order()
                        self.assertCountEqual(order, plan.specs)
            self.assertGreater(accepted, 10, path.name)
