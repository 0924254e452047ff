import json
import os
import plistlib
from unittest import mock

from engine import test_webhook
from support import old_release
from support.machine import exited
from support.processes import ROOT
from support.service_managers import ServiceCase
from timer.commands.service import planning
from timer.commands.service.planning import Flags
from timer.store import presence
from timer.store.legacy import migration
from timer.system.services.manager import Service


class OnEitherManager:
    def test_first_setup_replays_nothing_and_covers_every_namespace(self):
        self.expire("old")
        self.assertHas(
            self.m.json("setup"),
            event="installed",
            platform=self.platform,
            checks=["codex_queue", "synthetic_expiry", "service_running"],
            consumer=f"daemon-hook:{self.supervisor}",
            consumer_created=True,
        )
        self.expire("rice", "--namespace agent:cook")
        self.manager.daemon.settle()
        self.assertEqual(self.received, ["rice"])
        self.assertEqual(
            self.m.text("service status"), f"DELIVERING {self.platform}: running=true lag=0 fails=0"
        )

    def test_it_restarts_only_for_a_change_and_adds_to_what_is_there(self):
        self.m.json("setup")
        self.assertHas(self.m.json("setup"), restarted=False, consumer_created=False)
        self.expire("waiting")
        self.assertHas(self.m.json("setup --wake-dir /wake"), restarted=True, hook=self.supervisor)
        self.manager.daemon.settle()
        self.assertEqual((self.manager.starts, self.received), (2, ["waiting"]))

    def test_a_failed_setup_leaves_the_previous_service_running_with_its_cursor(self):
        self.m.json("setup")
        before = self.service(), self.disk.get(self.m.paths.registry)
        self.manager.crashes = lambda argv: "--wake-dir" in argv
        hook = self.install("hook", exited())
        self.assertEqual(self.m.error(f"setup --hook {hook} --wake-dir /wake"), "service_failed")
        self.assertEqual(self.service(), before[0])
        self.assertEqual(json.loads(self.disk.get(self.m.paths.registry)), json.loads(before[1]))
        self.assertHas(self.m.json("service status"), event="delivering")

    def test_a_new_consumer_has_made_progress_as_in_0_8(self):
        self.m.json("setup")
        for consumer in self.m.json("consumers")["consumers"]:
            self.assertEqual(consumer["last_progress_at"], self.clock.iso(self.clock.wall))

    def test_a_failed_first_setup_leaves_nothing(self):
        self.manager.crashes = lambda argv: True
        self.assertEqual(self.m.error("setup"), "service_failed")
        self.assertEqual((self.service(), self.m.json("consumers")["consumers"]), (None, []))

    def test_a_dead_daemon_is_stalled(self):
        self.m.json("setup")
        self.manager.end(*self.manager.daemons)
        status = self.m.json("service status")
        self.assertHas(status, ok=False, event="stalled", installed=True, running=False, error=None)
        self.assertEqual(status["consumer"]["stall_reasons"], ["process_not_running"])

    def test_uninstall_keeps_the_cursor(self):
        path = self.m.json("setup")["path"]
        self.assertEqual(self.m.text("service uninstall"), f"uninstalled: {path}")
        self.assertEqual((self.manager.daemons, self.service()), ({}, None))
        self.assertHas(self.m.json("service uninstall"), event="not_installed")
        self.expire("meanwhile")
        self.assertHas(self.m.json("setup"), consumer_created=False)
        self.manager.daemon.settle()
        self.assertEqual(self.received, ["meanwhile"])

    def test_the_codex_daemon_has_a_service_of_its_own(self):
        self.assertIn("codex_daemon_running", self.m.json("setup --codex-daemon")["checks"])
        self.assertIn(self.codex, self.service("codex").argv)
        self.m.json("setup", CODEX_HOME="/elsewhere")
        self.assertEqual(self.service("codex").env["CODEX_HOME"], "/elsewhere")
        self.m.json("service uninstall")
        self.assertEqual((self.manager.daemons, self.service("codex")), ({}, None))

    def test_a_tool_that_says_yes_and_starts_nothing_is_believed_as_by_0_8_0(self):
        tool = self.install("stand-in", exited(0, "active\n"))
        self.m.env.update(TIMER_SYSTEMCTL_BIN=tool, TIMER_LAUNCHCTL_BIN=tool)
        self.install("claude", exited())
        began = self.clock.wall
        for line in ("setup", "setup --wake-dir /wake"):
            self.assertHas(self.m.json(line), event="installed", restarted=True)
        checks = ["codex_queue", "synthetic_expiry", "service_running"]
        self.assertHas(self.m.json("setup"), checks=checks)
        self.assertHas(self.m.json("service status"), event="delivering", running=True)
        self.assertHas(self.m.json("service uninstall"), event="uninstalled")
        self.assertEqual(self.clock.wall, began)

    def test_0_8_0s_daemon_is_never_stopped_in_the_middle_of_a_write(self):
        old_release.plant(self.m)
        store = self.m.context().store
        for line in ("service uninstall", "setup"):
            manager = planning.manager(self.m.context())
            manager.write(manager.render(Service(["/old/timer", "daemon"], {})))
            lock = self.disk.open_lock(migration.old_daemon_lock(store, "default"), create=True)
            lock.acquire()
            was_kept_out = []

            def tool(call, lock=lock, was_kept_out=was_kept_out):
                if {"stop", "disable", "bootout"} & {*call["argv"]}:
                    was_kept_out.append(presence.is_held(store, self.m.paths.state))
                    lock.close()
                return self.manager(call)

            self.install(manager.tool, tool)
            self.assertHas(self.m.json(line), ok=True)
            self.assertEqual(was_kept_out, [True], line)

    def test_awkward_words_survive_the_file(self):
        manager = planning.manager(self.m.context())
        words = [
            "a b",
            "100%",
            "%h",
            "$HOME",
            "$$",
            'q"q',
            "it's",
            "b\\x41",
            "l\nl",
            ";",
            "é<&",
            "",
        ]
        service = Service(["/bin/timer", *words], {f"V{n}": w for n, w in enumerate(words)})
        self.assertEqual(manager.parse(manager.render(service)), service)

    def test_the_reference_file_runs_the_supervisor_for_every_namespace(self):
        manager = planning.manager(self.m.context())
        raw = (ROOT / "contrib" / self.platform / os.path.basename(manager.path)).read_bytes()
        flags = Flags.of(manager.parse(raw))
        self.assertEqual((flags.wakes_agents, flags.namespace, flags.others), (True, "*", []))


class Launchd(OnEitherManager, ServiceCase):
    platform = "launchd"

    def test_a_general_failure_is_not_waited_out_and_gets_its_likely_cures(self):
        self.manager.has_desktop, self.manager.headless_status = False, 5
        began_at = self.clock.wall
        with self.assertRefused("service_failed", "log in at this Mac's desktop"):
            self.m.call("setup")
        self.manager.has_desktop = True
        self.install(
            "launchctl",
            lambda call: exited(5) if "bootstrap" in call["argv"] else self.manager(call),
        )
        with self.assertRefused("service_failed", "Login Items"):
            self.m.call("setup")
        self.assertLess(self.clock.wall - began_at, 5)

    def test_a_mac_gets_a_test_notification_and_the_cure_for_a_silent_one(self):
        osascript = self.install("osascript", exited())
        self.install("afplay", exited())
        with mock.patch("sys.platform", "darwin"):
            self.m.json("setup --notify --dry-run")
            self.assertIn("Script Editor", self.m.json("setup --notify")["hint"])
            self.assertIn("Script Editor", self.m.run("doctor")[1])
        self.assertEqual([call["argv"][0] for call in self.m.calls].count(osascript), 1)

    def test_the_job(self):
        job = plistlib.loads(self.disk.get(self.m.json("setup")["path"]))
        self.assertHas(
            job,
            Label="com.tszaks.timer-supervisor",
            RunAtLoad=True,
            KeepAlive=True,
            ThrottleInterval=2,
            ProcessType="Interactive",
            StandardErrorPath="/home/user/Library/Logs/Timer/timer-supervisor.error.log",
        )

    def test_a_job_that_will_not_go_is_an_error(self):
        self.m.json("setup")
        self.install(
            "launchctl", lambda call: exited(1) if "bootout" in call["argv"] else self.manager(call)
        )
        self.assertEqual(self.m.error("service uninstall"), "service_failed")
        self.assertIsNotNone(self.service())

    def test_a_disabled_label_is_enabled(self):
        self.manager.disabled.add("com.tszaks.timer-supervisor")
        self.assertHas(self.m.json("setup"), event="installed")

    def test_over_ssh_it_says_to_log_in(self):
        self.manager.has_desktop = False
        with self.assertRefused("service_failed", "log in at this Mac's desktop"):
            self.m.call("setup")
        self.assertIsNone(self.service())


class Systemd(OnEitherManager, ServiceCase):
    pass


class Setup(ServiceCase):
    def test_a_dry_run_changes_nothing(self):
        self.assertHas(
            self.m.json("setup --dry-run"),
            event="validated",
            checks=["codex_queue", "synthetic_expiry"],
        )
        self.assertIn("nothing was changed. It would wake codex.", self.m.text("setup --dry-run"))
        self.assertEqual((self.disk.snapshot(), self.received, self.manager.starts), ({}, [], 0))

    def test_the_service_is_told_where_opencode_keeps_its_sessions_and_version_1_is_passed_over(
        self,
    ):
        self.m.env["XDG_DATA_HOME"] = "/data"
        self.m.json("setup")
        self.assertHas(self.service().env, XDG_DATA_HOME=None)
        self.install("opencode", exited(0, "1.19.5\n"))
        self.assertIn("only with OpenCode 2", self.m.json("setup")["warning"])
        path = self.install("opencode", exited(0, "opencode v2.2.5\n"))
        self.m.json("setup")
        self.assertHas(self.service().env, XDG_DATA_HOME="/data", TIMER_OPENCODE_BIN=path)

    def test_the_service_gets_the_paths_in_use_and_no_other_variable(self):
        self.install("nvm/node", exited())
        path = f"/usr/games:.:{self.bin}/nvm:{self.bin}"
        self.m.json("setup", PATH=path, TIMER_STATE="~/t.json", CODEX_HOME="~/cx", API_KEY="s")
        env = self.service().env
        self.assertHas(
            env,
            TIMER_STATE="/home/user/t.json",
            TIMER_CONFIG=self.m.paths.config,
            CODEX_HOME="/home/user/cx",
            TIMER_CODEX_BIN=self.codex,
            API_KEY=None,
        )
        folders = env["PATH"].split(":")
        self.assertEqual(
            folders[:4], ["/usr/games", f"{self.bin}/nvm", str(self.bin), "/usr/local/bin"]
        )
        self.assertIn("watches /home/user/t.json", self.m.json("service status")["warning"])

    def test_timers_own_python_hides_no_other(self):
        private = [self.install(f"venv/{name}", exited()) for name in ("python3", "timer")]
        with mock.patch("sys.executable", private[0]), mock.patch("sys.argv", private[1:]):
            self.m.json("setup")
        folders = self.service().env["PATH"].split(":")
        self.assertEqual((folders[0], folders[-1]), (str(self.bin), f"{self.bin}/venv"))

    def test_a_host_behind_a_link_for_one_shell_is_named_by_where_it_is(self):
        codex = self.install("node/codex", self.m.programs[self.codex])
        link = self.bin / "fnm_multishells/123"
        link.parent.mkdir()
        link.symlink_to(self.bin / "node")
        self.m.json("setup", PATH=f"{link}:{self.bin}")
        env = self.service().env
        self.assertEqual((env["TIMER_CODEX_BIN"], "fnm" in env["PATH"]), (codex, False))

    def test_either_host_will_do(self):
        self.install("claude", exited(0, "2.1"))
        self.assertHas(self.m.json("setup --dry-run"), hosts=["codex", "claude"])
        self.install("codex", exited(0, "no such flag"))
        result = self.m.json("setup --dry-run")
        self.assertHas(result, hosts=["claude"])
        self.assertIn("update Codex", result["warning"])
        self.assertEqual(self.m.error("setup", TIMER_CODEX_BIN=self.codex), "preflight_failed")

    def test_with_no_host_it_points_to_notifications_which_need_none(self):
        os.remove(self.codex)
        with self.assertRefused("missing_dependency", "timer setup --notify"):
            self.m.call("setup")
        self.m.configure({"notify.command": [f"{self.bin}/ring"]})
        self.assertEqual(self.m.error("setup --notify"), "missing_dependency")
        self.install("ring", exited())
        self.assertHas(self.m.json("setup --notify"), consumer="desktop", hook=None)
        self.assertEqual(self.service().argv[1:], ["daemon", "--notify", "--all-namespaces"])

    def test_notify_posts_a_test_and_needs_no_desktop(self):
        server = test_webhook.Server(self)
        self.m.configure({"notify.url": server.url})
        self.assertIn("a test was posted", self.m.json("setup --notify")["hint"])
        server.answers.append(403)
        self.assertIn("failed: notify.url answered 403", self.m.json("setup --notify")["warning"])
        self.m.json("setup --notify --dry-run")
        self.assertEqual([post["body"] for post in server.posts], ["Notifications work."] * 2)
        self.assertNotIn(test_webhook.SECRET, str(vars(self.service())))

    def test_refusals_install_nothing(self):
        self.assertEqual(self.m.error("setup --hook /nowhere"), "missing_dependency")
        self.assertEqual(self.m.error(f"setup --wake-dir {self.codex}"), "invalid")
        self.assertEqual(self.m.error("setup", TIMER_CODEX_BIN="/no"), "missing_dependency")
        self.install("timer-supervisor", exited(0, "hello"))
        self.assertEqual(self.m.error("setup"), "preflight_failed")
        self.install("codex", exited(127, stderr="'node': No such file or directory"))
        self.assertEqual(self.m.error("setup"), "service_failed")
        with mock.patch("sys.platform", "sunos5"):
            self.assertEqual(
                self.m.error("setup", TIMER_SERVICE_PLATFORM=""), "unsupported_platform"
            )
        self.assertEqual(self.disk.snapshot(), {})

    def test_a_daemon_started_by_hand_must_stop_first(self):
        self.m.daemon()
        with self.assertRefused("busy", "outside the service"):
            self.m.call("setup", dry_run=True)

    def test_a_second_namespace_widens_it_to_all(self):
        self.assertHas(self.m.json("setup --namespace a"), namespace="a", warning=None)
        self.expire("first", "--namespace a")
        self.assertIn("every namespace", self.m.json("setup --namespace b")["warning"])
        self.expire("second", "--namespace b")
        self.manager.daemon.settle()
        self.assertEqual(self.received, ["first", "second"])

    def test_repeating_either_half_changes_nothing(self):
        self.m.configure({"notify.command": [self.install("ring", exited())]})
        self.m.env["TIMER_CODEX_BIN"] = self.install("npm/codex", self.m.programs[self.codex])
        lines = ("setup", "setup --notify") * 2
        self.assertEqual([self.m.json(line)["restarted"] for line in lines], [1, 1, 0, 0])

    def test_a_host_that_has_gone_is_dropped(self):
        self.m.json("setup")
        os.remove(self.codex)
        claude = self.install("claude", exited())
        self.m.json("setup")
        self.assertHas(self.service().env, TIMER_CODEX_BIN=None, TIMER_CLAUDE_BIN=claude)

    def test_flags_added_by_hand_stay(self):
        path = self.m.json("setup")["path"]
        edited = self.disk.get(path).replace(b'"daemon"', b"daemon --hook-timeout 90")
        self.disk.put(path, edited)
        self.m.json("setup --wake-dir /wake")
        self.assertEqual(self.service().argv[-2:], ["--hook-timeout", "90"])

    def test_a_moved_supervisor_takes_cursors_and_dead_letters_along(self):
        self.m.json("setup")
        self.answer = exited(2, '{"outcome":"permanent"}')
        self.expire("dead", "--namespace a")
        self.manager.daemon.settle()
        self.m.json("service uninstall")
        self.answer = exited()
        self.expire("waiting", "--namespace b")
        moved = self.install("new/timer-supervisor", self.deliver)
        self.assertHas(
            self.m.json("setup", TIMER_SUPERVISOR_BIN=moved),
            consumer_created=False,
            cursor_from=f"daemon-hook:{self.supervisor}",
        )
        self.m.json("dead retry --all")
        self.manager.daemon.settle()
        self.assertEqual(sorted(self.received), ["dead", "dead", "waiting"])
        names = [consumer["name"] for consumer in self.m.json("consumers")["consumers"]]
        self.assertEqual([name for name in names if moved not in name], [])

    def test_every_hook_that_is_named_gets_every_event_once(self):
        got = []
        a, b = (self.install(n, lambda call, n=n: got.append(n) or exited()) for n in "ab")
        self.expire("old")
        self.m.json(f"setup --hook {a}")
        for number, line in enumerate((f"--hook {b} --hook {a} --hook {b}", "--wake-dir /wake")):
            self.expire(f"waiting{number}")
            self.assertHas(self.m.json(f"setup {line}"), warning=None, cursor_from=None)
            self.manager.daemon.settle()
        self.assertEqual(sorted(got), ["a", "a", "b"])
        self.assertIn(f"{a} no longer runs", self.m.json(f"setup --hook {b}")["warning"])
        self.assertNotIn(a, self.service().argv)

    def test_a_hook_beside_the_supervisor_outlasts_another_setup(self):
        mine = self.install("mine", exited())
        self.m.json(f"setup --hook {mine} --hook {self.supervisor}")
        self.assertHas(self.m.json("setup"), hook=self.supervisor, more_hooks=[mine], warning=None)

    def test_the_supervisor_takes_the_place_of_all_the_hooks_of_a_service_that_lacked_it(self):
        a, b = (self.install(name, exited()) for name in "ab")
        self.m.json(f"setup --hook {a} --hook {b}")
        result = self.m.json("setup")
        self.assertHas(result, hook=self.supervisor, more_hooks=None)
        for hook in (a, b):
            self.assertIn(f"{hook} no longer runs", result["warning"])

    def test_of_a_repeated_flag_the_last_is_the_one_reported_as_in_0_9_0(self):
        a, b = (self.install(name, exited()) for name in "ab")
        result = self.m.json(f"setup --hook {a} --hook /nowhere --hook {b}")
        self.assertHas(result, hook=b, more_hooks=[a], consumer=f"daemon-hook:{b}")
        self.assertIn("/nowhere is not an executable file", result["warning"])
        self.assertHas(self.m.json(f"setup --hook {a} --hook {b}"), restarted=False)
        result = self.m.json("setup --wake-dir /a --wake-dir /b")
        self.assertHas(result, wake_dir="/b", hook=b, more_hooks=[a])
        self.assertIn("/a is left out", result["warning"])

    def test_a_bad_last_hook_installs_nothing(self):
        line = f"setup --hook {self.supervisor} --hook /nowhere"
        self.assertEqual(self.m.error(line), "missing_dependency")
        self.assertIsNone(self.service())

    def test_replacing_the_hook_says_so(self):
        self.m.json("setup")
        result = self.m.json(f"setup --hook {self.install('mine', exited())}")
        self.assertIn(f"{self.supervisor} no longer runs", result["warning"])

    def test_a_codex_daemon_that_does_not_start_undoes_both_services(self):
        self.install(
            "codex", lambda call: exited(int("app-server" in call["argv"]), "--thread session")
        )
        self.assertEqual(self.m.error("setup --codex-daemon"), "service_failed")
        self.assertEqual(
            (self.manager.daemons, self.service(), self.service("codex")), ({}, None, None)
        )

    def test_a_new_hook_is_not_blamed_for_the_old_ones_failures(self):
        self.m.json("setup")
        self.answer = exited(2, '{"outcome":"permanent"}')
        self.expire("dead")
        self.manager.daemon.settle()
        before, line = self.m.json("consumers"), f"setup --hook {self.install('mine', exited())}"
        self.manager.crashes = lambda argv: self.supervisor not in argv
        self.assertEqual(self.m.error(line), "service_failed")
        self.assertEqual(self.m.json("consumers"), before)
        self.manager.crashes = lambda argv: False
        self.m.json(line)
        self.assertHas(self.m.json("service status"), event="delivering")

    def test_a_takeover_says_that_it_widens_and_forgets_0_8_0s_failures(self):
        old_release.plant(self.m)
        path = planning.manager(self.m.context()).path
        self.disk.put(path, old_release.unit("/old/timer", "/usr/bin/false"))
        self.answer = exited(2, '{"outcome":"skipped"}')
        self.assertIn("served only default", self.m.json("setup")["warning"])
        self.manager.daemon.settle()
        self.assertHas(self.m.json("service status"), event="delivering")

    def test_a_failed_takeover_takes_the_migration_back(self):
        old_release.plant(self.m)
        path = planning.manager(self.m.context()).path
        self.disk.put(path, old_release.unit("/old/timer", "/usr/bin/false"))
        before = self.disk.snapshot()
        self.manager.crashes = lambda argv: True
        self.assertEqual(self.m.error("setup"), "service_failed")
        ours = (self.m.paths.lock, self.m.paths.journal)
        self.assertEqual({p: b for p, b in self.disk.snapshot().items() if p not in ours}, before)


class Status(ServiceCase):
    def reasons(self, flags=""):
        return self.m.json(f"service status {flags}")["consumer"]["stall_reasons"]

    def test_with_no_service_it_asks_no_manager_and_writes_nothing(self):
        status = self.m.json("service status")
        self.assertHas(status, ok=False, event="stalled", installed=False, running=False)
        self.assertHas(
            status["consumer"], consumer="daemon-hook:unknown", reason="consumer_not_found"
        )
        self.assertEqual((self.m.calls, self.disk.snapshot()), ([], {}))

    def test_lag_counts_while_a_wake_event_waits(self):
        self.m.json("setup")
        self.m.json("1h later")
        self.assertEqual(self.reasons(), [])
        self.expire("now")
        self.assertEqual(self.reasons(), ["lag_not_shrinking"])
        self.manager.daemon.step()
        self.assertHas(self.m.json("service status")["consumer"], lag_shrinking=True)
        self.clock.advance(30)
        self.assertEqual(
            (self.reasons(), self.reasons("--delivery-lease 10")), ([], ["lease_stuck"])
        )

    def test_quiet_hours_are_no_stall(self):
        self.m.configure({"quiet_hours.enabled": True})
        self.m.json("setup")
        self.m.json("every 1m --until 1h --key poll")
        self.manager.daemon.run_for(90)
        self.assertEqual((self.received, self.reasons(), self.reasons()), ([], [], []))

    def test_a_failure_in_any_namespace_shows(self):
        self.m.json("setup")
        self.answer = exited(1, stderr="no luck")
        self.expire("rice", "--namespace agent:cook")
        self.manager.daemon.settle()
        text = self.m.text("service status")
        for part in ("STALLED", "delivery_failures", "@agent:cook", "hook failed: no luck"):
            self.assertIn(part, text)

    def test_a_closed_thread_left_unwoken_gets_the_fix(self):
        self.m.json("setup")
        self.answer = exited(0, '{"outcome":"queued","reason":"host_not_running"}')
        self.expire("rice", "--namespace agent:cook --ref thread:t")
        self.manager.daemon.settle()
        self.assertIn("timer setup --codex-daemon", self.m.run("service status")[2])

    def test_it_works_on_a_read_only_disk(self):
        self.m.json("setup")
        self.disk.refuse_writes()
        self.assertEqual(self.reasons(), [])
