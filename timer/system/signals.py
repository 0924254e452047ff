"""Handling signals for a while, so that children and the terminal are seen to before we end."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable

STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _may_take(number: int) -> bool:
    """One that is handled already, or ignored as under `nohup`, is left so."""
    if number == signal.SIGINT:  # A shell ignores it in every background job.
        return True
    if number == signal.SIGTSTP:  # The store's locks have it in every command.
        return signal.getsignal(number) != signal.SIG_IGN
    return signal.getsignal(number) == signal.SIG_DFL


def trap(handler: Callable[[int], None], *numbers: int) -> Callable[[], None]:
    """Have `handler` take these signals until the function that this returns is called.

    Only the main thread can take any.
    """
    on_main_thread = threading.current_thread() is threading.main_thread()
    previous = {
        number: signal.signal(number, lambda received, frame: handler(received))
        for number in (numbers if on_main_thread else ())
        if _may_take(number)
    }

    def release() -> None:
        for number, old in previous.items():
            signal.signal(number, old)

    return release
