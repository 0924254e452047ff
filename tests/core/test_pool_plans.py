"""The plan parser and the dependency check, on examples and on seeded random plans."""

import graphlib
import json
import random
import unittest

from support.pools import task
from timer.core import inputs
from timer.core.errors import TimerError
from timer.core.pool import graph, plans
from timer.system.workspace import Workspace

CHECKOUT = Workspace("/no/such/project", "/no/such/project", is_git=False)
WORDS = ["api", "big-1/small-2", "../up", "café", "数", 'a "b"', "x\u2028y", "}{", "```", "a\nb"]
JUNK = [None, True, -1, 1.5, 1e300, "", " ", "x", "\0", "\ud800", [], [[]], [None], {}, {"a": 1}]


def read(text):
    return plans.Plan(plans.parse("plan", text), CHECKOUT)


def random_tasks(rng):
    optional = {
        "priority": lambda: rng.choice([-3, 0, 2.5, 7]),
        "complexity": lambda: rng.choice(["low", "medium", "high"]),
        "write_scopes": lambda: rng.sample(["src", "src/a.py", "docs", "."], 2),
        "blocked_by": lambda: rng.sample(WORDS, 2),
        "required_hashes": lambda: {"f": rng.randbytes(32).hex()},
        "estimated_tokens": lambda: rng.randrange(10**6),
    }
    return [
        task(name, description=rng.choice(WORDS))
        | {field: make() for field, make in optional.items() if rng.random() < 0.5}
        for name in rng.sample(WORDS, rng.randint(1, 5))
    ]


def save_somehow(rng, tasks):
    options = {"ensure_ascii": rng.random() < 0.5}
    text = rng.choice(
        [
            json.dumps(tasks, indent=rng.choice([None, 2, "\t"]), **options),
            json.dumps({"tasks": tasks}, indent=rng.choice([None, 4]), **options),
            rng.choice(["\n", "\n\n"]).join(json.dumps(entry, **options) for entry in tasks),
        ]
    )
    text = rng.choice(["{}", "{}\n", "\n{}\n \n", "```json\n{}\n```\n"]).format(text)
    text = text.replace("\n", rng.choice(["\n", "\r\n", "\r"]))
    return text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "utf-16-be"]))


class Properties(unittest.TestCase):
    def test_a_plan_means_the_same_however_it_is_saved(self):
        for seed in range(200):
            rng = random.Random(seed)
            tasks = random_tasks(rng)
            specs = read(inputs.decode("plan", save_somehow(rng, tasks))).specs.values()
            for given, spec in zip(tasks, specs, strict=True):
                self.assertEqual({field: spec[field] for field in given}, given, f"seed {seed}")

    def test_a_damaged_plan_is_refused_or_read_into_one_that_reads_as_itself(self):
        refused = 0
        for seed in range(600):
            rng = random.Random(seed)
            tasks = random_tasks(rng)
            if seed % 2:
                fields = list(read(json.dumps(tasks[0])).specs[tasks[0]["task_id"]])
                rng.choice(tasks)[rng.choice(fields)] = rng.choice(JUNK + [[junk] for junk in JUNK])
            text = json.dumps(tasks)
            if not seed % 2:
                at = rng.randrange(len(text))
                text = text[:at] + rng.choice(["", *'{}[]",:\n\\']) + text[at + rng.randrange(3) :]
            try:
                specs = read(text).specs
            except TimerError as error:
                self.assertEqual(error.code, "invalid", f"seed {seed}")
                refused += 1
            else:
                self.assertEqual(read(json.dumps([*specs.values()])).specs, specs, f"seed {seed}")
        self.assertTrue(100 < refused < 550, refused)

    def test_cycles_are_those_that_graphlib_finds(self):
        verdicts = set()
        for seed in range(300):
            rng = random.Random(seed)
            edges = {name: [b for b in "abcdefg" if rng.random() < 0.12] for name in "abcdefg"}
            expected = found = None
            try:
                graphlib.TopologicalSorter(edges).prepare()
            except graphlib.CycleError:
                expected = "cycle_detected"
            try:
                graph.check({name: {"blocked_by": blockers} for name, blockers in edges.items()})
            except TimerError as error:
                found = error.code
            self.assertEqual(found, expected, f"seed {seed}")
            verdicts.add(found)
        self.assertEqual(len(verdicts), 2)


class Examples(unittest.TestCase):
    def refusal(self, plan):
        with self.assertRaises(TimerError) as caught:
            read(plan if isinstance(plan, str) else json.dumps(plan))
        return str(caught.exception)

    def test_refusals_name_the_task_and_the_cause(self):
        line = json.dumps(task("a"))
        for plan, fragment in [
            (
                [task("a", write_scope=[])],
                'task "a": there is no field "write_scope"; did you mean',
            ),
            ([task("a", depends_on=[])], 'did you mean "blocked_by"'),
            ([task("a", max_retries=9)], "task config set max_retries"),
            ([task("a"), {"title": "x"}], "task number 2: task_id is missing"),
            ([task("a\0")], "holds a NUL"),
            ([task("a", write_scopes=["src\tests"])], "not a path"),
            ([task("a", complexity="huge")], "use one of low, medium, high"),
            ([task("a", blocked_by="b, c")], "must be a list"),
            ([task("a", blocked_by=[None])], "not null"),
            ([task("a", required_hashes={"f": "abc"})], "not a SHA-256"),
            ([task("a"), task("a", title="other")], "two different tasks have this id"),
            ({"tasks": [task("a")], "name": "x"}, '"name" beside "tasks"'),
            ([{}] * 10_001, "the limit is 10000"),
            ([], "no list of tasks"),
            (" \n", "is empty"),
            (f'{line}\n\n{{"task_id": }}\n', "line 3, column 13"),
            (f"[\n{line},\n]", "no comma before a closing bracket"),
        ]:
            self.assertIn(fragment, self.refusal(plan))

    def test_loose_spellings_with_one_meaning_are_read(self):
        loose = task(7, blocked_by=" a ", priority="2", complexity="High", estimated_tokens=-5)
        spec = read(json.dumps(loose | {"write_scopes": None})).specs["7"]
        fields = ("blocked_by", "priority", "complexity", "estimated_tokens", "write_scopes")
        self.assertEqual([spec[field] for field in fields], [["a"], 2, "high", 0, []])

    def test_scopes_are_normalised(self):
        for declared, scope in {
            "./src//api/": "src/api",
            "src\\api": "src/api",
            "docs/../src": "src",
            "/no/such/project/src": "src",
            "./": ".",
            "src/**/*.py": "src",
            "*.md": ".",
            "app/[id]": "app/[id]",
        }.items():
            plan = read(json.dumps(task("a", write_scopes=[declared])))
            self.assertEqual(plan.specs["a"]["write_scopes"], [scope])
            self.assertEqual(bool(plan.warnings), "*" in declared or declared[-1] in "/\\")

    def test_a_scope_outside_the_workspace_is_refused(self):
        for scope in ("..", "a/../../b", "/etc", "/no/such/project2", "~/x", "C:\\x", "../*"):
            self.assertIn("outside the workspace", self.refusal(task("a", write_scopes=[scope])))

    def test_a_chain_of_ten_thousand_needs_no_recursion(self):
        chain = {f"t{n}": {"blocked_by": [f"t{n + 1}"] * (n < 9999)} for n in range(10_000)}
        graph.check(chain)
        chain["t9999"]["blocked_by"] = ["t0"]
        with self.assertRaisesRegex(TimerError, r"t0 -> t1 .* \.\.\. -> t9999 -> t0"):
            graph.check(chain)
