"""A table in CSV, as a gradebook or a spreadsheet saves it."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from carat_sim import UsageError
from exercises.marking.names import letters

MAX_SIZE = 20 << 20
_MOST_TITLE_ROWS = 20
_EXCEL = "cp1252", "latin-1"  # the second has every byte, so that any other set comes back whole
Row = list[str]


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    rows = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter)
    return (row for row in rows if any(map(str.strip, row)))


class Sheet:
    """Its header is the row, near the top, that has the most of the `expected` headings."""

    def __init__(self, path: Path, expected: tuple[str, ...]) -> None:
        from bs4 import UnicodeDammit  # slow to import

        if path.stat().st_size > MAX_SIZE:
            raise UsageError(f"{path} is larger than the limit of {MAX_SIZE >> 20} MB")
        decoded = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", *_EXCEL])
        text = decoded.unicode_markup or ""
        if "\0" in text:
            raise UsageError(f"{path} is not CSV; export or save it as that")
        self.path = path
        self._encoding = next(
            (each for each in _EXCEL if each == decoded.original_encoding), "utf-8"
        )
        csv.field_size_limit(MAX_SIZE)
        wanted = set(map(letters, expected))
        fits = {
            (delimiter, index): (len(wanted.intersection(map(letters, row))), len(row))
            for delimiter in ",;\t"
            for index, row in enumerate(islice(_rows(text, delimiter), _MOST_TITLE_ROWS))
        }
        if not any(known for known, _ in fits.values()):
            raise UsageError(
                f"{path} has no column such as Student, Full name, Last name or Username"
            )
        self._delimiter, first = max(fits, key=lambda place: fits[place])
        self.header, *self.rows = islice(_rows(text, self._delimiter), first, None)
        if not self.rows:
            raise UsageError(f"{path} needs a row of headings, and a row for each student")
        for row in self.rows:
            row += [""] * (len(self.header) - len(row))
        self._columns: dict[str, int] = {}
        for index, heading in enumerate(self.header):
            self._columns.setdefault(letters(heading), index)

    def column(self, heading: str) -> int | None:
        return self._columns.get(letters(heading))

    def cell(self, row: Row, *headings: str) -> str:
        """The first of these that is not empty."""
        cells = (row[at].strip() for at in map(self.column, headings) if at is not None)
        return next(filter(None, cells), "")

    def add_column(self, heading: str) -> int:
        index = len(self.header)
        self.header.append(heading)
        for row in self.rows:
            row.insert(index, "")
        return index

    def saved(self) -> bytes:
        """Without any title, which no gradebook would import."""
        writer = csv.writer(text := io.StringIO(), delimiter=self._delimiter, lineterminator="\n")
        writer.writerows([self.header, *self.rows])
        return text.getvalue().encode(self._encoding, errors="replace")
