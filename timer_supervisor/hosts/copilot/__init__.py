"""Copilot CLI: an extension wakes an open session, and a resume a closed one."""

from __future__ import annotations

from timer_supervisor.delivery import Program
from timer_supervisor.hosts.copilot import reopening, sessions
from timer_supervisor.inbox import plugin
from timer_supervisor.inbox.host import InboxHost
from timer_supervisor.inbox.resuming import Progress, Resume, existing
from timer_supervisor.outcomes import Undelivered


class CopilotInbox(InboxHost):
    def process_of(self, program: Program, conversation: str) -> int | None:
        with self.inbox(conversation) as inbox:
            opener = reopening.process_of(self.home(), inbox)
        holder = sessions.process_of(self.home(), conversation)
        return opener if holder is None else holder

    def resume(self, conversation: str) -> Resume:
        folder = sessions.folder_of(self.home(), conversation)
        if not folder:
            cause = f"{self.home()} has no session {conversation}"
            raise Undelivered("permanent", f"{cause}; check the ref and COPILOT_HOME")
        return Resume(["--output-format", "json", f"--resume={conversation}"], existing(folder))

    def read_resume(self, line: object, progress: Progress) -> None:
        match line:
            case {"type": "assistant.message_delta" | "assistant.message"}:
                progress.has_begun = True
            case {"type": "session.error", "data": {"message": message}}:
                progress.has_failed, progress.said = True, str(message)

    def wait(self) -> int:
        return plugin.main(self)


HOST = CopilotInbox("copilot")
deliver = HOST.deliver
