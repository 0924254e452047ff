"""The real daemon keeps its place in the log however it is started next, and pins no more."""

import json

from support.processes import ProcessCase, eventually
from support.slow import slow


@slow
class CursorCase(ProcessCase):
    def got(self):
        path = self.home / "got"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [json.loads(line)["key"] for line in lines]

    def deliver(self, key, flags="--hook ./hook", namespace="default"):
        self.json(f"start 1ms --key {key} --namespace {namespace}")
        self.assertEqual(self.timer(f"daemon --once {flags}").stderr, "")


class Links(CursorCase):
    def point_at(self, version):
        target, link = self.script(f"{version}/hook", "cat >> got"), self.home / "hook"
        link.unlink(missing_ok=True)
        link.symlink_to(target)

    def test_a_hook_that_is_pointed_at_a_new_file_is_the_same_consumer(self):
        for version in ("one", "two", "three"):
            self.point_at(version)
            self.deliver(version)
        self.assertEqual(self.got(), ["one", "two", "three"])
        self.assertEqual(len(self.json("consumers")["consumers"]), 1)

    def test_also_by_the_path_of_that_file(self):
        for version in ("one", "two"):
            self.point_at(version)
            self.deliver(version)
        self.deliver("direct", "--hook two/hook")
        self.assertEqual(self.got(), ["one", "two", "direct"])

    def test_also_while_it_runs(self):
        self.point_at("one")
        self.daemon("--hook ./hook")
        self.point_at("two")
        self.json("start 1ms --key k")
        eventually(lambda: self.got() == ["k"])
        self.assertEqual(len(self.json("consumers")["consumers"]), 1)

    def test_also_where_0_9_knew_only_the_file_that_has_gone(self):
        self.point_at("one")
        self.deliver("one", "--hook one/hook")
        (self.home / "one/hook").unlink()
        self.point_at("two")
        self.deliver("two")
        self.assertEqual(self.got(), ["one", "two"])

    def test_another_hook_of_that_name_is_another_consumer(self):
        self.point_at("one")
        self.deliver("one", "--hook one/hook")
        self.point_at("two")
        self.deliver("two")
        self.assertEqual(self.got(), ["one", "one", "two"])


class FromEveryNamespaceToOne(CursorCase):
    def setUp(self):
        super().setUp()
        self.script("hook", "cat >> got")
        self.deliver("a", "--hook ./hook --all-namespaces", namespace="other")
        self.deliver("b")

    def test_nothing_is_left_to_pin_the_log(self):
        self.json("compact")
        self.assertEqual(self.events(), [])

    def test_the_way_back_repeats_and_misses_nothing(self):
        self.deliver("c", namespace="other")
        self.deliver("d", namespace="new")
        self.json("compact")
        self.timer("daemon --once --hook ./hook --all-namespaces")
        self.assertEqual(sorted(self.got()), ["a", "b", "c", "d"])

    def test_nor_does_that_of_the_desktop_which_otherwise_starts_at_the_end(self):
        ring = self.script("ring", 'echo "$1" >> rung')
        self.json(f"config set notify.command {ring}")
        self.json("config set notify.sound false")
        self.timer("daemon --once --notify --all-namespaces")
        self.deliver("c", "--notify", namespace="new")
        self.timer("daemon --once --notify --all-namespaces")
        self.assertEqual((self.home / "rung").read_text(), "c\n")
