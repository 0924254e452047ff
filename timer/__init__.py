"""Timer keeps promises about time for one user and their coding agents."""

import sys

if sys.version_info < (3, 10):  # noqa: UP036 - any Python can run a checkout, Apple's too.
    sys.exit("Timer needs Python 3.10 or later: install one, as with `brew install python`.")

__version__ = "0.10.0"
__all__ = ["Client", "TimerError"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.api import Client
    from timer.core.errors import TimerError
else:

    def __getattr__(name):
        # Every command imports this package, and none of them needs the client.
        if name not in __all__:
            raise AttributeError(f"module 'timer' has no attribute {name!r}")
        from timer import api

        return getattr(api, name)
