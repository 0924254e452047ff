"""Which stored commands may run.

The state folder may be writable from a sandbox, so it never authorises a command by itself.
Approval is a digest in the `trusted` file beside the config file, where a sandbox cannot write.
"""

from __future__ import annotations

import hashlib
import json

from timer.core.documents import POOL, STATE
from timer.core.errors import TimerError
from timer.core.stored_commands import (
    OwnedCommand,
    check_of,
    gate_of,
    quality_gate_of,
    starts_with_any,
)
from timer.store import user_files
from timer.store.failures import is_passing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from timer.store.store import Store
    from timer.store.transaction import Transaction

_POOL_PREFIX = f"{POOL.role}-"
# Why a command may run.
APPROVED, DECLARED, ALLOWED, SANDBOXED = "approved", "declared", "allowed", "sandboxed"


class _Approval:
    """A line of the file: a digest, the record that it is for, and a tag for its store."""

    def __init__(self, digest: str, record: str, store: str) -> None:
        self.digest = digest
        self.record, _, self.kind = record.partition(":")
        self.store = store

    def fits(self, owned: OwnedCommand) -> bool:
        if self.kind:
            is_its_kind = self.kind == owned.kind
        else:  # 0.9.0 wrote no kind, but only a pool's id starts like that.
            is_its_kind = self.record.startswith(_POOL_PREFIX) == (owned.kind == "quality_gate")
        return is_its_kind and self.digest == _digest(owned)

    def line(self) -> str:
        record = f"{self.record}:{self.kind}" if self.kind else self.record
        return f"{self.digest} {record} {self.store}\n"


def _digest(owned: OwnedCommand) -> str:
    command = owned.command
    facts = [command["argv"], command["cwd"], command["path"], owned.record_id]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()


def _approvals(store: Store) -> list[_Approval]:
    try:
        raw = store.disk.read(store.disk.resolve(store.paths.trusted)) or b""
    except OSError as error:
        if is_passing(error):
            raise
        return []
    entries = (line.split() for line in raw.decode(errors="replace").splitlines())
    return [_Approval(*entry) for entry in entries if len(entry) == 3]


def grounds(tx: Transaction, owned: OwnedCommand) -> str | None:
    """Why the command may run, or None if it may not."""
    record = _record_tag(owned.record_id)
    if any(found.record == record and found.fits(owned) for found in _approvals(tx.store)):
        return APPROVED
    if owned.kind == "gate" and _is_declared(tx, owned):
        return DECLARED
    if starts_with_any(owned.command["argv"], tx.settings["commands.allow"]):
        return ALLOWED
    return SANDBOXED if tx.settings["commands.sandbox"] else None


def _is_declared(tx: Transaction, gate: OwnedCommand) -> bool:
    return any(
        (job.get("namespace", "default"), job["key"], job.get("gate"))
        == (gate.namespace, gate.key, gate.command["argv"])
        for job in tx.settings["schedules.jobs"]
    )


def _scheduled(tx: Transaction) -> Iterator[OwnedCommand]:
    for timer in tx.document(STATE)["timers"]:
        if "condition" in timer and "command" in timer["condition"]:
            yield check_of(timer)
    for schedule in tx.document(STATE)["series"]:
        if "gate" in schedule:
            yield gate_of(schedule)


def _quality_gate(tx: Transaction, pool_id: str) -> list[OwnedCommand]:
    record = tx.document(POOL, pool_id)
    gate = record["settings"]["quality_gate"]
    return [quality_gate_of(pool_id, record["namespace"], gate)] if gate else []


def inventory(tx: Transaction) -> list[OwnedCommand]:
    """Every stored command that may yet be run."""
    found = list(_scheduled(tx))
    for pool_id in tx.store.roles(POOL):
        try:
            found += _quality_gate(tx, pool_id)
        except TimerError:  # Its gate cannot run either, and the others can still be approved.
            continue
    return found


def approve(tx: Transaction, owned: OwnedCommand) -> None:
    """Record the user's approval. The one that it replaces goes only once the commit is made.

    Raises OSError where the config folder cannot be written, as in a sandbox.
    """
    record = f"{_record_tag(owned.record_id)}:{owned.kind}"
    new = _Approval(_digest(owned), record, _store_tag(tx.store))
    if new.line() not in (approval.line() for approval in _approvals(tx.store)):
        tx.afterwards(prune, owned.record_id if owned.kind == "quality_gate" else None)
        _rewrite(tx, lambda: [*_approvals(tx.store), new])


def prune(tx: Transaction, pool_id: str | None = None) -> None:
    """Drop the approvals of commands that are gone, so that writing one back does not revive it.

    Of the pools, which may be large, only the one that is named is looked at.
    """
    live = [*_scheduled(tx), *(_quality_gate(tx, pool_id) if pool_id else ())]
    if _encode(_still_needed(tx, live, pool_id)) != _encode(_approvals(tx.store)):
        _rewrite(tx, lambda: _still_needed(tx, live, pool_id))


def _still_needed(
    tx: Transaction, live: list[OwnedCommand], pool_id: str | None
) -> list[_Approval]:
    ours, by_digest = _store_tag(tx.store), {_digest(owned): owned for owned in live}
    kept: dict[str, _Approval] = {}
    for approval in _approvals(tx.store):
        is_another_pools = approval.record.startswith(_POOL_PREFIX) and approval.record != pool_id
        if approval.store == ours and not is_another_pools:
            owned = by_digest.get(approval.digest)
            if owned is None or not approval.fits(owned):
                continue
            approval.kind = owned.kind  # One of 0.9.0's gets its kind here.
        kept[approval.line()] = approval
    return list(kept.values())


def _encode(approvals: list[_Approval]) -> bytes:
    return "".join(approval.line() for approval in approvals).encode()


def _rewrite(tx: Transaction, approvals: Callable[[], list[_Approval]]) -> None:
    user_files.update(tx.store, tx.store.paths.trusted, lambda: _encode(approvals()))


def _store_tag(store: Store) -> str:
    return hashlib.sha256(store.paths.state.encode(errors="replace")).hexdigest()[:12]


def _record_tag(record_id: str) -> str:
    # The id comes from the state folder, and must not be able to add lines to the file.
    return "".join(c if c.isascii() and c.isalnum() else "-" for c in record_id[:64]) or "-"
