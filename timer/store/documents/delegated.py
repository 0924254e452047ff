"""Keeping the list of conversations that models have had started, which the supervisor heeds."""

from __future__ import annotations

import os

from timer.store import user_files
from timer_supervisor import delegated

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.store.store import Store
    from timer_supervisor.contract import Route

MOST_KEPT = 10_000


def path_of(store: Store) -> str:
    return os.path.join(os.path.dirname(store.paths.config), delegated.FILE)


def _read(store: Store) -> bytes:
    return store.disk.read(store.disk.resolve(path_of(store))) or b""


def _without(store: Store, route: Route) -> list[bytes]:
    line = delegated.line_for(route)
    return [other + b"\n" for other in _read(store).splitlines() if other != line]


def has(store: Store, route: Route) -> bool:
    return delegated.line_for(route) in _read(store).splitlines()


def add(store: Store, route: Route) -> None:
    def longer() -> bytes:
        return b"".join([*_without(store, route), delegated.line_for(route) + b"\n"][-MOST_KEPT:])

    user_files.update(store, path_of(store), longer)


def remove(store: Store, route: Route) -> None:
    user_files.update(store, path_of(store), lambda: b"".join(_without(store, route)))


def refusal(store: Store, route: Route) -> str | None:
    try:
        return delegated.refusal(route, _read(store))
    except OSError:  # A sandbox may hide the file. The supervisor has the last word.
        return None
