"""Gemini CLI: a hook gives an open session its turn as another ends, and a resume a closed one."""

from __future__ import annotations

import os
import re

from timer_supervisor.delivery import Program
from timer_supervisor.hosts.gemini import hook, presence, records
from timer_supervisor.inbox.host import InboxHost
from timer_supervisor.inbox.resuming import Progress, Resume, existing
from timer_supervisor.outcomes import Undelivered

# In a prompt, Gemini CLI attaches the file that follows any other @, even inside a word.
_MENTION = re.compile(rb"(?<!\\)@")
_ENVELOPE = b'{"schema":'


class GeminiInbox(InboxHost):
    def process_of(self, program: Program, conversation: str) -> int | None:
        with self.inbox(conversation) as inbox:
            return presence.process_of(inbox, records.find(self.home(), conversation))

    def resume(self, conversation: str) -> Resume:
        record = records.find(self.home(), conversation)
        if not (folder := record and records.project_of(record)):
            raise Undelivered(
                "permanent",
                f"{self.home()} has no session {conversation}; check the ref and GEMINI_CLI_HOME."
                " Gemini CLI deletes a session after 30 days by default",
            )
        arguments = ["--resume", conversation, "--output-format", "stream-json"]
        return Resume(arguments, existing(folder))

    def read_resume(self, line: object, progress: Progress) -> None:
        match line:
            case {"type": "message", "role": "assistant"} | {"type": "tool_use"}:
                progress.has_begun = True
            case {"type": "result", "status": "error", "error": {"message": str(said)}}:
                progress.has_failed, progress.said = True, said

    def as_prompt(self, text: bytes) -> bytes:
        """`\\@` is its own escape, but no escape of JSON's."""
        lines = (
            _MENTION.sub(rb"\\u0040" if line.startswith(_ENVELOPE) else rb"\\@", line)
            for line in text.split(b"\n")
        )
        return super().as_prompt(b"\n".join(lines))

    def why_waiting(self, conversation: str) -> str:
        return "the session is open; it gets the turn when its next one ends, or once it has closed"

    def why_not_resumed(self, said: str, resume: Resume) -> str:
        if "trusted directory" in said:
            return f"Gemini CLI does not trust {resume.folder}; start `gemini` there, and trust it"
        if "resuming session" in said and os.path.realpath(resume.folder) != resume.folder:
            return f"Gemini CLI does not follow the link at {resume.folder}; move the folder back"
        return said

    def wait(self) -> int:
        return hook.main(self)


HOST = GeminiInbox("gemini")
deliver = HOST.deliver
