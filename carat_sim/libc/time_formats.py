"""The directives of `strftime`, as glibc has them in the C locale."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from carat_sim.libc.abi import CError, Errno

Fields = tuple[int, ...]  # the first of a `struct tm`, from tm_sec to tm_yday
_DAYS = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")
_MONTHS = (
    "January", "February", "March", "April", "May", "June", "July", "August", "September",
    "October", "November", "December",
)  # fmt: skip
_SHORTHANDS = {
    "c": "%a %b %e %T %Y", "D": "%m/%d/%y", "F": "%Y-%m-%d", "h": "%b", "r": "%I:%M:%S %p",
    "R": "%H:%M", "T": "%H:%M:%S", "x": "%D", "X": "%T",
}  # fmt: skip


def date_of(fields: Fields) -> datetime:
    """As if in UTC. Any field may be out of its range."""
    second, minute, hour, day, month, year = fields[:6]
    try:
        first = datetime(1900 + year + month // 12, month % 12 + 1, 1, tzinfo=UTC)
        return first + timedelta(days=day - 1, hours=hour, minutes=minute, seconds=second)
    except (ValueError, OverflowError):
        raise CError(Errno.EINVAL) from None


def format_time(template: str, fields: Fields, zone: Callable[[str], str]) -> str:
    """`zone` gives the text of the directives that depend on it."""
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
        "w": str(weekday), "Y": str(year), "n": "\n", "t": "\t", "%": "%",
    }  # fmt: skip

    values |= {"k": f"{hour:2}", "l": f"{pairs['I']:2}", "P": values["p"].lower()}

    def text_of(letter: str) -> str | None:
        if letter in _SHORTHANDS:
            return format_time(_SHORTHANDS[letter], fields, zone)
        if letter in "szZ":
            return zone(letter)
        if letter in "GgV":
            iso = date_of(fields).isocalendar()
            number = {"G": iso.year, "g": iso.year % 100, "V": iso.week}[letter]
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
