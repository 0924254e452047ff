"""A fresh agent on a host of the config's is judged by how its command ends."""

from actions.test_reach import ReachCase

from support.machine import exited


class Runs(ReachCase):
    def setUp(self):
        super().setUp()
        self.configure()

    def configure(self, run="acme new", **more):
        self.m.configure({"hosts": {"acme": {"run": run}}, **more})

    def ending(self, result, flags=""):
        self.m.programs["acme"] = result
        return self.ran(f"run --agent acme --message 'Sum up.' {flags}")

    def test_it_gets_the_prompt_on_stdin_then_a_new_id_and_the_authors_flags(self):
        for _ in range(2):
            event = self.ending(exited(0, '{"sum": 3}\n'), "-- --model m")
            self.assertEqual(event["context"], '{"sum": 3}')
            self.assertHas(event["run"], outcome="succeeded", ref=None)
        first, second = self.started("acme")
        self.assertEqual(first["stdin"], b"Sum up.")
        self.assertRegex(" ".join(first["argv"]), r"^acme new [0-9a-f-]{36} --model m$")
        self.assertNotEqual(first["argv"], second["argv"])

    def test_a_prompt_begins_as_neither_a_flag_nor_a_command(self):
        self.m.programs["acme"] = exited(0, "Done.")
        for message in ("--yolo", " /clear"):
            self.ran(f"run --agent acme '--message={message}'")
            self.assertEqual(self.started("acme")[-1]["stdin"].decode(), f"From Timer:\n{message}")

    def test_the_id_becomes_a_ref_once_the_command_shows_that_it_used_it(self):
        event = self.ending(lambda call: exited(0, "Done.", f"session {call['argv'][2]}"))
        self.assertEqual(event["run"]["ref"], f"acme:{self.started('acme')[0]['argv'][2]}")

    def test_the_unhappy_endings(self):
        for result, outcome in (
            (exited(0), "unknown"),
            (exited(1, "Half done.", "no key"), "failed"),
            (exited(0, "You've hit your usage limit, the log said."), "succeeded"),
        ):
            self.assertHas(self.ending(result)["run"], outcome=outcome)

    def test_a_usage_limit_holds_the_host_and_the_run_is_made_again(self):
        for refusal in (exited(75), exited(1, stderr="You've hit your usage limit.")):
            answers = [refusal, exited(0, "Done.")]
            self.m.programs["acme"] = lambda call, answers=answers: answers.pop(0)
            began = self.clock.wall
            self.assertHas(self.ran("run --agent acme --message Work.")["run"], outcome="succeeded")
            self.assertGreaterEqual(self.clock.wall - began, 60)
        self.assertEqual([alert["host"] for alert in self.m.events("alert")], ["acme"] * 2)

    def test_a_run_whose_host_has_left_the_config_fails_and_says_why(self):
        self.m.programs["/bin/sh"] = lambda call: exited(127, stderr=call["argv"][3])
        self.m.text("run --in 1m --agent acme --message Work.")
        self.m.configure({})
        self.m.daemon().run_for(61)
        [event] = self.m.events("expired")
        self.assertHas(event["run"], outcome="failed")
        self.assertIn("hosts.acme.run", event["context"])

    def test_a_job_of_the_config_may_use_it(self):
        self.m.programs["acme"] = exited(0, "All quiet.")
        job = {"key": "pulse", "every": "1h", "agent": "acme", "message": "Look."}
        self.configure(**{"schedules.jobs": [job]})
        self.m.daemon().run_for(2 * 3600)
        self.assertEqual([call["stdin"] for call in self.started("acme")], [b"Look."] * 2)

    def test_a_model_needs_the_users_leave(self):
        self.m.programs["acme"] = exited(0, "Done.")
        refused = self.mcp("run", agent="acme", message="Work.")
        self.assertIn("agents.allow", refused["error"]["hint"])
        self.configure(**{"agents.allow": ["acme"]})
        self.assertTrue(self.mcp("run", agent="acme", message="Work.")["ok"])
        self.m.keep()
        self.assertEqual(self.outcomes(), ["succeeded"])
