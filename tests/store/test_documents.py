"""The table of documents: what follows from a row, and that shapes follow their types."""

import json
import runpy
from unittest import mock

from support.machine import MachineCase
from support.processes import ROOT
from timer.core import documents
from timer.store import document_shapes


class Shapes(MachineCase):
    def test_they_are_those_of_the_types(self):
        generated = runpy.run_path(str(ROOT / "contrib/generate_types.py"))["modules"]()
        for path, text in generated.items():
            self.assertTrue(path.read_text() == text, "run python3 contrib/generate_types.py")

    def test_a_lease_with_no_holder_is_damage_and_can_be_repaired(self):
        self.m.text("1s tea")
        self.clock.advance(1)
        received = self.m.hook()
        daemon = self.m.daemon(hook="/hook")
        daemon.step()
        daemon.kill()
        registry = json.loads(self.disk.get(self.m.paths.registry))
        registry["consumers"]["daemon-hook:/hook"]["open"][0]["lease"]["holder"] = None
        self.disk.put(self.m.paths.registry, json.dumps(registry))
        daemon = self.m.daemon(hook="/hook")
        daemon.settle()
        self.assertIn('has no valid "holder"', daemon.said[0])
        self.assertEqual(self.m.json("repair")["event"], "repaired")
        daemon.settle()
        self.assertEqual([event["key"] for event in received], ["tea"])

    def test_tests_check_what_is_written(self):
        self.m.text("1h tea")
        with self.assertRefused("corrupt_state", '"due_at"'), self.m.context().write() as tx:
            tx.state["timers"][0]["due_at"] = "soon"


class ANewRow(MachineCase):
    def test_gets_a_path_a_check_and_a_repair(self):
        shape = {"notes": ([({"text": (str,)},)],)}
        with mock.patch.dict(documents.FILES), mock.patch.dict(document_shapes.BY_ROLE, x=shape):
            notes = documents.Document("x", "state", "notes.json", lambda: {"notes": []})
            with self.m.context().write() as tx:
                tx.document(notes)["notes"] += [{"text": "first"}, {"text": "second"}]
            path = self.m.paths.beside_state("notes.json")
            self.disk.put(path, self.disk.get(path)[:-8])
            self.assertIn("notes.json is damaged", self.m.run("doctor")[1])
            self.m.text("repair")
            with self.m.context().read() as tx:
                self.assertEqual(tx.document(notes)["notes"], [{"text": "first"}])
