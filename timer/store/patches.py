"""What has changed in a JSON value, as a patch, and applying one.

A patch is a list of steps, each of which begins with the keys that lead to an object or a list:

    [PATH, KEY, VALUE]             set a field
    [PATH, KEY]                    remove a field
    [PATH, INDEX, COUNT, ENTRIES]  put ENTRIES in the place of COUNT entries

An entry of a list that has changed is given whole.
"""

from __future__ import annotations

import json

from timer.core.inputs import finite
from timer.store import lines
from timer.store.tracking import comparable, count_equal, suspect_fields, unchanged_ends

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from timer.core.records import Json

    Patch = list[list[Any]]

# Searching the whole list for every changed entry would be quadratic.
_FULL_SEARCHES, _NEARBY = 8, 128
_decode = json.JSONDecoder(parse_constant=finite).decode


def encode(patch: Patch) -> bytes:
    return lines.encode({"patch": patch})


def decode(encoded: bytes) -> Patch:
    """The patch that some lines of patches come to. Raises ValueError."""
    try:
        return [step for line in encoded.splitlines() for step in _decode(line.decode())["patch"]]
    except (KeyError, TypeError, RecursionError):
        raise ValueError("it has a line that is no patch") from None


def between(old: Json, new: Json, path: tuple[str, ...] = ()) -> Patch:
    """The patch that turns `old` into `new`. It shares its values with `new`."""
    suspects = suspect_fields(new, old)
    patch: Patch = [[path, key] for key in old if key not in new] if suspects is None else []
    for key in new if suspects is None else suspects:
        before, value = old.get(key, ...), new[key]
        if value is before or (before is not None and getattr(value, "same_as", None) is before):
            continue
        if type(before) is list and isinstance(value, list):
            patch += _splices(before, value, (*path, key))
        elif type(before) is dict and isinstance(value, dict):
            patch += between(before, value, (*path, key))
        elif before != value or (type(before) is bool) != (type(value) is bool):
            patch.append([path, key, value])
    return patch


def _splices(old: list[Any], new: list[Any], path: tuple[str, ...]) -> Patch:
    head, tail = unchanged_ends(new, old)
    old, new = old[head : len(old) - tail], comparable(new[head : len(new) - tail], new)
    patch: Patch = []
    was_at = at = searches = 0
    while True:
        same = count_equal(old, was_at, new, at)
        was_at, at = was_at + same, at + same
        if was_at == len(old) or at == len(new):
            break
        following = new[at + 1 : at + 2]
        if following and following == old[was_at + 1 : was_at + 2]:
            gone, come = 1, 1
        elif following == [old[was_at]]:
            gone, come = 0, 1
        else:
            try:
                reach = len(old) if searches < _FULL_SEARCHES else was_at + _NEARBY
                gone, come = old.index(new[at], was_at + 1, reach) - was_at, 0
            except ValueError:
                gone, come, searches = 1, 1, searches + 1
        patch.append([path, head + at, gone, new[at : at + come]])
        was_at, at = was_at + gone, at + come
    if was_at < len(old) or at < len(new):
        patch.append([path, head + at, len(old) - was_at, new[at:]])
    return patch


def applied(document: Json, patch: Patch) -> Json:
    """A new document, which shares with the old one all that the patch leaves alone.

    Raises ValueError if the patch does not fit.
    """
    document = dict(document)
    copies: dict[int, object] = {}
    try:
        for path, place, *rest in patch:
            holder: Any = document
            for key in path:
                if id(holder[key]) not in copies:
                    holder[key] = copy = holder[key].copy()
                    copies[id(copy)] = copy
                holder = holder[key]
            _take_step(holder, place, rest)
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"a patch does not fit ({error!r})") from None
    return document


def _take_step(holder: Any, place: Any, rest: list[Any]) -> None:
    if len(rest) == 2:
        count, entries = rest
        if type(entries) is not list or not 0 <= place <= place + count <= len(holder):
            raise IndexError(place)
        holder[place : place + count] = entries
    elif not (isinstance(holder, dict) and isinstance(place, str)):
        raise TypeError(place)
    elif rest:
        (holder[place],) = rest
    else:
        del holder[place]


def touched(document: Json, patch: Patch) -> Json:
    """A patched document, less the entries of its lists that the patch has left alone."""
    part: Json = {key: [] if type(value) is list else value for key, value in document.items()}
    whole = set()
    for path, place, *rest in patch:
        if len(path) == 1 and len(rest) == 2 and type(part.get(path[0])) is list:
            part[path[0]] += rest[1]
        else:
            whole.add(path[0] if path else place)
    return part | {key: document[key] for key in whole & document.keys()}
