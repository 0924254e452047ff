import json
import os
import signal
import subprocess
import threading
import time
from unittest import mock

from supervisor.case import SUPERVISOR, SupervisorCase, envelope_in, event
from support.processes import eventually
from timer.hosts import inboxes
from timer.store.store import Store
from timer_supervisor.delivery import Program
from timer_supervisor.hosts import claude
from timer_supervisor.hosts.claude import sessions
from timer_supervisor.inbox import courier, files, host

SESSION, OTHER = (f"{digit * 8}-0000-4000-8000-{digit * 12}" for digit in "ab")
ANSWER = """echo '{"type":"assistant"}'"""
REFUSAL = """echo '{"type":"assistant","error":"x"}'
echo '{"type":"result","result":"Not logged in"}'; exit 1"""


class ClaudeCase(SupervisorCase):
    """Unless a test says otherwise no courier is started, and the supervisor does not linger."""

    def setUp(self):
        super().setUp()
        self.project = self.home / "my project"
        self.project.mkdir()
        self.transcribe(self.project)
        self.claude()
        self.list_open()
        self.dispatch = courier.dispatch
        for patch in (
            mock.patch.dict(os.environ, self.env, clear=True),
            mock.patch.object(courier, "dispatch"),
            mock.patch.multiple(courier, RETRY_DELAYS=(0,), _POLL_SECONDS=0.01),
            mock.patch.multiple(host, _WAITER_SECONDS=0, _COURIER_SECONDS=0),
        ):
            patch.start()
            self.addCleanup(patch.stop)
        self.inbox = claude.HOST.inbox(SESSION)
        self.addCleanup(self.inbox.__exit__)

    def transcribe(self, *folders):
        filed_under = "".join(c if c.isalnum() else "-" for c in str(folders[-1]))
        path = self.home / ".claude/projects" / filed_under / f"{SESSION}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("{torn\n" + "".join(json.dumps({"cwd": str(f)}) + "\n" for f in folders))

    def claude(self, turn=ANSWER):
        self.script(
            "bin/claude",
            '[ "$1" = agents ] && exec cat ~/open\n'
            f'printf \'%s\\0\' "$(pwd)" "$*" "$(cat)" "$CODEX_THREAD_ID" END >> ~/calls\n{turn}',
        )

    def list_open(self, *pids):
        (self.home / "open").write_text(
            json.dumps([{"sessionId": SESSION, "pid": p} for p in pids])
        )

    def send(self, **fields):
        return self.supervise(event(**{"ref": f"claude:{SESSION}", **fields}))

    def serve(self):
        courier.serve(claude.HOST, self.inbox, Program("claude"))

    def waiter(self, session=SESSION, attended="1", pid=None):
        env = {**self.env, "CLAUDE_CODE_SESSION_ATTENDED": attended}
        env["CLAUDE_PID"] = str(pid or os.getpid())
        process = self.launch([*SUPERVISOR, "--claude-waiter"], stdin=subprocess.PIPE, env=env)
        process.stdin.write(json.dumps({"session_id": session}))
        process.stdin.close()
        card = f"{env['CLAUDE_PID']}.waiter"
        signed = f" {process.pid}".encode()
        eventually(lambda: self.inbox.get(card).endswith(signed) or process.poll() is not None)
        return process


class OpenSessionTest(ClaudeCase):
    def setUp(self):
        super().setUp()
        self.list_open(os.getpid())

    def test_the_waiter_takes_the_turn_and_no_courier_does(self):
        waiter = self.waiter()
        host._WAITER_SECONDS = 20
        self.assertEqual(self.send(message="Check")["outcome"], "woke")
        self.assertEqual((waiter.wait(), envelope_in(waiter.stderr.read())["event_id"]), (2, "e1"))
        self.list_open()
        self.serve()
        self.assertEqual(self.calls(), [])

    def test_turns_for_a_busy_session_are_queued_and_come_together_in_order(self):
        for n in range(3):
            self.assertEqual(self.send(event_id=f"e{n}", message=f"M{n}")["outcome"], "queued")
            newest = self.data / "supervisor/claude" / self.inbox.pending()[-1]
            os.utime(newest, (0, time.time() - 100 + n))  # File times can be too coarse to tell.
        said = self.waiter().stderr.read()
        self.assertEqual([line for line in said.split("\n") if line[:1] == "M"], ["M0", "M1", "M2"])

    def test_a_newer_waiter_retires_the_older_even_for_another_session(self):
        older = self.waiter()
        newer = self.waiter(OTHER)
        self.assertEqual(older.wait(), 0)
        self.assertEqual((self.send()["outcome"], newer.poll()), ("queued", None))

    def test_a_waiter_that_is_not_told_otherwise_waits(self):
        self.send()
        self.env["CLAUDE_CODE_ENTRYPOINT"] = "sdk-cli"
        self.assertEqual(self.waiter(attended="").wait(), 0)
        del self.env["CLAUDE_CODE_ENTRYPOINT"]
        self.assertEqual(self.waiter(attended="").wait(), 2)

    def test_a_waiter_takes_nothing_without_a_terminal_or_a_host(self):
        self.send()
        gone = self.launch(["true"])
        gone.wait()
        self.assertEqual(
            [self.waiter(attended="0").wait(), self.waiter(pid=gone.pid).wait()], [0, 0]
        )
        self.assertEqual(self.waiter("../x").wait(), 1)
        self.assertEqual(len(self.inbox.pending()), 1)

    def test_the_backlog_is_bounded(self):
        with mock.patch.object(files, "MAX_PENDING", 1):
            outcomes = [self.send(event_id=name)["outcome"] for name in "ab"]
        self.assertEqual(outcomes, ["queued", "dependency"])

    def test_the_courier_resumes_it_only_once_it_has_closed(self):
        self.send()
        looks = []

        def is_running(pid):
            looks.append(self.calls())
            if len(looks) == 3:
                self.list_open()
            return False

        with mock.patch.object(courier, "is_running", is_running):
            self.serve()
        self.assertEqual((looks, len(self.calls())), ([[], [], []], 1))


class ClosedSessionTest(ClaudeCase):
    def test_a_long_turn_outlives_the_supervisor_and_is_started_once(self):
        self.claude(f"{ANSWER}; echo $$ > ~/turn; exec sleep 60")
        courier.dispatch, host._COURIER_SECONDS = self.dispatch, 20
        given = event(ref=f"claude:{SESSION}", payload={"cwd": "/"})
        self.assertEqual(self.supervise(given, CODEX_THREAD_ID="other")["outcome"], "woke")
        turn = self.home / "turn"
        pid = int(eventually(lambda: turn.exists() and turn.read_text()))
        self.assertTrue(self.supervise(given)["already_sent"])
        os.kill(pid, signal.SIGTERM)
        eventually(lambda: not self.inbox.names())
        [(folder, arguments, _, inherited)] = self.calls()
        self.assertEqual((folder, inherited), (str(self.project), ""))
        self.assertTrue(arguments.startswith(f"-p --resume {SESSION}"))

    def test_the_prompt_runs_no_command_and_attaches_no_file(self):
        self.send(message="/clear", context="see @notes.txt, a@b.c", payload={"to": "x @y"})
        self.serve()
        prompt = self.calls()[0][2]
        self.assertTrue(prompt.startswith("From Timer:\n/clear"))
        self.assertIn("see \\u0040notes.txt, a@b.c", prompt)
        self.assertEqual(envelope_in(prompt)["work"], {"to": "x @y"})

    def test_a_failed_resume_is_retried_as_a_possible_repeat_and_never_dropped(self):
        self.claude(REFUSAL)
        self.send()
        problems = []
        with mock.patch.object(courier, "wait_until") as pause:
            pause.side_effect = lambda *_: problems.append(self.inbox.problem())
            self.serve()
        self.assertEqual(problems, ["Not logged in"])
        self.assertEqual(["Possible repeat" in call[2] for call in self.calls()], [False, True])
        self.assertIn("Possible repeat", self.waiter().stderr.read())

    def test_a_clean_exit_is_a_delivery_whatever_was_printed(self):
        self.claude("echo Done.")
        self.send()
        self.serve()
        self.assertEqual((len(self.calls()), self.inbox.names()), (1, []))

    def test_an_error_is_no_delivery_whatever_the_exit_status(self):
        self.claude("""echo '{"type":"result","is_error":true,"result":"Over the limit"}'""")
        self.send()
        self.serve()
        self.assertEqual((len(self.inbox.pending()), self.inbox.problem()), (1, "Over the limit"))

    def test_a_turn_that_was_given_up_on_is_on_record_and_can_be_retried(self):
        self.claude(REFUSAL)
        self.send()
        self.serve()
        (backlog,) = inboxes.backlogs(Store(self.env))
        self.assertEqual(backlog[1:4], (SESSION, 1, "Not logged in"))
        self.claude()
        retry = self.launch([*SUPERVISOR, "--claude-retry"])
        self.assertEqual((retry.wait(), SESSION in retry.stdout.read()), (0, True))
        eventually(lambda: not self.inbox.names())
        self.assertEqual(len(self.calls()), 3)

    def test_a_retry_ends_the_pause_of_a_courier(self):
        self.claude(REFUSAL)
        self.send()
        courier.RETRY_DELAYS = (600,)
        serving = threading.Thread(target=self.serve, daemon=True)
        serving.start()
        eventually(self.inbox.problem)
        self.claude()
        claude.HOST.retry(Program("claude"))
        eventually(lambda: not serving.is_alive())
        self.assertEqual((len(self.calls()), self.inbox.names()), (2, []))

    def test_a_turn_that_another_has_taken_is_left_alone(self):
        self.send()
        with self.inbox.take() as batch:
            self.serve()
        self.assertEqual((bool(batch.text), self.calls()), (True, []))

    def test_a_moved_session_resumes_where_it_is_filed(self):
        self.transcribe(self.home, self.project)
        self.send()
        self.serve()
        self.assertEqual(self.calls()[0][0], str(self.project))

    def test_what_cannot_be_resumed_is_refused_before_it_is_stored(self):
        for target in (OTHER, "--help", "../x"):
            self.assertEqual(self.send(ref=f"claude:{target}")["outcome"], "permanent")
        self.project.rmdir()
        self.assertEqual(self.send()["outcome"], "dependency")
        self.assertEqual(self.inbox.names(), [])

    def test_with_no_listing_it_goes_by_the_records_of_sessions_and_else_waits(self):
        (self.home / "open").write_text("The agent view is disabled")
        self.assertEqual(self.send()["outcome"], "queued")
        self.serve()
        self.assertEqual(self.calls(), [])
        record = self.home / ".claude/sessions/1.json"
        record.parent.mkdir()
        record.write_text(json.dumps({"sessionId": SESSION, "pid": os.getpid()}))
        self.assertEqual(sessions.process_of(Program("claude"), SESSION), os.getpid())
        record.unlink()
        self.serve()
        self.assertEqual(len(self.calls()), 1)

    def test_it_is_resumed_in_its_own_mode_and_with_no_bypass_unless_that_is_allowed(self):
        [transcript] = (self.home / ".claude/projects").rglob("*.jsonl")
        ours = {
            "type": "user",
            "permissionMode": "default",
            "message": {"content": "From Timer:\n"},
        }
        for number, (mode, allowed, flag) in enumerate(
            [
                ("plan", "", "plan"),
                ("bypassPermissions", "", "acceptEdits"),
                ("bypassPermissions", "1", "bypassPermissions"),
                ("--something-new", "1", "--verbose"),
            ]
        ):
            with transcript.open("a") as file:
                for line in ({"type": "user", "permissionMode": mode}, ours):
                    print(json.dumps(line), file=file)
            os.environ["TIMER_KEEP_BYPASS"] = allowed
            self.send(event_id=f"e{number}")
            self.serve()
            self.assertEqual(self.calls()[-1][1].split()[-1], flag)

    def test_its_id_may_be_in_capitals(self):
        self.assertEqual(self.send(ref=f"claude:{SESSION.upper()}")["outcome"], "queued")
        self.serve()
        self.assertEqual(len(self.calls()), 1)
