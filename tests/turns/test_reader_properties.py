"""The small things that Timer reads of hosts and keepers: seeded, and then damaged."""

import json
import random
from unittest import mock

from store.test_crashes import twin

from support.connections import ConnectCase
from support.machine import MachineCase, exited
from timer.hosts.codex import SANDBOX_STATE, queue, sandbox
from timer.store import keepers
from timer_supervisor.inbox import processes
from turns.test_record_properties import damaged

SEEDS = range(200)


class Readers(MachineCase):
    def ask_back(self, texts, size, reword):
        """Returns Timer's answer, and what is left in a queue that is listed `size` at a time."""
        left = {str(number): text for number, text in enumerate(texts)}

        def answer(method, cursor=0, queuedSubmissionId=None, **rest):
            if method == "thread/queue/delete":
                return {"deleted": left.pop(str(queuedSubmissionId), None) is not None}
            start = cursor if isinstance(cursor, int) and cursor > 0 else 0
            page = [{"id": n, "input": [{"text": left[n]}]} for n in left][start : start + size]
            return {"data": page, "nextCursor": start + size if start + size < len(left) else None}

        def app_server(call):
            requests = call["stdin"]
            while requests:
                request = json.loads(requests.splitlines()[-1])
                result = answer(request["method"], **request["params"])
                requests = call["answer"](json.dumps(reword({"id": 1, "result": result})).encode())
            return exited()

        self.m.programs["codex"] = app_server
        return queue.remove(self.m.context().runner(), "codex", {}, "T", "MARK"), [*left.values()]

    def test_codexs_queue_loses_the_marked_messages_and_no_other(self):
        for rng in map(random.Random, SEEDS):
            texts = rng.choices(["mine", "a MARK b", "mark"], k=rng.randrange(7))
            others = [text for text in texts if "MARK" not in text]
            found = self.ask_back(texts, rng.randint(1, 4), lambda reply: reply)
            self.assertEqual(found, (others != texts, others))
            answer, left = self.ask_back(texts, 3, lambda reply, rng=rng: damaged(rng, reply))
            self.assertIn(answer, (True, False, None))
            self.assertEqual([text for text in left if "MARK" not in text], others)

    def test_a_sandbox_counts_only_while_its_profile_says_that_it_confines(self):
        profile = {"type": "managed", "file_system": {"type": "restricted", "entries": []}}
        launcher = {"codexExecutable": "/bin/codex"}
        meta = {SANDBOX_STATE: {"permissionProfile": profile}, "codex/sandbox-launcher": launcher}
        seen = set()
        for rng in map(random.Random, SEEDS):
            name = rng.choice(list(meta))
            given = meta | {name: damaged(rng, meta[name])}
            confines = all(word in json.dumps(given) for word in ("managed", "restricted"))
            prefix = sandbox.prefix(given)
            self.assertEqual(bool(prefix), confines, given)
            seen.add(prefix and prefix[0])
        self.assertEqual(seen, {None, "codex", "/bin/codex"})

    def test_a_keepers_note_that_is_cut_short_or_damaged_still_ends_the_run_once(self):
        self.m.text("run -- job")
        run_id = self.m.json("status job")["current_run"]["run_id"]
        self.m.programs["job"] = exited(3)
        with mock.patch("timer.engine.keeper.Keeper._record", return_value=False) as record:
            self.m.keep()
        note, seen = record.call_args.args[1], set()
        for rng in map(random.Random, SEEDS[:40]):
            m, raw = twin(self.m), json.dumps(rng.choice([note, damaged(rng, note)])).encode()
            raw = rng.choice([raw, raw[: rng.randrange(len(raw))]])
            m.disk.put(keepers.path_of(m.context().store, run_id), raw)
            m.daemon().settle()
            (event,) = m.events("expired")
            seen.add(event["run"]["outcome"])
        self.assertEqual(seen, {"failed", "unknown"})

    def test_each_line_of_ps_is_one_process(self):
        for rng in map(random.Random, SEEDS):
            expected, rows = {}, []
            for pid in rng.sample(range(1, 10**7), rng.randrange(6)):
                parent, terminal = rng.randrange(10**7), rng.choice(["?", "??", "pts/3", "ttys001"])
                command = " ".join(rng.choices(["node", "12", "?", "é", "a  b"], k=3))
                expected[pid] = parent, "?" not in terminal, command
                rows.append(f"{pid:{rng.randint(1, 8)}} {parent:7} {terminal:8} {command}\n")
                rows += rng.choice([[], ["ps: a warning\n"]])
            with mock.patch("subprocess.check_output", return_value="".join(rows)):
                self.assertEqual(processes.listed(), expected)


class CodexConfig(ConnectCase):
    def test_one_line_comes_and_goes_in_timers_table_alone(self):
        ours = 'default_tools_approval_mode = "approve"'
        fillers = ["", "# [mcp_servers.timer]", 'a = "[b]"', "\tb = 1", f"# {ours}"]
        self.m.json("connect codex")
        config = self.home / ".codex/config.toml"
        for rng in map(random.Random, SEEDS[:25]):
            other = ["[mcp_servers.timers]", ours, *rng.choices(fillers, k=2)]
            heading = rng.choice(["[mcp_servers.timer]", ' [ mcp_servers."timer" ] # Mine.'])
            before = [*rng.choices(fillers, k=2), *other * rng.randrange(2), heading]
            after = [*rng.choices(fillers, k=3), *other * rng.randrange(2), ""]
            join = rng.choice(["\n", "\r\n"]).join
            config.write_bytes(join(before + after).encode())
            self.m.json("connect codex")
            self.assertEqual(config.read_bytes().decode(), join([*before, ours, *after]))
            self.m.json("connect codex --ask")
            self.assertEqual(config.read_bytes().decode(), join(before + after))
            (self.home / ".codex/.timer-ask").unlink()
