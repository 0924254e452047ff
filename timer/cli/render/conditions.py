"""Output of `when`."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

from timer.core.durations import show

if TYPE_CHECKING:
    from timer.cli.render import Renderer
    from timer.commands.operation import Args
    from timer.core.records import Json


def _when(timer: Json, args: Args) -> list[str]:
    condition = timer["condition"]
    if "argv" in condition:
        subject = shlex.join(condition["argv"])
    elif "match" in condition:
        pattern = shlex.quote(condition["match"])
        subject = f"a new line of {condition['file']} that matches {pattern}"
    else:
        subject = condition.get("file") or f"process {condition['pid']}"
    left = show(timer["remaining_seconds"], round_up=True)
    return [f"{timer['label']}: waiting up to {left} on {subject}"]


RENDERERS: dict[str, Renderer] = {"when": _when}
