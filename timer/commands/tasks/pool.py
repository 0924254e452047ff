"""Finding the caller's pool and opening it, and the arguments that `task` commands share."""

from __future__ import annotations

from timer.commands import common
from timer.commands.operation import POSITIONAL, Arg, reply
from timer.core import value_types
from timer.core.documents import POOL
from timer.core.errors import TimerError
from timer.core.pool import views, watchdog
from timer.store.documents import pools
from timer.system import workspace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from contextlib import AbstractContextManager

    from timer.commands.context import Context
    from timer.commands.operation import Args
    from timer.core.pool.pool import Pool
    from timer.core.pool.records import Task
    from timer.core.records import Json
    from timer.store.documents.pools import StoredPool
    from timer.store.session import Mode
    from timer.store.world import StoreWorld

ROOT = Arg(
    "root", value_types.PATH, "The workspace; else $TIMER_POOL_ROOT, else this git repository."
)
TASK = Arg("task_id", value_types.NAME, "The task.", POSITIONAL, required=True)
BLOCK = Arg("block", value_types.NAME, "Only this big_task_id.")
OWNER = Arg("owner", common.SCOPE[1].type, "Who is calling; else the agent's thread, else local.")
AS_LEAD = (OWNER, Arg("force", value_types.FLAG, "Even if you are not the lead."), ROOT)
LEAD_ERRORS = ("not_found", "invalid_state", "owner_mismatch")


class PoolHandle:
    """The pool of the caller's workspace."""

    def __init__(self, ctx: Context, root: str | None) -> None:
        self.ctx = ctx
        default, cwd = ctx.env.get("TIMER_POOL_ROOT"), ctx.path(".")
        default, root = (ctx.path(path) if path else None for path in (default, root))
        if ctx.is_confined:  # The server is outside the sandbox that its caller is in.
            self.workspace = workspace.find_confined(cwd, default, root)
        else:
            self.workspace = workspace.find(cwd, root or default)
        typed = self.workspace.root_as_typed  # A pool that 0.9.0 named so keeps that name.
        if typed != self.workspace.root and pools.role_of(typed) in ctx.store.roles(POOL):
            self.workspace.root = typed
        self.role = pools.role_of(self.workspace.root)
        self.checkout = self.workspace.folder  # Still the caller's, when a job has a worktree.
        self.tells_ending = True

    def staying(self, seconds: float) -> PoolHandle:
        import copy

        patient = copy.copy(self)
        patient.ctx = self.ctx.staying(seconds)
        return patient

    def load(self, tx: StoreWorld) -> StoredPool:
        pool = pools.load(tx, self.role, self.workspace.root)
        pool.tells_ending = self.tells_ending
        return pool

    def read(self) -> AbstractContextManager[StoredPool]:
        """Changes to the pool are dropped."""
        return self._opened("read")

    def write(self) -> AbstractContextManager[StoredPool]:
        return self._opened("write")

    def _opened(self, mode: Mode) -> AbstractContextManager[StoredPool]:
        """A transaction on the pool, which ends by telling the lead what there is to tell."""
        from contextlib import contextmanager  # A claim does without it, and starts sooner.

        @contextmanager
        def block() -> Iterator[StoredPool]:
            with self.ctx.session(mode, None) as tx:
                pool = self.load(tx)
                yield pool
                watchdog.tell_lead(pool)

        return block()


def caller(ctx: Context, args: Args) -> str:
    # An agent started by the lead inherits its thread, and is told apart by having two.
    return args.owner or ctx.env.get("TIMER_OWNER") or "+".join(ctx.calling_threads()) or "local"


def require_lead(ctx: Context, args: Args, pool: Pool, *, forced: bool) -> None:
    lead, who = pool.record["lead"], caller(ctx, args)
    if not forced and lead not in (None, who):
        raise TimerError(
            "owner_mismatch",
            f"only the pool's lead, {lead}, may do this; you are {who}",
            "ask the lead" if args.force else "ask the lead, or pass --force",
        )


def answer(event: str, **fields: object) -> Json:
    return reply(event, "timer.task.v1", **fields)


def about(event: str, pool: Pool, task: Task, **fields: object) -> Json:
    return answer(event, task=views.full(pool, task), **fields)
