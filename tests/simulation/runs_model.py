"""What must hold of runs, judged by the children that really started and how they really ended."""

from collections import Counter
from datetime import datetime
from itertools import pairwise

from simulation.verdicts import DONE, GIVEN_UP, LOST, MARKED, TURNS, UNMARKED, WASTED, require

MOST_PARALLEL = 3
_CANCEL_WAITS_SECONDS = 5
_RESET_SECONDS = 60  # A host names only the minute.


class Order:
    """What somebody asked `timer run` for."""

    def __init__(self, key, retries, when):
        self.key, self.retries = key, retries
        self.times = when.get("times")
        self.interval = self.times and int(when["every"][:-1])
        self.is_confirmed = self.is_cancelled = self.is_seen_out = False
        self.endings = self.cancels = 0
        self.children = []

    def confirm(self, reply):
        self.is_confirmed = True


class Child:
    def __init__(self, order, run_id, process, began_at):
        self.order, self.run_id, self.process, self.began_at = order, run_id, process, began_at
        self.outcome = "cut off"
        self.told_to_wait_until = 0
        self.has_lost_power = False  # Since it started.

    @property
    def has_lost_its_keeper(self):
        keeper = self.process.parent
        return keeper.was_killed or keeper.is_told_to_stop

    @property
    def is_known(self):
        """Whether its keeper was able to note how it ended, if it did not live to commit that."""
        keeper = self.process.parent
        if self.process.seen is None:
            return False
        _, transactions, faults = self.process.seen
        if not self.has_lost_its_keeper:
            return True
        is_noted = keeper.transactions > transactions and keeper.faults == faults
        return is_noted and not self.has_lost_power


def _instant(text):
    return datetime.fromisoformat(text).timestamp()


class RunsModel:
    def __init__(self, tally, clock):
        self._tally, self._clock = tally, clock
        self._orders = {}
        self._children = []
        self._told = set()
        self.keepers = {}  # By run.

    def order(self, retries, when):
        key = f"r{len(self._orders)}"
        return self._orders.setdefault(key, Order(key, retries, when))

    def live(self):
        """Roughly, to aim at."""
        confirmed = (o for o in self._orders.values() if o.is_confirmed and not o.is_cancelled)
        return [order for order in confirmed if order.endings < (order.times or 1)]

    # As it happens

    def cancelling(self, order):
        """Returns what to do with the reply. Only the cancel that ends a run waits for it."""
        order.cancels, began = order.cancels + 1, self._clock.since_boot

        def replied(reply):
            order.is_cancelled = True
            is_prompt = self._clock.since_boot - began < _CANCEL_WAITS_SECONDS
            if reply["event"] == "cancelled" and is_prompt and order.cancels == 1:
                order.is_seen_out = True
                alive = [child for child in order.children if child.process.is_alive]
                require(not alive, "it still runs after its cancel:", order.key)

        return replied

    def started(self, key, run_id, process, *, is_turn):
        order = self._orders[key]
        require(not order.is_seen_out, "it started after its cancel:", key)
        alive = [child.order for child in self._children if child.process.is_alive]
        require(order not in alive, "two at once of", key, column=UNMARKED)
        wanted = [each for each in (*alive, order) if not each.cancels]
        require(len(wanted) <= MOST_PARALLEL, "more at once than runs.max_parallel")
        earlier = [child for child in order.children if child.run_id == run_id or not order.times]
        counted = [child for child in earlier if child.outcome != "limited"]
        require(len(counted) <= order.retries, "started too often:", key, column=UNMARKED)
        done = [child for child in earlier if child.outcome == "succeeded"]
        is_known = any(child.is_known and child.process.seen[0].ok for child in done)
        require(not is_known, "started again after a success:", key, column=UNMARKED)
        if earlier and earlier[-1].told_to_wait_until and earlier[-1].is_known:
            self._check_reset(earlier[-1])
        self._tally[TURNS] += is_turn
        self._tally[WASTED] += is_turn and bool(done or order.is_cancelled)
        child = Child(order, run_id, process, self._clock.wall)
        order.children.append(child)
        self._children.append(child)
        return child

    def _check_reset(self, refused):
        """Another run's refusal, if it is recorded later, may name a sooner time."""
        named = (child.told_to_wait_until for child in self._children)
        until = min(at for at in named if at + _RESET_SECONDS > refused.began_at)
        require(self._clock.wall >= until, "started before the limit's reset:", refused.order.key)

    def lose_power(self):
        for child in self._children:
            child.has_lost_power = True

    def told(self, event):
        is_repeat = event["event_id"] in self._told
        require(not is_repeat or event.get("redelivery"), "told twice:", event, column=UNMARKED)
        self._told.add(event["event_id"])
        if "run" in event and not is_repeat and event["event"] != "notice":
            self._orders[event["key"]].endings += event.get("trigger") != "manual"

    # In the morning

    def judge(self, log, ledger):
        starts = {row["run_id"]: row for row in ledger if row["row"] == "start"}
        ends = {row["run_id"]: row for row in ledger if row["row"] == "end"}
        rows = Counter(row["row"] for row in ledger)
        is_paired = starts.keys() == ends.keys() and rows["start"] == rows["end"] == len(ends)
        require(is_paired, "a run has no ending, or two")
        unlisted = {child.run_id for child in self._children} - starts.keys()
        require(not unlisted, "a child started for no run on record:", unlisted)
        wakes = [event for event in log if event["event"] in ("expired", "tick")]
        for order in self._orders.values():
            runs = [starts[run] | ends[run] for run in starts if starts[run]["key"] == order.key]
            made = [run for run in runs if run["outcome"] not in ("skipped", "missed")]
            self._judge_order(order, runs, made)
            for run in made:
                self._judge_run(order, run)
                self._judge_telling(order, run, [e for e in wakes if e["run_id"] == run["run_id"]])

    def _judge_order(self, order, runs, made):
        count = sum(not order.times or run["trigger"] != "manual" for run in made)
        require(count <= (order.times or 1), "too many runs of", order.key, column=UNMARKED)
        if order.is_confirmed and not order.cancels:
            require(count == (order.times or 1), "lost: a run of", order.key, column=LOST)
        slots = [run for run in runs if run["trigger"] != "manual"] if order.times else []
        for one, following in pairwise(slots):
            last = _instant(one.get("through", one["scheduled_at"]))
            gap = _instant(following["scheduled_at"]) - last
            require(gap > 0, "a slot came twice:", following, column=UNMARKED)
            require(gap <= order.interval + 1, "lost: the slot before", following, column=LOST)

    def _judge_run(self, order, run):
        outcome = run["outcome"]
        children = [child for child in order.children if child.run_id == run["run_id"]]
        successes = sum(child.outcome == "succeeded" for child in children)
        if outcome == "cancelled":
            require(order.cancels, "lost: nobody cancelled", run, column=LOST)
            return
        if successes > 1:
            require(
                run.get("attempts", 1) >= successes, "an unmarked repeat:", run, column=UNMARKED
            )
            self._tally[MARKED] += successes - 1
        self._tally[DONE if outcome == "succeeded" else GIVEN_UP] += 1
        if outcome != "succeeded":
            has_tried = run.get("attempts", 1) > order.retries and "to start" not in run["summary"]
            # Only the keeper that saw a limit may give a one-shot its approval back.
            is_unapproved = "never approved" in run["summary"] and not order.times
            is_excused = is_unapproved and any(
                c.has_lost_its_keeper for c in children if c.outcome == "limited"
            )
            require(has_tried or is_excused, "lost: it ended with attempts left:", run, column=LOST)
        # Each keeper that died may have used one attempt, of which there is no child to show.
        keepers = self.keepers.get(run["run_id"], ())
        deaths = sum(keeper.was_killed or keeper.is_told_to_stop for keeper in keepers)
        real = sum(child.outcome != "limited" for child in children)
        require(run.get("attempts", 1) <= real + deaths, "lost: an attempt of", run, column=LOST)
        is_last_real = children and run.get("attempts", 1) == real
        if outcome == "unknown":
            is_known = is_last_real and children[-1].is_known and children[-1].outcome != "limited"
            require(deaths and not is_known, "unknown, though its ending was seen:", run)
        elif outcome == "succeeded":
            require(children and children[-1].outcome == outcome, "overstated:", run, column=LOST)
        elif is_last_real and children[-1].process.seen:
            require(not children[-1].process.seen[0].ok, "a success is called a failure:", run)

    def _judge_telling(self, order, run, events):
        if run["outcome"] != "cancelled":
            said = [event["run"]["outcome"] for event in events]
            require(said == [run["outcome"]], "not one event for", run, said)
            is_told = events[0]["event_id"] in self._told or order.cancels
            require(is_told, "lost: nobody was told of", run, column=LOST)
