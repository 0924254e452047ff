"""What a check finds. `fail`: a wake-up is being missed, or would be. `warn`: not yet."""

from __future__ import annotations

from typing import NamedTuple

OK, WARN, FAIL, SKIP = "ok", "warn", "fail", "skip"


class Diagnosis(NamedTuple):
    status: str
    detail: str
    fix: str | None = None
