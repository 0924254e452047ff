"""The real daemon, with real hooks, gates and signals."""

import json
import select
import signal

from support.processes import ProcessCase, eventually, is_running
from support.slow import slow


@slow
class RealDaemon(ProcessCase):
    def woken(self):
        return [json.loads(path.read_text()) for path in sorted(self.home.glob("wake/*.json"))]

    def test_it_delivers_is_alone_and_ends_cleanly(self):
        hook = self.script("hook", r"cat > got.tmp; mv got.tmp got; printf '\377'")
        daemon = self.daemon("--hook ./hook --wake-dir wake")
        self.assertTrue(self.json("start 0.05s --key rice")["daemon_running"])
        eventually(lambda: (self.home / "got").exists() and self.woken())
        self.assertEqual([json.loads((self.home / "got").read_text())], self.woken())
        for flags in ("--once", "--all-namespaces"):
            error = self.json(f"daemon {flags}")["error"]
            self.assertEqual(error["code"], "busy")
            self.assertRegex(error["message"], rf"daemon already running.*\(pid {daemon.pid}\)")
        self.assertEqual(self.timer(f"daemon --once --namespace other --hook {hook}").returncode, 0)
        daemon.send_signal(signal.SIGINT)
        self.assertEqual((daemon.communicate(timeout=20), daemon.returncode), (("", ""), 0))
        self.assertEqual(list(self.data.glob("daemon-*.fifo")), [])

    def test_sigterm_during_a_hook_kills_it_and_frees_the_lease(self):
        self.script("hook", "echo $$ > p; mv p pid; sleep 60")
        self.json("start 1ms --key rice")
        daemon = self.daemon("--hook ./hook")
        eventually((self.home / "pid").exists)
        daemon.terminate()
        self.assertEqual(daemon.wait(20), 0)
        self.assertFalse(is_running(int((self.home / "pid").read_text())))
        consumer = self.json("consumers")["consumers"][0]
        self.assertEqual((consumer["lease"], consumer["consecutive_failures"]), ("none", 0))

    def test_broken_gates_wake_and_a_hanging_one_delays_nothing(self):
        self.daemon("--wake-dir wake")
        gates = {
            "stuck": "sleep 60",
            "slow": "sleep 60",
            "crash": "sh -c 'kill -9 $$'",
            "flood": "yes",
            "silent": "true",
            "missing": "no-such-gate",
            "skip": "echo NO_REPLY",
        }
        self.json("config set schedules.max_runs_per_tick 9")
        for key, gate in gates.items():
            limit = "0.1s" if key == "slow" else "5m"
            self.timer(
                [
                    "every",
                    "10ms",
                    "--until",
                    "10ms",
                    "--key",
                    key,
                    "--gate",
                    gate,
                    "--gate-timeout",
                    limit,
                ]
            )
        self.json("start 10ms --key timer")
        eventually(lambda: len(self.woken()) == 6 and len(self.events("completed")) == 6)
        verdicts = {event["key"]: event.get("gate", {}).get("verdict") for event in self.woken()}
        broken = dict.fromkeys(("slow", "crash", "flood", "missing"), "failed_open")
        self.assertEqual(verdicts, {**broken, "silent": "wake", "timer": None})

    def test_a_planted_command_is_never_run(self):
        self.json("every 1h --until 1d --key k")
        state = json.loads((self.data / "timers.json").read_text())
        gate = {"argv": ["touch", "planted"], "cwd": str(self.home), "path": self.env["PATH"]}
        state["series"][0].update(gate=gate, next_at=state["series"][0]["created_at"])
        (self.data / "timers.json").write_text(json.dumps(state))
        self.timer("daemon --once --wake-dir wake")
        self.assertEqual(self.woken()[0]["gate"]["verdict"], "failed_open")
        self.assertFalse((self.home / "planted").exists())

    def test_files_processes_and_a_changed_config_are_noticed(self):
        daemon = self.daemon("--wake-dir wake")
        sleeper = self.launch(["sleep", "60"])
        self.json(f"when --key gone --pid {sleeper.pid} --every 20ms")
        self.json("when --key made --file out --every 20ms")
        eventually(lambda: "last_check" in self.json("status made"))
        self.assertEqual(self.woken(), [])
        sleeper.kill()
        (self.home / "out").touch()
        eventually(lambda: len(self.woken()) == 2)
        self.assertEqual({event["reason"] for event in self.woken()}, {"condition"})
        (self.home / ".config/timer").mkdir(parents=True, exist_ok=True)
        (self.home / ".config/timer/config.json").write_text("{")
        eventually(lambda: select.select([daemon.stderr], [], [], 0)[0])
        self.assertIn("keeping the last good settings", daemon.stderr.readline())

    def test_it_exits_if_its_folder_is_removed(self):
        daemon = self.daemon()
        self.json("start 1h --key k")
        self.data.rename(self.home / "gone")
        self.assertIn("was removed under the daemon", daemon.communicate(timeout=20)[1])

    def test_a_missing_hook_is_refused(self):
        self.assertEqual(self.json("daemon --hook cat")["error"]["code"], "missing_dependency")

    def test_in_one_pass_a_missing_hook_is_a_failed_delivery(self):
        self.json("start 1ms --key rice")
        done = self.timer("daemon --once --hook ./gone")
        self.assertEqual((done.returncode, done.stderr.count("not an executable file")), (0, 1))
        error = self.json("consumers")["consumers"][0]["last_error"]
        self.assertIn("hook could not run", error["message"])
