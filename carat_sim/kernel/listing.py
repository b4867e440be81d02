"""`run --syscalls`: each system call on a line, as strace writes it. Looking here pins nothing."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any

from carat_sim.kernel.abi import SECOND, Errno
from carat_sim.kernel.files.descriptors import O_ACCMODE, O_CREAT
from carat_sim.kernel.task import AT_FDCWD, Task
from carat_sim.machine.pointers import LIBRARY_START, Pointer

_SHOWN_BYTES, _LONGEST_NAME, _MOST_NAMES = 32, 4096, 32
_RESULT_COLUMN = 39
_ESCAPES = {9: "\\t", 10: "\\n", 11: "\\v", 12: "\\f", 13: "\\r", 34: '\\"', 92: "\\\\"}
_FLAGS = {
    "OpenFlags": {
        0o100: "O_CREAT", 0o200: "O_EXCL", 0o400: "O_NOCTTY", 0o1000: "O_TRUNC",
        0o2000: "O_APPEND", 0o4000: "O_NONBLOCK", 0o100000: "O_LARGEFILE", 0o400000: "O_NOFOLLOW",
        0o2000000: "O_CLOEXEC", 0o200000: "O_DIRECTORY",
    },
    "Protection": {0: "PROT_NONE", 1: "PROT_READ", 2: "PROT_WRITE", 4: "PROT_EXEC"},
    "MapFlags": {
        1: "MAP_SHARED", 2: "MAP_PRIVATE", 0x10: "MAP_FIXED", 0x20: "MAP_ANONYMOUS",
        0x4000: "MAP_NORESERVE", 0x8000: "MAP_POPULATE", 0x100000: "MAP_FIXED_NOREPLACE",
    },
}  # fmt: skip
_ACCESS = ("O_RDONLY", "O_WRONLY", "O_RDWR", "O_ACCMODE")
_WHENCE = {0: "SEEK_SET", 1: "SEEK_CUR", 2: "SEEK_END"}
_SIGNALS = """HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD
CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS"""
_FILLED_IN = ("Filled", "Ends", "FilledName")


class Line:
    """What the call is given is read before it begins, and what it fills in once it is done."""

    def __init__(self, task: Task, name: str, types: list[str], arguments: Sequence[Any]) -> None:
        self._task, self._name = task, name
        self._types, self._arguments = types, arguments
        self._texts = [self._shown(position, None) for position in range(len(arguments))]

    def write(self, result: Any) -> None:
        """`result` is an error if it failed, and None if it does not return."""
        for position, type_ in enumerate(self._types[: len(self._texts)]):
            if type_ in _FILLED_IN and not isinstance(result, Errno):
                self._texts[position] = self._shown(position, result)
        call = f"{self._name}({', '.join(filter(None, self._texts))})"
        line = f"{self._caller()}{call}".ljust(_RESULT_COLUMN) + f" = {self._result(result)}\n"
        self._task.system.terminal.host.write_syscall(line.encode())

    def _caller(self) -> str:
        scheduler = self._task.kernel.scheduler
        return f"[pid {self._task.process.pid:5}] " if len(scheduler.processes) > 1 else ""

    def _result(self, result: Any) -> str:
        if isinstance(result, Errno):
            return f"-1 {result.name} ({result.message})"
        return "?" if result is None else _plain(self._types[-1], result)

    def _shown(self, position: int, result: int | None) -> str:
        type_, value = self._types[position], self._arguments[position]
        if type_ == "OpenFlags" and self._name.startswith("open"):
            others = _plain(type_, value & ~O_ACCMODE)
            return _ACCESS[value & O_ACCMODE] + ("" if others == "0" else f"|{others}")
        if type_ == "Mode" and self._name.startswith("open"):
            return _plain(type_, value) if self._arguments[position - 1] & O_CREAT else ""
        if type_ == "Span" and isinstance(value, int):
            return "{{tv_sec={}, tv_nsec={}}}".format(*divmod(value, SECOND))
        if isinstance(value, str):
            value = value.encode(errors="surrogateescape")
        if isinstance(value, bytes | bytearray):  # it is not in guest memory
            return _quoted(value, _LONGEST_NAME if type_ == "Name" else _SHOWN_BYTES)
        if not isinstance(value, Pointer) or not self._is_known(value.address):
            return _plain(type_, value)
        if type_ in _FILLED_IN and result is None:
            return _plain(type_, value)
        size = self._arguments[position + 1] if type_ == "Given" else result
        return self._pointee(type_, value.address, size or 0) or _plain(type_, value)

    def _is_known(self, address: int) -> bool:
        task = self._task
        meant = task.kernel.space.meaning(task.process.number, Pointer(address))
        return address >= LIBRARY_START or bool(task.table.containing(meant.address))

    def _pointee(self, type_: str, address: int, size: int) -> str:
        if type_ in ("Given", "Filled"):
            return _quoted(self._peek(address, min(size, _SHOWN_BYTES + 1)), _SHOWN_BYTES)
        if type_ in ("Name", "FilledName"):
            return _quoted(self._peek(address, _LONGEST_NAME).partition(b"\0")[0], _LONGEST_NAME)
        if type_ == "Names":
            words = [*struct.unpack(f"<{_MOST_NAMES}Q", self._peek(address, 8 * _MOST_NAMES)), 0]
            names = (self._pointee("Name", each, 0) for each in words[: words.index(0)])
            return f"[{', '.join(names)}]"
        if type_ == "Span":
            return "{{tv_sec={}, tv_nsec={}}}".format(
                *struct.unpack("<2q", self._peek(address, 16))
            )
        if type_ == "Ends":
            return str(list(struct.unpack("<2i", self._peek(address, 8))))
        return ""

    def _peek(self, address: int, size: int) -> bytes:
        return self._task.kernel.space.peek(address, size, self._task.process.number)


def _plain(type_: str, value: Any) -> str:
    if isinstance(value, Pointer):
        return hex(value.address) if value.address else "NULL"
    if names := _FLAGS.get(type_):
        known = [name for bit, name in names.items() if value & bit or value == bit]
        rest = value & ~sum(names)
        return "|".join([*known, hex(rest)] if rest else known) or "0"
    if type_ == "Mode":
        return f"0{value:02o}"
    if type_ == "At" and value == AT_FDCWD:
        return "AT_FDCWD"
    if type_ == "Whence" and value in _WHENCE:
        return _WHENCE[value]
    if type_ == "SignalNumber" and 0 < value <= len(signals := _SIGNALS.split()):
        return f"SIG{signals[value - 1]}"
    return str(int(value))


def _quoted(data: bytes | bytearray, most: int) -> str:
    text = ""
    for at, byte in enumerate(data[:most]):
        if byte in _ESCAPES:
            text += _ESCAPES[byte]
        elif 32 <= byte < 127:
            text += chr(byte)
        else:  # a digit after a short escape would seem to be part of it
            is_digit_next = data[at + 1 : min(at + 2, most)].isdigit()
            text += f"\\{byte:03o}" if is_digit_next else f"\\{byte:o}"
    return f'"{text}"' + ("..." if len(data) > most else "")
