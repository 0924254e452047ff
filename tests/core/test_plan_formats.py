"""The plans of other tools, on examples: order, dependencies, descriptions and what is left out."""

import json
import unittest
from itertools import pairwise

from support.plan_files import blockers, read, sample
from timer.core.errors import TimerError


def changed(name, old, new):
    assert old in sample(name)
    return read(sample(name).replace(old, new))


class FormatCase(unittest.TestCase):
    maxDiff = None

    def assertBegins(self, plan, task_id, own):
        """Its description has that text, and then only context."""
        text = plan.specs[task_id]["description"]
        self.assertEqual(text.partition("\n\nContext, which is not itself the task:")[0], own)

    def assertWarns(self, plan, fragment):
        self.assertIn(fragment, "\n".join(plan.warnings))

    def assertRefuses(self, text, fragment, code="invalid", **options):
        with self.assertRaises(TimerError) as caught:
            read(text, **options)
        self.assertEqual(caught.exception.code, code)
        self.assertIn(fragment, f"{caught.exception.message} {caught.exception.hint}")


class Taskmaster(FormatCase):
    def test_the_sample(self):
        plan = read(sample("taskmaster.json"))
        self.assertEqual(
            blockers(plan),
            {
                "2": {"2.2", "2.3", "3"},
                "2.2": {"3"},
                "2.3": {"2.2", "4.1", "3"},
                "3": set(),
                "4": {"4.1", "4.2"},
                "4.1": set(),
                "4.2": {"4.1"},
            },
        )
        self.assertEqual(
            plan.source["left_out"],
            {"done": ["1", "2.1"], "cancelled": ["5"], "deferred": ["6", "7"]},
        )
        self.assertEqual(plan.source["changes_nothing"], ["2", "4"])
        self.assertEqual([plan.specs[name]["priority"] for name in ("2.2", "3", "4")], [1, 0, -1])
        self.assertWarns(plan, "as they wait for deferred work: 7")

    def test_a_subtask_is_told_all_that_its_parent_says(self):
        plan = read(sample("taskmaster.json"))
        details = "Details:\nKeep a ledger.\nNever lend the last packet."
        own = f"Members borrow seed.\n\n{details}\n\nTest strategy:\nLend one twice."
        self.assertBegins(plan, "2", own)
        self.assertBegins(plan, "2.2", "Details:\nDate it.")
        self.assertIn(own, plan.specs["2.2"]["description"])

    def test_tags(self):
        text = sample("taskmaster.json")
        self.assertWarns(
            read(text, file="t.json"), "kiosk; to choose one, give the file as 't.json#kiosk'"
        )
        self.assertEqual(
            blockers(read(text, tag="kiosk")), {"kiosk/1": set(), "kiosk/2": {"kiosk/1"}}
        )
        self.assertRefuses(text, 'no tag "shop", only master, kiosk', tag="shop")
        self.assertRefuses(text.replace('"master"', '"desk"'), "several tags: desk, kiosk")
        self.assertRefuses(sample("ralph.json"), "has no tags", tag="kiosk")
        older = json.dumps(json.loads(text)["master"])
        self.assertEqual(read(older).specs, read(text).specs)

    def test_a_repeated_id_and_a_missing_dependency_lose_no_task(self):
        plan = changed("taskmaster.json", '"id": 2, "title": "Fit', '"id": 1, "title": "Fit')
        self.assertEqual(plan.specs["4.1-2"]["title"], "Fit the sheet")
        self.assertEqual(blockers(plan)["4"], {"4.1", "4.1-2"})
        plan = changed("taskmaster.json", '[1, "3"]', '[99, 5, "3"]')
        self.assertEqual(blockers(plan)["2.2"], {"3"})
        self.assertWarns(plan, '"99" is not in the file')
        self.assertWarns(plan, 'will not wait for "5": cancelled')

    def test_a_whole_number_may_have_a_point(self):
        text = sample("taskmaster.json")
        self.assertEqual(
            read(json.dumps(json.loads(text, parse_int=float))).specs, read(text).specs
        )

    def test_refusals(self):
        text = sample("taskmaster.json")
        circle = text.replace('"medium", "dependencies": [1]', '"medium", "dependencies": [2]')
        self.assertRefuses(circle, "the file's dependencies", "cycle_detected")
        self.assertRefuses(
            text.replace('"id": 3, "title": "Reg', '"title": "Reg'), "number 3 of tag"
        )
        self.assertRefuses(text.replace('[1, "3"]', '"1, 3"'), "dependencies must be a list")

    def test_all_that_waits_for_a_deferred_task_is_left_out_however_far_down(self):
        tasks = [{"id": n, "status": "pending", "dependencies": [n - 1]} for n in (2, 3)]
        tasks += [{"id": 1, "status": "deferred"}, {"id": 4}]
        self.assertEqual(list(read(json.dumps({"tasks": tasks})).specs), ["4"])


class Beads(FormatCase):
    def test_the_sample(self):
        plan = read(sample("beads.jsonl").replace("seed-lib-", "s-"))
        self.assertEqual(
            blockers(plan),
            {
                "s-m7": set(),
                "s-x1": set(),
                "s-9k": {"s-9k.1", "s-9k.2", "s-m7"},
                "s-9k.1": {"s-m7"},
                "s-9k.2": {"s-9k.1", "s-m7"},
            },
        )
        self.assertEqual(plan.source["left_out"], {"done": ["s-c4"], "cancelled": ["s-zz"]})
        self.assertEqual(
            [plan.specs[n]["priority"] for n in ("s-m7", "s-9k.1", "s-x1")], [2, 0, -2]
        )
        self.assertEqual(plan.specs["s-9k.1"]["big_task_id"], "s-9k")
        own = "Date it.\n\nDesign:\nOne table.\n\nAcceptance criteria:\nIt is listed."
        self.assertBegins(plan, "s-9k.1", own)
        self.assertBegins(plan, "s-m7", "Register members")
        self.assertEqual(plan.warnings, [])

    def test_the_newer_of_two_versions_counts(self):
        issue = {"id": "s-1", "title": "Sow", "issue_type": "task"}
        newer = issue | {"status": "closed", "updated_at": "2026-03-02T10:00:00Z"}
        older = issue | {"status": "open", "updated_at": "2026-03-01T10:00:00Z"}
        plan = read(f"{json.dumps(newer)}\n{json.dumps(older)}")
        self.assertEqual((plan.specs, plan.source["left_out"]), ({}, {"done": ["s-1"]}))

    def test_a_broken_line_is_named(self):
        self.assertRefuses(sample("beads.jsonl").replace('"closed",', '"closed" '), "line 2")

    def test_types_may_be_in_capitals(self):
        for word in ("blocks", "parent-child", "epic"):
            plan = changed("beads.jsonl", f'"{word}"', f'"{word.upper()}"')
            self.assertEqual(plan.specs, read(sample("beads.jsonl")).specs, word)


class Ralph(FormatCase):
    def test_the_sample(self):
        plan = read(sample("ralph.json"))
        self.assertEqual(
            blockers(plan), {"US-001": set(), "US-003": {"US-001"}, "US-004": {"US-003"}}
        )
        self.assertEqual(plan.source["left_out"], {"done": ["US-002"]})
        criteria = "Acceptance criteria:\n- A card is unique\n- A lost card can be replaced"
        own = f"By card number, at the café.\n\n{criteria}\n\nNotes:\nCards have six digits."
        self.assertBegins(plan, "US-001", own)
        self.assertIn("Let members borrow seed.", plan.specs["US-004"]["description"])

    def test_stories_whose_text_is_in_another_file(self):
        stories = [{"id": "a", "title": "Sow", "priority": 1, "passes": False}]
        plan = read(json.dumps({"title": "Beds", "prdFile": "beds.md", "stories": stories}))
        self.assertIn("The requirements are in:\nbeds.md", plan.specs["a"]["description"])

    def test_what_is_unclear_is_refused(self):
        text = sample("ralph.json")
        self.assertRefuses(text.replace("true", '"nearly"'), "story number 3 of the plan: passes")
        self.assertRefuses(text.replace("10", '"last"'), "story number 1 of the plan: priority")
        self.assertRefuses('{"userStories": []}', "read as Ralph, has no task")

    def test_a_story_with_no_priority_goes_last(self):
        plan = read(json.dumps({"userStories": [{"id": "a"}, {"id": "b", "priority": 9}]}))
        self.assertEqual(blockers(plan), {"b": set(), "a": {"b"}})


class Swarm(FormatCase):
    def test_the_newer_fields(self):
        plan = read(sample("swarm.json"))
        self.assertEqual(blockers(plan)["big-1/small-2"], {"big-1/small-1"})
        own = "One table.\n\nAnchors:\n- ledger.py:open\n- the café's rules"
        self.assertBegins(plan, "big-1/small-1", own)
        self.assertWarns(plan, '"model" is ignored in 1 task')
        self.assertWarns(plan, '"max_budget_tokens" is ignored in 1 task')

    def test_a_slip_in_timers_own_fields_is_not_taken_for_another_format(self):
        self.assertRefuses(
            sample("swarm.json").replace("blocked_by", "dependencies"), '"blocked_by"?'
        )


class SpecKit(FormatCase):
    def test_the_sample(self):
        plan = read(sample("spec-kit.md"))
        setup = {"T002", "T003"}
        self.assertEqual(
            blockers(plan),
            {
                "T002": set(),
                "T003": set(),
                "T004": setup,
                "T007": setup,
                "T010": {"T004"},
                "T005": {"T004"},
                "T008": {"T010", "T005", "T007"},
                "T009": {"T010", "T005", "T007", "T008"},
            },
        )
        self.assertEqual(plan.source["left_out"], {"done": ["T001", "T006"]})
        self.assertEqual((plan.source["changes_nothing"], plan.warnings), (["T009"], []))
        self.assertBegins(
            plan, "T004", "Record a loan in `loans.py`,\nand never lend the last packet"
        )
        self.assertIn("Members borrow seed", plan.specs["T004"]["description"])
        self.assertNotIn("Members borrow seed", plan.specs["T007"]["description"])

    def test_ways_to_state_a_dependency(self):
        for note in (
            *("T004, T005 -> T007", "T007 depends on T004 and T005", "T003-T005 before T007"),
            *("T007 Depends on T004 AND T005", "T005 BLOCKS T007", "T003 TO T006 before T007"),
            "User Story 2 builds on US1",
        ):
            waits = blockers(changed("spec-kit.md", "T008 → T009", note))
            self.assertIn("T005", waits["T007"], note)
            self.assertNotIn("T008", waits["T009"])

    def test_no_break_spaces_do_not_change_the_order(self):
        plan = changed("spec-kit.md", "User Story ", "User\u00a0Story\u00a0")
        self.assertEqual(blockers(plan), blockers(read(sample("spec-kit.md"))))

    def test_a_dependency_on_a_later_line_goes_first(self):
        plan = read("- [ ] T001 Sow (depends on T002)\n- [ ] T002 Dig\n- [ ] T003 Water")
        self.assertEqual(blockers(plan), {"T001": {"T002"}, "T002": set(), "T003": {"T001"}})

    def test_boxes_below_a_task_are_its_steps(self):
        plan = read("- [ ] T001 Sow\n  - [x] Peas\n  - [ ] Beans")
        self.assertEqual(list(plan.specs), ["T001"])
        self.assertBegins(plan, "T001", "Sow\n- [x] Peas\n- [ ] Beans")

    def test_a_range_takes_in_every_task_between_its_ends(self):
        rows = [f"- [ ] T00{number} [P] Dig" for number in range(1, 6)]
        plan = read("\n".join(rows) + " (depends on T001-T004)")
        self.assertEqual(blockers(plan)["T005"], {"T001", "T002", "T003", "T004"})


class Kiro(FormatCase):
    def with_graph(self, graph):
        return read(f"{sample('kiro.md')}\n## Task Dependency Graph\n\n```json\n{graph}\n```\n")

    def test_the_sample(self):
        plan = read(sample("kiro.md"))
        self.assertEqual(
            blockers(plan),
            {
                "2.1": set(),
                "2.2": {"2.1"},
                "2.3": {"2.2"},
                "3": {"2.3"},
                "4.1": {"3"},
                "4.2": {"3"},
            },
        )
        self.assertEqual(plan.source["left_out"], {"done": ["1"], "heading": ["2", "4"]})
        self.assertBegins(plan, "2.1", "Record a loan\n\n- Date it\n- _Requirements: 3.1, 4.2_")
        self.assertIn("Members borrow seed", plan.specs["2.2"]["description"])
        self.assertWarns(plan, "optional tasks are planned too: 2.3")

    def test_each_wave_waits_for_the_last_and_a_checkpoint_for_what_is_above_it(self):
        waves = [["2.1", "2.2"], ["2.3", "4.1"], ["4.2"]]
        plan = self.with_graph(json.dumps({"waves": [{"tasks": wave} for wave in waves]}))
        first = {"2.1", "2.2"}
        self.assertEqual(
            blockers(plan),
            {
                "2.1": set(),
                "2.2": set(),
                "2.3": first,
                "4.1": first,
                "3": {"2.3", "4.1"},
                "4.2": {"3"},
            },
        )

    def test_a_broken_graph_leaves_the_order_of_the_file(self):
        plan = self.with_graph('{"waves": [')
        self.assertEqual(blockers(plan), blockers(read(sample("kiro.md"))))
        self.assertWarns(plan, "the order of the file was used instead")

    def test_depends(self):
        plan = changed("kiro.md", "Fit the sheet", "Fit the sheet\n    - _Depends: 4.1_")
        self.assertEqual(blockers(plan)["4.2"], {"3", "4.1"})

    def test_a_ticked_heading_hides_no_open_task(self):
        self.assertIn("2.1", changed("kiro.md", "[ ] 2. ", "[x] 2. ").specs)

    def test_a_wave_that_names_a_heading_has_its_tasks(self):
        waits = blockers(self.with_graph('{"waves": [{"tasks": ["2"]}, {"tasks": ["3", "4"]}]}'))
        self.assertEqual((waits["2.3"], waits["4.2"]), (set(), {"2.1", "2.2", "2.3"}))


class PlainChecklist(FormatCase):
    def test_the_sample(self):
        plan = read(sample("checklist.md"))
        ids = {spec["title"]: name for name, spec in plan.specs.items()}
        order = [
            "Register members",
            "Record a loan",
            "Record a return",
            "Lend packets",
            "Print labels",
        ]
        for earlier, later in pairwise(order):
            self.assertIn(ids[earlier], blockers(plan)[ids[later]])
        self.assertEqual(set(ids), set(order))
        self.assertRegex(ids["Record a loan"], r"^record-a-loan-\w{4}$")
        self.assertBegins(plan, ids["Print labels"], "Print labels\n\n```sh\nlp labels.pdf\n```")
        self.assertIn("It opens in March", plan.specs[ids["Print labels"]]["description"])

    def test_a_number_that_begins_one_line_is_no_id(self):
        plan = read("- [ ] 2.0 release notes\n- [ ] Tag it")
        self.assertEqual([s["title"] for s in plan.specs.values()], ["2.0 release notes", "Tag it"])

    def test_a_box_that_is_no_task_is_pointed_out(self):
        plan = read("```\n- [ ] An example\n```\n\n| [ ] | A cell |\n\n- [ ] Sow\n- [x](link.md)")
        self.assertEqual([spec["title"] for spec in plan.specs.values()], ["Sow"])
        self.assertWarns(plan, "see line 2, 5")

    def test_a_models_fence_round_the_whole_list_hides_nothing(self):
        self.assertEqual(len(read("```markdown\n- [ ] Dig\n- [ ] Sow\n```\n").specs), 2)

    def test_what_is_too_long_is_cut_and_said_to_be(self):
        plan = read(f"- [ ] {'sow ' * 200}end")
        self.assertTrue(next(iter(plan.specs.values()))["description"].endswith("sow end"))
        self.assertWarns(plan, "its title was shortened")
        self.assertWarns(read("- [ ] Sow\n" + "  more\n" * 9000), "cut to the limit of 32 KiB")

    def test_a_page_with_no_box(self):
        self.assertRefuses("# Notes\n\n- Sow", 'begins with "- [ ] "', file="TODO.md")

    def test_the_longest_list(self):
        rows = [f"- [ ] Sow row {number}" for number in range(10_001)]
        self.assertEqual(len(read("\n".join(rows[1:])).specs), 10_000)
        self.assertRefuses("\n".join(rows), "the limit is 10000")

    def test_one_stray_space_does_not_nest_a_box(self):
        plan = read("- [ ] Dig\n - [ ] Sow")
        dig, sow = plan.specs
        self.assertEqual(blockers(plan), {dig: set(), sow: {dig}})
