"""The agent hosts, as Timer needs them. The table is `timer_supervisor.contract.HOSTS`.

Each row has a module of its name here, with a `HOST`. The hosts of the config's are made by
`configured`. The other modules are what hosts share.
"""

from __future__ import annotations

from importlib import import_module

from timer.hosts.host import Host
from timer_supervisor.contract import HOSTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.vocabulary import Settings


def named(name: str, settings: Settings | None = None) -> Host:
    """Built in, or else configured. One that `settings` lack fails at whatever it is to run."""
    if name not in HOSTS:
        from timer.hosts.configured import ConfiguredHost

        return ConfiguredHost(name, settings)
    host: Host = import_module(f"timer.hosts.{name}").HOST
    return host


def every() -> list[Host]:
    return [named(name) for name in HOSTS]
