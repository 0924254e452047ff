"""Who is calling an operation, and from where."""

from __future__ import annotations

import os

from timer.core.durations import NEVER
from timer.core.errors import invalid
from timer.core.inputs import check_name, check_ref
from timer.engine.refresh import everything, expiries
from timer.store.locks import Patience
from timer.store.paths import expand
from timer.store.session import Session
from timer.store.store import Store
from timer.store.world import StoreWorld

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from contextlib import AbstractContextManager

    from timer.commands.operation import Args
    from timer.core.command_records import CallerSandbox, StoredCommand
    from timer.core.records import Json
    from timer.core.vocabulary import Settings
    from timer.engine.engine import Executor
    from timer.store.presence import Card
    from timer.store.session import Mode
    from timer.store.world import Refresh
    from timer.system.process import Runner
    from timer_supervisor.contract import HostFacts


class Context:
    """Each door makes one per call, and sets the attributes that differ from a plain script's."""

    def __init__(self, env: Mapping[str, str], store: Store | None = None) -> None:
        self.env = env
        self.store = store or Store(env)
        self.store.is_restarted_as_ours = self._is_our_service
        # The caller may be in a sandbox that this process is not in. So it approves no command,
        # names no path outside its workspace, and has nothing run with this process's reach.
        self.is_confined = False
        self.sandbox: CallerSandbox | None = None  # How it is confined, where its host has said.
        self.owns_process = False  # Standard input and signals are the operation's to take.
        self.holds_lock = False  # It is in a batch, so no program may run.
        self.cwd: str | None = None  # None: this process's own
        self.thread: str | None = None  # The calling agent's ref, where the door knows it.
        self.stream: Callable[[Json], None] = lambda item: None  # Results before the final one.
        self.on_start: Callable[[Json], None] = lambda facts: None  # Long work is under way.
        self.say: Callable[[str], None] = lambda message: None  # Remarks for a person.
        self.is_cancelled: Callable[[], bool] = lambda: False
        self.while_waiting: Callable[[], None] = lambda: None  # Called often, outside the lock.
        self._stays_until = 0.0

    def _is_our_service(self, card: Card) -> bool:
        from timer.commands.service import planning

        return planning.runs_this_copy(self, card)

    def with_patience(self, patience: Patience) -> Context:
        import copy

        changed = copy.copy(self)
        changed.store = copy.copy(self.store)
        changed.store.patience = patience
        return changed

    def staying(self, seconds: float | None = None) -> Context:
        """A copy that waits that long for the lock, or for ever, as its command stays anyway."""
        clock = self.store.clock

        def goes_on() -> bool:
            return clock.now() < staying._stays_until and not staying.is_cancelled()

        staying = self.with_patience(Patience(goes_on=goes_on, say=lambda text: staying.say(text)))
        until = NEVER if seconds is None else clock.now() + seconds
        staying._stays_until = max(self._stays_until, until)
        return staying

    def write(self, refresh: Refresh | None = expiries) -> AbstractContextManager[StoreWorld, None]:
        """A transaction that commits when its block ends without an exception."""
        return self.session("write", refresh)

    def read(
        self, refresh: Refresh | None = everything
    ) -> AbstractContextManager[StoreWorld, None]:
        """A transaction that records what has fallen due where it can, and works where it can't."""
        return self.session("read", refresh)

    def peek(self, refresh: Refresh | None = expiries) -> AbstractContextManager[StoreWorld, None]:
        """A transaction that records nothing, and shows what has fallen due in memory."""
        return self.session("peek", refresh)

    def session(
        self, mode: Mode, refresh: Refresh | None
    ) -> AbstractContextManager[StoreWorld, None]:
        return Session(self.store, StoreWorld, mode, refresh)

    @property
    def settings(self) -> Settings:
        """Refuses a broken config file, where a transaction would use the last good one."""
        return self.store.config.checked()

    def runner(self) -> Runner:
        from timer.system.process import Runner

        return Runner()

    def executor(self) -> Executor:
        from timer.engine.threads import Threads

        return Threads(self.runner())

    def namespace(self, args: Args | None = None) -> str:
        return (args and args.namespace) or self._name("TIMER_NAMESPACE") or "default"

    def owner(self, args: Args | None = None) -> str:
        return (args and args.owner) or self._name("TIMER_OWNER") or "local"

    def _name(self, variable: str) -> str | None:
        name = self.env.get(variable)
        return name and check_name(variable, name)

    def path(self, path: str) -> str:
        return expand(self.env, path, self.cwd)

    def read_file(self, path: str, max_bytes: int) -> str:
        """A file of the user's, as text. `-` is standard input."""
        from timer.core.inputs import decode

        name = "standard input" if path == "-" else path
        try:
            with open(0 if path == "-" else self.path(path), "rb", closefd=path != "-") as file:
                raw = file.read(max_bytes + 1)
        except OSError as error:
            raise invalid(f"cannot read {name}: {error.strerror}") from None
        if len(raw) > max_bytes:
            raise invalid(f"{name} is larger than {max_bytes >> 20} MiB")
        return decode(name, raw)

    def stored_command(self, argv: list[str], variables: Iterable[str] = ()) -> StoredCommand:
        path = self.env.get("PATH", os.defpath)
        command: StoredCommand = {"argv": argv, "cwd": self.path("."), "path": path}
        if variables:
            command["variables"] = sorted(variables)
        return command

    def calling_threads(self) -> list[str]:
        """The refs that the caller could be. One agent started by another inherits both."""
        if self.thread:
            return [self.thread]
        from timer_supervisor.contract import HOSTS

        named = ((host, self._conversation_in(host)) for host in HOSTS.values())
        return [host.ref(conversation) for host, conversation in named if conversation]

    def _conversation_in(self, host: HostFacts) -> str | None:
        if not (own := self.env.get(host.conversation_variable)):
            return None
        if host.variable_has_id:
            return self.env.get(host.root_variable) or own
        from timer import hosts

        return hosts.named(host.name).caller({}, self.env, self.store.disk)

    def ref(self, given: str | None) -> str | None:
        if given is None:
            return None
        if given != "auto":
            from timer_supervisor.contract import REF_KINDS

            if given.partition(":")[0] not in REF_KINDS:
                from timer.core.configured_hosts import require_wakes

                require_wakes("the ref", given, self.store.config.last_good())
            return given
        threads = self.calling_threads()
        if len(threads) == 1:
            return check_ref("the calling thread", threads[0])
        if threads:
            hint = f"pass --ref {' or --ref '.join(threads)}"
            raise invalid(f"--ref auto found {len(threads)} agents", hint)
        from timer_supervisor.contract import choices

        raise invalid(
            "--ref auto found no agent: no built-in host has named the calling conversation",
            f"pass --ref with one of {choices()}",
        )
