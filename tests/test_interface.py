"""What commands print is what `timer schema` says, and the interface only grows."""

import json

from support import interface, tour

# `daemon` prints nothing, and `mcp` speaks its own protocol.
SILENT = {"daemon", "mcp"}
NEEDS_GIT = {"task run"}  # `RunCase` holds its replies to the schema.


class Interface(tour.Tour):
    def test_real_output_of_every_command_fits_the_schema_and_the_record(self):
        self.take()
        schema = self.m.json("schema")
        contracts = schema["contracts"]
        self.assertEqual(
            {name for name, _ in self.replies}, schema["commands"].keys() - SILENT - NEEDS_GIT
        )
        for name, reply in self.replies:
            with self.subTest(name):
                self.assertNotIn("error", reply if reply["ok"] is False else ())
                if reply["schema"] == contracts["event"]["schema"]:
                    self.assertLessEqual(set(contracts["event"]["required"]), set(reply))
                    self.assertIn(reply["event"], contracts["event"]["events"])
                elif name != "schema":
                    self.assertLessEqual(set(contracts["command"]["required"]), set(reply))
                    self.assertIn(reply["event"], schema["commands"][name]["events"])
        for event in self.m.events(*schema["wake_events"]):
            self.assertTrue(
                "late_seconds" in event and {"due_at", "scheduled_at"} & set(event), event
            )
        recorded = set(json.loads(interface.RECORD.read_text()))
        self.assertEqual(recorded - interface.facts() - self.fields, set())
