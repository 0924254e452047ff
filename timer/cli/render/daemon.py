"""Output of `daemon`, which speaks only on stderr."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from timer.cli.render import Renderer

RENDERERS: dict[str, Renderer] = {"daemon": lambda result, args: []}
