"""How a delivery can end, in the words that the daemon understands."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple

from timer_supervisor.contract import MAY_HAVE_ARRIVED

if TYPE_CHECKING:
    from timer_supervisor.contract import Reason


class Outcome(NamedTuple):
    """The host has the turn. It is `queued` unless the agent is known to be there to run it."""

    name: Literal["woke", "queued"]
    detail: str | None = None
    reason: Reason | None = None


class Undelivered(Exception):
    """The host did not get the turn or, if `unsure`, may not have.

    The daemon moves on after `skipped`, retries `dependency` for a day, and gives up at
    `permanent`.
    """

    def __init__(
        self,
        outcome: Literal["skipped", "dependency", "permanent"],
        detail: str,
        *,
        unsure: bool = False,
        reason: Reason | None = None,
    ) -> None:
        super().__init__(detail)
        self.outcome = outcome
        self.detail = detail
        self.unsure = unsure
        self.reason = reason or (MAY_HAVE_ARRIVED if unsure else None)
