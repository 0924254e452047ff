"""The one way that Timer runs a child process.

An argv and no shell; its own process group, which a time limit kills; capped output, decoded
leniently; and finished when the child exits, even if a grandchild keeps the pipes open.
"""

from __future__ import annotations

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from timer.store.failures import is_passing

EXITED, TIMEOUT, OVERFLOW, STOPPED, UNSTARTABLE = (
    "exited",
    "timeout",
    "overflow",
    "stopped",
    "unstartable",
)
_PULSE_SECONDS = 0.1
_GRACE_SECONDS = 0.5
_START_SECONDS = 30
LONG_GRACE_SECONDS = 5
# It reads a process group's id, and ends that group if its input closes before a second line.
_GUARD = f"""
read -r group && ! read -r _ && kill -s TERM -- "-$group" || exit
for _ in {"x " * LONG_GRACE_SECONDS}; do sleep 1; kill -s 0 -- "-$group" || exit; done
kill -s KILL -- "-$group"
"""


class Result:
    """How a child ended. `status` is None unless it exited by itself, negative for a signal.

    `is_passing` says that it could not start for want of memory, processes or descriptors.
    """

    __slots__ = ("ending", "status", "stdout", "stderr", "seconds", "is_passing")

    def __init__(
        self,
        ending: str,
        status: int | None = None,
        stdout: str = "",
        stderr: str = "",
        seconds: float = 0.0,
        *,
        is_passing: bool = False,
    ) -> None:
        self.is_passing = is_passing
        self.ending = ending
        self.status = status
        self.stdout = stdout
        self.stderr = stderr
        self.seconds = seconds

    @property
    def ok(self) -> bool:
        return self.status == 0

    @property
    def output(self) -> str:
        return "\n".join(text for text in (self.stdout.rstrip(), self.stderr.rstrip()) if text)

    def complaint(self) -> str:
        """The end of its output on one line, else how it ended."""
        return " ".join(self.output.split())[-500:] or self.describe()

    def describe(self) -> str:
        """The ending in a few words."""
        if self.status is not None:
            return f"exit {self.status}" if self.status >= 0 else f"killed by signal {-self.status}"
        return {
            TIMEOUT: f"timed out after {self.seconds:.1f}s",
            OVERFLOW: "printed too much",
            STOPPED: "was stopped",
            UNSTARTABLE: self.stderr,
        }[self.ending]


class Keeping:
    """For a child that does real work: it has time to tidy up, and does not outlive this process.

    Its output goes to the callbacks as it comes; with no `on_stderr`, as one stream. If this
    process is killed, the descriptor `lock` stays open until the child's group has been ended.
    If it `leaves_nothing`, that group is also ended when the child exits by itself.
    """

    def __init__(
        self,
        lock: int | None,
        on_stdout: Callable[[bytes], None],
        on_stderr: Callable[[bytes], None] | None = None,
        *,
        leaves_nothing: bool = False,
    ) -> None:
        self.lock = lock
        self.leaves_nothing = leaves_nothing
        self.callbacks = [on_stdout, on_stderr] if on_stderr else [on_stdout]


class Runner:
    """Runs children from any thread. `stop` kills those that are running, and any later ones."""

    def __init__(self) -> None:
        self.stopped = False

    def stop(self) -> None:
        self.stopped = True

    def run(
        self,
        argv: Sequence[str],
        *,
        timeout: float | None,
        stdin: bytes = b"",
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        max_bytes: int = 64 << 10,
        kill_on_overflow: bool = False,
        pulse: Callable[[], bool] | None = None,
        keeping: Keeping | None = None,
        answer: Callable[[bytes], bytes | None] | None = None,
        lock: int | None = None,
    ) -> Result:
        """Run a child to its end, keeping the last `max_bytes` of each stream.

        `pulse` is called about ten times a second, and stops the child by returning false.
        `answer` is given each line of stdout, and returns more for stdin, or None to close it.
        The child inherits the descriptor `lock`.
        """
        environment = dict(os.environ if env is None else env)
        environment.pop("NOTIFY_SOCKET", None)  # Only the daemon itself reports to systemd.
        try:
            start = partial(_Child, argv, stdin, cwd, environment, max_bytes, keeping, lock)
            child = self._start(start, timeout)
            child.answer = answer
        except (OSError, ValueError) as error:
            name = getattr(error, "filename", None) or (argv[0] if argv else "a program")
            cause = getattr(error, "strerror", None) or error
            return Result(
                UNSTARTABLE, stderr=f"cannot start {name}: {cause}", is_passing=is_passing(error)
            )
        began = time.monotonic()
        deadline = began + (float("inf") if timeout is None else timeout)
        ending = EXITED
        try:
            while ending == EXITED and not child.pump(deadline - time.monotonic()):
                if kill_on_overflow and child.overflowed:
                    ending = OVERFLOW
                elif time.monotonic() >= deadline:
                    ending = TIMEOUT
                elif self.stopped or (pulse and not child.pulse(pulse)):
                    ending = STOPPED
        finally:
            seconds = time.monotonic() - began
            status = child.finish()
        if kill_on_overflow and child.overflowed:
            ending = OVERFLOW
        stdout, *stderr = (kept.decode(errors="replace") for kept in child.kept.values())
        return Result(
            ending, status if ending == EXITED else None, stdout, "".join(stderr), seconds
        )

    def _start(self, start: Callable[[], _Child], timeout: float | None) -> _Child:
        """Wait a while for descriptors, processes or memory, if there are none just now."""
        give_up_at = time.monotonic() + min(timeout or _START_SECONDS, _START_SECONDS)
        while True:
            try:
                return start()
            except OSError as error:
                if self.stopped or not is_passing(error) or time.monotonic() >= give_up_at:
                    raise
            time.sleep(_PULSE_SECONDS)


class _Guard:
    """A shell that ends a child's process group if this process dies first."""

    def __init__(self, lock: int | None) -> None:
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.defpath},
            pass_fds=() if lock is None else [lock],
            start_new_session=True,
        )

    def enlist(self) -> None:
        """The child calls this before it becomes its program, so it is never unguarded."""
        assert self._shell.stdin
        os.write(self._shell.stdin.fileno(), b"%d\n" % os.getpid())

    def dismiss(self) -> None:
        self._shell.communicate(b"\n\n")


class _Child:
    def __init__(
        self,
        argv: Sequence[str],
        stdin: bytes,
        cwd: str | None,
        env: dict[str, str],
        cap: int,
        keeping: Keeping | None,
        lock: int | None,
    ) -> None:
        if not argv:
            raise ValueError("the command is empty")
        reader, writer = os.pipe()
        self._stdin = open(writer, "wb", buffering=0)  # noqa: SIM115 - `finish` closes it.
        self._guard = None
        self._leaves_nothing = bool(keeping and keeping.leaves_nothing)
        callbacks = keeping.callbacks if keeping else []
        try:
            self._guard = keeping and _Guard(keeping.lock)
            # What fits is there before the child is, so our death cannot leave it without input.
            os.set_blocking(writer, False)
            self._unsent = memoryview(stdin)[os.write(writer, stdin) :]
            pipe = subprocess.PIPE
            self._process = subprocess.Popen(
                argv,
                stdin=reader,
                stdout=pipe,
                stderr=subprocess.STDOUT if len(callbacks) == 1 else pipe,
                cwd=cwd,
                env=env,
                pass_fds=() if lock is None else [lock],
                start_new_session=True,
                preexec_fn=self._guard.enlist if self._guard else None,
            )
        except BaseException:
            self._stdin.close()
            if self._guard:
                self._guard.dismiss()
            raise
        finally:
            os.close(reader)
        self._outputs = [pipe for pipe in (self._process.stdout, self._process.stderr) if pipe]
        self.kept = {stream.fileno(): bytearray() for stream in self._outputs}
        self._callbacks = dict(zip(self.kept, callbacks, strict=False))
        self._cap = cap
        self.overflowed = False
        self.answer: Callable[[bytes], bytes | None] | None = None
        self._unanswered = b""
        self._pulsed_at = time.monotonic()
        self._selector = selectors.PollSelector()  # It takes no descriptor, so it cannot fail.
        self._selector.register(writer, selectors.EVENT_WRITE)
        for fd in self.kept:
            os.set_blocking(fd, False)
            self._selector.register(fd, selectors.EVENT_READ)

    def pump(self, seconds: float) -> bool:
        """Move bytes for a moment, and say whether the child has exited."""
        seconds = max(0, min(seconds, _PULSE_SECONDS))
        if not self._selector.get_map():
            try:
                self._process.wait(seconds)
            except subprocess.TimeoutExpired:
                pass
        else:
            for key, _ in self._selector.select(seconds):
                (self._receive if key.fd in self.kept else self._send)(key.fd)
        return self._process.poll() is not None

    def pulse(self, callback: Callable[[], bool]) -> bool:
        if time.monotonic() - self._pulsed_at < _PULSE_SECONDS:
            return True
        self._pulsed_at = time.monotonic()
        return callback()

    def _send(self, fd: int) -> None:
        try:
            self._unsent = self._unsent[os.write(fd, self._unsent[: 64 << 10]) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._unsent = memoryview(b"")
        if not self._unsent:
            self._selector.unregister(fd)
            if not self.answer:
                self._stdin.close()

    def _converse(self, data: bytes) -> None:
        *lines, self._unanswered = (self._unanswered + data).split(b"\n")
        for line in lines:
            if self.answer is None:
                return
            if (more := self.answer(line)) is None:
                self.answer = None
            self._unsent = memoryview(bytes(self._unsent) + (more or b""))
            if self._stdin.fileno() not in self._selector.get_map():
                self._selector.register(self._stdin.fileno(), selectors.EVENT_WRITE)

    def _receive(self, fd: int) -> bool:
        try:
            data = os.read(fd, 64 << 10)
        except BlockingIOError:
            return False
        if data and fd in self._callbacks:
            self._callbacks[fd](data)
        if self.answer and fd == self._outputs[0].fileno():
            self._converse(data)
        kept = self.kept[fd]
        kept += data
        if len(kept) > self._cap:
            self.overflowed = True
            del kept[: -self._cap]
        if not data and fd in self._selector.get_map():
            self._selector.unregister(fd)
        return bool(data)

    def finish(self) -> int:
        """Kill the group if the child is still running, and collect what is left in the pipes."""
        status = self._process.poll()
        # If it was killed, its helpers may not have been.
        if status is None or self._leaves_nothing or (self._guard and status < 0):
            self._end_group()
        if self._guard:
            self._guard.dismiss()
        for fd in self.kept:
            for _ in range(16):  # A full pipe's worth; a grandchild may never stop writing.
                if not self._receive(fd):
                    break
        self._selector.close()
        for stream in (self._stdin, *self._outputs):
            stream.close()
        return self._process.wait()

    def _end_group(self) -> None:
        self._signal_group(signal.SIGTERM)
        self._signal_group(signal.SIGCONT)  # One that is stopped could not act on it.
        give_up_at = time.monotonic() + (LONG_GRACE_SECONDS if self._guard else _GRACE_SECONDS)
        # A shell goes at once. Its children, which may be tidying up, still hold its output.
        while (left := give_up_at - time.monotonic()) > 0:
            if self.pump(left) and not (self._guard and self._selector.get_map()):
                break
        self._signal_group(signal.SIGKILL)

    def _signal_group(self, number: int) -> None:
        try:
            os.killpg(self._process.pid, number)
        except (ProcessLookupError, PermissionError):
            pass
