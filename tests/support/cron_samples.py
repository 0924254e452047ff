"""Seeded cron expressions, each with the values that it was built from, and clock changes."""

from datetime import datetime
from types import SimpleNamespace
from zoneinfo import ZoneInfo

DAY_NAMES = ("sun", "mon", "tue", "wed", "thu", "fri", "sat", "sun")
# The local dates of 2026's changes, forward and back.
CLOCK_CHANGES = {
    "America/New_York": ("2026-03-08", "2026-11-01"),
    "Europe/Berlin": ("2026-03-29", "2026-10-25"),
    "Europe/Dublin": ("2026-03-29", "2026-10-25"),
    "Australia/Lord_Howe": ("2026-10-04", "2026-04-05"),
    "America/Santiago": ("2026-09-06", "2026-04-05"),
}


def clock_changes():
    """Each change as its zone and the instant at which its day begins."""
    for name, days in CLOCK_CHANGES.items():
        zone = ZoneInfo(name)
        for day in days:
            yield zone, int(datetime.fromisoformat(day).replace(tzinfo=zone).timestamp())


def _field(rng, low, high, *, star, likely=(), wraps=False, names=()):
    """A field's text and its values. `star` is the chance of a bare `*`."""
    every = list(range(low, high + 1))
    if rng.random() < star:
        return "*", set(every)

    def pick():
        return rng.choice(likely if likely and rng.random() < 0.7 else every)

    def spell(number):
        return names[number] if names and rng.random() < 0.5 else str(number)

    terms, values = [], set()
    for _ in range(rng.choice((1, 1, 2, 3))):
        form, first, last, step = rng.random(), pick(), pick(), rng.randint(1, high // 2)
        if not wraps and first > last:
            first, last = last, first
        if form < 0.2:
            terms.append(f"*/{step}")
            values.update(every[::step])
        elif form < 0.6 or first == last:
            terms.append(spell(first))
            values.add(first)
        elif form < 0.8 or first > last:
            terms.append(f"{spell(first)}-{spell(last)}")
            values.update(n for n in every if _between(first, n, last))
        else:
            terms.append(f"{first}-{last}/{step}")
            values.update(range(first, last + 1, step))
    return ",".join(terms), values


def _between(first, number, last):
    return first <= number <= last if first <= last else number >= first or number <= last


def expression(rng, *, wraps=True, star=0.6):
    """An expression that favours the small hours, when clocks change."""
    minute, minutes = _field(rng, 0, 59, star=0.05, likely=(0, 15, 30, 45, 59))
    hour, hours = _field(rng, 0, 23, star=0.15, likely=(0, 1, 2, 3, 23), wraps=wraps)
    day, dates = _field(rng, 1, 31, star=star)
    month, months = _field(rng, 1, 12, star=star + 0.25, wraps=wraps)
    # Sunday has two numbers, which would make a range's direction depend on its spelling.
    weekday, weekdays = _field(rng, 0, 6, star=star, likely=(0, 6), wraps=wraps, names=DAY_NAMES)
    last_date, nth = False, None
    if day != "*" and rng.random() < 0.3:
        day, last_date = day + ",L", True
    if rng.random() < 0.1:
        nth = (rng.choice((1, 2, 4, 5, "L")), rng.choice((0, 0, 1, 6)))
        weekday = f"{nth[1]}L" if nth[0] == "L" else f"{nth[1]}#{nth[0]}"
        weekdays = set()
    return SimpleNamespace(
        text=f"{minute} {hour} {day} {month} {weekday}",
        minutes=minutes,
        hours=hours,
        dates=dates,
        months=months,
        weekdays=weekdays,
        last_date=last_date,
        nth=nth,
    )


def garbled(rng, samples, extras):
    """One of the samples with a few characters dropped, doubled or replaced."""
    characters = list(rng.choice(samples))
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(characters) + 1)
        characters[at : at + rng.randint(0, 2)] = rng.choice(
            ("", rng.choice(extras), rng.choice(rng.choice(samples)), rng.choice(samples))
        )
    return "".join(characters)
