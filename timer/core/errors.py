"""The one exception that Timer raises on purpose, and its codes."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.vocabulary import ErrorCode

CODES = {
    "invalid": "An argument, a setting or an input file is not acceptable.",
    "not_found": "Nothing matches the name, key or id.",
    "ambiguous": "Several things match; choose one.",
    "conflict": "The label or key is in use with other settings.",
    "owner_mismatch": "It belongs to another owner.",
    "consumer_conflict": "The consumer name is bound to other filters.",
    "consumer_not_found": "No consumer has that name.",
    "consumer_busy": "The consumer holds a lease.",
    "lease_mismatch": "That lease is not the current one.",
    "compaction_blocked": "A consumer has not moved past the first event.",
    "compaction_recovery_required": "The log does not fit a compaction journal left by 0.8.0.",
    "busy": "Another daemon is running, or the store stayed locked too long.",
    "corrupt_state": "A store file is damaged. It was left as it is.",
    "newer_format": "A later release of Timer wrote the store. It was left as it is.",
    "read_only": "The state folder cannot be written.",
    "io_error": "The disk is full or a file operation failed.",
    "untrusted": "A stored command has not been approved.",
    "missing_dependency": "A required program is absent or cannot be run.",
    "preflight_failed": "An agent host or the supervisor failed its check.",
    "service_failed": "The service manager or an agent host refused a step.",
    "unsupported_platform": "This is neither Linux nor macOS.",
    "hook_failed": "A delivery failed. Appears only in a consumer's last_error.",
    "invalid_state": "The task's state does not allow that.",
    "already_claimed": "Another claim holds the task.",
    "not_ready": "A blocker of the task is not completed.",
    "pool_full": "As many tasks are held as max_workers allows.",
    "worker_too_weak": "The task needs a premium worker.",
    "worker_lacks_capability": "The worker lacks a capability that the task needs.",
    "worker_context_too_small": "The task's estimate does not fit the worker's context.",
    "worker_too_expensive": "The worker would cost more than the task allows.",
    "worker_unreliable": "The worker has failed too often for a task of high complexity.",
    "missing_dependencies": "A file that the task requires is not in this checkout.",
    "hash_mismatch": "A file that the task pins has other contents.",
    "scope_conflict": "A held task writes to an overlapping path.",
    "result_too_long": "A task's result is over 4,000 characters.",
    "invalid_dependency": "A blocker does not exist, or is cancelled.",
    "cycle_detected": "A task would wait for itself.",
    "needs_split": "The task was escalated as too large, and must be split.",
    "cancelled": "The caller gave up waiting.",
    "internal": "A bug in Timer.",
}


class TimerError(Exception):
    """A refusal or a failure, with a stable `code` and, where there is one, the way out."""

    def __init__(self, code: ErrorCode, message: str, hint: str | None = None) -> None:
        assert code in CODES, code
        super().__init__(code, message, hint)
        self.code = code
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}; {self.hint}" if self.hint else self.message

    def view(self) -> dict[str, str]:
        hint = {"hint": self.hint} if self.hint else {}
        return {"code": self.code, "message": self.message, **hint}


def invalid(message: str, hint: str | None = None) -> TimerError:
    return TimerError("invalid", message, hint)
