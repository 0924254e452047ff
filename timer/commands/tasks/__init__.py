"""`timer task`: a pool of work that a lead plans and workers pull from."""

from timer.commands.tasks import dispatch, lead, settings, show, steering, worker

__all__ = ["dispatch", "lead", "settings", "show", "steering", "worker"]
