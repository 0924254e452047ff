"""Taking a message out of a thread's queue, which only Codex's app server can do."""

from __future__ import annotations

from collections.abc import Generator, Mapping
from typing import TYPE_CHECKING

from timer import __version__
from timer.hosts.trackers import texts_in
from timer.store import lines

if TYPE_CHECKING:
    from timer.core.records import Json
    from timer.system.process import Runner

_SECONDS = 20
_HELLO = {
    "clientInfo": {"name": "timer", "version": __version__},
    "capabilities": {"experimentalApi": True},
}


def _request(method: str, **params: object) -> bytes:
    return lines.encode({"id": method, "method": method, "params": params})


def _removing(thread: str, mark: str) -> Generator[bytes, Json, bool]:
    """Yields each request, and is sent its result."""
    yield _request("initialize", **_HELLO)
    page = yield lines.encode({"method": "initialized"}) + _request(
        "thread/queue/list", threadId=thread
    )
    messages = [*page["data"]]
    while page.get("nextCursor"):
        page = yield _request("thread/queue/list", threadId=thread, cursor=page["nextCursor"])
        messages += page["data"]
    deleted = []
    for message in messages:  # A delivery that was cut off and repeated may have left two.
        if any(mark in text for text in texts_in(message["input"])):
            ids = {"threadId": thread, "queuedSubmissionId": message["id"]}
            deleted.append((yield _request("thread/queue/delete", **ids))["deleted"] is True)
    return bool(deleted) and all(deleted)


def remove(
    runner: Runner, program: str, env: Mapping[str, str], thread: str, mark: str
) -> bool | None:
    """Whether the message with this mark was there to be removed, or None if Codex did not say."""
    talk, was_removed = _removing(thread, mark), None

    def answer(line: bytes) -> bytes | None:
        nonlocal was_removed
        message = lines.parse(line) or {}
        if "method" in message or "id" not in message:
            return b""
        try:
            return talk.send(message["result"])
        except StopIteration as end:
            was_removed = end.value
        except (LookupError, TypeError):
            pass
        return None

    argv = [program, "app-server"]
    runner.run(argv, stdin=next(talk), answer=answer, env=env, cwd="/", timeout=_SECONDS)
    return was_removed
