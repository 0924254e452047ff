"""A stored turn that only a person can release is told of, with a way out."""

import json
import os
import shlex

from supervisor.case import SUPERVISOR
from supervisor.test_gemini import ANSWER, COMMAND, OTHER, SESSION, GeminiCase
from support.processes import eventually


class StuckTurnsTest(GeminiCase):
    def needs(self):
        return self.json("report")["needs_you"]

    def doctor(self):
        checks = json.loads(self.spawn("doctor --json").communicate()[0])["checks"]
        return next(check for check in checks if check["name"] == "waiting_turns")

    def refuse(self, words):
        self.gemini(f"printf '\\033[31m{words}\\n\\033[0m\\n' >&2; exit 55")
        self.send()
        self.serve()
        [need] = self.needs()
        return need

    def test_a_failed_resume_is_told_in_plain_words_until_its_line_has_mended_it(self):
        need = self.refuse("No way.")
        self.assertIn(f"{SESSION}: No way. Once", need["message"])
        self.gemini(ANSWER)
        self.assertEqual(self.launch([*SUPERVISOR, *shlex.split(need["command"])[1:]]).wait(), 0)
        eventually(lambda: not self.inbox.names())
        self.assertEqual(self.needs(), [])

    def test_advice_that_a_wake_up_cannot_take_is_replaced(self):
        need = self.refuse("Not running in a trusted directory. Use --skip-trust")
        for text in (need["message"], self.doctor()["detail"]):
            self.assertIn(f"does not trust {self.project}; start `gemini` there", text)

    def test_a_link_in_the_place_of_a_moved_folder_is_named(self):
        self.project.symlink_to(self.project.rename(self.home / "moved"))
        self.assertIn("move the folder back", self.refuse("Error resuming session")["message"])

    def test_every_open_session_is_named_with_what_releases_its_turn(self):
        sessions = {os.getpid(): SESSION, os.getppid(): OTHER}
        self.running(*((pid, 1, COMMAND) for pid in sessions))
        for pid, session in sessions.items():
            self.inbox.put(f"{pid}.session", session.encode())
            self.send(ref=f"gemini:{session}", event_id=session)
        for told in (str(self.needs()), str(self.doctor())):
            self.assertRegex(told, f"{SESSION}.*says something.*{OTHER}.*says something")
            self.assertNotIn("timer connect", told)

    def test_a_resume_that_is_under_way_needs_nobody(self):
        self.send()
        self.assertEqual(self.needs(), [])
        with self.inbox.take():
            self.hook("SessionStart")
            self.assertEqual(self.needs(), [])
