"""A stand-in for Codex, run as a program: a queue and a rollout file for each thread.

`queue` and `app-server` answer as the real ones do. `model SEED THREAD...` takes the turns, and
writes each down in `~/turns`. It is at times slow; once `~/.codex/moody` exists, it also fails,
crashes and meets usage limits.
"""

from __future__ import annotations

import fcntl
import json
import os
import random
import resource
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

FOLDER = Path.home() / ".codex"
_LIMIT_EVERY_SECONDS, _LIMIT_SECONDS = 60, 10
_MOST_FAILURES = 2  # In a row, or Timer would be right to give up.


def _note(name: str, **facts: object) -> None:
    with (Path.home() / name).open("ab", buffering=0) as file:
        file.write(json.dumps(facts).encode() + b"\n")


def _waiting(thread: str) -> dict[str, str]:
    """The texts by their ids, which are the times at which they came."""
    texts = {}
    for path in sorted((FOLDER / "queues" / thread).iterdir()):
        with suppress(FileNotFoundError):
            texts[path.name] = path.read_text()
    return texts


def _take(thread: str, message: str) -> bool:
    try:
        (FOLDER / "queues" / thread / message).unlink()
    except FileNotFoundError:
        return False
    return True


def queue(words: list[str]) -> None:
    if "--help" in words:
        print("--thread <session> --message <text> --resume")
        return
    if random.random() < 0.03:
        sys.exit("database is locked")
    thread, text = (words[words.index(flag) + 1] for flag in ("--thread", "--message"))
    _note("queued", text=text, behind=list(_waiting(thread).values()))
    draft = FOLDER / f"draft-{os.getpid()}"
    draft.write_text(text)
    draft.rename(FOLDER / "queues" / thread / f"{time.time():.6f}")


def app_server() -> None:
    for line in sys.stdin:
        request, result = json.loads(line), dict[str, object]()
        params = request.get("params")
        if request["method"] == "thread/queue/list":
            waiting = _waiting(params["threadId"]).items()
            result["data"] = [{"id": name, "input": [{"text": text}]} for name, text in waiting]
        elif request["method"] == "thread/queue/delete":
            result["deleted"] = _take(params["threadId"], params["queuedSubmissionId"])
        if "id" in request:
            print(json.dumps({"id": request["id"], "result": result}), flush=True)


class Conversation:
    def __init__(self, thread: str, seed: str) -> None:
        self._thread = thread
        self._rng = random.Random(seed + thread)
        self._rollout = FOLDER / f"sessions/2026/01/01/rollout-2026-01-01T00-00-00-{thread}.jsonl"
        lock = FOLDER / f"thread-writer-locks/{thread}.lock"
        for folder in (self._rollout.parent, lock.parent, FOLDER / "queues" / thread):
            folder.mkdir(parents=True, exist_ok=True)
        self._lock = os.open(lock, os.O_RDWR | os.O_CREAT)
        self._counts: Counter[str] = Counter()
        self._write(type="session_configured")

    def _write(self, **payload: object) -> None:
        stamp = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime())
        with self._rollout.open("a") as file:
            print(
                json.dumps({"timestamp": stamp, "type": "event_msg", "payload": payload}), file=file
            )

    def serve(self) -> None:
        while True:
            fcntl.flock(self._lock, fcntl.LOCK_EX)
            message, text = next(iter(_waiting(self._thread).items()), ("", ""))
            if message and _take(self._thread, message):
                self._take_turn(text, float(message))
            else:
                time.sleep(0.2)

    def _fate(self, queued_at: float) -> tuple[str, int | None]:
        """How the turn is to end, and when a limit does."""
        moody = FOLDER / "moody"
        if not moody.exists() or queued_at < (since := moody.stat().st_mtime):
            return "completed", None
        left = _LIMIT_EVERY_SECONDS - (time.time() - since + 20) % _LIMIT_EVERY_SECONDS
        if 1 < left < _LIMIT_SECONDS:
            return "limited", round(time.time() + left)
        if self._counts["failures"] >= _MOST_FAILURES:
            return "completed", None
        return self._rng.choices(["completed", "failed", "crashed"], [85, 13, 2])[0], None

    def _take_turn(self, text: str, queued_at: float) -> None:
        (fate, reset_at), began_at = self._fate(queued_at), time.time()
        self._write(type="task_started")
        prompt = {"type": "UserMessage", "content": [{"type": "text", "text": text}]}
        self._write(type="item_completed", item=prompt)
        if fate != "limited":
            time.sleep(self._rng.uniform(4, 9) if self._rng.random() < 0.1 else self._rng.random())
            self._counts["tokens"] += 10
            self._counts["failures"] = 0 if fate == "completed" else self._counts["failures"] + 1
        times = {"queued_at": queued_at, "began_at": began_at, "reset_at": reset_at}
        _note("turns", thread=self._thread, text=text, fate=fate, **times)
        if fate == "crashed":
            fcntl.flock(self._lock, fcntl.LOCK_UN)
            time.sleep(14)
        elif fate == "limited":
            window = {"used_percent": 100, "resets_at": reset_at}
            self._write(type="token_count", rate_limits={"primary": window})
            self._fail("usage_limit_exceeded")
        else:
            last = {"total_tokens": 10}
            info = {"total_token_usage": self._counts["tokens"], "last_token_usage": last}
            self._write(type="token_count", info=info)
            self._fail("other") if fate == "failed" else self._write(type="task_complete")

    def _fail(self, code: str) -> None:
        self._write(type="task_complete", error={"message": "No.", "codex_error_info": code})


def main() -> None:
    # It may have inherited a daemon's shortage.
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    match sys.argv[1:]:
        case ["queue", *words]:
            queue(words)
        case ["app-server"]:
            app_server()
        case ["model", seed, *threads]:
            for thread in threads:
                threading.Thread(target=Conversation(thread, seed).serve).start()
        case words:
            sys.exit(f"the stand-in has no {words}")


if __name__ == "__main__":
    main()
