"""pi: an extension wakes an open session, and a resume a closed one."""

from __future__ import annotations

import os

from timer_supervisor.delivery import Program
from timer_supervisor.hosts.pi import sessions
from timer_supervisor.inbox import plugin, waiter
from timer_supervisor.inbox.host import InboxHost
from timer_supervisor.inbox.resuming import Progress, Resume, existing
from timer_supervisor.outcomes import Undelivered


class PiInbox(InboxHost):
    def process_of(self, program: Program, conversation: str) -> int | None:
        with self.inbox(conversation) as inbox:
            return sessions.process_of(inbox)

    def resume(self, conversation: str) -> Resume:
        # By its file, as an id is looked up only among the sessions of the current folder.
        file = sessions.file_of(self.home(), conversation, os.environ)
        folder = file and sessions.folder_of(file)
        if not (file and folder):
            cause = f"{self.home()} has no session {conversation}"
            raise Undelivered("permanent", f"{cause}; check the ref and PI_CODING_AGENT_DIR")
        return Resume(["--mode", "json", "--session", file], existing(folder))

    def read_resume(self, line: object, progress: Progress) -> None:
        match line:
            case {"type": "message_end", "message": {"stopReason": "error" | "aborted", **rest}}:
                progress.has_failed, progress.said = True, str(rest.get("errorMessage") or "")
            case {"type": "message_update"} | {"type": "message_end", "message": {"stopReason": _}}:
                progress.has_begun = True

    def why_waiting(self, conversation: str) -> str:
        with self.inbox(conversation) as inbox:
            if waiter.live(inbox):
                return "the session is busy; it gets the turn when it is next idle"
        return (
            "a pi that lacks the extension of `timer connect pi` may have the session open; it gets"
            " the turn once that pi has the extension, or has ended"
        )

    def wait(self) -> int:
        return plugin.main(self)


HOST = PiInbox("pi")
deliver = HOST.deliver
