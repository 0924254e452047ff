"""The daemon's part in heartbeat."""

from collections.abc import Callable, Mapping

from timer.daemon.engine import Duty


def duties(env: Mapping[str, str], serves: Callable[[str], bool]) -> list[Duty]:
    return []
