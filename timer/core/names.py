"""How keys and labels compare, and an index of the live ones."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.records import Address, State, Timer


def fold(name: str) -> str:
    """The form in which two names are equal: case and Unicode composition do not count."""
    if name.isascii():
        return name.lower()
    import unicodedata

    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", name).casefold())


def key_of(record: Address) -> str:
    return record["key"] or record["label"]


class Names:
    """Live timers by label and by key, so that a batch of starts stays linear."""

    __slots__ = ("_state", "_index")

    def __init__(self, state: State) -> None:
        self._state = state
        self._index: dict[tuple[str, str, str], Timer] | None = None

    def find(self, field: str, namespace: str, name: str) -> Timer | None:
        if self._index is None:
            self._index = {}
            for timer in self._state["timers"]:
                self.add(timer)
        return self._index.get((field, namespace, fold(name)))

    def add(self, timer: Timer) -> None:
        if self._index is not None:
            self._index["label", timer["namespace"], fold(timer["label"])] = timer
            self._index["key", timer["namespace"], fold(key_of(timer))] = timer

    def reset(self) -> None:
        self._index = None
