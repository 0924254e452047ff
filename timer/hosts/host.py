"""What Timer asks of a host. Hosts are loaded after every agent's turn, so they import little."""

from __future__ import annotations

from abc import ABC, abstractmethod

from timer.store.paths import expand
from timer_supervisor.contract import HOST_NOT_RUNNING, facts_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from timer.core.followups.host_turns import Said
    from timer.core.records import Json
    from timer.hosts.fresh_runs import RunSoFar
    from timer.hosts.trackers import SentTurn, Tracker
    from timer.store.disk import Disk
    from timer.store.store import Store
    from timer.system.connection import Adjustment
    from timer.system.connection.servers import Connection
    from timer.system.process import Result, Runner

    # Runs the host's program with these arguments. Returns what it printed, or raises.
    Query = Callable[..., str]


class Host(ABC):
    daemon: HostDaemon | None = None
    prints_all_of_a_run = True  # Else `read_run` also gets the lines of the run's record.
    would_ask = True  # Whether it asks before it uses a tool of Timer's, without `permission`.
    mcp_capabilities: tuple[str, ...] = ()  # Experimental ones that the server must offer it.

    def __init__(self, name: str) -> None:
        self.name = name
        self.facts = facts_of(name)

    def folder(self, env: Mapping[str, str]) -> str:
        return expand(env, self.facts.folder_in(env))

    def is_installed(self, env: Mapping[str, str]) -> bool:
        """A variable that names no program counts, so that the user hears of it."""
        from timer.system import programs

        return bool(env.get(self.facts.program_variable) or programs.which(env, self.name))

    def program(self, env: Mapping[str, str]) -> str:
        given = env.get(self.facts.program_variable) or self.name
        return expand(env, given) if "/" in given else given

    @abstractmethod
    def check(self, query: Query, path: str) -> str:
        """Raise unless it can be asked for a turn. Returns the name of the check."""

    def caller(self, meta: Json, env: Mapping[str, str], disk: Disk) -> str | None:
        """The conversation that an MCP request comes from, if any. Some hosts set a variable."""
        return env.get(self.facts.conversation_variable)

    def why_unwakeable(self, conversation: str, env: Mapping[str, str], store: Store) -> str | None:
        """If it is open and would get no turn until it closes: a warning, with the way out.

        It is asked whenever a timer is set for the conversation, so it may only read a few files.
        """
        return None

    def caller_sandbox(self, meta: Json) -> list[str] | None:
        """A prefix that confines a command as that request's agent is, if it is confined."""
        return None

    def mirror_sandbox(self, prefix: list[str], checkout: str, worktree: str) -> list[str]:
        """Such a prefix, which also allows in a worktree what it allows in the agent's checkout."""
        return prefix

    @abstractmethod
    def fresh_run(self, flags: list[str], folder: str, *, is_delegated: bool) -> list[str]:
        """Arguments for a new conversation that reads its prompt on stdin and prints JSON lines.

        Unless `flags` say otherwise, it may edit `folder` and no more. If it `is_delegated`, a
        model asked for it, and may have planted settings there.
        """

    def name_run(self, uuid: str) -> tuple[str, list[str]] | None:
        """An id for a new conversation, and the flags that give it that.

        Only for a host that prints its own too late: a run may be stopped at any moment.
        """
        return None

    def flags_for_worktree(self, checkout: str, env: Mapping[str, str], disk: Disk) -> list[str]:
        """Those that make it treat one of Timer's worktrees as it does the user's checkout."""
        return []

    def as_prompt(self, text: bytes) -> bytes:
        """Defuse whatever it would act on in that prompt, just as for a resume."""
        from timer_supervisor import hosts

        return hosts.with_inbox(self.name).as_prompt(text) if self.facts.has_inbox else text

    def why_not_delegated(self, folder: str, env: Mapping[str, str]) -> str | None:
        """Why a model must not start a run in `folder`, if it would obey what is planted there."""
        return None

    @abstractmethod
    def read_run(self, line: Json, run: RunSoFar) -> None:
        """Take in one of those lines."""

    def read_exit(self, result: Result, run: RunSoFar) -> None:  # noqa: B027
        """Take in what only its exit status or its stderr says, after the last of those lines."""

    def record_of(self, conversation: str, env: Mapping[str, str], disk: Disk) -> str | None:
        """Where `tracker` can read its record of the conversation, if anywhere. Usually a file."""
        return None

    def tracker(self, turn: SentTurn) -> Tracker:
        raise NotImplementedError

    @abstractmethod
    def registered(self, connection: Connection) -> Json | None:
        """The MCP server that has Timer's name: its `command`, `args` and `env`."""

    @abstractmethod
    def register(self, connection: Connection, server: Json, old: Json | None) -> None: ...

    @abstractmethod
    def unregister(self, connection: Connection) -> None: ...

    def stranded_in(self, connection: Connection) -> str | None:
        """The file that has that server, if only the host's program, which is gone, edits it."""
        return None

    def reads_shared_skills(self, env: Mapping[str, str]) -> bool:
        """Those in ~/.agents/skills. Else it gets a copy in its folder."""
        return True

    def adjustments(self, connection: Connection, *, remove: bool) -> list[Adjustment]:
        """What `timer connect` changes besides the MCP server, the skills and the permission."""
        return []

    @abstractmethod
    def permission(
        self, connection: Connection, server: Adjustment, *, is_given: bool
    ) -> Adjustment:
        """Letting it use Timer's tools without asking, or taking that back. It follows `server`."""

    def steps_left(self, connection: Connection, server: Adjustment) -> list[str]:
        """What `timer connect` leaves to the user."""
        return []

    def as_bare_model(self, query: Query, folder: str) -> list[str]:
        """An argv that answers the prompt on stdin, with no tools, hooks or saved conversation.

        It will run in `folder`, which is empty. Raises ValueError if it cannot be put together.
        """
        raise ValueError(f"{self.facts.title} cannot be asked without its tools; name a command")

    def has_written(self, report: Json) -> bool:
        """Whether this is what the host gives to its end-of-turn hook."""
        return False

    def read_turn(self, report: Json, read_transcript: Callable[[str], str]) -> Said | None:
        """The turn of a report that `has_written` knows."""
        return None

    def left_unwoken(self, last_delivery: Json) -> bool:
        """Whether that turn was stored for a closed conversation, with no daemon to load it."""
        found = last_delivery.get("host"), last_delivery.get("reason")
        return found == (self.name, HOST_NOT_RUNNING)


class HostDaemon(ABC):
    """The host's program that loads closed conversations. `setup --NAME-daemon` keeps it up."""

    start_command: str

    @abstractmethod
    def is_running(self, runner: Runner, path: str, env: Mapping[str, str]) -> bool: ...

    @abstractmethod
    def service_argv(self, path: str, detached: list[str]) -> list[str]:
        """What the service runs. `detached` is the prefix that lets a child outlive it."""
