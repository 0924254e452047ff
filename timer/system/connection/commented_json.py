"""Editing a host's JSON file that may have comments and trailing commas, all of which stay."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from timer.core import inputs

_STRING = r'"(?:[^"\\]|\\.)*"'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?\*/|\ufeff", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[]}}])")
_NAME = re.compile(rf"[\s,]*({_STRING})\s*:\s*")


class _Member(NamedTuple):
    name: str
    start: int
    value_start: int
    end: int


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Every character keeps its place, so what is found here can be cut from the original."""
    return pattern.sub(lambda found: found[1] or re.sub(r"\S", " ", found[0]), text)


class CommentedJson:
    """A `place` is the names that lead to a member. Only `get` takes one that is not there."""

    def __init__(self, path: str, raw: bytes) -> None:
        self._text = raw.decode(errors="surrogateescape")
        self._bare = _blanked(_COMMENT, self._text)
        self._strict = _blanked(_TRAILING_COMMA, self._bare)
        self._object = inputs.parse_object(path, _encoded(self._strict))

    def get(self, place: Sequence[str]) -> object:
        found: object = self._object
        for name in place:
            found = found.get(name) if isinstance(found, dict) else None
        return found

    def replacing(self, place: Sequence[str], value: object) -> bytes:
        member, text = self._find(place), self._text
        line = text[text.rfind("\n", 0, member.start) + 1 :]
        margin = line[: len(line) - len(line.lstrip())]
        new = json.dumps(value, indent=2, ensure_ascii=False).replace("\n", f"\n{margin}")
        return _encoded(text[: member.value_start] + new + text[member.end :])

    def without(self, place: Sequence[str]) -> bytes:
        member, text = self._find(place), self._text
        before, after = text[: member.start].rstrip(" \t"), text[member.end :]
        following = len(self._bare) - len(self._bare[member.end :].lstrip())
        preceding = len(self._bare[: member.start].rstrip()) - 1
        if text[following] == ",":
            after = text[member.end : following] + text[following + 1 :]
        elif text[preceding] == ",":
            before = before[:preceding] + before[preceding + 1 :]
        if before.endswith("\n"):  # Its line goes with it.
            after = re.sub(r"^[ \t]*\r?\n", "", after)
        return _encoded(before + after)

    def _find(self, place: Sequence[str]) -> _Member:
        member = _Member("", 0, self._strict.index("{"), 0)
        for name in place:
            member = {each.name: each for each in self._members(member.value_start)}[name]
        return member

    def _members(self, brace: int) -> Iterator[_Member]:
        position = brace + 1
        while found := _NAME.match(self._strict, position):
            position = json.JSONDecoder().raw_decode(self._strict, found.end())[1]
            yield _Member(json.loads(found[1]), found.start(1), found.end(), position)


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
