"""Other tools' plans for tests: the samples, and random ones together with what they mean."""

import json
from dataclasses import dataclass, field

from support.processes import ROOT
from timer.core.pool import plans
from timer.system.workspace import Workspace

SAMPLES = ROOT / "tests/fixtures/plans"
_CHECKOUT = Workspace("/no/such/project", "/no/such/project", is_git=False)
_WORDS = ["sow", "café", "数", 'a "b"', "`x.py`", "1.5", "{}", "a\\b", "#4", "_it_", "<b>", "&"]


def sample(name):
    return (SAMPLES / name).read_text(encoding="utf-8")


def read(text, file=None, tag=None):
    return plans.read("the plan", text, _CHECKOUT, (file, None, tag))


def blockers(plan):
    return {name: set(spec["blocked_by"]) for name, spec in plan.specs.items()}


@dataclass(eq=False)
class Item:
    """A task as its author means it. Titles are unique. `waits` is all that must come first."""

    title: str
    lines: list
    is_done: bool
    waits: set = field(default_factory=set)


class Author:
    """Writes a random plan in each format. Given the same seed, it writes the same one."""

    def __init__(self, rng, ticked=()):
        self.rng, self.items, self._ticked = rng, [], ticked

    def _item(self, waits=()):
        rng = self.rng
        title, *lines = (
            f"Do {' '.join(rng.sample(_WORDS, 2))} {rng.randbytes(4).hex()}"
            for _ in range(rng.randint(2, 4))
        )
        is_done = rng.random() < 0.3 or title in self._ticked
        self.items.append(Item(title, lines, is_done, set(waits)))
        return self.items[-1]

    def _some(self, most=4):
        return range(1, self.rng.randint(1, most) + 1)

    def _any_of(self, named):
        return self.rng.sample(list(named), self.rng.randint(0, min(2, len(named))))

    def _need(self, item, needs):
        """A stated dependency that is done is met, whatever it waited for."""
        item.waits.update(w for need in needs if not need.is_done for w in (need, *need.waits))

    def _json(self, document):
        return json.dumps(document, indent=self.rng.choice([None, 2]), ensure_ascii=False)

    def _box(self, item, lead="", indent=""):
        tick, bullet = self.rng.choice("xX"), self.rng.choice("-*+")
        rows = [f"{indent}{bullet} [{tick if item.is_done else ' '}] {lead}{item.title}"]
        rows += [f"{indent}  {self.rng.choice(['', '- '])}{line}" for line in item.lines]
        return "\n".join(rows) + self.rng.choice(["", "\n"])

    def _for_taskmaster(self, item, number, needs):
        spell = self.rng.choice([int, str])
        return {
            "id": spell(number),
            "title": item.title,
            "dependencies": list(map(spell, needs)),
            "description": item.lines[0],
            "details": "\n".join(item.lines[1:]) or None,
            "status": "done" if item.is_done else "pending",
        }

    def taskmaster(self):
        parents, tasks = {}, []
        for number in self._some():
            needs, parent, children, subtasks = self._any_of(parents), self._item(), {}, []
            self._need(parent, [parents[n] for n in needs])
            for position in self._some()[1:]:
                siblings, child = self._any_of(children), self._item(parent.waits)
                self._need(child, [children[n] for n in siblings])
                subtasks.append(self._for_taskmaster(child, position, siblings))
                child.is_done |= parent.is_done
                children[position] = child
            parent.waits.update(children.values())
            tasks.append(self._for_taskmaster(parent, number, needs) | {"subtasks": subtasks})
            parents[number] = parent
        self.rng.shuffle(tasks)
        return self._json(self.rng.choice([{"tasks": tasks}, {"master": {"tasks": tasks}}]))

    def beads(self):
        named, issues = {}, []
        for number in self._some(8):
            links = {n: self.rng.choice(["blocks", "related"]) for n in self._any_of(named)}
            item = named[f"s-{number}"] = self._item()
            self._need(item, [named[n] for n, kind in links.items() if kind == "blocks"])
            issues.append(
                {"id": f"s-{number}", "title": item.title, "issue_type": "task"}
                | {"description": item.lines[0], "notes": "\n".join(item.lines[1:])}
                | {"status": "closed" if item.is_done else "open"}
                | {"dependencies": [{"depends_on_id": n, "type": t} for n, t in links.items()]}
            )
        self.rng.shuffle(issues)
        return "\n".join(map(json.dumps, issues))

    def ralph(self):
        stories = []
        for number in self._some(12):
            item = self._item(self.items)
            stories.append(
                {"id": f"US-{number}", "title": item.title, "description": item.lines[0]}
                | {"acceptanceCriteria": item.lines[1:], "priority": number, "passes": item.is_done}
            )
        self.rng.shuffle(stories)
        return self._json({"project": "Beds", "userStories": stories})

    def swarm(self):
        named, tasks = {}, []
        for number in self._some(8):
            needs = self._any_of(named)
            item = named[f"big/{number}"] = self._item()
            item.is_done = False  # It has no way to say so.
            self._need(item, [named[n] for n in needs])
            tasks.append(
                {"task_id": f"big/{number}", "big_task_id": "big", "title": item.title}
                | {"description": item.lines[0], "anchors": item.lines[1:], "blocked_by": needs}
            )
        return self._json({"tasks": tasks})

    def _in_turn(self, start, mark, lead):
        """Boxes that follow `start` and each other, though marked neighbours go side by side."""
        rows, before, beside = [], list(start), []
        for number in self._some():
            is_marked = self.rng.random() < 0.5
            if not is_marked:
                before, beside = before + beside, []
            item = self._item(before)
            (beside if is_marked else before).append(item)
            rows.append(self._box(item, f"{lead(number)} {mark if is_marked else ''}"))
        return rows

    def spec_kit(self):
        stories = [f"User Story {number}" for number in self._some(3)]
        rows, trunk = ["# Tasks"], []
        for number, phase in enumerate(["Setup", *stories, "Polish"], 1):
            start = trunk if phase in stories else self.items
            rows.append(f"## Phase {number}: {phase}")
            rows += self._in_turn(start, "[P] ", lambda _: f"T{len(self.items):03}")
            trunk = trunk or list(self.items)
        return "\n".join(rows)

    def kiro(self):
        rows = ["# Implementation Plan"]
        for top in self._some():
            if self.rng.random() < 0.3:
                rows.append(self._box(self._item(self.items), f"{top}. "))
            else:
                rows.append(f"- [ ] {top}. Part {top}")
                rows += self._in_turn(self.items, "(P) ", f"{top}.{{}}".format)
        return "\n".join(rows)

    def checklist(self):
        rows = []
        for number in self._some(6):
            if self.rng.random() < 0.3:
                rows.append(f"## Part {number}")
            children = [self._item(self.items) for _ in self._some(3)[1:]]
            rows.append(self._box(self._item(self.items)))
            rows += [self._box(child, indent="  ") for child in children]
        return "\n".join(rows)


WRITERS = {
    "taskmaster": Author.taskmaster,
    "beads": Author.beads,
    "ralph": Author.ralph,
    "dsh-swarm": Author.swarm,
    "spec-kit": Author.spec_kit,
    "kiro": Author.kiro,
    "checklist": Author.checklist,
}
