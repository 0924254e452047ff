"""The agent hosts. Each is one module, named as in `contract.HOSTS`, with this function:

    def deliver(delivery: Delivery) -> Iterator[Outcome]

It yields as soon as the turn is safely stored, and again if it then learns more. Each outcome is
noted durably before it goes on. Until the first, it may raise `Undelivered`.

A host with an inbox also has a `HOST`, an `InboxHost`, whose `deliver` that is. The hosts of
Timer's config share the module `configured`.
"""

from __future__ import annotations

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from timer_supervisor.inbox.host import InboxHost


def module(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")


def with_inbox(name: str) -> InboxHost:
    host: InboxHost = module(name).HOST
    return host
