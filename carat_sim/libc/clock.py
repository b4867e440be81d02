"""<time.h> and sleeping. The zone is UTC."""

from __future__ import annotations

import re
import struct
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from carat_sim.kernel.abi import BOOT_TIME, SECOND
from carat_sim.kernel.process import sys_time
from carat_sim.libc.abi import CError, Double, Errno, Int, Long, Ptr, Size, UInt, export
from carat_sim.libc.library import Libc
from carat_sim.machine.pointers import NULL

_TM = struct.Struct("<9i4xq8x")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAYS = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")
_MONTHS = (
    "January", "February", "March", "April", "May", "June", "July", "August", "September",
    "October", "November", "December",
)  # fmt: skip
_SHORTHANDS = {
    "c": "%a %b %e %T %Y", "D": "%m/%d/%y", "F": "%Y-%m-%d", "h": "%b", "r": "%I:%M:%S %p",
    "R": "%H:%M", "T": "%H:%M:%S", "x": "%D", "X": "%T",
}  # fmt: skip


@export()
def timespec_get(c: Libc, target: Ptr, base: Int) -> Int:
    return sys_time.write_time(c.task, target, BOOT_TIME + c.kernel.clock.read(), 1) or base


@export()
def clock_getcpuclockid(c: Libc, pid: Int, result: Ptr) -> Int:
    """`clock.c` reads the number back out of a clock."""
    if not (process := c.kernel.scheduler.by_pid.get(pid or c.process.pid)):
        return Errno.ESRCH
    c.memory.write_int(result, 4, ~process.number << 3 | 2)
    return 0


@export()
def pthread_getcpuclockid(c: Libc, thread: Size, result: Ptr) -> Int:
    if (number := c.task.thread_number(thread)) not in c.process.threads:
        return Errno.ESRCH
    c.memory.write_int(result, 4, ~number << 3 | 6)
    return 0


@export()
def difftime(c: Libc, later: Long, earlier: Long) -> Double:
    return float(later - earlier)


def _sleep(c: Libc, nanoseconds: int) -> int:
    """Returns how much is left, if a signal's handler has cut it short."""
    left = 0

    def wait() -> int:
        nonlocal left
        if left := sys_time.sleep(c.task, nanoseconds):
            raise CError(Errno.EINTR)
        return 0

    with suppress(CError):
        c.kernel_does("nanosleep", wait, nanoseconds, NULL)
    return left


@export()
def sleep(c: Libc, seconds: UInt) -> UInt:
    return _sleep(c, seconds * SECOND) // SECOND


@export()
def usleep(c: Libc, microseconds: UInt) -> Int:
    if _sleep(c, microseconds * 1000):
        raise CError(Errno.EINTR)
    return 0


def _broken_down(seconds: int) -> bytes:
    try:
        t = (_EPOCH + timedelta(seconds=seconds)).timetuple()
    except OverflowError:
        raise CError(Errno.EINVAL) from None
    date = t.tm_mday, t.tm_mon - 1, t.tm_year - 1900, (t.tm_wday + 1) % 7, t.tm_yday - 1
    return _TM.pack(t.tm_sec, t.tm_min, t.tm_hour, *date, 0, 0)


@export("localtime_r", "__sim_gmtime_r")
def gmtime_r(c: Libc, source: Ptr, target: Ptr) -> Ptr:
    c.memory.write(target, _broken_down(c.memory.read_int(source, 8)))
    return target


@export("localtime")
def gmtime(c: Libc, source: Ptr) -> Ptr:
    return c.static("gmtime", _broken_down(c.memory.read_int(source, 8)))


def _fields(c: Libc, tm: Ptr) -> tuple[int, ...]:
    return struct.unpack("<8i", c.memory.read(tm, 32))


def _seconds(fields: tuple[int, ...]) -> int:
    second, minute, hour, day, month, year = fields[:6]
    if not 1 <= (year := 1900 + year + month // 12) <= 9999:
        raise CError(Errno.EINVAL)
    days = (datetime(year, month % 12 + 1, 1, tzinfo=UTC) - _EPOCH).days + day - 1
    return ((days * 24 + hour) * 60 + minute) * 60 + second


@export("timegm", "__sim_mktime")
def mktime(c: Libc, tm: Ptr) -> Long:
    c.memory.write(tm, _broken_down(seconds := _seconds(_fields(c, tm))))
    return seconds


def _format(template: str, fields: tuple[int, ...]) -> str:
    second, minute, hour, day, month, year, weekday, yearday = fields
    year, name, month_name = year + 1900, _DAYS[weekday % 7], _MONTHS[month % 12]
    pairs = {
        "S": second, "M": minute, "H": hour, "I": hour % 12 or 12, "d": day, "m": month + 1,
        "y": year % 100, "C": year // 100, "U": (yearday + 7 - weekday) // 7,
        "W": (yearday + 7 - (weekday + 6) % 7) // 7,
    }  # fmt: skip
    values = {letter: f"{value:02}" for letter, value in pairs.items()} | {
        "a": name[:3], "A": name, "b": month_name[:3], "B": month_name, "e": f"{day:2}",
        "j": f"{yearday + 1:03}", "p": "PM" if hour >= 12 else "AM", "u": str(weekday or 7),
        "w": str(weekday), "Y": str(year), "z": "+0000", "Z": "UTC", "n": "\n", "t": "\t", "%": "%",
    }  # fmt: skip

    values |= {"k": f"{hour:2}", "l": f"{pairs['I']:2}", "P": values["p"].lower()}

    def text_of(letter: str) -> str | None:
        if letter in _SHORTHANDS:
            return _format(_SHORTHANDS[letter], fields)
        if letter in "sGgV":
            iso = (_EPOCH + timedelta(seconds=(total := _seconds(fields)))).isocalendar()
            number = {"s": total, "G": iso.year, "g": iso.year % 100, "V": iso.week}[letter]
            return f"{number:02}"
        return values.get(letter)

    def expand(match: re.Match[str]) -> str:
        flags, width, letter = match.groups()
        text = text_of(letter)
        return match[0] if text is None else _padded(text, flags, int(width or 0))

    return re.sub(r"%([-_0^]*)(\d{0,4})[EO]?(.)", expand, template)


def _padded(text: str, flags: str, width: int) -> str:
    """glibc's flags: - for no padding, _ for spaces, 0 for zeros, and ^ for capitals."""
    if not text.strip().isdigit():
        return (text.upper() if "^" in flags else text).rjust(width, "0" if "0" in flags else " ")
    if "-" in flags:
        return str(int(text)).rjust(width)
    has_spaces = "_" in flags or (text.startswith(" ") and "0" not in flags)
    return str(int(text)).rjust(max(width, len(text)), " " if has_spaces else "0")


@export()
def strftime(c: Libc, buffer: Ptr, size: Size, template: Ptr, tm: Ptr) -> Size:
    text = _format(c.memory.string(template).decode("latin-1"), _fields(c, tm)).encode("latin-1")
    if len(text) >= size:
        return 0
    c.memory.write(buffer, text + b"\0")
    return len(text)


@export()
def asctime(c: Libc, tm: Ptr) -> Ptr:
    return c.static("asctime", _format("%c\n", _fields(c, tm)).encode().ljust(80, b"\0"))


@export()
def asctime_r(c: Libc, tm: Ptr, target: Ptr) -> Ptr:
    c.memory.write(target, _format("%c\n\0", _fields(c, tm)).encode())
    return target


@export()
def ctime_r(c: Libc, source: Ptr, target: Ptr) -> Ptr:
    return asctime_r(c, gmtime(c, source), target)


@export()
def ctime(c: Libc, source: Ptr) -> Ptr:
    return asctime(c, gmtime(c, source))
