"""Ringing, on the desktop and at `notify.url`, for the wake events that are meant for a person."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from typing import TYPE_CHECKING

from timer.core import delivery
from timer.core.audience import is_for_agent
from timer.core.delivery import DESKTOP, WEBHOOK, Attempt
from timer.core.errors import TimerError
from timer.core.inputs import last_line
from timer.core.wording import some
from timer.engine.deliverers import Deliverer, Policy
from timer.engine.engine import Errand
from timer.system import notifications, process, webhooks
from timer.system.notifications import Notification

if TYPE_CHECKING:
    from timer.core.queue_records import Consumer
    from timer.core.records import Event
    from timer.core.vocabulary import Settings
    from timer.store.world import StoreWorld

MOST_LINES = 8
MOST_CHARACTERS = 500
_REASONS = {
    "condition": "What it was waiting for has happened",
    "timeout": "Timed out while waiting",
    "untrusted": "Timed out: its command was never approved",
    "error": "Its check could not run",
    "fired": "Fired",
}
_FAILURES = {
    "failed": "failed",
    "timed_out": "timed out",
    "limited": "met a usage limit",
    "unknown": "was cut off",
}


class Ringer(Deliverer):
    """A subclass gives `ring`."""

    # Whatever is waiting goes out together, so that a night's backlog rings once.
    batch_size = 10_000
    starts_at_end = True
    _settings: Settings
    _today: str

    def ring(self, runner: process.Runner, note: Notification) -> Attempt:
        raise NotImplementedError

    def plan(self, tx: StoreWorld, running: Set[str]) -> Iterable[Errand]:
        # `send` runs outside any transaction.
        self._settings, self._today = tx.settings, tx.iso(tx.now)[:10]
        return super().plan(tx, running)

    def send(self, runner: process.Runner, events: list[Event]) -> list[Attempt]:
        ours = list(filter(_is_for_person, events))
        skipped = Attempt("skipped", "addressed to an agent")
        attempt = self.ring(runner, compose(ours, self._today)) if ours else skipped
        return [attempt if _is_for_person(event) else skipped for event in events]


class Webhook(Ringer):
    """It has consumers only while `notify.url` is set, so that it never pins the log idly."""

    def __init__(self, policy: Policy) -> None:
        super().__init__(WEBHOOK, "", policy)

    def consumers(self, tx: StoreWorld) -> dict[str, Consumer]:
        if tx.settings["notify.url"]:
            return super().consumers(tx)
        if not tx.store.config.problem():
            for name in delivery.consumers_of(tx, WEBHOOK):
                del tx.registry["consumers"][name]
        return {}

    def ring(self, runner: process.Runner, note: Notification) -> Attempt:
        settings = self._settings
        if not settings["notify.url"]:  # It was unset as this errand started.
            return Attempt("skipped", "notify.url is not set")
        return webhooks.post(settings, note)


class Desktop(Ringer):
    def __init__(self, env: Mapping[str, str], policy: Policy) -> None:
        super().__init__(DESKTOP, "", policy)
        self._env = env

    def ring(self, runner: process.Runner, note: Notification) -> Attempt:
        attempt = self._show(runner, note)
        if attempt.outcome == "dependency" and self._settings["notify.url"]:
            # A server never has a desktop, and waiting for one would end in dead letters.
            return Attempt("skipped", "there is no desktop; left to notify.url")
        return attempt

    def _show(self, runner: process.Runner, note: Notification) -> Attempt:
        try:
            notifier = notifications.notifier(self._env, self._settings)
        except TimerError as error:
            return Attempt("dependency", str(error))
        result = notifications.show(runner, self._env, notifier, note)
        if result.ok:
            return Attempt("delivered", self._play(runner))
        detail = f"{notifier.name} failed: {result.stderr.strip()[-900:] or result.describe()}"
        if result.ending in (process.TIMEOUT, process.STOPPED):
            return Attempt("unknown", detail, blameless=result.ending == process.STOPPED)
        # The desktop's own tools fail while nobody is logged in, and work again afterwards.
        return Attempt("failed" if notifier.name == notifications.CUSTOM else "dependency", detail)

    def _play(self, runner: process.Runner) -> str | None:
        """Play the sound, or say why there was none. That is no reason to notify again."""
        if not self._settings["notify.sound"]:
            return None
        cause = "found no program to play one"
        for argv in notifications.players(self._env):
            result = runner.run(argv, env=self._env, timeout=notifications.TIMEOUT_SECONDS)
            if result.ok:
                return None
            cause = f"{argv[0]}: {result.describe()}"
        return f"shown without a sound: {cause}"


def _is_for_person(event: Event) -> bool:
    """A schedule may have paused itself because its agent cannot be reached."""
    return not is_for_agent(event) or (event["event"] == "alert" and "pause_reason" in event)


def compose(events: list[Event], today: str) -> Notification:
    """One notification for all of them. It stays on the screen unless all are routine."""
    stays = any(event["event"] not in ("tick", "notice") or "run" in event for event in events)
    failures = list(dict.fromkeys(filter(None, map(_failure, events))))
    if len(events) == 1:
        return Notification(some(failures) or _label(events[0]), _body(events[0], today), stays)
    by_source: dict[str, list[Event]] = {}
    for event in events:
        by_source.setdefault(str(event.get("id")), []).append(event)
    lines = [
        f"{_label(group[-1])}: {_body(group[-1], today).splitlines()[0][:100]}"
        + (f" ({len(group)} times)" if len(group) > 1 else "")
        for group in list(by_source.values())[-MOST_LINES:]
    ]
    if len(by_source) > MOST_LINES:
        lines.append(f"and {len(by_source) - MOST_LINES} earlier")
    return Notification(some(failures, 3) or f"{len(events)} reminders", "\n".join(lines), stays)


def _failure(event: Event) -> str | None:
    run = event.get("run")
    how = _FAILURES.get(str(run.get("outcome"))) if isinstance(run, dict) else None
    return how and f"{_label(event)} {how}"


def _label(event: Event) -> str:
    return str(event.get("label") or event.get("key") or "Timer")


def _ending(event: Event, message: str) -> str:
    """How the run went comes first, whatever its author wrote. Then its last words."""
    summary, context = str(event["run"].get("summary")), str(event.get("context") or "")
    lines = [message]
    if not message.endswith(f" {summary}."):
        lines.insert(0, f"{_label(event)} {summary}.")
    is_answer = "ref" in event["run"]
    return "\n".join(filter(None, [*lines, context if is_answer else last_line(context)]))


def _body(event: Event, today: str) -> str:
    """What happened, and when: it may be read, or even shown, long afterwards."""
    stamp = str(event.get("timestamp", ""))
    when = stamp[11:16] if stamp.startswith(today) else f"{stamp[:10]} {stamp[11:16]}"
    text = str(event.get("message") or "").strip()
    if isinstance(event.get("run"), dict):
        text = _ending(event, text)
    elif not text and event["event"] == "expired":
        text = _REASONS.get(str(event.get("reason")), "Time is up")
    elif not text:
        text = f"Tick {event.get('tick')}" if event["event"] == "tick" else event["event"].title()
    if len(text) > MOST_CHARACTERS:
        text = text[:MOST_CHARACTERS] + "..."
    return f"{text} ({when})"
