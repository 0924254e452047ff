"""How an operation is declared. Parsing, help, schema, MCP tools and completion derive from it."""

from __future__ import annotations

from types import SimpleNamespace

from timer.core.errors import TimerError, invalid
from timer.core.value_types import FLAG
from timer.core.wording import did_you_mean, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any

    from timer.commands.context import Context
    from timer.core.records import Json
    from timer.core.value_types import ValueType

    Reply = Json | list[Json] | None
    Handler = Callable[[Context, SimpleNamespace], Reply]

Args = SimpleNamespace
OPERATIONS: dict[str, Operation] = {}

# How an argument is written on the command line.
OPTION = "option"  # --name VALUE
REPEATED = "repeated"  # --name A --name B; its type takes a list
POSITIONAL = "positional"
TRAILING = "trailing"  # every word after --; its type takes a list


class Arg:
    """One argument. With `stdin`, the CLI reads the value `-` from standard input.

    An option that `repeats` was released as taking one value, and `schema` still says so.
    """

    __slots__ = (
        "name",
        "type",
        "help",
        "form",
        "default",
        "required",
        "hidden",
        "stdin",
        "repeats",
    )

    def __init__(
        self,
        name: str,
        value_type: ValueType,
        help: str,
        form: str = OPTION,
        *,
        default: object = None,
        required: bool = False,
        hidden: bool = False,
        stdin: bool = False,
        repeats: bool = False,
    ) -> None:
        self.name = name
        self.type = value_type
        self.help = help
        self.form = form
        self.default = False if value_type is FLAG else default
        self.required = required
        self.hidden = hidden
        self.stdin = stdin
        self.repeats = repeats or form == REPEATED

    @property
    def spelling(self) -> str:
        """`--max-unacked` or `DURATION`."""
        if self.form in (POSITIONAL, TRAILING):
            return self.name.upper()
        return "--" + self.name.replace("_", "-")

    def is_left_empty(self, value: object) -> bool:
        """`--flag ''` counts as not given, as in 0.8.0, unless the empty text means something."""
        if self.form != OPTION or value != "":
            return False
        try:
            self.type.convert(self.name, value)
        except TimerError:
            return True
        return False


class Operation:
    """One command. `events` are the values of `event` in its replies, and `errors` its codes
    beyond the store's. The rest are traits, which the doors go by:

    reads_only          It changes nothing, beyond recording what has fallen due.
    reads_log           In a batch, the events and runs so far must be in their files first.
    batchable           False if it blocks, commits by itself or changes the user's files.
    in_client           False if it serves, installs or talks to a person.
    starts_timer        Its reply is a timer, so the command line offers --wait.
    runs_until_stopped  Ctrl-C is its ordinary end.
    is_diagnosis        A reply that is not `ok` is no error, but exits 1 with --json too.
    """

    def __init__(
        self,
        name: str,
        summary: str,
        args: Sequence[Arg] = (),
        *,
        example: str,
        events: Sequence[str] = (),
        errors: Sequence[str] = (),
        reads_only: bool = False,
        reads_log: bool = False,
        batchable: bool = True,
        in_client: bool = True,
        starts_timer: bool = False,
        runs_until_stopped: bool = False,
        is_diagnosis: bool = False,
    ) -> None:
        self.name = name
        self.summary = summary
        self.args = args
        self.example = example
        self.events = events
        self.errors = errors
        self.reads_only = reads_only
        self.reads_log = reads_log
        self.batchable = batchable
        self.in_client = in_client
        self.starts_timer = starts_timer
        self.runs_until_stopped = runs_until_stopped
        self.is_diagnosis = is_diagnosis

    def __call__(self, handler: Handler) -> Handler:
        """Used as a decorator, an operation takes its handler and registers itself."""
        self.handler = handler
        OPERATIONS[self.name] = self
        return handler

    def bind(self, given: Mapping[str, Any], *, as_flags: bool = False) -> Args:
        """Check and convert the arguments. None stands for one that was not given."""
        names = [arg.name for arg in self.args]
        if unknown := min(given.keys() - names, default=None):
            hint = did_you_mean(unknown, names)
            raise invalid(f"{self.name} has no argument {quoted(unknown)}", hint)
        values = {}
        for arg in self.args:
            what = arg.spelling if as_flags else arg.name
            value = given.get(arg.name)
            if value is None or (as_flags and arg.is_left_empty(value)):
                if arg.required:
                    raise invalid(f"{self.name} needs {what}", f"for example: {self.example}")
                value = arg.default
            values[arg.name] = None if value is None else arg.type.convert(what, value)
        return Args(**values)

    def call(self, ctx: Context, **given: object) -> Any:
        return self.handler(ctx, self.bind(given))


def reply(event: str, schema: str = "timer.v1", /, **fields: object) -> Json:
    return {"ok": True, "schema": schema, "event": event, **fields}


def failure(error: TimerError) -> Json:
    return {**reply("error", error=error.view()), "ok": False}
