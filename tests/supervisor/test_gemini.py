"""Gemini CLI is a shell script here, `ps` prints a file, and this process runs its hook."""

import json
import os
import subprocess
from pathlib import Path
from unittest import mock

from supervisor.case import SUPERVISOR, SupervisorCase, envelope_in, event
from timer_supervisor import delegated
from timer_supervisor.delivery import Program
from timer_supervisor.hosts import gemini
from timer_supervisor.inbox import courier, host

SESSION, OTHER = (f"{digit * 8}-0000-4000-8000-{digit * 12}" for digit in "ab")
ANSWER = """echo '{"type":"message","role":"assistant","content":"ok"}'"""
LIMIT = """echo '{"type":"result","status":"error","error":{"message":"No quota."}}'; exit 173"""
COMMAND = "/usr/bin/node --max-old-space-size=9 /my tools/bin/gemini --yolo"


class GeminiCase(SupervisorCase):
    def setUp(self):
        super().setUp()
        self.project = self.home / "my project"
        self.project.mkdir()
        self.record = self.home / ".gemini/tmp/p/chats/session-1-aaaaaaaa.jsonl"
        self.record.parent.mkdir(parents=True)
        (self.record.parent.parent / ".project_root").write_text(str(self.project))
        self.note({"sessionId": SESSION, "startTime": "1"}, {"id": "1", "type": "user"})
        self.gemini(ANSWER)
        self.script("bin/ps", "cat ~/processes")
        self.running()
        for patch in (
            mock.patch.dict(os.environ, self.env, clear=True),
            mock.patch.object(courier, "dispatch"),
            mock.patch.object(courier, "RETRY_DELAYS", ()),
            mock.patch.multiple(host, _WAITER_SECONDS=0, _COURIER_SECONDS=0),
        ):
            patch.start()
            self.addCleanup(patch.stop)
        self.inbox = gemini.HOST.inbox(SESSION)
        self.addCleanup(self.inbox.__exit__)

    def note(self, *lines):
        with self.record.open("a") as file:
            file.writelines(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)

    def gemini(self, then):
        self.script("bin/gemini", f'printf \'%s\\0\' "$(pwd)" "$*" "$(cat)" END >> ~/calls\n{then}')

    def running(self, *rows):
        (self.home / "processes").write_text("".join(f" {a} {b} ? {c}\n" for a, b, c in rows))

    def send(self, **fields):
        return self.supervise(event(**{"ref": f"gemini:{SESSION}", **fields}))

    def serve(self):
        courier.serve(gemini.HOST, self.inbox, Program("gemini"))

    def hook(self, moment, session=SESSION, **more):
        given = json.dumps({"session_id": session, "hook_event_name": moment, **more})
        argv = [*SUPERVISOR, "--gemini-waiter"]
        return subprocess.run(argv, input=given, env=self.env, text=True, capture_output=True)

    def opener(self):
        return gemini.HOST.process_of(Program("gemini"), SESSION)


class WhetherItIsOpen(GeminiCase):
    def test_a_card_counts_while_its_process_is_there_and_has_not_moved_on(self):
        self.hook("SessionStart")
        for command, expected in ((COMMAND, os.getpid()), ("vim notes", None)):
            self.running((os.getpid(), 1, command))
            self.assertEqual(self.opener(), expected)
        self.running((os.getpid(), 1, COMMAND))
        self.hook("SessionStart", OTHER)
        self.assertIsNone(self.opener())

    def test_one_without_our_hook_in_its_folder_may_have_it_open(self):
        pid = self.launch(["sleep", "600"], cwd=self.project).pid
        for command, expected in (
            (COMMAND, pid),
            ("gemini", pid),
            ("node /lib/gemini-cli/bundle/gemini.js", pid),
            ("vim docs/gemini", None),
            ("node gemini-proxy.js", None),
        ):
            self.running((pid, 1, command))
            self.assertEqual(self.opener(), expected, command)

    def test_the_launcher_of_one_that_has_our_hook_is_no_doubt(self):
        launcher = self.launch(["sleep", "600"], cwd=self.project).pid
        self.hook("SessionStart", OTHER)
        self.running((launcher, 1, COMMAND), (os.getpid(), launcher, COMMAND))
        self.assertIsNone(self.opener())

    def test_a_session_that_was_loaded_with_no_word_to_the_hook_may_be_open(self):
        pid = self.launch(["sleep", "600"], cwd=self.project).pid
        self.running((pid, 1, COMMAND))
        self.inbox.put(f"{pid}.session", OTHER.encode())
        later = (self.inbox.modified_at(f"{pid}.session") + 5,) * 2
        for line, expected in (
            ({"$set": {"sessionId": SESSION}}, pid),
            ({"id": "2", "type": "info", "content": "Model set."}, pid),
            ({"id": "3", "type": "user", "content": [{"text": "I ran a shell command."}]}, pid),
            ({"id": "4", "type": "gemini", "content": "ok"}, None),
            ({"$set": {"sessionId": SESSION}}, pid),
            ({"id": "5", "type": "user", "content": [{"text": "From Timer:\nStir."}]}, None),
        ):
            self.note(line)
            os.utime(self.record, later)
            self.assertEqual(self.opener(), expected)

    def test_with_no_list_of_processes_nothing_is_resumed(self):
        self.script("bin/ps", "exit 1")
        self.assertEqual(self.send()["outcome"], "queued")
        self.serve()
        self.assertEqual((self.calls(), len(self.inbox.pending())), ([], 1))
        self.assertIn("`ps`", self.inbox.problem())


class OneThatAModelStarted(GeminiCase):
    def setUp(self):
        super().setUp()
        self.listed = Path(delegated.config_file()).with_name("delegated")
        self.listed.parent.mkdir(parents=True, exist_ok=True)

    def test_it_gets_no_turn_not_even_one_that_is_put_straight_into_its_inbox(self):
        self.listed.write_text(f"gemini:{SESSION}\n")
        self.assertEqual(self.send(ref=f"gemini:{SESSION.upper()}")["outcome"], "permanent")
        self.inbox.post("planted", b"Go on.")
        self.serve()
        self.assertEqual(self.calls(), [])
        self.assertIn("timer trust", self.inbox.problem())

    def test_nobody_is_woken_while_the_list_cannot_be_read(self):
        self.listed.mkdir()
        self.assertEqual((self.send()["outcome"], self.inbox.pending()), ("dependency", []))


class Hook(GeminiCase):
    def test_it_keeps_the_turn_until_one_has_ended_with_an_answer(self):
        self.send(message="Read @notes.")
        for moment, answer in (
            ("SessionStart", None),
            ("BeforeAgent", None),
            ("AfterAgent", "[no response text]"),
        ):
            self.assertEqual(self.hook(moment, prompt_response=answer).stdout, "")
        self.assertEqual(self.hook("AfterAgent", OTHER, prompt_response="ok").stdout, "")
        given = json.loads(self.hook("AfterAgent", prompt_response="ok").stdout)
        self.assertEqual((given["decision"], "Read @notes." in given["reason"]), ("deny", True))
        self.assertEqual(self.hook("AfterAgent", prompt_response="ok").stdout, "")

    def test_a_fault_never_has_the_status_that_would_block_its_users_prompt(self):
        self.assertEqual(self.hook("BeforeAgent", "../x").returncode, 1)
        self.env["TIMER_STATE"] = str(self.record / "timers.json")
        self.assertEqual(self.hook("BeforeAgent").returncode, 1)

    def test_the_card_of_a_process_that_has_gone_is_removed(self):
        gone = self.launch(["true"])
        gone.wait()
        self.inbox.put(f"{gone.pid}.session", OTHER.encode())
        self.hook("SessionStart")
        self.assertEqual(self.inbox.names(), [f"{os.getpid()}.session"])


class ClosedSession(GeminiCase):
    def test_what_could_never_be_resumed_is_refused(self):
        namesake = SESSION.replace("0000", "1111")
        for session in (OTHER, namesake, "latest"):
            self.assertEqual(self.send(ref=f"gemini:{session}")["outcome"], "permanent")
        self.project.rmdir()
        self.assertEqual(self.send()["outcome"], "dependency")

    def test_a_resume_that_is_refused_keeps_the_turn_and_says_why(self):
        for then, problem in ((LIMIT, "No quota."), ("echo Untrusted >&2; exit 55", "Untrusted")):
            self.gemini(then)
            self.send()
            self.serve()
            self.assertEqual((len(self.inbox.pending()), self.inbox.problem()), (1, problem))

    def test_it_is_resumed_once_in_its_folder_with_every_mention_defused(self):
        self.send(message="Mail a@b about @notes.", payload={"file": "@notes"})
        self.serve()
        self.serve()
        [(folder, flags, prompt)] = self.calls()
        self.assertEqual((folder, flags.split()[:2]), (str(self.project), ["--resume", SESSION]))
        self.assertIn(r"Mail a\@b about \@notes.", prompt)
        self.assertNotRegex(prompt, r"(?<!\\)@")
        self.assertEqual(envelope_in(prompt)["work"], {"file": "@notes"})


class Caller(GeminiCase):
    def start(self):
        return self.json("start 1h --key k --ref auto")

    def test_the_shell_of_a_session_that_has_not_signed_is_nobody(self):
        self.env["GEMINI_CLI"] = "1"
        self.assertIn("found no agent", self.start()["error"]["message"])

    def test_it_is_the_session_of_an_ancestor_and_is_warned_while_that_is_open(self):
        self.hook("SessionStart")
        self.assertFalse(self.start()["ok"])
        self.env["GEMINI_CLI"] = "1"
        reply = self.start()
        self.assertEqual(reply["ref"], f"gemini:{SESSION}")
        self.assertIn("cannot be woken", reply["warning"])
        self.assertNotIn("warning", self.json(f"start 1h --key closed --ref gemini:{OTHER}"))
