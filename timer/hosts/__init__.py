"""The agent hosts, as Timer needs them. The table is `timer_supervisor.contract.HOSTS`.

Each row has a module of its name here, with a `HOST`. The other modules are what hosts share.
"""

from __future__ import annotations

from importlib import import_module

from timer.hosts.host import Host
from timer_supervisor.contract import HOSTS


def named(name: str) -> Host:
    host: Host = import_module(f"timer.hosts.{name}").HOST
    return host


def every() -> list[Host]:
    return [named(name) for name in HOSTS]
