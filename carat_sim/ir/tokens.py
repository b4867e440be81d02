"""A cursor over one line of the IR that LLVM prints."""

from __future__ import annotations

import re

NESTING = dict.fromkeys("({[<", 1) | dict.fromkeys(")}]>", -1)  # what a bracket does to the depth

_TOKEN = re.compile(r'[%@!c$]?"[^"]*"|[%@!#$]?[-\w.$+]+|\S')
_ESCAPE = re.compile(rb"\\(\\|[0-9A-Fa-f]{2})")
_BARE_NAME = re.compile(r"[-a-zA-Z$._][-\w$.]*|\d+", re.ASCII)


class UnreadableError(Exception):
    """The line is valid IR of a kind that this reader does not decode."""


def unescape(quoted: str) -> bytes:
    """The bytes between a pair of quotes."""
    return _ESCAPE.sub(
        lambda match: b"\\" if match[1] == b"\\" else bytes([int(match[1], 16)]),
        quoted[quoted.index('"') + 1 : -1].encode(),
    )


def name_of(token: str) -> str:
    """The name in `%name` or `@"quoted name"`."""
    if token[1] != '"':
        return token[1:]
    name = unescape(token).decode(errors="backslashreplace")
    # `%"7"` and `%7` are different values, so the first keeps its quotes.
    return f'"{name}"' if name.isdigit() else name


def spell(name: str) -> str:
    """The inverse of `name_of`, without the sigil."""
    if _BARE_NAME.fullmatch(name) or re.fullmatch(r'"\d+"', name):
        return name
    plain = (chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in name.encode())
    return f'"{"".join(plain)}"'


class Tokens:
    def __init__(self, line: str) -> None:
        self._tokens: list[str] = [*_TOKEN.findall(line), "", ""]
        self._at = 0

    def peek(self, ahead: int = 0) -> str:
        return self._tokens[self._at + ahead]

    def take(self) -> str:
        token = self._tokens[self._at]
        if not token:
            raise UnreadableError("this form of instruction")
        self._at += 1
        return token

    def accept(self, token: str) -> bool:
        found = self._tokens[self._at] == token
        self._at += found
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise UnreadableError(f"'{self.peek()}' in this position")

    def skip(self) -> None:
        """Pass one token, and the parentheses after it if there are any."""
        self.take()
        depth = int(self.accept("("))
        while depth:
            token = self.take()
            if token in ("(", ")"):
                depth += NESTING[token]

    def following(self, token: str, distance: int = 1) -> str | None:
        """What comes after the next `token` in the rest of the line."""
        try:
            return self._tokens[self._tokens.index(token, self._at) + distance]
        except ValueError:
            return None
