"""The real time, the machine's zones and fresh ids: what the rules take as given."""

from __future__ import annotations

import os
import time

from timer.core.errors import TimerError, invalid
from timer.core.wording import did_you_mean, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from datetime import tzinfo


class Clock:
    def now(self) -> float:
        return time.time()

    def monotonic(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def uptime(self) -> tuple[str, float]:
        """An id for this boot, and seconds since it began that count sleep and ignore jumps."""
        seconds = time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))
        try:
            with open("/proc/sys/kernel/random/boot_id", "rb") as file:
                return file.read().decode().strip(), seconds
        except OSError:
            # macOS has no such file. After a reboot its uptime restarts, and so only undercounts.
            return "", seconds

    def new_id(self) -> str:
        """A UUID4, without the cost of importing `uuid`."""
        x = os.urandom(16).hex()
        return f"{x[:8]}-{x[8:12]}-4{x[13:16]}-{'89ab'[int(x[16], 16) % 4]}{x[17:20]}-{x[20:]}"

    def iso(self, instant: float) -> str:
        """Local time in whole seconds, with its numeric offset."""
        text = time.strftime("%Y-%m-%dT%H:%M:%S%z", time.localtime(instant))
        return f"{text[:-2]}:{text[-2:]}"

    def zone(self, name: str | None) -> tzinfo:
        """The zone of that IANA name, or the machine's."""
        import zoneinfo

        if name is None:
            try:
                return self.zone(self.zone_name())
            except TimerError:
                from timer.store.machine_zone import MachineZone

                return MachineZone()
        if name == "UTC":  # It must work where no zone database is installed.
            from datetime import timezone

            return timezone.utc
        try:
            return zoneinfo.ZoneInfo(name)
        except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
            from timer.core.zone_names import RENAMED

            if name in RENAMED:
                return self.zone(RENAMED[name])
            known = sorted(zoneinfo.available_timezones())
            hint = did_you_mean(name, known) if known else "this machine has none: install tzdata"
            raise invalid(
                f"unknown time zone {quoted(name)}", hint or "give a name like Europe/Berlin"
            ) from None

    def zone_name(self) -> str:
        """The IANA name of the machine's zone."""
        setting = os.environ.get("TZ", "/etc/localtime").lstrip(":")
        if not setting.startswith("/"):
            return "UTC" if setting in ("", "UTC0") else setting
        link = os.readlink(setting) if os.path.islink(setting) else setting
        for path in (link, os.path.realpath(setting)):
            if "zoneinfo/" in path:
                name = path.rpartition("zoneinfo/")[2].removeprefix("posix/")
                return "UTC" if name == "Etc/UTC" else name
        if time.timezone == time.altzone == 0:
            return "UTC"
        try:
            with open("/etc/timezone", encoding="ascii") as file:
                return file.read().strip()
        except (OSError, ValueError):
            raise invalid(
                "cannot tell the name of this machine's time zone",
                "pass --tz, or set schedules.default_timezone",
            ) from None
