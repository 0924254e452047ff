"""How well a model finds follow-ups: `python3 contrib/bench/extraction.py --hf NAME`.

Each model-labelled turn of extraction_turns.jsonl goes alone through Timer's own prompt, parser
and repair attempt. It counts as found if a valid candidate reaches the default confidence
threshold; the candidate's text and time are not judged. `--hf` needs torch and transformers.
`--command` takes any value of `followups.model` instead.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from timer.core import value_types
from timer.core.followups import extraction
from timer.hosts.models import Model
from timer.store import settings
from timer.system.process import Runner

Ask = Callable[[str], "str | None"]
DEFAULTS = settings.resolve({}, "the defaults")


def local_model(name: str, max_tokens: int) -> Ask:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    torch.set_num_threads(1)
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.bfloat16)

    def ask(prompt: str) -> str:
        chat = [{"role": "user", "content": prompt}]
        given = tokenizer.apply_chat_template(
            chat, add_generation_prompt=True, return_tensors="pt", return_dict=True
        )
        tokens = model.generate(**given, max_new_tokens=max_tokens, do_sample=False)[0]
        return tokenizer.decode(tokens[given["input_ids"].shape[1] :], skip_special_tokens=True)

    return ask


def command_model(command: str) -> Ask:
    model = Model(value_types.COMMAND.convert("--command", command), ".", os.environ, timeout=300)

    def ask(prompt: str) -> str | None:
        result = model.ask(Runner(), prompt)
        return result.stdout if result.ok else None

    return ask


def judge(ask: Ask, turn: dict) -> dict:
    answers = []

    def recording(prompt: str) -> str | None:
        answers.append(ask(prompt))
        return answers[-1]

    texts = [(turn["user"], turn["assistant"])]
    prompt = extraction.prompt(texts, "5d1c7e0a-93b4", DEFAULTS["heartbeat.interval"])
    reading = extraction.consult(recording, prompt, 1)
    candidate = reading and reading.candidates.get(0)
    threshold = DEFAULTS["followups.confidence_threshold"]
    return {
        "expected": turn["has_followup"],
        "found": bool(candidate and candidate.confidence >= threshold),
        "valid": bool(reading and not reading.errors),
        "answers": answers,
    }


def share(part: int, whole: int) -> str:
    return f"{part}/{whole} ({part / whole:.0%})" if whole else "undefined (0/0)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("--hf", metavar="NAME", help="a chat model on Hugging Face, run on the CPU")
    which.add_argument("--command", help="codex, claude or a command line")
    parser.add_argument("--max-tokens", type=int, default=80, help="of each answer, with --hf")
    options = parser.parse_args()
    ask = (
        local_model(options.hf, options.max_tokens)
        if options.hf
        else command_model(options.command)
    )
    rows = []
    for line in Path(__file__).with_name("extraction_turns.jsonl").read_text("utf-8").splitlines():
        rows.append(judge(ask, json.loads(line)))
        print(json.dumps(rows[-1]), file=sys.stderr, flush=True)
    hits = sum(row["expected"] and row["found"] for row in rows)
    at_once = sum(row["valid"] and len(row["answers"]) == 1 for row in rows)
    print(f"model: {options.hf or options.command}")
    print(f"valid at once: {share(at_once, len(rows))}")
    print(f"valid after one repair: {share(sum(row['valid'] for row in rows), len(rows))}")
    print(f"precision: {share(hits, sum(row['found'] for row in rows))}")
    print(f"recall: {share(hits, sum(row['expected'] for row in rows))}")
    print(f"CPU time of this process: {time.process_time():.0f} s")


if __name__ == "__main__":
    main()
