"""Words that need a look at the store before it is known which command they mean."""

from __future__ import annotations

from timer.cli import labels, output
from timer.commands import lookup
from timer.core.durations import leading_words
from timer.core.names import fold
from timer.core.record_kinds import SCHEDULED, TIMERS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.store.world import StoreWorld

_USUAL_SNOOZE = "5m"
_JUST_RANG_SECONDS = 3600


def resolve(ctx: Context, words: list[str], flags: list[str], meant: str) -> list[str]:
    """The line to run in place of `words` and `flags`. `meant` is what the first word means."""
    word, rest = words[0], words[1:]
    namespace = _value("--namespace", flags) or ctx.namespace()
    is_named_by_flag = _value("--key", flags) or _value("--id", flags)
    with ctx.peek() as tx:
        taken = {fold(found["label"]) for found in lookup.live(tx, SCHEDULED, namespace)}
        if not rest and word in taken and _only_scope(flags):
            way = f"`timer {meant}`" if meant != word else f"`timer help {word}`"
            output.remark(f'timer: this is the one labelled "{word}"; for the command, see {way}')
            return ["status", word, *flags]
        if word == "stop" and not is_named_by_flag:
            name = " ".join(rest)
            watches = {fold(watch["label"]) for watch in tx.state["stopwatches"]}
            if fold(name) in watches or (watches and not rest):
                return ["stopwatch", "stop", *filter(None, [name]), *flags]
        if word == "snooze":
            if not _has_duration(rest) or fold(" ".join(rest)) in taken:
                rest = [*rest, _USUAL_SNOOZE]
            is_unnamed = leading_words(rest) == len(rest) and not is_named_by_flag
            if is_unnamed and (rang := _just_rang(tx, namespace, taken)):
                flags = [f"--id={rang}", *flags]
    return [word, *rest, *flags]


def _value(flag: str, flags: list[str]) -> str | None:
    words = [part for word in flags for part in word.split("=", 1)]
    return next(iter(words[words.index(flag) + 1 :]), None) if flag in words else None


def _only_scope(flags: list[str]) -> bool:
    """Whether `status` would take them all."""
    named = {word.partition("=")[0] for word in flags if word.startswith("-")}
    return named <= {"--json", "--namespace", "--owner"}


def _has_duration(words: list[str]) -> bool:
    """At either end, and with a unit: `batch 2` and `10m timer` are labels."""
    if not words or (leading_words(words) == len(words) - 1 and words[-1].startswith("timer")):
        return False
    ends = (words[: leading_words(words)], words[labels.trailing_duration(words) :])
    return any(map(labels.is_amount, ends)) or leading_words(words) == len(words)


def _just_rang(tx: StoreWorld, namespace: str, taken: set[str]) -> str | None:
    """The id of the timer that expired last, unless that was long ago or it runs again."""
    from timer.store.documents import history

    for done in history.newest_first(tx, TIMERS):
        timer = done["record"]
        if done["finished_at"] < tx.now - _JUST_RANG_SECONDS:
            break
        if timer["namespace"] == namespace and timer["status"] == "expired" and not timer["ref"]:
            return None if fold(timer["label"]) in taken else timer["id"]
    return None
