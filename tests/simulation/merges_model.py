"""What must hold of `task run`, judged by the workers that started and by the branch itself."""

from collections import Counter

from simulation.verdicts import DONE, LOST, MARKED, TURNS, UNMARKED, WASTED, require

MAX_RETRIES = 2
BAD = ("failed", "hung", "idle", "broken")  # Kinds of attempt that must never land.
_HARMLESS = ("plain", "committed")  # Those that nothing can conflict with, or turn red.


class Attempt:
    def __init__(self, task_id, kind, process):
        self.task_id, self.kind, self.process = task_id, kind, process
        self.is_finished = self.was_gated = False


class MergesModel:
    def __init__(self, tally, repository):
        self._tally, self._repository = tally, repository
        self.blockers = {}  # By task.
        self._confirmed, self._may_be_cancelled, self._cancelled = set(), set(), set()
        self._attempts = {}  # By the line that each writes.
        self._green = []  # What the gate has passed.
        self._too_late = {}  # By task: how much of that it had passed when the task was cancelled.
        self._landed = {}  # The commit, by task.
        self._tip, self._lines = None, []

    def plan(self, blockers):
        self.blockers[task_id := f"t{len(self.blockers)}"] = blockers
        return task_id

    def confirm(self, task_id):
        self._confirmed.add(task_id)

    def unfinished(self):
        return sorted(self._confirmed - self._landed.keys() - self._cancelled)

    def cancelling(self, task_id):
        """Returns what to do with the reply."""
        self._may_be_cancelled.add(task_id)

        def replied(reply):
            self._cancelled.add(task_id)
            self._too_late.setdefault(task_id, len(self._green))

        return replied

    def _made_for(self, task_id):
        return [attempt for attempt in self._attempts.values() if attempt.task_id == task_id]

    def started(self, task_id, kind, checkout, process, is_turn):
        """Returns the line that it is to write."""
        require(task_id not in self._landed, "started again once merged:", task_id, column=UNMARKED)
        earlier = self._made_for(task_id)
        is_rivalled = any(a.process.is_alive and not a.process.is_told_to_stop for a in earlier)
        require(not is_rivalled, "two workers at once on", task_id, column=UNMARKED)
        was_queued = any(each.was_gated and each.kind in _HARMLESS for each in earlier)
        require(not was_queued, "work in the queue is done again:", task_id, column=UNMARKED)
        require(set(checkout) <= set(self._lines), "a checkout has leftovers:", checkout)
        has_blockers = set(self.blockers[task_id]) <= {name for name, _ in checkout}
        require(has_blockers, "a checkout lacks a blocker's work:", task_id)
        if is_turn and kind != "limited":
            self._tally[TURNS] += 1
            self._tally[WASTED] += task_id in self._cancelled or self._has_sound_work(task_id)
        line = f"{task_id}.{len(earlier) + 1}"
        self._attempts[line] = Attempt(task_id, kind, process)
        return line

    def _has_sound_work(self, task_id):
        return any(a.is_finished and a.kind in _HARMLESS for a in self._made_for(task_id))

    def finished(self, line):
        attempt = self._attempts[line]
        self._tally[MARKED] += self._has_sound_work(attempt.task_id)
        attempt.is_finished = True

    def gated(self, lines):
        """The gate's verdict. Two rivals are each sound alone, and merge with no conflict."""
        for _, line in lines:
            if line in self._attempts:
                self._attempts[line].was_gated = True
        kinds = Counter(name.partition("-")[0] for name, _ in lines)
        if is_green := not kinds["broken"] and kinds["rival"] <= 1:
            self._green.append(lines)
        return is_green

    def look(self, *, is_by_hand=False):
        """Check the branch's last move, if it has moved. Returns the task that has landed."""
        if (tip := self._repository.tip()) == self._tip:
            return None
        old, had = self._tip, self._lines
        self._tip, self._lines = tip, self._repository.lines(tip)
        if is_by_hand or old is None:
            return None
        parent, task_id = self._repository.first_parent_and_task(tip)
        is_kept = parent == old and set(had) <= set(self._lines)
        require(is_kept, "lost: what was on the branch before", task_id, column=LOST)
        require(task_id not in self._landed, "merged twice:", task_id, column=UNMARKED)
        passed = self._green[: self._too_late.get(task_id)]
        require(self._lines in passed, "the branch moved to what no gate passed:", task_id)
        new = {line for _, line in (Counter(self._lines) - Counter(had))}
        made = [self._attempts[line] for line in new]
        is_whole = len(made) == 1 and made[0].is_finished and made[0].task_id == task_id
        require(is_whole, "what landed is not one finished attempt:", task_id, new)
        self._landed[task_id] = tip
        self._tally[DONE] += 1
        return task_id

    def run_ended(self, reply):
        completed = reply["counts"]["completed"]
        require(completed <= len(self._landed), "overstated:", reply["counts"], column=LOST)

    def judge(self, tasks, log):
        listed = {task["task_id"]: task for task in tasks}
        require(self._confirmed <= listed.keys(), "lost: a planned task", column=LOST)
        moves = Counter(
            (e["task_id"], e["status"]) for e in log if "task_id" in e and "status" in e
        )
        for task_id, task in listed.items():
            if task["status"] == "cancelled":
                require(task_id in self._may_be_cancelled, "lost: cancelled", task_id, column=LOST)
                continue
            require(task_id in self._landed, "lost: not on the branch:", task, column=LOST)
            require(task["status"] == "completed", "merged, but not completed:", task)
            require(moves[task_id, "completed"] == 1, "completed twice:", task_id, column=UNMARKED)
            made = self._made_for(task_id)
            require(moves[task_id, "claimed"] >= len(made), "an attempt is not on record:", task_id)
            at_fault = sum(a.kind not in (*_HARMLESS, "limited") for a in made)
            failures = moves[task_id, "failed"] + moves[task_id, "blocked"]
            require(failures <= at_fault, "a fault of the machine used an attempt of", task_id)
