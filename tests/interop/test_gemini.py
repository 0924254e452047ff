"""The real Gemini CLI."""

import json
import os
import threading

from host_suite import WOKEN, HostSuite
from rig import Call, Gemini, HostCase

from support.manual import recipe
from support.processes import eventually


class Suite(HostSuite, HostCase):
    host_type = Gemini
    set_up = recipe("docs/hosts/gemini.md", "Use Timer with Gemini CLI")
    wakes_while_open = False
    shell_flags = ("--approval-mode", "yolo")

    def open_with_a_timer(self):
        self.serve()
        terminal, _ = self.host.open(self.set_a_timer())
        self.model.wait_for_result("started")
        return terminal

    def fire_and_see_it_wait(self, key):
        self.json(f"fire {key}")
        eventually(lambda: '"queued"' in (self.data / "consumers.json").read_text(), 60)
        self.assertEqual(self.model.turns(WOKEN), [])
        self.assertNotIn("stream-json", self.command(["ps", "-A", "-ww", "-o", "args="]).stdout)

    def test_it_still_answers_once_timer_is_gone(self):
        self.json("connect gemini")
        os.remove(self.supervisor)
        self.host.closed("Still there?")
        self.assertTrue(self.model.turns("Still there?"))

    def test_an_open_session_gets_its_turn_as_text_once_its_users_next_has_ended(self):
        (self.work / "private.txt").write_text("only-in-the-file")
        terminal = self.open_with_a_timer()
        self.host.wait_until_idle(terminal)
        ref = self.shown("rice")["ref"]
        self.json(f"start 1h --key k --ref {ref} --message '/clear @private.txt'")
        self.fire_and_see_it_wait("k")
        self.host.say(terminal, "Any news?")
        turn = self.model.wait_for(WOKEN)
        self.assertIn("Any news?", turn.earlier)
        self.assertIn("/clear @private.txt", turn.text)
        self.assertNotIn("only-in-the-file", json.dumps(turn.body))
        self.outcome_of_turn("k", "completed")
        terminal.close()
        self.json("fire rice")  # A second copy would come before this does.
        self.assertEqual(self.model.wait_for("Stir.\n").earlier.count(WOKEN), 1)
        self.assertEqual([turn.text.count(WOKEN) for turn in self.model.turns(WOKEN)], [1, 1])

    def test_a_busy_session_gets_its_turn_with_nothing_typed(self):
        go_on = threading.Event()
        self.addCleanup(go_on.set)
        self.model.answer = lambda request: "Set." if request.result and go_on.wait() else None
        self.open_with_a_timer()
        self.fire_and_see_it_wait("rice")
        go_on.set()
        self.outcome_of_turn("rice", "completed")
        self.assertEqual(len(self.model.turns(WOKEN)), 1)

    def test_a_session_that_was_opened_without_the_hook_is_not_resumed(self):
        conversation = self.host.closed("Hello.")
        self.json("connect gemini --remove")
        self.serve()
        terminal, _ = self.host.open("Again.", "--resume", conversation)
        self.json(f"start 1h --key k --ref gemini:{conversation}")
        self.fire_and_see_it_wait("k")
        terminal.close()
        self.assertIn("Hello.", self.model.wait_for(WOKEN).earlier)

    def test_a_session_that_slash_resume_has_opened_is_not_resumed(self):
        conversation = self.host.closed(self.set_a_timer())
        [record] = self.host.folder.glob(f"tmp/*/chats/*{conversation[:8]}.jsonl")
        self.serve()
        terminal, _ = self.host.open("Another.")
        self.host.resume_the_one_before(
            terminal, lambda: '{"$set":{"sessionId"' in record.read_text()
        )
        self.host.command(
            terminal, "/model set gemini-2.5-flash", lambda: '"info"' in record.read_text()
        )
        self.fire_and_see_it_wait("rice")
        self.host.say(terminal, "Any news?")
        self.assertIn(self.set_a_timer(), self.model.wait_for(WOKEN).earlier)

    def test_it_reads_what_connect_makes_of_settings_with_comments_in_a_home_that_was_moved(self):
        self.json("connect gemini --remove")
        settings = self.host.folder / "settings.json"
        settings.write_text(settings.read_text().replace("{", "{ // Mine.\n"))
        self.env["GEMINI_CLI_HOME"] = str(self.home / "moved")
        (self.home / "moved").mkdir()
        self.host.folder.rename(self.home / "moved/.gemini")
        self.json("connect gemini")
        conversation = self.host.closed(self.set_a_timer())
        self.assertEqual(self.shown("rice")["ref"], self.host.ref(conversation))
        self.assertIn("Come back to something later", json.dumps(self.model.turns()[0].body))

    def test_a_fresh_run_edits_files_but_has_no_shell_and_its_prompt_stays_text(self):
        (self.work / "private.txt").write_text("only-in-the-file")
        edit = Call("write_file", {"file_path": str(self.work / "made.txt"), "content": "x"})
        answers = iter([edit, self.host.shell("touch ran.txt"), "Done."])
        self.model.answer = lambda request: next(answers) if request.is_turn else None
        self.daemon()
        self.run_once("/init @private.txt")
        [tick] = eventually(lambda: self.events("tick"), 120)
        turn = self.model.wait_for("/init")
        self.assertNotIn("only-in-the-file", json.dumps(turn.body))
        self.assertEqual({path.name for path in self.work.iterdir()}, {"made.txt", "private.txt"})
        self.assertEqual((tick["context"], tick["run"]["denied"]), ("Done.", ["run_shell_command"]))

    def test_a_fresh_run_in_an_untrusted_folder_fails_and_says_why(self):
        self.host.write("trustedFolders.json", {})
        self.daemon()
        self.run_once("Work.")
        [tick] = eventually(lambda: self.events("tick"), 120)
        self.assertEqual((tick["run"]["outcome"], self.model.turns()), ("failed", []))
        self.assertIn("--skip-trust", tick["context"])
