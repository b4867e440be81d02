"""The guest's standard input, output and error."""

from __future__ import annotations

from io import BufferedIOBase, BytesIO
from typing import BinaryIO

from carat_sim.config import Setting
from carat_sim.machine.machine import Machine
from carat_sim.machine.mechanisms import c
from carat_sim.machine.traps import Postponed

CHANNELS = ("stdin", "stdout", "stderr")
SETTINGS = (
    Setting(
        "kernel.terminal",
        "none",
        "the streams that are a terminal; run looks at its own",
        "subset",
        CHANNELS,
    ),
)


class Host:
    """The host's end, which snapshots leave out. Input is kept, so that a replay reads the same."""

    def __init__(
        self,
        stdin: bytes | BinaryIO,
        stdout: BinaryIO | None,
        stderr: BinaryIO | None,
        accesses: BinaryIO | None = None,
        syscalls: BinaryIO | None = None,
    ) -> None:
        self.input = bytearray()
        self.sinks = {1: stdout, 2: stderr}
        self.syscalls = syscalls
        self._accesses = accesses
        self._source: BinaryIO | None = BytesIO(stdin) if isinstance(stdin, bytes) else stdin

    def share_input(self, other: Host) -> None:
        """Read what another will read, and leave it there for that one too."""
        self.input, self._source = other.input, other._source

    def fill(self, size: int) -> None:
        """Read until there are `size` bytes of input, or no more will come."""
        while len(self.input) < size and (source := self._source):
            more = source.read1(1 << 16) if isinstance(source, BufferedIOBase) else source.read(1)
            self.input += more
            self._source = source if more else None

    def write(self, channel: int, sink: BinaryIO, data: bytes) -> None:
        sink.write(data)
        sink.flush()

    def write_accesses(self, lines: bytes) -> None:
        if self._accesses:
            self._accesses.write(lines)

    def write_syscall(self, line: bytes) -> None:
        if self.syscalls:
            self.syscalls.write(line)
            self.syscalls.flush()


class Terminal:
    def __init__(self, machine: Machine, host: Host, terminals: frozenset[str]) -> None:
        self.host = host
        self.is_terminal = [each in terminals for each in CHANNELS]
        self._machine = machine
        self.raw = machine.state.take("Console")
        self._staged_channel = 1
        self.typed: bytearray | None = None  # a debugger's user gives the input, as it is needed
        self.typing_ended = False
        self.transcript: bytearray | None = None  # all three streams, if a debugger wants them
        self.captured = {1: bytearray(), 2: bytearray()}  # what has no sink to go to

    def peek(self, offset: int, size: int) -> bytes:
        """It stops after a line, as a terminal does, so how the host cuts up a pipe cannot show."""
        host, start = self.host, self.raw.consumed + offset
        if self.typed is not None:
            if start >= len(self.typed) and not self.typing_ended:
                raise Postponed(for_input=True)
            end = self.typed.find(b"\n", start, start + size) + 1
            return bytes(self.typed[start : end or start + size])
        host.fill(start + 1)
        while (end := host.input.find(b"\n", start, start + size) + 1) == 0:
            had = len(host.input)
            host.fill(min(had + 1, start + size))
            if len(host.input) == had:
                break
        return bytes(host.input[start : end or start + size])

    def write(self, channel: int, data: bytes) -> None:
        if self.transcript is not None:
            self.transcript += data
        elif sink := self.host.sinks[channel]:
            self.host.write(channel, sink, data)
        else:
            self.captured[channel] += data

    # For native code. See `terminal.h`.

    def stage(self, descriptor: int, channel: int) -> None:
        """The running thread has just used a channel. No call is staged if each must be heard."""
        if self.host.syscalls is not None or self.typed is not None:
            return
        staged = self.raw.output if channel else self.raw.input
        staged.context, staged.descriptor = self._machine.cpu.context, descriptor
        if channel:
            self._staged_channel = channel
        elif self.raw.consumed - staged.start >= staged.length // 2:
            staged.start = start = self.raw.consumed
            ahead = self.host.input[start : start + c.STAGED_BYTES]
            staged.length = len(ahead)
            c.ffi.memmove(staged.bytes, ahead, len(ahead))

    def unstage(self) -> None:
        """A call is being made that might change what a descriptor means."""
        self.raw.input.context = self.raw.output.context = c.ffi.NULL

    def deliver(self) -> None:
        output = self.raw.output
        data = bytes(c.ffi.buffer(output.bytes, output.length))
        output.length, self._machine.cpu.holds_output = 0, False
        self.write(self._staged_channel, data)
