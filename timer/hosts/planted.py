"""For a host with no flag that leaves a project's settings unread: whether there are any."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from timer.store.paths import expand


def objection(title: str, names: Sequence[str], folder: str, env: Mapping[str, str]) -> str | None:
    """If one of `names` is in `folder`, or in one above it short of the home folder."""
    home, folder = os.path.realpath(expand(env, "~")), os.path.realpath(folder)
    while os.path.commonpath([folder, home]) != folder:
        for path in (os.path.join(folder, name) for name in names):
            if os.path.lexists(path):
                return (
                    f"{title} would obey {path}, which an agent can have written;"
                    " only you can start a run there, with `timer run`"
                )
        folder = os.path.dirname(folder)
    return None
