"""Reading a finished turn: in Timer's own form, or as an agent host's end-of-turn hook gives it."""

from __future__ import annotations

import json

from timer.core.errors import invalid

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from timer.core.records import Json
    from timer_supervisor.contract import HostFacts

    Said = tuple[str, str, str]  # The ref, the user's text and the assistant's.

# Set for the extraction model, so that a hook which it sets off submits nothing.
EXTRACTING_VARIABLE = "TIMER_EXTRACTING"
PROMPT_OPENING = "You find follow-ups in finished turns between a user and an AI assistant."
_FORM = 'give {"ref": ..., "user": ..., "assistant": ...}'


def from_own_form(given: Json) -> Said:
    return text(given, "ref"), text(given, "user", ""), text(given, "assistant")


def from_stop_hook(
    host: HostFacts, given: Json, read_transcript: Callable[[str], str]
) -> Said | None:
    """Several hosts have this hook, which does not pass the user's text."""
    if given["hook_event_name"] != "Stop":
        return None
    ref, path = host.ref(text(given, "session_id")), text(given, "transcript_path", "")
    user = _last_prompt(read_transcript(path)) if path else ""
    return ref, user, text(given, "last_assistant_message", "")


def is_worth_reading(said: Said) -> bool:
    _, user, assistant = said
    return bool(assistant.strip()) and not user.startswith(PROMPT_OPENING)


def text(given: Json, field: str, default: str | None = None) -> str:
    value = default if given.get(field) is None else given[field]
    if not isinstance(value, str):
        raise invalid(f'the turn needs "{field}" as text', _FORM)
    return value


def _last_prompt(transcript: str) -> str:
    """The user's last words in a host's transcript, whose format is no promise."""
    for line in reversed(transcript.split("\n")):
        try:
            if '"user"' in line and (prompt := _prompt_in(json.loads(line))):
                return prompt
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
