"""The store's JSON documents: reading them, and checking them. Format 1's have the same shapes."""

from __future__ import annotations

import json

from timer.core.errors import TimerError
from timer.core.inputs import finite
from timer.store import shapes
from timer.store.document_shapes import BY_ROLE
from timer.store.failures import damaged

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from timer.core.documents import Document
    from timer.core.records import Json

VERSION = 2


def new(document: Document[Any]) -> Json:
    return {"format_version": VERSION, **document.new()}


def parse(path: str, raw: bytes) -> Json | None:
    """A document of any format up to this one; 0.8.0's has no version. None for an empty file."""
    if not raw or raw.isspace():
        return None
    try:
        # 0.8.0 let NaN into payloads; it opens as null.
        hook = finite if raw.startswith(b'{"format_version"') else lambda _: None
        document = json.loads(raw, parse_constant=hook)
    except (ValueError, RecursionError) as error:
        raise damaged(path, error) from None
    if not isinstance(document, dict):
        raise damaged(path, "it does not hold a JSON object")
    for field in ("format_version", "version"):
        version = document.get(field, VERSION)
        if type(version) is not int or version < 1:
            raise damaged(path, f'it has no valid "{field}"')
        if version > VERSION:
            raise TimerError(
                "newer_format",
                f"{path} has format version {version}; this release reads up to {VERSION}",
                "upgrade Timer",
            )
    return document


def require(path: str, document: Document[Any], value: Json) -> None:
    try:
        check_part(document, value, value)
    except ValueError as error:
        raise damaged(path, error) from None


def check_part(document: Document[Any], value: Json, part: Json) -> None:
    """Raise ValueError for damage. `part` has all of `value` that is in doubt."""
    shapes.check([part], BY_ROLE[document.role], "the file")
    document.check(value, part)
