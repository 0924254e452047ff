"""Reading a finished turn: in Timer's own form, or as an agent host's end-of-turn hook gives it."""

from __future__ import annotations

import json

from timer.core.errors import invalid

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from timer.core.records import Json

# Set for the extraction model, so that a hook which it sets off submits nothing.
EXTRACTING_VARIABLE = "TIMER_EXTRACTING"
PROMPT_OPENING = "You find follow-ups in finished turns between a user and an AI assistant."
# Codex names each new thread in a hidden one, and reports that turn like any other.
_NOT_A_CONVERSATION = (PROMPT_OPENING, "Generate a concise, single-line task title")
_FORM = 'give {"ref": ..., "user": ..., "assistant": ...}'


def read(given: Json, read_transcript: Callable[[str], str]) -> tuple[str, str, str] | None:
    """The ref, the user's text and the assistant's; None if there is nothing to learn from it."""
    if "hook_event_name" in given:
        if given["hook_event_name"] != "Stop":
            return None
        # Both hosts have this hook, and neither passes the user's text. Only Codex numbers turns.
        ref = f"{'thread' if 'turn_id' in given else 'claude'}:{_text(given, 'session_id')}"
        path = _text(given, "transcript_path", "")
        user = _last_prompt(read_transcript(path)) if path else ""
        assistant = _text(given, "last_assistant_message", "")
    elif "thread-id" in given:  # Codex's `notify`, which lists every prompt of the thread.
        if given.get("type") != "agent-turn-complete":
            return None
        ref = f"thread:{_text(given, 'thread-id')}"
        prompts = given.get("input-messages")
        user = str(prompts[-1]) if isinstance(prompts, list) and prompts else ""
        assistant = _text(given, "last-assistant-message", "")
    else:
        ref, user = _text(given, "ref"), _text(given, "user", "")
        assistant = _text(given, "assistant")
    if not assistant.strip() or user.startswith(_NOT_A_CONVERSATION):
        return None
    return ref, user, assistant


def _text(given: Json, field: str, default: str | None = None) -> str:
    value = default if given.get(field) is None else given[field]
    if not isinstance(value, str):
        raise invalid(f'the turn needs "{field}" as text', _FORM)
    return value


def _last_prompt(transcript: str) -> str:
    """The user's last words in either host's transcript. Neither format is a promise."""
    for line in reversed(transcript.split("\n")):
        try:
            if '"user"' in line and (text := _prompt_in(json.loads(line))):
                return text
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            continue
    return ""


def _prompt_in(entry: Any) -> str:
    message = entry.get("message") or entry["payload"]
    if entry["type"] not in ("user", "response_item") or message["role"] != "user":
        return ""
    content = "" if entry.get("isMeta") else message["content"]
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if "text" in part)
