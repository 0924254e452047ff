"""The machine's zone where it has no IANA name, as under `TZ=JST-9`: the C library's own rules."""

from __future__ import annotations

from datetime import datetime, timedelta, timezone, tzinfo


class MachineZone(tzinfo):
    def utcoffset(self, when: datetime | None) -> timedelta | None:
        if when is None:
            return None
        as_utc, as_local = (when.replace(tzinfo=zone).timestamp() for zone in (timezone.utc, None))
        return timedelta(seconds=round(as_utc - as_local))

    def fromutc(self, when: datetime) -> datetime:
        instant = when.replace(tzinfo=timezone.utc).timestamp()
        return datetime.fromtimestamp(instant).replace(tzinfo=self)

    def dst(self, when: datetime | None) -> None:
        return None

    def tzname(self, when: datetime | None) -> None:
        return None
