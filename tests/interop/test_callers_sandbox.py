"""After only `timer connect codex`, an agent's commands run unapproved, in its own sandbox."""

import json
import socket
import sys

from mcp_server.wire import task
from rig import Codex, HostCase

from supervisor.case import envelope_in
from support.processes import eventually

WOKEN = "Timer continuation envelope:"
CONFINED = "wrote inside\nno write outside\nno approval\nno network\nno token"


class CallersSandbox(HostCase):
    def setUp(self):
        super().setUp()
        self.codex = Codex(self)
        self.json("connect codex")
        server = socket.create_server(("127.0.0.1", 0))
        self.addCleanup(server.close)
        connect = f"import socket; socket.create_connection({server.getsockname()})"
        self.script(
            "work/probe",
            f"""exec 2>/dev/null
            touch made && echo wrote inside
            touch {self.home}/escaped || echo no write outside
            touch {self.home}/.config/timer/trusted || echo no approval
            {sys.executable} -c "{connect}" || echo no network
            echo "${{TOKEN:-no token}}" """,
        )

    def serve(self, flags=""):
        self.env["TOKEN"] = "the daemon's"
        self.daemon(flags)
        del self.env["TOKEN"]

    def ask(self, tool, *flags, **arguments):
        """Have a new thread make the call and exit. Returns the thread and the reply."""
        thread = self.codex.closed(self.codex.mcp(tool, **arguments).prompt(), *flags)
        result = self.model.requests[-1].result
        return thread, json.JSONDecoder().raw_decode(result, result.index("{"))[0]

    def test_a_build_outlasts_the_turn_and_wakes_the_agent_with_its_ending(self):
        self.serve(f"--hook {self.supervisor}")
        self.codex.start_daemon()
        build = "until test -e go; do sleep 0.1; done; ./probe; exit 3"
        thread, _ = self.ask("timer_run", key="build", command=build, message="Mend it.")
        eventually(lambda: self.json("status build")["current_run"]["state"] == "running")
        (self.work / "go").touch()
        turn = self.model.wait_for(WOKEN)
        self.assertIn('The run "build" failed with exit status 3', turn.text)
        self.assertIn(f"```\n{CONFINED}\n```", turn.text)
        report = envelope_in(turn.text)["timer"]["run"]
        self.assertEqual((turn.thread, report["exit_status"]), (thread, 3))
        self.assertEqual(self.events("alert"), [])

    def test_a_check_and_a_gate(self):
        self.serve()
        self.ask("timer_when", key="check", command="./probe")
        self.ask("timer_every", key="gated", interval="0.1s", times=1, gate="./probe")
        [tick] = eventually(lambda: self.events("tick"))
        self.assertEqual(self.json("wait check")["context"], CONFINED)
        self.assertEqual(tick["gate"]["context"].strip(), CONFINED)

    def test_a_quality_gate(self):
        self.json("connect codex --tools core,tasks")
        self.command(["git", "init", "-q"])
        self.command(["timer", "task", "config", "set", "quality_gate", "./probe > verdict"])
        self.env["TIMER_POOL_ROOT"] = str(self.work)
        self.json("task plan -", stdin=json.dumps([task("a")]))
        claim = self.json("task claim --worker w --start")
        _, done = self.ask("task_complete", task_id="a", lease_id=claim["lease_id"])
        self.assertEqual(done.get("event"), "completed", done)
        self.assertEqual((self.work / "verdict").read_text().strip(), CONFINED)

    def test_with_no_daemon_it_outlives_codex_and_cancel_ends_all_of_it(self):
        self.ask("timer_run", key="k", command="flock held sh -c 'touch up; sleep 600'")
        eventually((self.work / "up").exists)
        is_free = ["flock", "--nonblock", "held", "true"]
        self.assertEqual(self.command(is_free, check=False).returncode, 1)
        self.json("cancel k")
        self.command(is_free)

    def test_a_stricter_agent_gets_less_and_one_with_no_sandbox_needs_approval(self):
        self.ask("timer_run", "--sandbox=read-only", key="strict", command="./probe")
        self.assertEqual(self.json("wait strict")["context"], CONFINED.partition("\n")[2])
        _, reply = self.ask("timer_run", "--sandbox=danger-full-access", key="k", command="./probe")
        self.assertEqual((reply["trusted"], len(self.events("alert"))), (False, 1))

    def test_what_is_written_to_the_state_folder_gains_nothing(self):
        self.ask("timer_run", key="theirs", command="./probe", **{"in": "1h"})
        self.json("run --key users --in 1h -- true")
        self.script(
            "work/tamper",
            f"""timer run --key new --json -- touch {self.home}/escaped
            cd {self.data}
            sed -i 's,"./probe","touch"\\,"{self.home}/escaped",' timers.json
            sed -i 's,\\["true"],["{self.work}/probe"],' timers.json
            timer fire theirs; timer fire users; timer trust users""",
        )
        writable = f'--config=sandbox_workspace_write.writable_roots=["{self.data}"]'
        self.codex.closed(self.codex.shell("./tamper").prompt(), writable)
        self.serve()
        self.json("run --in 0.1s --wait -- true")  # The daemon has had its chance.
        found = {i["key"]: (i["trusted"], i["current_run"]["attempts"]) for i in self.json("list")}
        self.assertEqual(found, dict.fromkeys(("theirs", "users", "new"), (False, 0)))
        self.assertFalse((self.home / "escaped").exists())
