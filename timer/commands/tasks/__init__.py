"""`timer task`: a pool of work that a lead plans and workers pull from."""

from timer.commands.tasks import lead, settings, show, worker

__all__ = ["lead", "settings", "show", "worker"]
