"""Whether what this release prints has everything that the last one printed."""

import inspect
import re

# Words for people, which may be put better.
PROSE = {"message", "hint", "warning", "detail", "fix", "help", "summary", "description", "example"}
PROSE |= {"script", "instructions", "remaining", "version", "warnings", "notes"}
# These hold a sentence for each name.
GLOSSARIES = {"events", "errors"}
MEASURES = re.compile(r"seconds|bytes|_ms$|cursor")
VARYING = re.compile(
    r"[0-9a-f]{8}-[0-9a-f-]{27}|\d{4}-\d\d-\d\dT[\d:+-]+|(?<=archive-)\w{16}"
    r"|(?<=timer-copies-)\w+/\w+|(\d+h )?(\d+m )?\d+s\b|\d+(?= bytes)"
)


def losses(old, new, path=()):
    """Where `new` lacks or changes something of `old`. It may have more fields and entries."""
    field = str(path[-1]) if path else ""
    if "inputSchema" in path and isinstance(old, dict) and old.get("type") == ["string", "array"]:
        old = {"type": "string"}  # Some model APIs refuse two types. Calls may still use either.
    if isinstance(old, dict) and isinstance(new, dict):
        may_go = {"required"} if field == "inputSchema" else set()
        gone = [(*path, name, "is gone") for name in old.keys() - new.keys() - may_go]
        kept = () if field in GLOSSARIES else old.keys() & new.keys()
        return gone + [
            loss for name in kept for loss in losses(old[name], new[name], (*path, name))
        ]
    is_prose = field in PROSE and (field != "message" or "error" in path or "last_error" in path)
    # A caller loses nothing if less is asked of it.
    if field == "required" and "contracts" not in path:
        is_same = set(new) <= set(old) if isinstance(old, list) else new <= old
    elif field == "default" and old == repr(inspect.Parameter.empty):
        is_same = True
    elif is_prose or MEASURES.search(field):
        is_same = _kind(old) == _kind(new)
    elif isinstance(old, list) and isinstance(new, list):
        return _entries_lost(old, new, path)
    elif isinstance(old, str) and isinstance(new, str):
        is_same = VARYING.sub("*", old) == VARYING.sub("*", new)
    else:
        is_same = _kind(old) == _kind(new) and old == new
    return [] if is_same else [(*path, old, new)]


def _kind(value):
    return float if type(value) is int else type(value)


def _entries_lost(old, new, path):
    unmatched, lost = list(new), []
    for index, entry in enumerate(old):
        differences = [losses(entry, other, (*path, index)) for other in unmatched]
        if [] in differences:
            del unmatched[differences.index([])]
        else:
            lost += min(differences, key=len, default=[(*path, index, "is gone")])
    return lost
