"""How long to wait before trying again."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


def listed(delays: Sequence[float], failures: int) -> float:
    """The wait after so many failures, from one on. The last of `delays` repeats."""
    return delays[min(failures, len(delays)) - 1]


def doubled(first: float, times: int, longest: float) -> float:
    """`first`, doubled so many times, but at most `longest`."""
    return min(first * 2.0 ** min(times, 64), longest)
