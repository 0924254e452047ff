"""Which stored commands may run.

The state folder may be writable from a sandbox, so it never authorises a command by itself.
Approval is a digest in the `trusted` file beside the config file, where a sandbox cannot write.
"""

from __future__ import annotations

import hashlib
import json

from timer.core.errors import TimerError
from timer.core.names import key_of
from timer.core.stored_commands import starts_with_any
from timer.store import pools, user_files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from timer.core.records import Json, Series, StoredCommand, Timer
    from timer.store.store import Store
    from timer.store.transaction import Transaction

# Why a command may run.
APPROVED, DECLARED, ALLOWED, SANDBOXED = "approved", "declared", "allowed", "sandboxed"


def _digest(command: StoredCommand, record_id: str) -> str:
    facts = [command["argv"], command["cwd"], command["path"], record_id]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()


def _entries(store: Store) -> list[list[str]]:
    """Each line of the file: a digest, the record that it is for, and a tag for its store."""
    try:
        raw = store.disk.read(store.disk.resolve(store.paths.trusted)) or b""
    except OSError:
        return []
    entries = (line.split() for line in raw.decode(errors="replace").splitlines())
    return [entry for entry in entries if len(entry) == 3]


def grounds(tx: Transaction, command: StoredCommand, record_id: str) -> str | None:
    """Why the command may run, or None if it may not."""
    digest = _digest(command, record_id)
    if any(entry[0] == digest for entry in _entries(tx.store)):
        return APPROVED
    if _is_declared(tx, command, record_id):
        return DECLARED
    if starts_with_any(command["argv"], tx.settings["commands.allow"]):
        return ALLOWED
    return SANDBOXED if tx.settings["commands.sandbox"] else None


def _is_declared(tx: Transaction, command: StoredCommand, record_id: str) -> bool:
    jobs = [job for job in tx.settings["schedules.jobs"] if job.get("gate") == command["argv"]]
    return any(
        series["id"] == record_id
        and (series["namespace"], series["key"]) == (job.get("namespace", "default"), job["key"])
        for job in jobs
        for series in tx.state["series"]
    )


class Item:
    """A stored command, with the key by which `timer trust` names it."""

    def __init__(
        self, kind: str, key: str, namespace: str, record_id: str, command: StoredCommand
    ) -> None:
        self.kind = kind
        self.key = key
        self.namespace = namespace
        self.record_id = record_id
        self.command = command

    def view(self) -> Json:
        return {"kind": self.kind, "key": self.key, "namespace": self.namespace, **self.command}


def check_of(timer: Timer) -> Item:
    command = timer["condition"]["command"]
    return Item("when", key_of(timer), timer["namespace"], timer["id"], command)


def gate_of(series: Series) -> Item:
    return Item("gate", key_of(series), series["namespace"], series["id"], series["gate"])


def quality_gate_of(role: str, namespace: str, gate: StoredCommand) -> Item:
    """A pool's role is both the key and the record id of its gate."""
    return Item("quality_gate", role, namespace, role, gate)


def _scheduled(tx: Transaction) -> Iterator[Item]:
    for timer in tx.state["timers"]:
        if "condition" in timer and "command" in timer["condition"]:
            yield check_of(timer)
    for series in tx.state["series"]:
        if "gate" in series:
            yield gate_of(series)


def _quality_gates(tx: Transaction) -> Iterator[Item]:
    for role in pools.roles(tx.store):
        try:
            pool = pools.load(tx, role).pool
        except TimerError:  # Its gate cannot run either, and the others can still be approved.
            continue
        if gate := pool["settings"]["quality_gate"]:
            yield quality_gate_of(role, pool["namespace"], gate)


def inventory(tx: Transaction) -> list[Item]:
    """Every stored command that may yet be run."""
    return [*_scheduled(tx), *_quality_gates(tx)]


def approve(tx: Transaction, command: StoredCommand, record_id: str) -> None:
    """Record the user's approval, in place of the record's last one, and prune.

    Raises OSError where the config folder cannot be written, as in a sandbox.
    """
    new = [_digest(command, record_id), _record_tag(record_id), _store_tag(tx.store)]
    _rewrite(tx, lambda: [*_still_needed(tx, record_id), new])


def prune(tx: Transaction, ended: str | None = None) -> None:
    """Drop the approvals of commands that are gone, so that writing one back does not revive it.

    Pools are not loaded for this: name one as `ended` when its gate is switched off.
    """
    if _still_needed(tx, ended) != _entries(tx.store):
        try:
            _rewrite(tx, lambda: _still_needed(tx, ended))
        except (OSError, TimerError):  # As in a sandbox. The next caller outside one will do it.
            pass


def _still_needed(tx: Transaction, ended: str | None) -> list[list[str]]:
    """Other stores' entries, and this one's for pools and live commands, less those of `ended`."""
    ours, dropped = _store_tag(tx.store), ended and _record_tag(ended)
    live = {_digest(item.command, item.record_id) for item in _scheduled(tx)}
    # Until the commit has been made, these may yet live on.
    ending = {_record_tag(done["record"]["id"]) for done in tx.finished}
    return [
        [digest, record, store]
        for digest, record, store in _entries(tx.store)
        if store != ours
        or (
            record != dropped
            and (digest in live or record in ending or record.startswith(pools.PREFIX))
        )
    ]


def _rewrite(tx: Transaction, entries: Callable[[], list[list[str]]]) -> None:
    def change() -> bytes:
        return "".join(" ".join(entry) + "\n" for entry in entries()).encode()

    user_files.update(tx.store, tx.store.paths.trusted, change)


def _store_tag(store: Store) -> str:
    return hashlib.sha256(store.paths.state.encode(errors="replace")).hexdigest()[:12]


def _record_tag(record_id: str) -> str:
    # The id comes from the state folder, and must not be able to add lines to the file.
    return "".join(c if c.isascii() and c.isalnum() else "-" for c in record_id[:64]) or "-"
