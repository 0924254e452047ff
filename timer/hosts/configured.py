"""A host of the config's. All that Timer knows of it is how its commands end."""

from __future__ import annotations

import uuid

from timer.core import configured_hosts, usage_limits
from timer.core.errors import TimerError, invalid
from timer.hosts.host import Host
from timer.store.paths import expand
from timer.system import programs
from timer_supervisor import turn
from timer_supervisor.contract import LIMITED_STATUS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from timer.core.records import Json
    from timer.core.vocabulary import Settings
    from timer.hosts.fresh_runs import RunSoFar
    from timer.hosts.host import Query
    from timer.system.connection import Adjustment
    from timer.system.connection.servers import Connection
    from timer.system.process import Result

_LAST_WORDS = 1000  # A limit's message comes last. What comes before may be the agent's own work.
# For a run that was stored while its host still had a command. It fails, and its log says why.
_REFUSAL = ("/bin/sh", "-c", 'echo "$0" >&2; exit 127')


class ConfiguredHost(Host):
    """One object serves one run. The config may no longer have a host that a record names."""

    def __init__(self, name: str, settings: Settings | None) -> None:
        super().__init__(name)
        run = configured_hosts.command(settings, name, configured_hosts.RUN) if settings else []
        self._run = run or [*_REFUSAL, f"the config has no hosts.{name}.run"]
        self._conversation = str(uuid.uuid4())

    def program(self, env: Mapping[str, str]) -> str:
        return _program(env, self._run)

    def name_run(self, uuid: str) -> tuple[str, list[str]]:
        return self._conversation, []

    def fresh_run(self, flags: list[str], folder: str, *, is_delegated: bool) -> list[str]:
        return [*self._run[1:], self._conversation, *flags]

    def as_prompt(self, text: bytes) -> bytes:
        """Its command may pass the prompt on as an argument."""
        return turn.HEADING.encode() + text if turn.first_sign(text) in ("-", "/") else text

    def read_run(self, line: Json, run: RunSoFar) -> None:
        """Whatever it prints is its answer, be it JSON or not."""

    def read_exit(self, result: Result, run: RunSoFar) -> None:
        run.answer = result.stdout.strip()
        last_words = "\n".join(
            text.strip()[-_LAST_WORDS:] for text in (result.stdout, result.stderr) if text.strip()
        )
        if result.ok and self._conversation in result.output:  # Else it may have had no use for it.
            run.conversation = self._conversation
        if result.ok and run.answer:
            run.ended = True
        elif result.status == LIMITED_STATUS or (
            result.status is not None and usage_limits.is_limit(last_words)
        ):
            run.fail(last_words, is_limited=True)

    def check(self, query: Query, path: str) -> str:
        raise self._not_built_in()

    def registered(self, connection: Connection) -> Json | None:
        raise self._not_built_in()

    def register(self, connection: Connection, server: Json, old: Json | None) -> None:
        raise self._not_built_in()

    def unregister(self, connection: Connection) -> None:
        raise self._not_built_in()

    def permission(
        self, connection: Connection, server: Adjustment, *, is_given: bool
    ) -> Adjustment:
        raise self._not_built_in()

    def _not_built_in(self) -> TimerError:
        return invalid(f"Timer knows nothing of {self.name} but its commands")


def _program(env: Mapping[str, str], argv: list[str]) -> str:
    return expand(env, argv[0]) if "/" in argv[0] else argv[0]


def missing_programs(settings: Settings, env: Mapping[str, str]) -> Iterator[str]:
    """A sentence for each command that could not start. None is run: it would cost a turn."""
    for name, commands in settings["hosts"].items():
        for use, argv in commands.items():
            if not programs.which(env, program := _program(env, argv)):
                yield f"hosts.{name}.{use} runs {program}, which cannot be found"
