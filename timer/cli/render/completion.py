"""Output of `completion`."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from timer.cli.render import Renderer

RENDERERS: dict[str, Renderer] = {
    "completion": lambda result, args: result["script"].splitlines(),
}
