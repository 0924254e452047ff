"""How messages show values, lists and plurals."""

from __future__ import annotations


def quoted(value: object, limit: int = 80) -> str:
    """A value as an error message shows it."""
    if value is None:
        return "null"
    text = str(value)
    return f'"{text}"' if len(text) <= limit else f'"{text[:limit]}..."'


def some(names: list[str], most: int = 5) -> str:
    """A list as a message shows it."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def did_you_mean(word: str, choices: list[str]) -> str | None:
    import difflib

    # All flags have their dashes in common, and the short ones little else.
    is_flag = word.startswith("-")
    named = {choice.lstrip("-") if is_flag else choice: choice for choice in choices}
    close = difflib.get_close_matches(word[:256].lstrip("-"), named, 1, 0.65 if is_flag else 0.6)
    return f"did you mean {quoted(named[close[0]])}?" if close else None
