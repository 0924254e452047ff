"""How keys and labels compare, and an index of the live ones."""

from __future__ import annotations

from itertools import compress, count
from operator import is_not

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from timer.core.records import Address, State, Timer


_MOST_INDEXES = 64  # Or one would be kept for every namespace that was ever asked about.


def fold(name: str) -> str:
    """The form in which two names are equal: case and Unicode composition do not count."""
    if name.isascii():
        return name.lower()
    import unicodedata

    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", name).casefold())


def key_of(record: Address) -> str:
    return record["key"] or record["label"]


_NAME_OF: dict[str, Callable[[Timer], str]] = {
    "id": lambda timer: timer["id"],
    "key": key_of,
    "label": lambda timer: timer["label"],
}


def _count_same(old: Iterable[Timer], new: Iterable[Timer], most: int) -> int:
    return min(most, next(compress(count(), map(is_not, old, new)), most))


def as_tag(stored_id: str) -> str:
    """An id from the state folder, made unable to add a line to a file or a part to a path."""
    return "".join(c if c.isascii() and c.isalnum() else "-" for c in stored_id[:64]) or "-"


class Names:
    """Live timers by id, key or label, so that finding one does not mean looking at them all.

    It may outlast a transaction. In the next, each timer that was changed is another object.
    """

    __slots__ = ("_state", "_indexes", "_known", "_is_current", "_has_clashes")
    _state: State

    def __init__(self) -> None:
        self._indexes: dict[tuple[str, str], dict[str, Timer]] = {}
        self._known: list[Timer] = []  # Every timer that an index may have.
        self._is_current = self._has_clashes = False

    def follow(self, state: State) -> Names:
        """Begin a transaction."""
        self._state, self._is_current = state, False
        return self

    def _catch_up(self) -> None:
        old, new = self._known, self._state["timers"]
        most = min(len(old), len(new))
        head = _count_same(old, new, most)
        tail = _count_same(reversed(old), reversed(new), most - head)
        gone, come = ({id(t): t for t in side[head : len(side) - tail]} for side in (old, new))
        self._is_current = True
        if self._has_clashes or not 0 < len(self._indexes) <= _MOST_INDEXES:
            self._indexes, self._has_clashes = {}, False
        else:
            for key in gone.keys() - come.keys():
                self.remove(gone[key])
            for key in come.keys() - gone.keys():
                self._put(come[key])
        old[head : len(old) - tail] = new[head : len(new) - tail]

    def find(self, field: str, namespace: str, name: str) -> Timer | None:
        if not self._is_current:
            self._catch_up()
        if (field, namespace) not in self._indexes:
            name_of = _NAME_OF[field]
            timers = [timer for timer in self._state["timers"] if timer["namespace"] == namespace]
            index = self._indexes[field, namespace] = {fold(name_of(t)): t for t in timers}
            self._has_clashes |= len(index) < len(timers)  # 0.8.0 told more names apart.
        return self._indexes[field, namespace].get(fold(name))

    def add(self, timer: Timer) -> None:
        self._known.append(timer)
        self._put(timer)

    def _put(self, timer: Timer) -> None:
        for field, name_of in _NAME_OF.items():
            if (index := self._indexes.get((field, timer["namespace"]))) is not None:
                index[fold(name_of(timer))] = timer

    def remove(self, timer: Timer) -> None:
        for field, name_of in _NAME_OF.items():
            self._indexes.get((field, timer["namespace"]), {}).pop(fold(name_of(timer)), None)
