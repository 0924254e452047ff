"""`timer-supervisor`: an event on stdin, a new turn for its agent, a line saying how it went."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Sequence

from timer_supervisor import delegated, envelope, folder, hosts, notes
from timer_supervisor.contract import HOSTS, HostFacts, Route, key_of
from timer_supervisor.delivery import Delivery, Program
from timer_supervisor.envelope import Json
from timer_supervisor.hosts import configured
from timer_supervisor.outcomes import Undelivered

FAILURE, INTERRUPTED = 2, 130
# Any of them may have got through, so a day of retries could mean a day of repeated turns.
_MAX_CUT_OFFS = 5


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="timer-supervisor",
        description="Turn the Timer event on standard input into a new turn of its agent.",
        epilog='example: timer daemon --hook "$(command -v timer-supervisor)"',
    )
    parser.add_argument("--dry-run", action="store_true", help="print the envelope; send nothing")
    for host in HOSTS.values():
        where = f"the {host.name} program; else ${host.program_variable}, else the one on PATH"
        parser.add_argument(f"--{host.name}-bin", metavar="PATH", help=where)
        if host.has_inbox:
            modes = {
                "waiter": f"be the {host.title} hook that `timer connect {host.name}` adds",
                "retry": f"read no event; try again the turns that are waiting for {host.title}",
            }
            for mode, purpose in modes.items():
                flag = f"--{host.name}-{mode}"
                parser.add_argument(flag, dest=mode, action="store_const", const=host, help=purpose)
    return parser


def main(argv: list[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    try:
        if args.waiter:
            return hosts.with_inbox(args.waiter.name).wait()
        return _retry(args.retry, args) if args.retry else _supervise(args)
    except KeyboardInterrupt:
        return INTERRUPTED


def _program(host: HostFacts, args: argparse.Namespace, shares: Sequence[int] = ()) -> Program:
    if host.name not in HOSTS:
        return configured.program(host.name, shares)
    return Program(host.name, getattr(args, f"{host.name}_bin"), shares)


def _retry(host: HostFacts, args: argparse.Namespace) -> int:
    try:
        waiting = hosts.with_inbox(host.name).retry(_program(host, args))
    except (Undelivered, OSError) as error:
        print(f"timer-supervisor: {_printable(str(error))}", file=sys.stderr)
        return FAILURE
    print(f"Trying again for {', '.join(waiting)}." if waiting else "No turn is waiting.")
    return 0


def _supervise(args: argparse.Namespace) -> int:
    event: Json = {}
    try:
        event = envelope.read_event(sys.stdin.buffer.read())
        answer, status = _handle(event, args), 0
    except Undelivered as error:
        print(f"timer-supervisor: {_printable(error.detail)}", file=sys.stderr)
        kind = "skipped" if error.outcome == "skipped" else "error"
        ending = {"outcome": error.outcome, "detail": error.detail, "reason": error.reason}
        answer = _answer(event, kind, ok=False, **ending)
        status = FAILURE
    print(json.dumps(answer, separators=(",", ":")))
    return status


def _handle(event: Json, args: argparse.Namespace) -> Json:
    if event["event"] == "notice":
        return _answer(event, "skipped", outcome="skipped", detail="a notice is for a person")
    route = envelope.find_route(event)
    if args.dry_run:
        return envelope.wrap(event, route)
    try:
        with notes.hold(key_of([event, *event.get("also", ())])) as note:
            repeat = {"already_sent": True} if note.outcome else {}
            if not repeat:
                _send(event, route, note, args)
    except OSError as error:
        cause = f"cannot use {folder.state_folder()}/supervisor: {error.strerror}"
        raise Undelivered("dependency", cause) from None
    assert note.outcome
    outcome, detail, reason = note.outcome
    ending = {"outcome": outcome, "detail": detail, "reason": reason}
    return _answer(event, "queued", thread=route.id, **ending, **repeat)


def _send(event: Json, route: Route, note: notes.Note, args: argparse.Namespace) -> None:
    delegated.require_wakeable(route)
    host = hosts.module(route.host.name) if route.host.name in HOSTS else configured
    program = _program(route.host, args, shares=[note.file.fileno()])
    events = [event, *event.get("also", ())]
    marks = {"redelivery": True} if note.cut_offs else {}
    envelopes = [envelope.wrap(each | marks, route) for each in events]
    note.sending()
    try:
        for outcome in host.deliver(Delivery(envelopes, key_of(events), program)):
            note.sent(outcome)
    except Undelivered as error:
        if not error.unsure:
            note.refused()
        elif note.cut_offs + 1 >= _MAX_CUT_OFFS:
            cause = f"{error.detail}; it may have arrived, as may {note.cut_offs} attempts before"
            raise Undelivered("permanent", cause) from None
        raise


def _answer(event: Json, kind: str, **fields: object) -> Json:
    answer = {"ok": True, "schema": "timer.supervisor.v1", "event": kind}
    answer.update(event_id=event.get("event_id"), **fields)
    return {name: value for name, value in answer.items() if value is not None}


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


if __name__ == "__main__":
    raise SystemExit(main())
