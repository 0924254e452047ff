"""Claude Code: an `asyncRewake` hook wakes an open session, and a resume a closed one."""

from __future__ import annotations

import re

from timer_supervisor.delivery import Program
from timer_supervisor.hosts.claude import rewake, sessions
from timer_supervisor.inbox.host import InboxHost
from timer_supervisor.inbox.resuming import Progress, Resume, existing

# In a prompt, Claude Code attaches the file that @PATH names, even from a command's output.
_MENTION = re.compile(rb'(?<![A-Za-z0-9"\\])@')


class ClaudeInbox(InboxHost):
    def process_of(self, program: Program, conversation: str) -> int | None:
        return sessions.process_of(program, conversation)

    def resume(self, conversation: str) -> Resume:
        folder = existing(sessions.folder_of(conversation))
        arguments = ["-p", "--resume", conversation, "--output-format", "stream-json", "--verbose"]
        if mode := sessions.permission_mode(conversation):
            arguments += ["--permission-mode", mode]
        return Resume(arguments, folder)

    def read_resume(self, line: object, progress: Progress) -> None:
        match line:
            case {"type": "assistant", **rest} if not rest.get("error"):
                progress.has_begun = True
            case {"type": "assistant" | "result", **rest}:
                progress.has_failed |= bool(rest.get("error") or rest.get("is_error"))
                progress.said = str(rest.get("result") or rest.get("errors") or progress.said)

    def as_prompt(self, text: bytes) -> bytes:
        return super().as_prompt(_MENTION.sub(rb"\\u0040", text))

    def wait(self) -> int:
        return rewake.main(self)


HOST = ClaudeInbox("claude")
deliver = HOST.deliver
