"""Which stored commands may run.

The state folder may be writable from a sandbox, so it never authorises a command by itself.
Approval is a digest in the `trusted` file beside the config file, where a sandbox cannot write.
A line there may add *terms*: the values of the command's variables, the sandbox that its author
was in, or that it is a fresh agent which a model asked for.
"""

from __future__ import annotations

import json
import sys

from timer.core import actions
from timer.core.documents import POOL, STATE
from timer.core.errors import TimerError
from timer.core.names import as_tag
from timer.core.stored_commands import (
    POOL_COMMANDS,
    OwnedCommand,
    action_of,
    check_of,
    gate_of,
    of_pool,
    starts_with_any,
)
from timer.store import lines, user_files
from timer.store.failures import is_passing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from timer.core.command_records import Terms
    from timer.core.records import Json
    from timer.store.store import Store
    from timer.store.transaction import Transaction

_POOL_PREFIX = f"{POOL.role}-"
# Why a command may run.
APPROVED, DECLARED, ALLOWED, SANDBOXED = "approved", "declared", "allowed", "sandboxed"
AS_ITS_AUTHOR, DELEGATED = "as_its_author", "delegated"


class _Approval:
    """A line of the file: a digest, the record that it is for, a tag for its store, and terms."""

    def __init__(self, digest: str, record: str, store: str, terms: str = "{}") -> None:
        self.digest = digest
        self.record, _, self.kind = record.partition(":")
        self.store = store
        parsed: Any = lines.parse(terms.encode())
        self.terms: Terms = {} if parsed is None else parsed
        if parsed is None:  # Without its terms, it would pass for the user's own approval.
            self.digest = ""

    @property
    def is_the_users(self) -> bool:
        return not self.terms.keys() - {"variables"}

    def fits(self, owned: OwnedCommand) -> bool:
        if self.kind:
            is_its_kind = self.kind == owned.kind
        else:  # 0.9.0 wrote no kind, but only a pool's id starts like that.
            is_its_kind = self.record.startswith(_POOL_PREFIX) == (owned.kind == "quality_gate")
            is_its_kind &= owned.kind != "setup"
        return is_its_kind and self.digest == _digest(owned)

    def line(self) -> str:
        record = f"{self.record}:{self.kind}" if self.kind else self.record
        terms = f" {json.dumps(self.terms)}" if self.terms else ""
        return f"{self.digest} {record} {self.store}{terms}\n"


def _digest(owned: OwnedCommand) -> str:
    command = owned.command
    facts: list[object] = [command["argv"], command["cwd"], command["path"], owned.record_id]
    if rest := {name: v for name, v in command.items() if name not in ("argv", "cwd", "path")}:
        facts.append(rest)
    return _sha256(json.dumps(facts, sort_keys=True).encode())


def _sha256(data: bytes) -> str:
    """Python's own, where it has one: hashlib loads OpenSSL, a quarter of a keeper's memory."""
    try:
        module = __import__("_sha2" if sys.version_info >= (3, 12) else "_sha256")
    except ImportError:
        module = __import__("hashlib")
    return str(module.sha256(data).hexdigest())


def _approvals(store: Store) -> list[_Approval]:
    try:
        raw = store.disk.read(store.disk.resolve(store.paths.trusted)) or b""
    except OSError as error:
        if is_passing(error):
            raise
        return []
    entries = (line.split(None, 3) for line in raw.decode(errors="replace").splitlines())
    return [_Approval(*entry) for entry in entries if len(entry) >= 3]


def _line_for(store: Store, owned: OwnedCommand) -> _Approval | None:
    record = as_tag(owned.record_id)
    return next((a for a in _approvals(store) if a.record == record and a.fits(owned)), None)


def grounds(tx: Transaction, owned: OwnedCommand) -> tuple[str, Terms] | None:
    """Why the command may run, and on what terms; or None if it may not."""
    line, settings = _line_for(tx.store, owned), tx.settings
    if line and line.is_the_users:
        return APPROVED, line.terms
    if job := _declaration(tx, owned):
        return DECLARED, {"variables": job.get("env", {}) if owned.kind == "job" else {}}
    terms: Terms = line.terms if line else {}
    if owned.hosts:
        is_delegated = "delegated" in terms and set(owned.hosts) <= set(settings["agents.allow"])
        return (DELEGATED, terms) if is_delegated else None
    if is_allowed(tx, owned):
        return ALLOWED, {}
    if "sandbox" in terms and settings["commands.caller_sandbox"]:
        return AS_ITS_AUTHOR, terms
    return (SANDBOXED, {}) if settings["commands.sandbox"] else None


def is_allowed(tx: Transaction, owned: OwnedCommand) -> bool:
    is_plain = not (owned.agent or "variables" in owned.command or "stdin" in owned.command)
    return is_plain and starts_with_any(owned.command["argv"], tx.settings["commands.allow"])


def is_declared(tx: Transaction, owned: OwnedCommand) -> bool:
    return _declaration(tx, owned) is not None


def _declaration(tx: Transaction, owned: OwnedCommand) -> Json | None:
    """The job in the config file that has this very gate or action."""
    for job in tx.settings["schedules.jobs"]:
        if (job.get("namespace", "default"), job["key"]) == (owned.namespace, owned.key):
            from timer.core.actions.options import of_job

            if owned.kind == "gate" and job.get("gate") == owned.command["argv"]:
                return job
            if owned.kind == "job" and of_job(job) == owned.command:
                return job
    return None


def _scheduled(tx: Transaction) -> Iterator[OwnedCommand]:
    for timer in tx.document(STATE)["timers"]:
        if "condition" in timer and "command" in timer["condition"]:
            yield check_of(timer)
    for schedule in tx.document(STATE)["series"]:
        if "gate" in schedule:
            yield gate_of(schedule)
    for record in actions.having_one(tx.document(STATE)):
        if actions.may_start_again(record):
            yield action_of(record)


def _of_pool(tx: Transaction, pool_id: str) -> Iterator[OwnedCommand]:
    record = tx.document(POOL, pool_id)
    for kind in POOL_COMMANDS:
        if command := record["settings"].get(kind):
            yield of_pool(kind, pool_id, record["namespace"], command)


def inventory(tx: Transaction) -> list[OwnedCommand]:
    """Every stored command that may yet be run."""
    found = list(_scheduled(tx))
    for pool_id in tx.store.roles(POOL):
        try:
            found += _of_pool(tx, pool_id)
        except TimerError:  # Its gate cannot run either, and the others can still be approved.
            continue
    return found


def approve(tx: Transaction, owned: OwnedCommand, terms: Terms | None = None) -> None:
    """Record the user's approval, or else the terms on which a model's command may run.

    That of the command which it replaces goes only once the commit is made. Raises OSError where
    the config folder cannot be written, as in a sandbox.
    """
    record = f"{as_tag(owned.record_id)}:{owned.kind}"
    new = _Approval(_digest(owned), record, _store_tag(tx.store), json.dumps(terms or {}))
    old = _line_for(tx.store, owned)
    if old and old.is_the_users and old.kind and (terms is None or not new.is_the_users):
        return
    if old is None or old.line() != new.line():
        tx.afterwards(prune, owned.record_id if owned.kind in POOL_COMMANDS else None)
        _rewrite(tx, lambda: [*(a for a in _approvals(tx.store) if not a.fits(owned)), new])


def prune(tx: Transaction, pool_id: str | None = None) -> None:
    """Drop the approvals of commands that are gone, so that writing one back does not revive it.

    Of the pools, which may be large, only the one that is named is looked at.
    """
    live = [*_scheduled(tx), *(_of_pool(tx, pool_id) if pool_id else ())]
    if _encode(_still_needed(tx, live, pool_id)) != _encode(_approvals(tx.store)):
        _rewrite(tx, lambda: _still_needed(tx, live, pool_id))


def _still_needed(
    tx: Transaction, live: list[OwnedCommand], pool_id: str | None
) -> list[_Approval]:
    ours = _store_tag(tx.store)
    by_digest: dict[str, list[OwnedCommand]] = {}  # A pool's two commands may be the same.
    for each in live:
        by_digest.setdefault(_digest(each), []).append(each)
    kept: dict[str, _Approval] = {}
    for approval in _approvals(tx.store):
        is_another_pools = approval.record.startswith(_POOL_PREFIX) and approval.record != pool_id
        if approval.store == ours and not is_another_pools:
            owned = next(filter(approval.fits, by_digest.get(approval.digest, ())), None)
            if owned is None:
                continue
            approval.kind = owned.kind  # One of 0.9.0's gets its kind here.
        kept[approval.line()] = approval
    return list(kept.values())


def _encode(approvals: list[_Approval]) -> bytes:
    return "".join(approval.line() for approval in approvals).encode()


def _rewrite(tx: Transaction, approvals: Callable[[], list[_Approval]]) -> None:
    user_files.update(tx.store, tx.store.paths.trusted, lambda: _encode(approvals()))


def _store_tag(store: Store) -> str:
    return _sha256(store.paths.state.encode(errors="replace"))[:12]
