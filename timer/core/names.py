"""How keys and labels compare, and an index of the live ones."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from timer.core.records import Address, State, Timer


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


def as_tag(stored_id: str) -> str:
    """An id from the state folder, made unable to add a line to a file or a part to a path."""
    return "".join(c if c.isascii() and c.isalnum() else "-" for c in stored_id[:64]) or "-"


class Names:
    """Live timers by id, key or label, so that a batch of operations stays linear."""

    __slots__ = ("_state", "_indexes")

    def __init__(self, state: State) -> None:
        self._state = state
        self._indexes: dict[tuple[str, str], dict[str, Timer]] = {}

    def find(self, field: str, namespace: str, name: str) -> Timer | None:
        if (field, namespace) not in self._indexes:
            name_of = _NAME_OF[field]
            self._indexes[field, namespace] = {
                fold(name_of(timer)): timer
                for timer in self._state["timers"]
                if timer["namespace"] == namespace
            }
        return self._indexes[field, namespace].get(fold(name))

    def add(self, timer: Timer) -> None:
        for field, name_of in _NAME_OF.items():
            if (index := self._indexes.get((field, timer["namespace"]))) is not None:
                index[fold(name_of(timer))] = timer

    def remove(self, timer: Timer) -> None:
        for field, name_of in _NAME_OF.items():
            self._indexes.get((field, timer["namespace"]), {}).pop(fold(name_of(timer)), None)
