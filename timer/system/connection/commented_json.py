"""Editing a host's JSON file that may have comments and trailing commas, all of which stay."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from timer.core import inputs

if TYPE_CHECKING:
    from timer.core.records import Json

_STRING = r'"(?:[^"\\]|\\.)*"'
_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*.*?\*/|\ufeff", re.DOTALL)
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
    """A `place` is the names that lead to a member."""

    def __init__(self, path: str, raw: bytes) -> None:
        self._text = raw.decode(errors="surrogateescape")
        self._bare = _blanked(_COMMENT, self._text)
        self._strict = _blanked(_TRAILING_COMMA, self._bare)
        self._path = path
        self.has_comments = bool(_comments_in(self._text))
        self.object = inputs.parse_object(path, _encoded(self._strict))

    def becoming(self, wanted: Json) -> bytes:
        """With only the members that differ rewritten. A comment inside one moves above it."""
        raw = _encoded(self._text)
        if not self._bare.strip():  # It is all comments.
            raw = raw.rstrip() + b"\n{\n}\n"
        for place, was_there, values in _differences(self.object, wanted, ()):
            file = CommentedJson(self._path, raw)
            ready = file._lifting_comments(place) if was_there else file._adding(place)
            file = CommentedJson(self._path, ready)
            raw = file._replacing(place, *values) if values else file._without(place)
        return raw

    def _replacing(self, place: Sequence[str], value: object) -> bytes:
        member, text = self._find(place), self._text
        line = text[text.rfind("\n", 0, member.start) + 1 :]
        margin = line[: len(line) - len(line.lstrip())]
        new = json.dumps(value, indent=2, ensure_ascii=False).replace("\n", f"\n{margin}")
        return _encoded(text[: member.value_start] + new + text[member.end :])

    def _without(self, place: Sequence[str]) -> bytes:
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

    def _adding(self, place: Sequence[str]) -> bytes:
        """As a null, at the head of its object."""
        brace, text = self._find(place[:-1]).value_start, self._text
        comma = "," * any(self._members(brace))
        new = f"\n{'  ' * len(place)}{json.dumps(place[-1])}: null{comma}"
        return _encoded(text[: brace + 1] + new + text[brace + 1 :])

    def _lifting_comments(self, place: Sequence[str]) -> bytes:
        member, text = self._find(place), self._text
        comments = _comments_in(text[member.start : member.end])
        lifted = "".join(f"{comment}\n{'  ' * len(place)}" for comment in comments)
        bare = self._bare[member.start : member.end]
        return _encoded(text[: member.start] + lifted + bare + text[member.end :])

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


def _comments_in(text: str) -> list[str]:
    return [found[0] for found in _COMMENT.finditer(text) if found[0].startswith("/")]


def _differences(
    old: Json, new: Json, above: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], bool, list[object]]]:
    """Each place, whether `old` has it, and its value in `new` if it has one."""
    for name in {**old, **new}:
        if isinstance(old.get(name), dict) and isinstance(new.get(name), dict):
            yield from _differences(old[name], new[name], (*above, name))
        elif name not in old or name not in new or old[name] != new[name]:
            yield (*above, name), name in old, [new[name]] if name in new else []


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
