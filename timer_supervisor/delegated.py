"""The conversations that models have had started, which are never woken.

Only a fresh run can be given its limits: a later turn would have all the reach of its host. Anyone
who can write the state folder can ask for a turn, so the list is a file beside Timer's config, with
one ref on each line, and it applies to every wake-up.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer_supervisor.contract import Route

FILE = "delegated"
# It ends the prompt, where a host takes a first prompt for the conversation's name.
LAST_LINE = "Another agent started this run."


def line_for(route: Route) -> bytes:
    return route.host.ref(route.id).lower().encode(errors="replace")


def refusal(route: Route, listed: bytes) -> str | None:
    """Why it must not be woken, if the file has these contents."""
    if _bare(line_for(route)) in _bare(listed).split(b"\n"):
        return (
            f"a model started {route}, and a wake-up would lift the limits that it ran under;"
            f" the user can allow that with `timer trust {route}`"
        )
    if route.host.takes_names and LAST_LINE in route.id:
        return "that is the prompt of a conversation that a model started; give its UUID"
    return None


def _bare(refs: bytes) -> bytes:
    """A UUID has several spellings."""
    return refs.replace(b"urn:uuid:", b"").translate(None, b"{}-")


def config_file() -> str:
    usual = f"{os.environ.get('XDG_CONFIG_HOME') or '~/.config'}/timer/config.json"
    return os.path.abspath(os.path.expanduser(os.environ.get("TIMER_CONFIG") or usual))


def require_wakeable(route: Route) -> None:
    """For the supervisor. Raises Undelivered."""
    from timer_supervisor.outcomes import Undelivered

    path = os.path.join(os.path.dirname(config_file()), FILE)
    try:
        with open(path, "rb") as file:
            cause = refusal(route, file.read())
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        raise Undelivered("dependency", f"cannot read {path}: {error.strerror}") from None
    if cause:
        raise Undelivered("permanent", cause)
