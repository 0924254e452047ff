"""Which runs make room in a full ledger, and the notes that say what has gone.

Each record's runs queue by their sort, newest first, and the ledger keeps the front of every
queue. So a busy record pays for its own runs. A record that has finished starts further back for
each one that has finished since, or single runs would in time crowd out the schedules.
"""

from __future__ import annotations

from timer.core.schedules import ledger

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable

    from timer.core.records import Json

    # By record and sort of run: when there was last news of one that has gone.
    Losses = dict[str, dict[str, float]]

FAILED, UNUSUAL, PLAIN = "failed", "unusual", "plain"
_STEP = {FAILED: 1, UNUSUAL: 2, PLAIN: 4}  # So a failure keeps four places for a success's one.
# A record with no run left has no note of its own, which bounds the notes.
_SOME_LIVE, _SOME_FINISHED = "*live", "*finished"


def record_of(run: Json) -> str:
    return str(run.get("id"))


def _sort_of(run: Json) -> str:
    turn, verdict = run.get("turn", {}).get("outcome"), ledger.gate_of(run).get("verdict")
    if ledger.has_failed(run) or turn in ("failed", "limited"):
        return FAILED
    is_unusual = (
        run["outcome"] == "missed"
        or run.get("reason") == "overlap"
        or run.get("trigger") == "catchup"
        or verdict not in (None, "skip")
        or turn in ("waiting", "running")
    )
    return UNUSUAL if is_unusual else PLAIN


def by_worth(runs: list[Json], live: Collection[str]) -> list[int]:
    """The indexes of `runs`, which are oldest first, with the last to go at the front."""
    places: dict[int, list[int]] = {}
    lengths: dict[tuple[str, str], int] = {}
    finished: dict[str, int] = {}
    for index in reversed(range(len(runs))):
        record, sort = queue = record_of(runs[index]), _sort_of(runs[index])
        start = 0 if record in live else finished.setdefault(record, len(finished))
        ahead = lengths.get(queue, start)
        lengths[queue] = ahead + 1
        place = -1 if runs[index]["outcome"] == "running" else ahead * _STEP[sort]
        places.setdefault(place, []).append(index)
    return [i for place in range(-1, max(places, default=0) + 1) for i in places.get(place, ())]


def _add(losses: Losses, record: str, sort: str, at: float) -> None:
    times = losses.setdefault(record, {})
    times[sort] = max(times.get(sort, 0), at)


def losses_in(rows: Iterable[Json]) -> Losses:
    losses: Losses = {}
    for row in (row for row in rows if row.get("row") == "lost"):
        for sort in _STEP:
            if isinstance(at := row.get(sort), int) and 0 <= at < 10**10:
                _add(losses, record_of(row), sort, at)
    return losses


def note(record: str, times: dict[str, float]) -> Json:
    return {"row": "lost", "id": record, **{sort: int(at) for sort, at in times.items()}}


def longest_note(record: str = _SOME_FINISHED) -> Json:
    return note(record, dict.fromkeys(_STEP, 10**10))


def losses_after(
    earlier: Losses, runs: list[Json], kept: Collection[int], live: Collection[str]
) -> Losses:
    """What has been lost once only the `kept` indexes of `runs` are left."""
    gone = [(record, sort, at) for record, times in earlier.items() for sort, at in times.items()]
    gone += [
        (record_of(run), _sort_of(run), ledger.last_news(run))
        for index, run in enumerate(runs)
        if index not in kept
    ]
    named = {_SOME_LIVE, *(record_of(runs[index]) for index in kept)}
    losses: Losses = {}
    for record, sort, at in gone:
        stand_in = _SOME_LIVE if record in live else _SOME_FINISHED
        _add(losses, record if record in named else stand_in, sort, at)
    return losses


def sorts_lost(losses: Losses, record: str, since: float) -> set[str]:
    """The sorts of run of which the record may have lost one from `since` on."""
    notes = losses.get(record, {}), losses.get(_SOME_LIVE, {})
    return {sort for times in notes for sort, at in times.items() if at >= since // 1}


def last_loss(losses: Losses) -> float | None:
    return max((at for times in losses.values() for at in times.values()), default=None)
