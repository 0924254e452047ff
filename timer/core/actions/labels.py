"""A name for a command that was given none."""

from __future__ import annotations

import posixpath
import re

_LABEL_CHARACTERS = 40
PREAMBLES = ("cd", "test", "[", "[[", ".", "source", "export", "sleep", "umask", "set", "command")
_WRAPPERS = re.compile(
    r"sudo|env|exec|nice|ionice|nohup|time|timeout|flock|chronic|cronic"
    r"|(ba|da|z|k)?sh|(python|php|perl|ruby)[\d.]*|node"
)


def label_for(command: str) -> str:
    """The program that does the work, with the word after it if that is a subcommand."""
    for step in re.split(r"&&|\|\||[;|]", command):
        words = [word.strip("\"'(){}") for word in re.split(r"\d?[<>]| #", step)[0].split()]
        words = [word for word in words if word]
        if words and words[0] not in (*PREAMBLES, "if", "!"):
            for place, word in enumerate(words):
                name = posixpath.basename(word)
                is_aside = word[0] == "-" or "=" in word or word[0].isdigit() or name == "then"
                if is_aside or _WRAPPERS.fullmatch(name) or name.endswith((".lock", ".lck")):
                    continue
                if name in PREAMBLES:
                    break
                after = [w for w in words[place + 1 :][:1] if re.fullmatch(r"[a-z][a-z_:-]+", w)]
                stem = re.sub(r"\.(sh|bash|py|pl|rb|php|js)$", "", name)
                if label := re.sub(r"[^\w.]+", "-", " ".join([stem, *after])).strip("-."):
                    return label[:_LABEL_CHARACTERS].rstrip("-._") or "job"
    return next((word for word in command.split()[:1] if word in ("sleep", "test")), "job")
