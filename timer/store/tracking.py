"""Dictionaries and lists that know whether a rule has changed them.

A process that stays has each document twice: as it is stored, which is never changed in place, and
as the copy that the rules change. Each container of that copy has a `twin` in the stored one until
it, or anything inside it, is changed. So finding the changes, taking them back, and taking in those
of another process all pass over the rest.
"""

from __future__ import annotations

from itertools import compress, count, repeat
from operator import is_, is_not

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

_STRIDES = (512, 16, 1)  # Entries that are compared in one go.
_FEW_FIELDS = 32
_NO_FIELDS: frozenset[str] = frozenset()


class TrackedDict(dict):  # type: ignore[type-arg]
    """It differs from `base`, its last twin, only inside the `touched` fields. None: anywhere."""

    __slots__ = ("twin", "holder", "place", "base", "touched")
    twin: Any
    holder: Any
    place: Any  # Its key or index in its holder. An index may have gone out of date.
    base: dict[str, Any]
    touched: frozenset[str] | None

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)  # So that a copy is a plain one.

    def touch_entry(self, entry: TrackedDict | TrackedList) -> None:
        is_few = self.touched is not None and len(self.touched) < _FEW_FIELDS
        self.touched = frozenset((*(self.touched or ()), entry.place)) if is_few else None

    def touch_all(self) -> None:
        self.touched = None


class TrackedList(list):  # type: ignore[type-arg]
    """Its first `head` and its last `tail` entries are as in `base`, its last twin."""

    __slots__ = ("twin", "holder", "place", "base", "head", "tail")
    twin: Any
    holder: Any
    place: Any
    base: list[Any]
    head: int
    tail: int

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    def touch(self, start: int, end: int) -> None:
        self.head, self.tail = min(self.head, start), min(self.tail, len(self) - end)

    def touch_all(self) -> None:
        self.head = self.tail = 0

    def touch_entry(self, entry: TrackedDict | TrackedList) -> None:
        at = entry.place
        if at >= len(self) or self[at] is not entry:
            at = entry.place = next(compress(count(), map(is_, self, repeat(entry))), len(self))
        if at < len(self):
            self.touch(at, at + 1)

    def append(self, entry: Any) -> None:
        self.touch(len(self), len(self))
        _note_change(self)
        list.append(self, entry)

    def remove(self, entry: Any) -> None:
        at = self.index(entry)
        self.touch(at, at + 1)
        _note_change(self)
        list.__delitem__(self, at)


def _note_change(changed: Any) -> None:
    """Holders first: if a Ctrl-C or a fork cuts this off, no change is hidden under a twin."""
    if changed.twin is not None:
        if changed.holder is not None:
            changed.holder.touch_entry(changed)
            _note_change(changed.holder)
        changed.twin = None


def _noted(method: Callable[..., object]) -> Callable[..., object]:
    def change(container: Any, /, *arguments: object, **options: object) -> object:
        container.touch_all()
        _note_change(container)
        return method(container, *arguments, **options)

    return change


for _kind, _changers in (
    (TrackedDict, "__ior__ popitem setdefault update"),
    (TrackedList, "__iadd__ __imul__ extend insert reverse sort"),
):
    for _name in f"__setitem__ __delitem__ clear pop {_changers}".split():
        setattr(_kind, _name, _noted(getattr(_kind, _name)))


def comparable(entries: list[Any], holder: object) -> list[Any]:
    """The entries, with its twin in the place of each record that is unchanged."""
    return [
        entry.twin or entry if type(entry) is TrackedDict and entry.holder is holder else entry
        for entry in entries
    ]


def count_equal(old: list[Any], was_at: int, new: list[Any], at: int) -> int:
    """For how many entries two lists agree, from those places on."""
    equal, most = 0, min(len(old) - was_at, len(new) - at)
    for stride in _STRIDES:
        while equal + stride <= most and (
            old[was_at + equal : was_at + equal + stride] == new[at + equal : at + equal + stride]
        ):
            equal += stride
    return equal


def unchanged_ends(copy: list[Any], stored: list[Any]) -> tuple[int, int]:
    """How many of its first entries, and of its last, are known to be as in `stored`."""
    if type(copy) is not TrackedList:
        return 0, 0
    head, tail, base = copy.head, copy.tail, copy.base
    if base is not stored:
        head = head and min(head, count_equal(base, 0, stored, 0))
        tail = tail and min(tail, count_equal(base[::-1], 0, stored[::-1], 0))
    return head, min(tail, min(len(copy), len(stored)) - head)


def suspect_fields(copy: dict[str, Any], stored: dict[str, Any]) -> list[str] | None:
    """The only fields that may differ from those of `stored`, if that is known."""
    if type(copy) is not TrackedDict or copy.touched is None:
        return None
    if copy.base is stored:
        return sorted(copy.touched)
    if list(copy.base) != list(stored):
        return None
    rewritten = compress(stored, map(is_not, copy.base.values(), stored.values()))
    return sorted(copy.touched.union(rewritten))


def working_copy(stored: Any, earlier: Any = None, holder: Any = None, place: Any = None) -> Any:
    """A tracked copy of `stored`. An `earlier` one is set right and used again.

    But an entry of a list is either unchanged or replaced, which an index can rely on.
    """
    if (type(stored), type(earlier)) not in ((dict, TrackedDict), (list, TrackedList)):
        return _copy(stored, holder, place)
    if earlier.holder is not holder or earlier.place != place:  # A rule has moved it here.
        return _copy(stored, holder, place)
    if earlier.twin is not stored:
        (_mend_fields if type(stored) is dict else _mend_entries)(earlier, stored)
        earlier.twin = stored
    return earlier


def _copy(stored: Any, holder: Any, place: Any) -> Any:
    copy: Any
    inners: Iterable[tuple[Any, Any]]
    put: Callable[..., None]
    if type(stored) is dict:
        copy, put, inners = TrackedDict(stored), dict.__setitem__, stored.items()
        copy.base, copy.touched = stored, _NO_FIELDS
    elif type(stored) is list:
        copy, put, inners = TrackedList(stored), list.__setitem__, enumerate(stored)
        copy.base, copy.head, copy.tail = stored, len(stored), len(stored)
    else:
        return stored
    copy.twin, copy.holder, copy.place = stored, holder, place
    for key, inner in inners:
        if type(inner) is dict or type(inner) is list:
            put(copy, key, _copy(inner, copy, key))
    return copy


def _mend_fields(copy: TrackedDict, stored: dict[str, Any]) -> None:
    suspects = suspect_fields(copy, stored)
    if suspects is None and list(copy) != list(stored):
        fields = dict(zip(stored, map(copy.get, stored), strict=True))
        dict.clear(copy)
        dict.update(copy, fields)
    for key in stored if suspects is None else suspects:
        dict.__setitem__(copy, key, working_copy(stored[key], copy[key], copy, key))
    copy.base, copy.touched = stored, _NO_FIELDS


def _mend_entries(copy: TrackedList, stored: list[Any]) -> None:
    head, tail = unchanged_ends(copy, stored)
    between = slice(head, len(copy) - tail)
    unchanged = dict(zip(map(id, comparable(copy[between], copy)), copy[between], strict=True))
    entries = [
        unchanged.pop(id(entry), None) or _copy(entry, copy, place)
        for place, entry in enumerate(stored[head : len(stored) - tail], head)
    ]
    list.__setitem__(copy, between, entries)
    copy.base, copy.head, copy.tail = stored, len(stored), len(stored)
