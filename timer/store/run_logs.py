"""What runs have printed, in the folder `logs` beside the state file.

A log is a row of numbered segments. Only the first and the last two are kept, so a reader's
position stays good however much is printed.
"""

from __future__ import annotations

from timer.core.names import as_tag

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator

    from timer.store.store import Store
    from timer_supervisor.folder import Folder

SEGMENT_BYTES = 2 << 20
MOST_OF_A_RECORD, MOST_LOGS, MOST_BYTES = 50, 2000, 256 << 20


def _opened(store: Store, *, create: bool = False) -> Folder:
    return store.disk.open_folder(store.paths.beside_state("logs"), create=create)


def _segments(folder: Folder) -> dict[tuple[str, str], list[int]]:
    """The numbers of those that exist, by record and run."""
    found: dict[tuple[str, str], list[int]] = {}
    for name in folder.names():
        match name.split("."):
            case [record, run, number] if number.isascii() and number.isdigit():
                found.setdefault((record, run), []).append(int(number))
    return {log: sorted(numbers) for log, numbers in found.items()}


class RunLog:
    def __init__(self, store: Store, record_id: str, run_id: str) -> None:
        self._store = store
        self._key = as_tag(record_id), as_tag(run_id)
        self._end: int | None = None
        self.position = self.left_out = 0  # Of the reader.

    def _name(self, number: int) -> str:
        return _name(self._key, number)

    def write(self, data: bytes) -> None:
        """What the disk refuses is lost: a log is no reason to stop the work."""
        try:
            with _opened(self._store, create=True) as folder:
                if self._end is None:  # An earlier attempt may have begun it.
                    last = max(_segments(folder).get(self._key, [0]))
                    self._end = last * SEGMENT_BYTES + folder.time_and_size(self._name(last))[1]
                while data:
                    number, used = divmod(self._end, SEGMENT_BYTES)
                    if number > 2 and not used:
                        folder.remove(self._name(number - 2))
                    written = folder.append(self._name(number), data[: SEGMENT_BYTES - used])
                    self._end, data = self._end + written, data[written:]
        except OSError:
            pass

    def read(self) -> Iterator[bytes]:
        """All that has been written since the last call, with a line in the place of each gap."""
        try:
            with _opened(self._store) as folder:
                first = self.position // SEGMENT_BYTES
                yield from self._read(folder, first)
                if self.position % SEGMENT_BYTES and folder.time_and_size(self._name(first))[1]:
                    return  # It is still the last, which spares a follower a listing.
                for number in _segments(folder).get(self._key, ()):
                    if number >= self.position // SEGMENT_BYTES:
                        yield from self._read(folder, number)
        except FileNotFoundError:
            return

    def _read(self, folder: Folder, number: int) -> Iterator[bytes]:
        start = max(self.position, number * SEGMENT_BYTES)
        if data := folder.get(self._name(number), start % SEGMENT_BYTES, SEGMENT_BYTES):
            if start > self.position:
                self.left_out += start - self.position
                yield f"\n[timer: {start - self.position:,} bytes were left out]\n".encode()
            self.position = start + len(data)
            yield data

    def make_room(self, running: Collection[str]) -> None:
        """If this log has added anything, drop the oldest others that are beyond the bounds."""
        if self._end is None:
            return
        try:
            with _opened(self._store) as folder:
                _prune(folder, {as_tag(run_id) for run_id in running})
        except OSError:
            pass


def _name(log: tuple[str, str], number: int) -> str:
    return f"{log[0]}.{log[1]}.{number}"


def _prune(folder: Folder, running: set[str]) -> None:
    segments = _segments(folder)
    facts = {
        log: [folder.time_and_size(_name(log, number)) for number in numbers]
        for log, numbers in segments.items()
    }
    counts: dict[str, int] = {}
    kept = total = 0
    for log in sorted(facts, key=lambda log: max(facts[log]), reverse=True):
        record, run = log
        size = sum(size for _, size in facts[log])
        counts[record] = counts.get(record, 0) + 1
        fits = (
            counts[record] <= MOST_OF_A_RECORD and kept < MOST_LOGS and total + size <= MOST_BYTES
        )
        if fits or run in running:
            kept, total = kept + 1, total + size
        else:
            for number in segments[log]:
                folder.remove(_name(log, number))
