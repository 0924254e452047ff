"""A host of Timer's config: its `wake` gets the conversation's id, and the text on stdin."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from subprocess import CompletedProcess

from timer_supervisor import contract
from timer_supervisor.delivery import Delivery, Program
from timer_supervisor.outcomes import Outcome, Undelivered
from timer_supervisor.turn import HEADING

_MAX_TEXT_BYTES = 100_000  # So that the command can pass it on as one argument.


def program(name: str, shares: Sequence[int]) -> Program:
    """The daemon says which command it is. An event never does."""
    argv = json.loads(os.environ.get(contract.WAKE_VARIABLE) or "null")
    if not argv:
        cause = "the config does not have it" if argv == [] else "only Timer's daemon can give it"
        raise Undelivered("dependency", f"this needs hosts.{name}.wake, and {cause}")
    # The command must not take itself for the agent that started the daemon.
    for variable in (contract.WAKE_VARIABLE, *contract.AGENT_VARIABLES):
        os.environ.pop(variable, None)
    return Program(name, argv[0], shares, first_arguments=argv[1:])


def deliver(delivery: Delivery) -> Iterator[Outcome]:
    text = HEADING.encode() + delivery.text(_MAX_TEXT_BYTES - len(HEADING))
    done = delivery.program.run(delivery.target, stdin=text, cwd=os.path.expanduser("~"))
    if done.returncode != 0:
        raise _failure(delivery.envelopes[0]["route"]["kind"], done)
    yield Outcome("queued")


def _failure(name: str, done: CompletedProcess[str]) -> Undelivered:
    said = " ".join(filter(None, (done.stdout[-300:], done.stderr[-400:])))
    detail = f"hosts.{name}.wake ended with status {done.returncode}{': ' * bool(said)}{said}"
    if done.returncode == contract.NO_CONVERSATION_STATUS:
        return Undelivered("permanent", detail)
    reason = contract.USAGE_LIMIT if done.returncode == contract.LIMITED_STATUS else None
    return Undelivered("dependency", detail, unsure=not 0 < done.returncode < 128, reason=reason)
