"""Broken-down times. `library/calendar.c` passes on `TZ`, and keeps the names of the zone."""

from __future__ import annotations

import io
import re
import struct
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache

from carat_sim.libc.abi import CError, Errno, Long, Ptr, Size, export
from carat_sim.libc.library import Libc
from carat_sim.libc.time_formats import Fields, date_of, format_time
from carat_sim.machine.traps import unsupported

_TM = struct.Struct("<9i4xq8x")
_IS_DST, _OFFSET, _ZONE_NAME = 32, 40, 48  # where tm_isdst, tm_gmtoff and tm_zone are
_ZONE = struct.Struct("<qq16s16s")  # as calendar.c has it
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SECOND = timedelta(seconds=1)


@lru_cache(maxsize=8)
def _zone_of(rule: str) -> tzinfo:
    """A zone file ends in a POSIX rule, so one that has nothing else will read a rule for us."""
    if rule in ("", "UTC", "Etc/UTC"):
        return UTC
    from zoneinfo import ZoneInfo  # few programs need it

    empty = b"TZif3" + bytes(15 + 6 * 4)
    text = "GMT0" if rule == "GMT" else rule
    for summer in ("", ",M3.2.0,M11.1.0") if re.search(r"\d", text) else ():
        with suppress(ValueError):  # a rule need not say when summer is
            return ZoneInfo.from_file(io.BytesIO(2 * empty + f"\n{text}{summer}\n".encode()))
    raise unsupported(f"the zone TZ={rule}, which is not a POSIX rule such as CET-1CEST")


def _local(c: Libc) -> tzinfo:
    return _zone_of(c.state.get("zone", ""))


def _seasons(zone: tzinfo) -> list[datetime]:
    """A day of standard time, and one of summer time if there is any."""
    days = (datetime(2020, month, 1, tzinfo=zone) for month in (1, 7))
    return sorted(days, key=lambda day: bool(day.dst()))


def _offset(moment: datetime) -> int:
    return (moment.utcoffset() or timedelta()) // _SECOND


@export()
def __sim_set_zone(c: Libc, rule: Ptr, facts: Ptr) -> None:
    text = c.memory.string(rule).decode("latin-1").removeprefix(":") if rule.address else ""
    standard, summer = _seasons(_zone_of(text))
    names = (str(each.tzname()).encode()[:15] for each in (standard, summer))
    c.memory.write(facts, _ZONE.pack(-_offset(standard), bool(summer.dst()), *names))
    c.state["zone"] = text


def _broken_down(seconds: int, zone: tzinfo) -> bytes:
    try:
        moment = (_EPOCH + seconds * _SECOND).astimezone(zone)
    except OverflowError:
        raise CError(Errno.EINVAL) from None
    t = moment.timetuple()
    date = t.tm_mday, t.tm_mon - 1, t.tm_year - 1900, (t.tm_wday + 1) % 7, t.tm_yday - 1
    return _TM.pack(t.tm_sec, t.tm_min, t.tm_hour, *date, t.tm_isdst > 0, _offset(moment))


@export("__sim_gmtime_r")
def gmtime_r(c: Libc, source: Ptr, target: Ptr) -> Ptr:
    c.memory.write(target, _broken_down(c.memory.read_int(source, 8), UTC))
    return target


@export("__sim_localtime_r")
def localtime_r(c: Libc, source: Ptr, target: Ptr) -> Ptr:
    c.memory.write(target, _broken_down(c.memory.read_int(source, 8), _local(c)))
    return target


@export("gmtime")
def localtime(c: Libc, source: Ptr) -> Ptr:
    return c.static("gmtime", _broken_down(c.memory.read_int(source, 8), _local(c)))


def _fields(c: Libc, tm: Ptr) -> Fields:
    return struct.unpack("<8i", c.memory.read(tm, 32))


def _seconds(c: Libc, tm: Ptr, zone: tzinfo) -> int:
    """tm_isdst says which of the zone's times is meant, unless it is negative."""
    moment = date_of(_fields(c, tm))
    like = moment.replace(tzinfo=zone)
    if zone is not UTC and (is_dst := c.memory.read_int(tm + _IS_DST, 4)) >= 0:
        like = like if bool(like.dst()) == bool(is_dst) else _seasons(zone)[bool(is_dst)]
    return (moment - _EPOCH) // _SECOND - _offset(like)


@export("__sim_timegm")
def timegm(c: Libc, tm: Ptr) -> Long:
    c.memory.write(tm, _broken_down(seconds := _seconds(c, tm, UTC), UTC))
    return seconds


@export("__sim_mktime")
def mktime(c: Libc, tm: Ptr) -> Long:
    c.memory.write(tm, _broken_down(seconds := _seconds(c, tm, _local(c)), _local(c)))
    return seconds


def _text_of(c: Libc, template: str, tm: Ptr) -> bytes:
    def of_zone(letter: str) -> str:
        if letter == "s":
            return str(_seconds(c, tm, _local(c)))
        if letter == "z":
            minutes = int(c.memory.read_int(tm + _OFFSET, 8) / 60)
            return f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}{abs(minutes) % 60:02}"
        if (name := c.memory.read_pointer(tm + _ZONE_NAME)).address:
            return c.memory.string(name).decode("latin-1")
        return str(_seasons(_local(c))[0].tzname())

    return format_time(template, _fields(c, tm), of_zone).encode("latin-1")


@export()
def strftime(c: Libc, buffer: Ptr, size: Size, template: Ptr, tm: Ptr) -> Size:
    text = _text_of(c, c.memory.string(template).decode("latin-1"), tm)
    if len(text) >= size:
        return 0
    c.memory.write(buffer, text + b"\0")
    return len(text)


@export()
def asctime(c: Libc, tm: Ptr) -> Ptr:
    return c.static("asctime", _text_of(c, "%c\n", tm).ljust(80, b"\0"))


@export()
def asctime_r(c: Libc, tm: Ptr, target: Ptr) -> Ptr:
    c.memory.write(target, _text_of(c, "%c\n\0", tm))
    return target


@export()
def ctime_r(c: Libc, source: Ptr, target: Ptr) -> Ptr:
    return asctime_r(c, localtime(c, source), target)


@export()
def ctime(c: Libc, source: Ptr) -> Ptr:
    return asctime(c, localtime(c, source))
