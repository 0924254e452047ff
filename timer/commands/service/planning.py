"""What the service is to run: what is installed, plus what `setup` was asked for."""

from __future__ import annotations

import os
import sys
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from timer import __version__
from timer.core import configured_hosts
from timer.core.audience import SUPERVISOR, hooks_of, is_supervisor
from timer.core.delivery import DESKTOP, EVERY_NAMESPACE, HOOK, WAKE_DIR, WEBHOOK, base_name
from timer.core.errors import TimerError, invalid
from timer.hosts import named, preflight
from timer.hosts.configured import missing_programs
from timer.system import installation, notifications, programs
from timer.system.services.manager import Manager, Service
from timer_supervisor.contract import HOSTS

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Args
    from timer.core.records import Json
    from timer.core.world import World
    from timer.hosts.host import Host
    from timer.store.presence import Card

_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin")


@dataclass
class Flags:
    """The daemon's flags, as a service file gives them."""

    namespace: str = "default"
    hook: str | None = None
    wake_dir: str | None = None
    notify: bool = False
    others: list[str] = field(default_factory=list)  # Added by hand, and kept.
    more_hooks: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, service: Service | None) -> Flags | None:
        if service is None or "daemon" not in service.argv:
            return None
        flags = cls(service.env.get("TIMER_NAMESPACE") or "default")
        words = iter(service.argv[service.argv.index("daemon") + 1 :])
        for word in words:
            name, equals, value = word.partition("=")
            if name == "--hook" and flags.hook:
                flags.more_hooks.append(value if equals else next(words, ""))
            elif name == "--wake-dir" and flags.wake_dir:
                flags.others.append(f"{name}={value if equals else next(words, '')}")
            elif name in ("--namespace", "--hook", "--wake-dir"):
                setattr(flags, name[2:].replace("-", "_"), value if equals else next(words, ""))
            elif word == "--all-namespaces":
                flags.namespace = EVERY_NAMESPACE
            elif word == "--notify":
                flags.notify = True
            else:
                flags.others.append(word)
        return flags

    @classmethod
    def of_card(cls, card: Card) -> Flags:
        namespace = card.get("namespace", "default")
        flags = cls(namespace, card.get("hook"), card.get("wake_dir"), bool(card.get("notify")))
        return replace(flags, more_hooks=card.get("more_hooks", []))

    def words(self) -> list[str]:
        words = [word for hook in self.hooks for word in ("--hook", hook)]
        words += ["--wake-dir", self.wake_dir] if self.wake_dir else []
        words += ["--notify"] if self.notify else []
        if self.namespace == EVERY_NAMESPACE:
            words.append("--all-namespaces")
        elif self.namespace.startswith("-"):
            words.append(f"--namespace={self.namespace}")
        else:
            words += ["--namespace", self.namespace]
        return words + self.others

    def bases(self, world: World) -> dict[str, str]:
        """The base name of each deliverer's consumers, by kind. Replies name the first."""
        paths = {HOOK: self.hook, WAKE_DIR: self.wake_dir}
        found = {
            kind: base_name(world, kind, path, os.path.realpath(path))
            for kind, path in paths.items()
            if path
        }
        for path in self.more_hooks:
            found[path] = base_name(world, HOOK, path, os.path.realpath(path))
        if self.notify:
            found[DESKTOP] = DESKTOP
            if world.settings["notify.url"]:
                found[WEBHOOK] = WEBHOOK
        return found

    @property
    def hooks(self) -> list[str]:
        return hooks_of(vars(self))

    @property
    def delivers(self) -> bool:
        return bool(self.hook or self.wake_dir or self.notify)

    @property
    def wakes_agents(self) -> bool:
        return is_supervisor(self.hook)


@dataclass
class ServicePlan:
    flags: Flags
    previous: Flags | None
    service: Service
    hosts: dict[str, str] = field(default_factory=dict)
    checks: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def manager(ctx: Context, companion: str | None = None) -> Manager:
    from timer.system.services.launchd import Launchd
    from timer.system.services.systemd import Systemd

    native = {"darwin": "launchd", "linux": "systemd"}.get(sys.platform)
    platform = ctx.env.get("TIMER_SERVICE_PLATFORM") or native
    if platform is None:
        raise TimerError(
            "unsupported_platform",
            f"there is no user service for {sys.platform}",
            "have something else keep `timer daemon` running",
        )
    kind = Launchd if platform == "launchd" else Systemd
    return kind(ctx.env, ctx.store, ctx.runner(), companion)


def other_state(ctx: Context, service: Service | None) -> str | None:
    """The state file that the service names, if that is not the one in use here."""
    theirs = service.env.get("TIMER_STATE") if service else None
    same = not theirs or os.path.realpath(theirs) == os.path.realpath(ctx.store.paths.state)
    return None if same else theirs


def runs_this_copy(ctx: Context, card: Card) -> bool:
    """Whether the daemon is the service's, and a restart would have it run this copy of Timer."""
    try:
        service = manager(ctx).installed()
    except (TimerError, OSError):
        return False
    flags = Flags.of(service)
    if not (service and flags) or card.get("home") != ctx.store.paths.state_tag:
        return False
    is_its_daemon = not other_state(ctx, service) and replace(flags, others=[]) == Flags.of_card(
        card
    )
    return is_its_daemon and installation.is_this_copy(service.argv[: service.argv.index("daemon")])


def make(ctx: Context, args: Args, installed: Service | None) -> ServicePlan:
    """Decide, and check all that can be checked without changing anything."""
    previous = Flags.of(installed)
    for_agents = bool(daemons_asked_for(args)) or not (args.hook or args.wake_dir or args.notify)
    hosts = _find_hosts(ctx, args) if for_agents else {}
    flags = _add(ctx, args, previous or Flags(args.namespace or EVERY_NAMESPACE), for_agents)
    program = installation.command("timer")
    old_env = dict(installed.env if installed else {})
    variables = [host.program_variable for host in HOSTS.values()]
    if for_agents:  # A host may have gone.
        old_env = {name: value for name, value in old_env.items() if name not in variables}
    runs = [*hosts.values(), *map(old_env.get, variables), *flags.hooks, program[0]]
    env = _environment(ctx, old_env, runs, hosts)
    plan = ServicePlan(flags, previous, Service([*program, "daemon", *flags.words()], env))
    if for_agents:
        _check_agents(ctx, plan, hosts)
    if args.notify:
        notifications.require_a_way({**ctx.env, **env}, ctx.settings)
        plan.checks.append("notifier")
    plan.service.env = dict(sorted(env.items()))  # So that the same plan gives the same file.
    if state := other_state(ctx, installed):
        plan.warnings.append(f"the service no longer watches {state}")
    plan.warnings += _passed_over(ctx, args, flags)
    if previous:
        plan.warnings += _surprises(args, previous, flags)
    return plan


def _find_hosts(ctx: Context, args: Args) -> dict[str, str]:
    hosts = preflight.find_hosts(ctx.env)
    for name in daemons_asked_for(args):
        if name not in hosts:
            hint = f"install it, or set {HOSTS[name].program_variable}"
            raise TimerError("missing_dependency", f"--{name}-daemon needs {name}", hint)
    if not (hosts or _configured(ctx)):
        raise TimerError(
            "missing_dependency",
            f"there is no agent to wake: neither {' nor '.join(HOSTS)} is on PATH",
            "for another host, set hosts.NAME.wake;"
            " for desktop notifications, run `timer setup --notify`",
        )
    return hosts


def _configured(ctx: Context) -> list[str]:
    return configured_hosts.having(ctx.settings, configured_hosts.WAKE)


def _hooks(ctx: Context, args: Args, old: Flags, for_agents: bool) -> list[str]:
    """The hooks to run, each file once. The first becomes `Flags.hook`, which replies name.

    That is the supervisor if it is among them. Otherwise it is the last --hook: 0.9.0 took only
    that one, which is also why an earlier one that cannot run is left out and not refused.
    """
    hooks = old.hooks
    if args.hook:
        hooks = [args.hook[-1], *(h for h in args.hook[:-1] if h not in _unusable(ctx, args))]
    elif for_agents or old.wakes_agents:
        hook = _find_supervisor(ctx) or (None if for_agents else old.hook)
        if hook is None:
            raise TimerError(
                "missing_dependency",
                f"{SUPERVISOR} is not on PATH",
                "install Timer with pipx or pip, or set TIMER_SUPERVISOR_BIN",
            )
        hooks = [hook, *(old.more_hooks if old.wakes_agents else ())]
    distinct: dict[str, str] = {}
    for path in map(ctx.path, hooks):
        distinct.setdefault(os.path.realpath(path), programs.hook(path))
    return sorted(distinct.values(), key=lambda path: not is_supervisor(path))


def _unusable(ctx: Context, args: Args) -> list[str]:
    return [hook for hook in args.hook or () if not programs.which({}, ctx.path(hook))]


def _passed_over(ctx: Context, args: Args, flags: Flags) -> list[str]:
    found = [
        f"the hook {ctx.path(hook)} is not an executable file, so it is left out"
        for hook in _unusable(ctx, args)
    ]
    for folder in dict.fromkeys(map(ctx.path, args.wake_dir or ())):
        if folder != flags.wake_dir:
            found.append(f"the service has one wake folder, so {folder} is left out")
    return found


def _add(ctx: Context, args: Args, old: Flags, for_agents: bool) -> Flags:
    wake_dir = ctx.path(args.wake_dir[-1]) if args.wake_dir else old.wake_dir
    if wake_dir and os.path.exists(wake_dir) and not os.path.isdir(wake_dir):
        raise invalid(f"--wake-dir {wake_dir} is not a folder")
    # A daemon serves one namespace or all of them, so adding a second means all.
    namespace = old.namespace if args.namespace == old.namespace else EVERY_NAMESPACE
    hooks = _hooks(ctx, args, old, for_agents)
    first = next(iter(hooks), None)
    return Flags(namespace, first, wake_dir, args.notify or old.notify, old.others, hooks[1:])


def _surprises(args: Args, old: Flags, new: Flags) -> list[str]:
    found = []
    if new.namespace != old.namespace:
        found.append(f"the service served only {old.namespace}, and now covers every namespace")
    elif args.namespace not in (None, new.namespace):
        found.append("the service covers every namespace already, and goes on doing so")
    for hook in old.hooks:
        if hook not in new.hooks and not (is_supervisor(hook) and new.wakes_agents):
            found.append(f"{hook} no longer runs: to keep it, give --hook for each hook")
    if old.wake_dir not in (None, new.wake_dir):
        found.append(f"the service has one wake folder, so {old.wake_dir} gets no more files")
    return found


def _find_supervisor(ctx: Context) -> str | None:
    own = installation.command(SUPERVISOR)  # A hook is one word: a script, and no interpreter.
    found = programs.find(ctx.env, SUPERVISOR, "TIMER_SUPERVISOR_BIN")
    return found or (own[0] if len(own) == 1 else None)


def _environment(
    ctx: Context, old: dict[str, str], runs: list[str | None], found: dict[str, str]
) -> dict[str, str]:
    env = ctx.store.paths.written_out(ctx.env, {**old, "PATH": _search_path(ctx, old, runs)})
    folders = [host.folder_variable for host in HOSTS.values()]
    folders += [variable for name in found for variable in HOSTS[name].path_variables]
    env.update((name, ctx.path(ctx.env[name])) for name in folders if ctx.env.get(name))
    if ctx.env.get("TZ"):
        env["TZ"] = ctx.env["TZ"]
    # An upgrade changes the file, so that the next `setup` restarts the daemon.
    env["TIMER_SERVICE_VERSION"] = __version__
    return env


def _search_path(ctx: Context, old: dict[str, str], runs: list[str | None]) -> str:
    """The user's own PATH, so that every child of the service finds what their shell would.

    The folder of a program that is not on it comes first, as npm's hosts need the `node` beside
    them. But the folder of Timer's own Python comes last: its `python3` is not the user's.
    """
    entries = filter(os.path.isabs, ctx.env.get("PATH", "").split(os.pathsep))
    theirs = [programs.lasting_folder(ctx.env, entry) for entry in entries]
    own = os.path.dirname(sys.executable)
    needed = (os.path.dirname(program) for program in runs if program)
    others = [folder for folder in needed if folder not in (*theirs, *_SYSTEM_PATH, own)]
    installed = filter(os.path.isdir, old.get("PATH", "").split(os.pathsep))
    return os.pathsep.join(dict.fromkeys([*others, *theirs, *_SYSTEM_PATH, *installed, own]))


def _check_agents(ctx: Context, plan: ServicePlan, hosts: dict[str, str]) -> None:
    """One working host is enough; a second that is not gets a warning."""
    runner, env, failures = ctx.runner(), {**ctx.env, **plan.service.env}, []
    passed = []
    for name, path in hosts.items():
        try:
            passed.append(preflight.check_host(runner, name, path, env))
        except TimerError as error:
            if ctx.env.get(HOSTS[name].program_variable):  # It was asked for by name.
                raise
            failures.append(error)
        else:
            plan.hosts[name] = plan.service.env[HOSTS[name].program_variable] = path
    if not (names := [*plan.hosts, *_configured(ctx)]):
        raise failures[0]
    plan.checks += passed[:1]  # With Codex, the list is 0.8.0's; `hosts` names them all.
    plan.warnings += [*map(str, failures), *missing_programs(ctx.settings, env)]
    if (hook := plan.flags.hook) and hook == _find_supervisor(ctx):
        program = plan.hosts.get(names[0])
        plan.checks.append(preflight.check_supervisor(runner, hook, names[0], program, env))


def daemons_asked_for(args: Args) -> list[str]:
    """The hosts whose --NAME-daemon was given."""
    return [name for name in HOSTS if getattr(args, f"{name}_daemon", False)]


def host_daemon_service(plan: ServicePlan, name: str, manager: Manager) -> Service:
    """The service that keeps a host's daemon running, to load closed threads."""
    daemon = named(name).daemon
    if daemon is None or name not in plan.hosts:
        raise TimerError("preflight_failed", f"--{name}-daemon needs a working {name}", "update it")
    return Service(daemon.service_argv(plan.hosts[name], manager.detached()), plan.service.env)


class Unwoken(NamedTuple):
    host: Host
    problem: str
    fix: str


def left_unwoken(healths: list[Json], hosts: list[Host]) -> Unwoken | None:
    """What to say if a last turn was stored for a closed thread that nothing was there to load."""
    for host in hosts:
        if any(host.left_unwoken(health.get("last_delivery", {})) for health in healths):
            title = host.facts.title
            return Unwoken(
                host,
                f"a closed {title} thread was not woken, because no {title} daemon was running",
                f"run `timer setup --{host.name}-daemon`;"
                " the message waits until that thread is next loaded",
            )
    return None
