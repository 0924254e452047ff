"""`timer task`: a pool of work that a lead plans and workers pull from."""

from timer.commands.tasks import leading, looking, settings, working

__all__ = ["leading", "looking", "settings", "working"]
