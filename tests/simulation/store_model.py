"""What must hold after every step, worked out from replies and raw files alone.

The model shares no logic with Timer. It keeps its own copy of everything ever logged, so it can
tell when compaction or a crash has taken something away.
"""

import collections
import functools
import itertools
import json

from simulation.verdicts import DONE, LOST, MARKED, UNMARKED, require

WAKE_KINDS = ("expired", "tick", "alert", "followup", "notice")
ENDINGS = ("expired", "cancelled", "completed")
HOOK, FOLDER, WORKER = "daemon-hook:/hook", "wake-dir:/wake", "worker"


def document(read, role):
    """A document with its patches, as docs/storage.md describes them."""
    value = json.loads(read(role) or "{}")
    for line in read(role + ".patches").splitlines()[1:]:
        for path, place, *rest in json.loads(line)["patch"]:
            holder = functools.reduce(lambda outer, key: outer[key], path, value)
            if len(rest) == 2:
                holder[place : place + rest[0]] = rest[1]
            elif rest:
                holder[place] = rest[0]
            else:
                del holder[place]
    return value


def live_records(read):
    state = document(read, "state")
    records = state.get("timers", []) + state.get("series", [])
    for tag in (record["payload"] for record in records if isinstance(record["payload"], str)):
        require(
            json.loads(read(f"payload-{tag}") or "{}").get("payload"),
            "lost: a payload",
            column=LOST,
        )
    return records


class Model:
    def __init__(self, tally):
        self.tally = tally
        self.log = b""
        self.events = {}  # By id, each with its position in all that was ever logged.
        self.live = set()  # Ids of the timers and series that have started and not ended.
        self.ticks = collections.Counter()
        self.slots = {}
        self.followups = set()
        self.promised = []  # (id of a record, kind of event) that a reply has reported.
        self.owed = {HOOK: set(), FOLDER: set(), WORKER: set()}
        self.handed_over = set()  # Events that the hook has accepted or skipped.
        self.dropped = set()
        self.leases = {}  # Event id: (lease id, until), for the worker.
        self.acked, self.perhaps_acked = set(), set()
        self.ledger, self.runs, self.suppressed = b"", {}, set()
        self.task_states, self.task_leases, self.completed = {}, {}, set()

    # What the driver saw

    def hook_called(self, event, accepted):
        event_id = event["event_id"]
        repeated = event_id in self.handed_over
        require(
            not repeated or event.get("redelivery"), "an unmarked repeat:", event, column=UNMARKED
        )
        if accepted:
            self.tally[MARKED if repeated else DONE] += 1
            self.handed_over.add(event_id)

    def claimed(self, claim, now, seconds):
        event_id = claim["delivery"]["event_id"]
        require(
            event_id not in self.acked,
            "an acknowledged event came back:",
            event_id,
            column=UNMARKED,
        )
        _, until = self.leases.get(event_id, (None, now))
        require(until <= now, "two holders:", event_id)
        self.leases[event_id] = claim["lease_id"], now + seconds

    def answered(self, verb, event_id, lease_id, result, until):
        """`result` is the reply's event, an error code, or None after a crash."""
        current = self.leases[event_id][0] == lease_id
        if result in ("acked", "nacked", "renewed"):
            require(current, "a stale lease was honoured:", verb, event_id)
        if result == "acked":
            self.acked.add(event_id)
        elif verb == "ack" and result != "lease_mismatch":
            self.perhaps_acked.add(event_id)
        elif current and result != "lease_mismatch":
            certain = result == "renewed"
            self.leases[event_id] = lease_id, until if certain else 0

    def task_claimed(self, claim):
        self.task_leases[claim["task"]["task_id"]] = claim["lease_id"]

    def task_answered(self, task_id, lease_id, reply):
        require(self.task_leases[task_id] == lease_id, "a stale lease was honoured:", task_id)
        if reply["event"] == "completed":
            require(
                task_id not in self.completed,
                "a task was completed twice:",
                task_id,
                column=UNMARKED,
            )
            self.tally[DONE] += 1
            self.completed.add(task_id)

    # What the files say

    def check_pool(self, pool):
        tasks = {task["task_id"]: task for task in pool.get("tasks", ())}
        states = {task_id: task["status"] for task_id, task in tasks.items()}
        logged = {task_id: self.task_states.get(task_id, "pending") for task_id in tasks}
        require(states == logged, "the pool and the log disagree:", states, logged)
        require(
            all(states.get(t) == "completed" for t in self.completed),
            "lost: a completion",
            column=LOST,
        )
        held = [task for task in tasks.values() if task["status"] in ("claimed", "running")]
        scopes = [task["write_scopes"][0] + "/" for task in held]
        overlap = any(a.startswith(b) for a, b in itertools.permutations(scopes, 2))
        require(not overlap, "two holders of one scope:", scopes)
        blockers = {states[blocker] for task in held for blocker in task["blocked_by"]}
        require(blockers <= {"completed"}, "a task is held before its blockers are done")

    def check(self, read, read_next_door, wake_files):
        registry = document(read, "registry") or {"compacted_bytes": 0, "consumers": {}}
        self._check_log(read("log"), registry["compacted_bytes"])
        stored = [record["id"] for record in live_records(read) + live_records(read_next_door)]
        require(sorted(stored) == sorted(self.live), "the state and the log disagree")
        for promise in self.promised:
            require(
                any((e["id"], e["event"]) == promise for _, e in self.events.values()),
                "lost:",
                promise,
                column=LOST,
            )
        self.promised = []
        self._check_ledger(read("ledger"), document(read, "state").get("series", []))
        dead = document(read, "dead").get("events", ())
        for name, consumer in registry["consumers"].items():
            if name in self.owed:
                letters = {d["event"]["event_id"] for d in dead if d["consumer"] == name}
                self._check_consumer(
                    name, consumer, registry["compacted_bytes"], letters, wake_files
                )

    def _check_log(self, log, base):
        kept = self.log[base:]
        require(
            base <= len(self.log) and log.startswith(kept),
            "the log lost or changed an event",
            column=LOST,
        )
        for line in log[len(kept) :].splitlines(keepends=True):
            self._take(json.loads(line))
            self.log += line

    def _take(self, event):
        event_id, kind, source = event["event_id"], event["event"], event["id"]
        require(
            event_id not in self.events, "an event id was logged twice:", event_id, column=UNMARKED
        )
        self.events[event_id] = len(self.log), event
        if kind == "started":
            self.live.add(source)
        elif kind in ENDINGS:
            require(source in self.live, "a second ending:", event, column=UNMARKED)
            self.live.remove(source)
        elif kind == "tick":
            self.ticks[source] += 1
            require(event["tick"] == self.ticks[source], "a tick was skipped or doubled:", event)
            if event["trigger"] != "manual":
                require(
                    event["scheduled_at"] > self.slots.get(source, ""),
                    "a slot fired twice:",
                    event,
                    column=UNMARKED,
                )
                self.slots[source] = event["scheduled_at"]
        elif kind == "task" and "task_id" in event:
            was = self.task_states.get(event["task_id"])
            require(
                event["status"] != "claimed" or was not in ("claimed", "running"),
                "two holders:",
                event,
            )
            self.task_states[event["task_id"]] = event["status"]
        elif kind == "followup":
            ids = {item["id"] for item in event["items"]}
            require(not ids & self.followups, "a follow-up was sent twice:", event, column=UNMARKED)
            self.followups |= ids
        if kind in WAKE_KINDS:
            for owed in self.owed.values():
                owed.add(event_id)

    def _check_ledger(self, ledger, live_series):
        require(ledger.startswith(self.ledger), "the ledger lost a row", column=LOST)
        for row in map(json.loads, ledger[len(self.ledger) :].splitlines()):
            if row["row"] == "start":
                require(
                    row["run_id"] not in self.runs, "a run started twice:", row, column=UNMARKED
                )
                self.runs[row["run_id"]] = "open"
            elif row["row"] == "end":
                require(self.runs[row["run_id"]] == "open", "a run ended twice:", row)
                require(row.get("event_id") in (None, *self.events), "a run's tick is lost:", row)
                self.runs[row["run_id"]] = "ended"
            elif row["outcome"] in ("suppressed", "withdrawn"):  # By quiet hours; by a cancel.
                self.suppressed.add((row["consumer"], row["run_id"]))
        self.ledger = ledger
        under_way = {series["run"]["run_id"] for series in live_series if "run" in series}
        require(
            {run for run in self.runs if self.runs[run] == "open"} == under_way,
            "a run has no ending",
        )

    def _check_consumer(self, name, consumer, base, dead_letters, wake_files):
        """Each wake event is pending, delivered, deliberately suppressed or a dead letter."""
        for event_id in dead_letters & self.leases.keys() if name == WORKER else ():
            self.leases[event_id] = None, 0  # Its lease is over, even if the clock is set back.
        still_open = {entry["event_id"] for entry in consumer["open"]}
        for event_id in list(self.owed[name]):
            position, event = self.events[event_id]
            if (
                event_id in still_open
                or position
                >= base + consumer.get("lanes", {}).get(event.get("ref", ""), consumer["scan"])
                or event_id in dead_letters
            ):
                continue
            if name == WORKER:
                delivered = event_id in self.acked or event_id in self.perhaps_acked
            elif name == HOOK:
                delivered = event_id in self.handed_over
            else:
                delivered = any(event_id in file and file.endswith(".json") for file in wake_files)
            suppressed = (name, event.get("run_id")) in self.suppressed
            require(
                delivered or suppressed or event_id in self.dropped,
                f"{name} lost",
                event,
                column=LOST,
            )
            self.owed[name].remove(event_id)
