"""What the worlds count, and how a model says that a promise is broken."""

STEPS = "steps"
DONE = "done"  # A wake-up handled, a run that succeeded, a task on the branch.
GIVEN_UP = "failed and told"  # A dead letter, or a run that ended any other way.
LOST = "lost"
MARKED = "twice, marked"  # Done again after a fault, in a way that says so.
UNMARKED = "twice, unmarked"
TURNS = "turns"  # Prompts that a model took up.
WASTED = "turns wasted"  # Those with nothing but work already done, cancelled or superseded.
OTHER = "other breaches"
COLUMNS = (STEPS, DONE, GIVEN_UP, LOST, MARKED, UNMARKED, TURNS, WASTED, OTHER)


class Violation(AssertionError):
    """It ends its seed, and counts once under `column`."""

    def __init__(self, message, column=OTHER):
        super().__init__(message)
        self.column = column


def require(condition, promise, *details, column=OTHER):
    if not condition:
        raise Violation(" ".join(map(str, (promise, *details))), column)


def explained(error, world):
    """Whatever went wrong, with how to replay it and what led up to it."""
    trail = "\n  ".join(world.trail[-15:])
    message = f"--world {world.name} --seed {world.seed}: {error!r}\nafter:\n  {trail}"
    return Violation(message, getattr(error, "column", OTHER))
