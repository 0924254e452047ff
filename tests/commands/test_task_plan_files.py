"""`task plan` with a file: what the reply says, and a plan that meets tasks in the pool."""

import json
import random

from support.plan_files import SAMPLES, WRITERS, Author, sample
from support.pools import PoolCase, task
from support.slow import slow
from timer.commands.tasks.pool import PoolHandle


def numbered(*titles, done=()):
    rows = (f"- [{'x' if t in done else ' '}] {n}. {t}" for n, t in enumerate(titles, 1))
    return "\n".join(rows)


def plain(*titles):
    return "\n".join(f"- [ ] {title}" for title in titles)


class FileCase(PoolCase):
    def give(self, text, file="tasks.md", **options):
        """With no file, the text is given as a model would give it."""
        if file is None:
            return self.do("plan", tasks=text, **options)
        (self.root / file.partition("#")[0]).write_text(text, encoding="utf-8")
        return self.do("plan", file=file, **options)

    def work(self):
        """Do all that can be done. Returns the titles, in order."""
        titles = []
        while isinstance(ready := self.ready(), list):
            titles.append(self.finish(ready[0])["task"]["title"])
        self.assertIn(ready, ("all_done", "no_tasks"))
        return titles

    def assertWarns(self, reply, fragment):
        self.assertIn(fragment, "\n".join(reply["warnings"]))

    def assertConflicts(self, text, file, fragment):
        before = self.disk.snapshot()
        with self.assertRefused("conflict", fragment):
            self.give(text, file)
        self.assertEqual(self.disk.snapshot(), before)


class Reply(FileCase):
    def test_it_says_what_was_read_and_how(self):
        self.assertEqual(
            self.m.text(["task", "plan", str(SAMPLES / "kiro.md")]).splitlines()[:4],
            [
                "Read as Kiro: 6 open tasks; left out 1 done, 2 headings.",
                "Order: as in the file, with only (P) tasks side by side.",
                "May be done with no file changed: 3",
                f"Planned 6 tasks in {self.root}; 1 can start.",
            ],
        )

    def test_a_list_that_is_all_done_makes_nobody_the_lead(self):
        self.assertHas(self.give("- [x] Sow"), created=[], lead=None)
        text = self.m.text(["task", "plan", str(self.root / "tasks.md")])
        self.assertIn("Nothing in it is left to do.", text)

    def test_a_worker_is_told_of_the_file(self):
        self.give(numbered("Dig"))
        self.assertIn("This task comes from tasks.md.", self.shown("1")["description"])


class TheSamePlanAgain(FileCase):
    @slow
    def test_every_task_is_done_once_whenever_the_plan_is_given_again(self):
        for format, write in WRITERS.items():
            for seed in range(8):
                with self.subTest(format, seed=seed):
                    self.setUp()
                    self.check(write, seed)

    def check(self, write, seed):
        rng, done = random.Random(seed), []
        self.give(write(author := Author(random.Random(seed))), "plan")
        while isinstance(ready := self.ready(), list):
            done.append(self.finish(rng.choice(ready))["task"]["title"])
            ticked = rng.sample(done, rng.randint(0, len(done)))
            text = write(Author(random.Random(seed), ticked))
            again = self.give(text, rng.choice(["plan", "copy", None]))
            self.assertHas(again, created=[], warnings=[])
        self.assertCountEqual(done, [item.title for item in author.items if not item.is_done])

    def test_it_writes_nothing(self):
        for path in sorted(SAMPLES.iterdir()):
            self.setUp()
            first = self.give(sample(path.name), path.name)
            before = self.disk.snapshot()
            self.assertHas(self.give(sample(path.name), path.name), conflicts=first["created"])
            self.assertEqual(self.disk.snapshot(), before)

    def test_a_box_that_was_ticked_by_hand_is_not_worked_on(self):
        self.give(numbered("Dig", "Sow", "Water"))
        reply = self.give(numbered("Dig", "Sow", "Water", done=["Sow"]))
        self.assertWarns(reply, "so cancelled: 2")
        self.assertEqual(self.ready(), ["1"])
        self.assertWarns(self.give(numbered("Dig", "Sow", "Water")), "stays cancelled")
        self.assertEqual(self.work(), ["Dig", "Water"])

    def test_a_tick_ends_no_attempt_and_only_the_leads_cancels(self):
        self.give(numbered("Dig", "Sow"))
        lease = self.claim("1")
        self.assertWarns(self.give(numbered("Dig", "Sow", done=["Dig"])), "still in the pool: 1")
        self.give(numbered("Dig", "Sow", done=["Sow"]), owner="other")
        self.do("complete", **lease)
        self.assertEqual(self.work(), ["Sow"])

    def test_a_line_that_is_put_in_takes_its_place(self):
        for write in (numbered, plain):
            self.setUp()
            self.finish(self.give(write("Dig", "Sow", "Water"))["created"][0])
            for count in (1, 0):
                reply = self.give(write("Dig", "Rake", "Sow", "Water"))
                self.assertEqual(len(reply["created"]), count)
            self.assertEqual(self.work(), ["Rake", "Sow", "Water"])

    def test_lines_that_are_done_may_be_deleted(self):
        self.give(plain("Dig", "Rake", "Sow"))
        self.work()
        self.give(plain("Water", "Weed"))
        self.finish(self.ready()[0])
        self.give(plain("Water", "Weed", "Pick"))
        self.assertEqual(self.work(), ["Weed", "Pick"])

    def test_what_has_changed_in_the_file_is_pointed_out(self):
        self.give(numbered("Dig", "Rake", "Sow", "Water"))
        reply = self.give(numbered("Dig", "Rake\n  Twice.", "Sow peas"))
        self.assertEqual(reply["created"], [])
        self.assertWarns(reply, '"2": the file has another text')
        self.assertWarns(reply, '"3": the file has another title')
        self.assertWarns(reply, "no longer in the file, but still to be done: 4")

    def test_the_leads_changes_stand(self):
        self.give(numbered("Dig", "Sow", "Water"))
        self.do("set-deps", task_id="3", blocked_by=[])
        self.do("split", task_id="2", tasks=[task("peas"), task("beans")])
        self.assertHas(self.give(numbered("Dig", "Sow", "Water")), created=[], warnings=[])
        self.assertEqual(self.ready(), ["1", "3"])


class AnotherPlan(FileCase):
    def test_one_that_counts_from_1_too_is_refused_until_the_first_is_put_away(self):
        self.give(numbered("Dig", "Checkpoint", "Sow"))
        self.work()
        for file in ("tasks.md", "other.md", None):
            for titles in (["Paint"], ["Dig", "Paint"], ["Sand", "Prime", "Checkpoint", "Paint"]):
                self.assertConflicts(numbered(*titles), file, "another list with these ids")
        self.do("archive")
        self.give(numbered("Dig", "Paint"))
        self.assertEqual(self.work(), ["Dig", "Paint"])

    def test_the_same_titles_do_not_make_another_file_the_same_list(self):
        self.give(numbered("Model\n  For seeds.", "Tests\n  For seeds."))
        other = numbered("Model\n  For tools.", "Tests\n  For tools.")
        self.assertConflicts(other, "other.md", 'its "1" came from elsewhere')

    def test_its_ticks_cancel_nothing_of_the_first(self):
        self.give(numbered("Dig", "Sow"))
        self.give(numbered("Dig", "Paint", done=["Dig", "Paint"]), "other.md")
        self.assertEqual(self.work(), ["Dig", "Sow"])

    def test_two_plain_lists_may_share_a_line(self):
        self.give(plain("Dig", "Sow", "Tidy up"))
        self.work()
        self.assertConflicts(plain("Sand", "Paint", "Tidy up"), "tasks.md", '"Tidy up" may not be')
        for _ in range(2):
            self.give(plain("Sand", "Paint", "Tidy up"), "other.md")
        self.assertEqual(self.work(), ["Sand", "Paint", "Tidy up"])

    def test_a_tag_that_was_copied_is_a_list_of_its_own(self):
        tag = json.loads(sample("taskmaster.json"))["kiosk"]
        text = json.dumps({"master": tag, "copy": tag})
        self.assertHas(self.give(text, "t.json"), created=["1", "2"])
        self.assertHas(self.give(text, "t.json#copy"), created=["copy/1", "copy/2"])

    def test_formats_do_not_mix(self):
        self.plan(task("1", title="Dig"), "seed-lib-m7")
        self.assertConflicts(numbered("Dig"), "tasks.md", "another list")
        self.assertConflicts(sample("beads.jsonl"), "issues.jsonl", '"seed-lib-m7"')


class TimersOwnFormat(FileCase):
    def test_another_task_with_a_taken_id_is_listed_and_warned_of(self):
        self.plan(task("tests", description="For seeds."))
        self.finish("tests")
        other = [task("tests", description="For tools."), task("ship", blocked_by=["tests"])]
        reply = self.give(json.dumps(other), "plan.json")
        self.assertHas(reply, created=["ship"], conflicts=["tests"])
        self.assertWarns(reply, '"tests": the plan differs in description')

    def test_a_field_that_differs_is_pointed_out(self):
        self.plan("a")
        reply = self.plan(task("a", write_scopes=["src"]))
        self.assertWarns(reply, '"a": the plan differs in write_scopes')

    def test_a_task_that_was_edited_is_known_by_either_description(self):
        self.plan(task("a", description="Dig."))
        with PoolHandle(self.m.context(), None).write() as pool:
            pool.tasks["a"]["description"] = "Dig deep."
        for description in ("Dig.", "Dig deep."):
            self.assertHas(self.plan(task("a", description=description)), conflicts=["a"])
