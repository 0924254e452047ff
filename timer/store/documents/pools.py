"""The pools' files: one for each workspace, which only `task` commands and the daemon load."""

from __future__ import annotations

import os

from timer.core.documents import ARCHIVED_POOL, POOL
from timer.core.errors import TimerError
from timer.core.pool.index import TaskIndex
from timer.core.pool.pool import Pool
from timer.store import formats, lines, presence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.pool.records import PoolRecord
    from timer.store.clock import Clock
    from timer.store.disk import Lock
    from timer.store.world import StoreWorld

MOST_ARCHIVES = 100


class StoredPool(Pool):
    world: StoreWorld


def role_of(root: str) -> str:
    """Named by the root's FNV-1a hash: importing hashlib would cost more than the claim does."""
    value = 0xCBF29CE484222325
    for byte in os.fsencode(root):
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return f"{POOL.role}-{value:016x}"


def clock_origin(clock: Clock) -> float:
    return max(0, round(clock.now() - clock.monotonic(), 3))


def load(tx: StoreWorld, role: str, root: str = "") -> StoredPool:
    """A pool, or a new one for `root`, which is written only once it has been changed."""
    record = tx.document(POOL, role, if_new={"root": root})
    return StoredPool(tx, role, record, clock_origin(tx.store.clock), tx.index(role, TaskIndex))


def _runs_lock(pool: StoredPool) -> str:
    return pool.world.store.paths.beside_state(f"{pool.id}.run")


def attend(pool: StoredPool) -> Lock:
    """Become the pool's `task run`, for as long as the lock is held."""
    lock = pool.world.store.disk.take_lock(_runs_lock(pool))
    if lock is None:
        raise busy(pool)
    return lock


def is_attended(pool: StoredPool) -> bool:
    return presence.is_held(pool.world.store, _runs_lock(pool))


def busy(pool: Pool) -> TimerError:
    message = f"`timer task run` is at work on the pool of {pool.record['root']}"
    return TimerError("busy", message, "`timer task status` shows how far it is")


def snapshot(pool: StoredPool) -> Pool:
    """For looking at outside the lock, where another thread may change the pool itself."""
    return Pool(pool.world, pool.id, pool.world.snapshot(POOL, pool.id), pool.clock_origin)


def put_away(tx: StoreWorld, record: PoolRecord) -> str:
    """Copy a pool to a file that nothing loads again, and say where that is."""
    role = f"{ARCHIVED_POOL.role}-{tx.new_tag()}"
    copy = {"format_version": formats.VERSION, **record, "archived_at": tx.now}
    earlier = tx.store.roles(ARCHIVED_POOL)
    if len(earlier) >= MOST_ARCHIVES:
        earlier.sort(key=lambda found: _archived_at(tx, found), reverse=True)
        for oldest in earlier[MOST_ARCHIVES - 1 :]:
            tx.files.remove(oldest)
    tx.files.replace(role, lines.encode(copy))
    return tx.files.path(role)


def _archived_at(tx: StoreWorld, role: str) -> float:
    """It is the file's last field. One that has been edited counts as new."""
    tail = tx.files.read(role, max(0, tx.files.size(role) - 64))
    found = lines.parse(b"{" + tail.rpartition(b",")[2]) or {}
    return at if isinstance(at := found.get("archived_at"), float | int) else tx.now
