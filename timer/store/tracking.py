"""Dictionaries and lists that know whether a rule has changed them.

A process that stays has each document twice: the *stored* value, which is never changed in place,
and a *working copy* for the rules to change. Finding the changes, undoing them, and taking in those
of another process should cost only as much as has changed. So each container of the copy has:

    base     the stored container from which it was last made
    same_as  `base`, until the container or anything inside it is changed; then None
    parent   the container that it is in, which it tells of its first change
    place    its key or index in the parent; an index may have gone out of date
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
    """It differs from `base` only inside the `touched` fields; if that is None, anywhere."""

    __slots__ = ("same_as", "parent", "place", "base", "touched")
    same_as: Any
    parent: Any
    place: Any
    base: dict[str, Any]
    touched: frozenset[str] | None

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)  # So that a copy is a plain one.

    def touch_entry(self, entry: TrackedDict | TrackedList) -> None:
        if self.touched is not None and len(self.touched) < _FEW_FIELDS:
            self.touched |= {entry.place}
        else:
            self.touch_all()

    def touch_all(self) -> None:
        self.touched = None


class TrackedList(list):  # type: ignore[type-arg]
    """Its first `head` and its last `tail` entries are as in `base`."""

    __slots__ = ("same_as", "parent", "place", "base", "head", "tail")
    same_as: Any
    parent: Any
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
            at = entry.place = _index_of_object(self, entry)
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


def _index_of_object(entries: list[Any], entry: object) -> int:
    """By identity, and with no loop in Python. The list's length if the entry is not in it."""
    return next(compress(count(), map(is_, entries, repeat(entry))), len(entries))


def _note_change(changed: Any) -> None:
    """Parents first, so that if Ctrl-C cuts this off, no parent of a change seems unchanged."""
    if changed.same_as is not None:
        if changed.parent is not None:
            changed.parent.touch_entry(changed)
            _note_change(changed.parent)
        changed.same_as = None


def _noted(method: Callable[..., object]) -> Callable[..., object]:
    def change(container: Any, /, *arguments: object, **options: object) -> object:
        container.touch_all()
        _note_change(container)
        return method(container, *arguments, **options)

    return change


# Every other method that changes a container gives up on knowing where.
for _kind, _changers in (
    (TrackedDict, "__ior__ popitem setdefault update"),
    (TrackedList, "__iadd__ __imul__ extend insert reverse sort"),
):
    for _name in f"__setitem__ __delitem__ clear pop {_changers}".split():
        setattr(_kind, _name, _noted(getattr(_kind, _name)))


def comparable(entries: list[Any], parent: object) -> list[Any]:
    """The entries, with each unchanged record as its stored one, which compares at no cost."""
    return [
        entry.same_as or entry if type(entry) is TrackedDict and entry.parent is parent else entry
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
    if base is not stored:  # There has been a commit since.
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


def working_copy(stored: Any, earlier: Any = None, parent: Any = None, place: Any = None) -> Any:
    """A tracked copy of `stored`. Given an `earlier` copy, it resets only what differs in that.

    An entry of a list that differs is replaced by a new object, never reset in place. So an index
    can rely on an entry that is the same object being unchanged.
    """
    if (type(stored), type(earlier)) not in ((dict, TrackedDict), (list, TrackedList)):
        return _copy(stored, parent, place)
    if earlier.parent is not parent or earlier.place != place:  # A rule has moved it here.
        return _copy(stored, parent, place)
    if earlier.same_as is not stored:
        if type(stored) is dict:
            _reset_fields(earlier, stored)
        else:
            _reset_entries(earlier, stored)
        earlier.same_as = stored
    return earlier


def _copy(stored: Any, parent: Any, place: Any) -> Any:
    copy: Any
    children: Iterable[tuple[Any, Any]]
    put: Callable[..., None]  # The plain method, which notes no change.
    if type(stored) is dict:
        copy, put, children = TrackedDict(stored), dict.__setitem__, stored.items()
        copy.base, copy.touched = stored, _NO_FIELDS
    elif type(stored) is list:
        copy, put, children = TrackedList(stored), list.__setitem__, enumerate(stored)
        copy.base, copy.head, copy.tail = stored, len(stored), len(stored)
    else:
        return stored
    copy.same_as, copy.parent, copy.place = stored, parent, place
    for key, child in children:
        if type(child) is dict or type(child) is list:
            put(copy, key, _copy(child, copy, key))
    return copy


def _reset_fields(copy: TrackedDict, stored: dict[str, Any]) -> None:
    suspects = suspect_fields(copy, stored)
    if suspects is None and list(copy) != list(stored):  # Get the keys, and their order, right.
        fields = dict(zip(stored, map(copy.get, stored), strict=True))
        dict.clear(copy)
        dict.update(copy, fields)
    for key in stored if suspects is None else suspects:
        dict.__setitem__(copy, key, working_copy(stored[key], copy[key], copy, key))
    copy.base, copy.touched = stored, _NO_FIELDS


def _reset_entries(copy: TrackedList, stored: list[Any]) -> None:
    head, tail = unchanged_ends(copy, stored)
    between = slice(head, len(copy) - tail)
    # Entries that have only moved are used again. They are found by their stored ones.
    unchanged = dict(zip(map(id, comparable(copy[between], copy)), copy[between], strict=True))
    entries = [
        unchanged.pop(id(entry), None) or _copy(entry, copy, place)
        for place, entry in enumerate(stored[head : len(stored) - tail], head)
    ]
    list.__setitem__(copy, between, entries)
    copy.base, copy.head, copy.tail = stored, len(stored), len(stored)
