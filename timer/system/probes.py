"""Reading this machine's health: the heartbeat's built-in sources, and the user's own checks."""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING

from timer.core import inputs
from timer.core.heartbeat import CRITICAL, OK, STUCK, UNAVAILABLE, UNKNOWN, WARNING, Reading
from timer.core.wording import counted, some
from timer.system import process

if TYPE_CHECKING:
    from timer.core.heartbeat_records import CpuTicks
    from timer.core.vocabulary import Settings

CPU_SAMPLE_SECONDS = 0.5
_MIN_CPU_TICKS = 20  # Fewer are too coarse to judge by.
_MAX_OUTPUT_BYTES = 4 << 20
_PLUGIN_STATUSES = {0: OK, 1: WARNING, 2: CRITICAL}
_MAC_PRESSURES = {2: WARNING, 4: CRITICAL}
_WORST_FIRST = (CRITICAL, STUCK, UNKNOWN, OK)
_NO_SIZE = Reading(UNAVAILABLE, "heartbeat.disk.paths names no file system with a size")
_NO_MANAGER = ("failed to connect", "not been booted", "ignoring")


class _CutShort(Exception):
    """A program gave no usable answer. The argument is the reading to report, or None."""


class Probe:
    """One look at one source. All the programs that it runs share one time limit."""

    def __init__(
        self,
        name: str,
        settings: Settings,
        env: Mapping[str, str],
        folder: str,
        baseline: CpuTicks | None = None,
    ) -> None:
        self._name = name
        self._settings = settings
        self._env = env
        self._folder = folder  # Where the user's checks run.
        self._baseline = baseline
        self._seconds_left: float = settings["heartbeat.stale_after"]

    def read(self, runner: process.Runner) -> Reading | None:
        """None if the runner was stopped, which says nothing about the source."""
        self._runner = runner
        built_in = {
            "disk": self._disk,
            "cpu": self._cpu,
            "memory": self._memory,
            "systemd": self._systemd,
            "updates": self._updates,
        }
        try:
            if self._name in self._settings["heartbeat.checks"]:
                return self._check(self._settings["heartbeat.checks"][self._name])
            return built_in[self._name]()
        except _CutShort as cut:
            reading: Reading | None = cut.args[0]
            return reading
        except FileNotFoundError as error:
            return Reading(UNAVAILABLE, f"this machine has no {error.filename}")
        except (OSError, ValueError, LookupError, ZeroDivisionError) as error:
            return Reading(UNKNOWN, f"cannot be read: {error}")

    def _run(self, argv: list[str], cwd: str = "/", **env: str) -> process.Result:
        result = self._runner.run(
            argv,
            timeout=self._seconds_left,
            cwd=cwd,
            env={**self._env, **env},
            max_bytes=_MAX_OUTPUT_BYTES,
        )
        self._seconds_left -= result.seconds
        if result.ending == process.STOPPED:
            raise _CutShort(None)
        if result.ending == process.TIMEOUT:
            raise _CutShort(Reading(STUCK, f"{argv[0]} {result.describe()} and was killed"))
        return result

    def _query(self, *argv: str, accept: tuple[int, ...] = (0,), **env: str) -> str | None:
        """What a system program prints, or None if it is not installed."""
        result = self._run(list(argv), LC_ALL="C", **env)
        if result.ending == process.UNSTARTABLE:
            return None
        if result.status not in accept:
            raise _failure(argv[0], result)
        return result.stdout

    def _check(self, argv: list[str]) -> Reading:
        result = self._run(argv, self._folder)
        # In the plugin convention, what follows a bar is data for graphs.
        detail = result.output.lstrip().partition("\n")[0].partition("|")[0].strip()
        status = UNKNOWN if result.status is None else _PLUGIN_STATUSES.get(result.status, UNKNOWN)
        return Reading(status, detail or result.describe())

    def _disk(self) -> Reading:
        """Each path is judged by itself, so one that is missing or hung hides no other."""
        paths, seconds = self._settings["heartbeat.disk.paths"], self._seconds_left
        readings = []
        for place, path in enumerate(paths):
            self._seconds_left = share = seconds / (len(paths) - place)
            try:
                readings.append(self._file_system(path))
            except _CutShort as cut:
                if cut.args[0] is None:
                    raise
                readings.append(Reading(cut.args[0].status, f"{path}: {cut.args[0].detail}"))
            seconds -= min(share, share - self._seconds_left)
        judged = [reading for reading in readings if reading.status != UNAVAILABLE]
        if not judged:
            return readings[0] if readings else _NO_SIZE
        judged.sort(key=lambda each: (_WORST_FIRST.index(each.status), -(each.percent or 0)))
        fullest = max((each.percent for each in judged if each.percent is not None), default=None)
        return Reading(judged[0].status, "; ".join(each.detail for each in judged), fullest)

    def _file_system(self, path: str) -> Reading:
        # A child can be killed when a network file system hangs; a call to statvfs cannot.
        search = f"{self._env.get('PATH', os.defpath)}:/bin"
        place = self._env.get("HOME", "~") + path[1:] if path[0] == "~" else path
        listing = self._query("df", "-Pk", "--", place, PATH=search)
        if listing is None:
            return Reading(UNAVAILABLE, "df is not installed")
        row = re.search(r"\s(\d+)\s+(\d+)\s+(-?\d+)\s+(\d+%|-)\s", listing)
        if row is None:
            return Reading(UNKNOWN, f"df gave no sizes for {path}")
        total, used, free = int(row[1]), int(row[2]), max(0, int(row[3]))
        if sys.platform == "darwin":  # Volumes share their space, but show only their own use.
            used = max(0, total - free)
        if not used + free:
            return _NO_SIZE
        percent = round(100 * used / (used + free), 1)
        status = _level(percent, self._settings["heartbeat.disk.max_percent"])
        return Reading(status, f"{path} is {percent}% full, {_size(free)} free", percent)

    def _cpu(self) -> Reading:
        before, now, span = self._baseline, cpu_ticks(), "since the last cycle"
        if not before or now["total"] - before["total"] < _MIN_CPU_TICKS:
            time.sleep(CPU_SAMPLE_SECONDS)
            before, now, span = now, cpu_ticks(), f"over {CPU_SAMPLE_SECONDS}s"
        if now["total"] == before["total"]:
            return Reading(UNAVAILABLE, "this machine's CPU counters stand still")
        share = (now["busy"] - before["busy"]) / (now["total"] - before["total"])
        percent = round(100 * min(max(share, 0), 1), 1)
        status = _level(percent, self._settings["heartbeat.cpu.max_percent"])
        return Reading(status, f"{percent:.1f}% busy {span}", percent, now)

    def _memory(self) -> Reading:
        pressure = OK
        if sys.platform == "darwin":
            names = ("kern.memorystatus_level", "hw.memsize", "kern.memorystatus_vm_pressure_level")
            said = self._query("/usr/sbin/sysctl", "-n", *names) or ""
            free_percent, total_bytes, level = map(int, said.split())
            # That share counts active pages as free, so it stays low even while the Mac thrashes.
            pressure = _MAC_PRESSURES.get(level, OK)
            total = total_bytes // 1024
            available = total * free_percent // 100
        else:
            sizes = dict(re.findall(r"^(\w+):\s+(\d+)", _proc("meminfo"), re.MULTILINE))
            total, available = int(sizes["MemTotal"]), int(sizes["MemAvailable"])
        percent = round(100 * max(0, total - available) / total, 1)
        detail = f"{percent:.1f}% in use, {_size(available)} of {_size(total)} available"
        status = _level(percent, self._settings["heartbeat.memory.max_percent"])
        if pressure != OK:
            detail += f"; memory pressure is at its {pressure} level"
        return Reading(pressure if status == OK else status, detail, percent)

    def _systemd(self) -> Reading:
        reached, failed = [], []
        for manager in ("system", "user"):
            flags = [f"--{manager}", "--state=failed", "--plain", "--no-legend", "--full"]
            result = self._run(["systemctl", "list-units", *flags], LC_ALL="C")
            if result.ending == process.UNSTARTABLE:
                return Reading(UNAVAILABLE, "systemd is not installed")
            if any(words in result.stderr.lower() for words in _NO_MANAGER):
                continue
            if not result.ok:
                raise _failure("systemctl", result)
            reached.append(manager)
            units = re.findall(r"^\W*?([\w\\-]\S*)", result.stdout, re.MULTILINE)
            failed += [f"{unit} ({manager})" for unit in units]
        if not reached:
            return Reading(UNAVAILABLE, "systemd is not running")
        if failed:
            return Reading(CRITICAL, f"{len(failed)} failed: {some(failed)}")
        return Reading(OK, f"no failed {' or '.join(reached)} units")

    def _updates(self) -> Reading:
        pending = self._pending_updates()
        if pending is None:
            return Reading(UNAVAILABLE, "none of apt, dnf, yum and softwareupdate is installed")
        if not pending:
            return Reading(OK, "no security updates pending")
        count = counted(len(pending), "security update")
        return Reading(WARNING, f"{count} pending: {some(pending)}")

    def _pending_updates(self) -> list[str] | None:
        if sys.platform == "darwin":
            listing = self._query("/usr/sbin/softwareupdate", "--list", "--no-scan")
            release = self._query("/usr/bin/sw_vers", "-productVersion") or ""
            return None if listing is None else apple_updates(listing, release.strip())
        if (listing := self._query("apt-get", "--simulate", "dist-upgrade")) is not None:
            return apt_updates(listing)
        for program in ("dnf", "yum"):
            listing = self._query(program, "-q", "check-update", "--security", accept=(0, 100))
            if listing is not None:
                return rpm_updates(listing)
        return None


def _level(percent: float, most: float) -> str:
    return CRITICAL if percent > most else OK


def _failure(program: str, result: process.Result) -> _CutShort:
    cause = inputs.last_line(result.stderr) or result.describe()
    return _CutShort(Reading(UNKNOWN, f"{program} failed: {cause}"))


def apt_updates(simulation: str) -> list[str]:
    """The packages whose new version comes from a security archive."""
    installs = re.findall(r"^Inst (\S+) (?:\[\S+\] )?\(\S+ ([^)]*)\)", simulation, re.MULTILINE)
    return [package for package, archives in installs if "security" in archives.lower()]


def rpm_updates(listing: str) -> list[str]:
    upgrades = listing.partition("Obsoleting")[0]
    # A long name pushes the version and the repository to the next line.
    return re.findall(r"^(\S+)\.\w+\s+\d\S*\s+\S+ *$", upgrades, re.MULTILINE)


def apple_updates(listing: str, release: str) -> list[str]:
    """Apple marks none as such, but ships its security fixes under these titles.

    The next major release of macOS is listed in the same way, and is not one.
    """
    major = release.partition(".")[0]
    return [
        title
        for title, its_major in re.findall(r"Title: ([^,]+),(?: Version: (\d+))?", listing)
        if re.search("^Safari|Security", title)
        or (title.startswith("macOS") and its_major == major)
    ]


def _proc(name: str) -> str:
    with open(f"/proc/{name}", encoding="ascii") as file:
        return file.read()


def cpu_ticks() -> CpuTicks:
    """Time that all cores have spent since boot. Only differences mean anything."""
    if sys.platform == "darwin":
        import ctypes

        system = ctypes.CDLL("/usr/lib/libSystem.B.dylib")
        load, count, host_cpu_load_info = (ctypes.c_uint * 4)(), ctypes.c_uint(4), 3
        host = system.mach_host_self()
        if system.host_statistics(host, host_cpu_load_info, load, ctypes.byref(count)):
            raise OSError("host_statistics failed")
        total, idle = sum(load), load[2]
    else:
        # The later columns are guests' time, which the first two already include.
        columns = [int(word) for word in _proc("stat").partition("\n")[0].split()[1:9]]
        total, idle = sum(columns), columns[3] + columns[4]
    return {"busy": total - idle, "total": total}


def _size(kibibytes: int) -> str:
    return f"{kibibytes / 2**20:.1f} GiB" if kibibytes >= 2**20 else f"{kibibytes >> 10} MiB"
