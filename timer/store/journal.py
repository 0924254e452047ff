"""The journal's format: a commit's changes as one checksummed block of bytes.

An idle journal is a single newline. A pending one goes on with a checksum line, a JSON header
line, and then the data of each change in the header's order.
"""

from __future__ import annotations

import binascii
import json

IDLE = b"\n"
REPLACE, APPEND, ADOPT, REMOVE = ACTIONS = ("replace", "append", "adopt", "remove")


class Change:
    """What a commit does to one file. `adopt` renames a large file that was staged beforehand."""

    __slots__ = ("action", "offset", "data")

    def __init__(self, action: str, data: bytes | bytearray = b"", offset: int = 0) -> None:
        self.action = action
        self.offset = offset
        self.data = data


def encode(state_tag: str, changes: dict[str, Change]) -> bytes:
    listing = [[role, c.action, c.offset, len(c.data)] for role, c in changes.items()]
    header = json.dumps({"format_version": 1, "home": state_tag, "changes": listing}).encode()
    body = b"".join([header, b"\n", *(change.data for change in changes.values())])
    return b"\n%08x\n%b" % (binascii.crc32(body), body)


def decode(raw: bytes) -> tuple[str, dict[str, Change]] | None:
    """Whose commit it is and what it changes, or None if it was never written whole.

    Raises ValueError for a whole journal that makes no sense.
    """
    body = raw[10:]
    if not body or raw[:10] != b"\n%08x\n" % binascii.crc32(body):
        return None
    line, _, data = body.partition(b"\n")
    changes, start = {}, 0
    try:
        header = json.loads(line)
        state_tag = header["home"]
        if (
            header["format_version"] != 1
            or len(state_tag) != 8
            or state_tag.strip("0123456789abcdef")
        ):
            raise ValueError("its header is not one that this release wrote")
        for role, action, offset, size in header["changes"]:
            if action not in ACTIONS or min(offset, size) < 0 or type(offset) is not int:
                raise ValueError(f"it has an impossible change to {role}")
            changes[str(role)] = Change(action, data[start : start + size], offset)
            start += size
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"its header is malformed ({error})") from None
    return state_tag, changes
