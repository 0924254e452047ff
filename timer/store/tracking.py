"""Dictionaries and lists that know whether a rule has changed them.

A process that stays has each document twice: as it is stored, which is never changed in place, and
as the copy that the rules change. Each container of that copy has a `twin` in the stored one until
it, or anything inside it, is changed. So finding the changes, taking them back, and taking in those
of another process all pass over the rest.
"""

from __future__ import annotations

from itertools import compress, count
from operator import is_not

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_FEW = 8  # If more entries of a list than this differ from those in their places, they have moved.


class TrackedDict(dict):  # type: ignore[type-arg]
    __slots__ = ("twin", "holder")
    twin: Any
    holder: Any

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)  # So that a copy is a plain one.


class TrackedList(list):  # type: ignore[type-arg]
    __slots__ = ("twin", "holder")
    twin: Any
    holder: Any

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def _noted(method: Callable[..., object]) -> Callable[..., object]:
    def change(container: Any, /, *arguments: object, **options: object) -> object:
        changed = container
        while changed is not None and changed.twin is not None:
            changed.twin, changed = None, changed.holder
        return method(container, *arguments, **options)

    return change


for _kind, _changers in (
    (TrackedDict, "__ior__ popitem setdefault update"),
    (TrackedList, "__iadd__ __imul__ append extend insert remove reverse sort"),
):
    for _name in f"__setitem__ __delitem__ clear pop {_changers}".split():
        setattr(_kind, _name, _noted(getattr(_kind, _name)))

_TRACKED = (TrackedDict, TrackedList)


def comparable(container: Any) -> list[Any]:
    """What a list or a dictionary holds, with its twin in the place of each unchanged record."""
    return [
        inner.twin or inner if type(inner) is TrackedDict and inner.holder is container else inner
        for inner in (container.values() if isinstance(container, dict) else container)
    ]


def working_copy(stored: Any, earlier: Any = None, holder: Any = None) -> Any:
    """A tracked copy of `stored`. An `earlier` one is set right and used again."""
    if type(earlier) not in _TRACKED or earlier.holder is not holder:
        return _copy(stored, holder)
    if earlier.twin is stored and stored is not None:
        return earlier
    if type(stored) is dict and type(earlier) is TrackedDict:
        _mend_fields(earlier, stored)
    elif type(stored) is list and type(earlier) is TrackedList:
        _mend_entries(earlier, stored)
    else:
        return _copy(stored, holder)
    earlier.twin = stored
    return earlier


def _copy(stored: Any, holder: Any) -> Any:
    copy: Any
    if type(stored) is dict:
        copy, put, places = TrackedDict(stored), dict.__setitem__, stored.items()
    elif type(stored) is list:
        copy, put, places = TrackedList(stored), list.__setitem__, enumerate(stored)  # type: ignore[assignment]
    else:
        return stored
    copy.twin, copy.holder = stored, holder
    for place, inner in places:
        if type(inner) is dict or type(inner) is list:
            put(copy, place, _copy(inner, copy))
    return copy


def _mend_fields(copy: TrackedDict, stored: dict[str, Any]) -> None:
    if list(copy) != list(stored):
        fields = dict(zip(stored, map(copy.get, stored), strict=True))
        dict.clear(copy)
        dict.update(copy, fields)
    for key in list(compress(stored, map(is_not, comparable(copy), stored.values()))):
        dict.__setitem__(copy, key, working_copy(stored[key], copy[key], copy))


def _mend_entries(copy: TrackedList, stored: list[Any]) -> None:
    found = comparable(copy)
    unlike = _unlike_places(found, stored)
    if len(found) != len(stored) or len(unlike) > _FEW:
        by_twin = dict(zip(map(id, found), copy, strict=True))
        list.__setitem__(copy, slice(None), map(by_twin.get, map(id, stored)))
        unlike = _unlike_places(comparable(copy), stored)
    for place in unlike:
        list.__setitem__(copy, place, _copy(stored[place], copy))


def _unlike_places(found: list[Any], stored: list[Any]) -> list[int]:
    return list(compress(count(), map(is_not, found, stored)))
