"""Output of `schema`."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from timer.cli.render import Renderer

RENDERERS: dict[str, Renderer] = {
    "schema": lambda result, args: json.dumps(result, indent=2).splitlines(),
}
