"""A stored command as it is created: its words, its variables, and its grounds to run."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from timer.commands import hints
from timer.commands.operation import REPEATED, Arg
from timer.core import actions, events, value_types
from timer.core.actions.options import check_variables
from timer.core.documents import LOG
from timer.core.errors import TimerError, invalid
from timer.core.stored_commands import action_of
from timer.core.wording import quoted
from timer.store.documents import trust
from timer.store.failures import from_os_error
from timer_supervisor.contract import facts_of

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.core.command_records import StoredCommand, Terms
    from timer.core.records import Json, Scheduled
    from timer.core.stored_commands import OwnedCommand
    from timer.store.world import StoreWorld

ENV = Arg(
    "env",
    value_types.list_of(value_types.text("NAME[=VALUE]", lambda what, entry: entry)),
    "A variable for the command; with no value, the one that it has now.",
    REPEATED,
)


def argv_of(words: list[str], folder: str) -> list[str]:
    """One word may be a whole command line, unless it is the name of a file."""
    if len(words) > 1 or os.path.isfile(os.path.join(folder, words[0])):
        return words
    argv: list[str] = value_types.COMMAND.convert("COMMAND", words[0])
    return argv


def variables_of(ctx: Context, entries: list[str] | None) -> dict[str, str]:
    variables = {}
    for entry in entries or ():
        name, has_value, value = entry.partition("=")
        if not has_value and name not in ctx.env:
            raise invalid(f"--env {quoted(name)} is not set here", "export it, or write NAME=VALUE")
        variables[name] = value if has_value else ctx.env[name]
    return check_variables("--env", variables)


def _terms(ctx: Context, item: OwnedCommand, variables: dict[str, str] | None) -> Terms | None:
    if not ctx.is_confined:
        return {"variables": variables} if variables else {}
    if item.hosts:
        return {"delegated": True, "variables": variables} if variables else {"delegated": True}
    return {"sandbox": ctx.sandbox} if ctx.sandbox else None


def approve_if_possible(
    ctx: Context,
    tx: StoreWorld,
    item: OwnedCommand,
    given: StoredCommand,
    variables: dict[str, str] | None = None,
    *,
    is_new: bool = True,
) -> Json:
    """Let a command run with the reach that its author has, where that is known.

    Says in reply fields whether it may run and, if not, the way out. The person is told too.
    """
    # A repeated key returns the stored record, whose folder and PATH may not be the caller's.
    if item.command == given and (terms := _terms(ctx, item, variables)) is not None:
        try:
            trust.approve(tx, item, terms)
        except OSError as error:
            failure = from_os_error(error, tx.store.paths.trusted)
            if failure.code != "read_only":  # That means a sandbox; approval can come later.
                raise failure from None
            if variables:
                hint = "variables are kept there, so set them from outside the sandbox"
                raise TimerError(failure.code, failure.message, hint) from None
    if tx.may_run(item):
        return {"trusted": True}
    approval = hints.to_approve(item.key, item.namespace)
    alerts = (event for event in tx.unflushed(LOG) if event.get("kind") == "approval")
    # A job with a gate has two commands, and one alert is enough.
    if is_new and not any(alert["id"] == item.record_id for alert in alerts):
        source = {"id": item.record_id, "label": item.key, "namespace": item.namespace}
        message = (
            f"A command waits for your approval. `timer trust` shows it; {approval} approves it."
        )
        events.emit(
            tx, "alert", source, tx.now, message=message, kind="approval", severity="warning"
        )
    return {
        "trusted": False,
        "hint": f"the command will not run until the user runs {approval} outside the sandbox,"
        " or adds its prefix to commands.allow",
    }


def require_own_reach(ctx: Context, tx: StoreWorld, record: Scheduled, verb: str) -> None:
    """A model may not bring about a run of an action that it could not have created."""
    if not (ctx.is_confined and "action" in record and actions.may_start_again(record)):
        return
    if (found := trust.grounds(tx, action_of(record))) is None:
        return
    grounds, terms = found
    is_ours = grounds in (trust.ALLOWED, trust.SANDBOXED, trust.DELEGATED) or (
        grounds == trust.AS_ITS_AUTHOR and terms["sandbox"] == ctx.sandbox
    )
    if not (is_ours and record["action"]["cwd"] == ctx.path(".")):
        raise TimerError(
            "untrusted",
            f"cannot {verb} {quoted(record['label'])}: its action has more reach than you have",
            "ask the user to do it",
        )


def require_may_delegate(ctx: Context, host: str, flags: list[str] | None, folder: str) -> None:
    """What a model must keep to when it starts a fresh agent."""
    if flags:
        raise invalid(
            "give a command or an agent, not both", "an agent's flags are the user's to set"
        )
    if host not in ctx.settings["agents.allow"]:
        raise TimerError(
            "untrusted",
            f"the user has not allowed a model to start {facts_of(host).title}",
            f"they can, with: timer config set agents.allow '[\"{host}\"]'",
        )
    if folder == os.path.dirname(folder):
        raise TimerError(
            "untrusted",
            "this server's workspace is the whole disk, which no agent may be given",
            "have the user start it with `timer mcp --root FOLDER`",
        )
