"""<stdio.h>, apart from printf and scanf. A `FILE` in guest memory holds its stream's number."""

from __future__ import annotations

from itertools import count

from carat_sim.kernel.files import descriptors as d
from carat_sim.kernel.files import sys_io, sys_open
from carat_sim.kernel.files.descriptors import Descriptor
from carat_sim.libc import heap
from carat_sim.libc.abi import EOF, CError, Errno, Int, Long, Ptr, Size, export
from carat_sim.libc.library import Libc
from carat_sim.libc.streams import BUFFER_SIZE, FULLY_BUFFERED, LINE_BUFFERED, UNBUFFERED, Stream
from carat_sim.libc.strings import error_message
from carat_sim.machine.pointers import NULL, WORD
from carat_sim.machine.traps import Blocked

FILE_SIZE = 64  # glibc's inline getc and putc look at a buffer's bounds here, and find it empty
_BUFSIZ = 1024
_SEEK_CUR, _SEEK_END = 1, 2
_MODES = {
    b"r": d.O_RDONLY,
    b"w": d.O_WRONLY | d.O_CREAT | d.O_TRUNC,
    b"a": d.O_WRONLY | d.O_CREAT | d.O_APPEND,
}


def stream_at(c: Libc, file: Ptr) -> Stream:
    return standard(c, c.memory.read_int(file, 4))


def standard(c: Libc, number: int) -> Stream:
    if number not in c.streams:
        raise CError(Errno.EBADF)
    return c.streams[number]


def flags_of(c: Libc, mode: Ptr) -> int:
    text = c.memory.string(mode)
    if text[:1] not in _MODES:
        raise CError(Errno.EINVAL)
    flags = _MODES[text[:1]] | (d.O_EXCL if b"x" in text else 0)
    flags |= d.O_CLOEXEC if b"e" in text else 0
    return flags & ~d.O_WRONLY | d.O_RDWR if b"+" in text else flags


def _attach(c: Libc, file: Ptr, number: int, memory: Descriptor | None = None) -> Ptr:
    """A stream has its descriptor's number, unless it has none or another stream has that."""
    spare = (each for each in count(d.MOST_DESCRIPTORS) if each not in c.streams)
    key = next(spare) if memory or number in c.streams else number
    c.streams[key] = c.new_stream(number, memory)
    c.memory.write_int(file, 4, key)
    return file


def open_in_memory(c: Libc, memory: Descriptor, extra_bytes: int = 0) -> Ptr:
    return _attach(c, heap.calloc(c, FILE_SIZE + extra_bytes), -1, memory)


def _open(c: Libc, path: str, flags: int, number: int) -> int:
    def open_() -> int:
        opened = sys_open.open_path(c.task, c.task.working_folder, path, flags)
        if flags & d.O_APPEND and not opened.readable and isinstance(opened, d.OpenFile):
            opened.position = opened.size()
        return c.task.descriptors.put(number, opened, bool(flags & d.O_CLOEXEC))

    return int(c.kernel_does("open", open_, path, flags, 0o666))


@export("fopen64")
def fopen(c: Libc, name: Ptr, mode: Ptr) -> Ptr:
    path = c.task.text(name)
    flags = flags_of(c, mode)
    number = c.task.descriptors.unused()
    file = heap.calloc(c, FILE_SIZE)
    try:
        return _attach(c, file, _open(c, path, flags, number))
    except (CError, Blocked):
        heap.free(c, file)
        raise


@export()
def fdopen(c: Libc, number: Int) -> Ptr:
    if number not in c.task.descriptors.open:
        raise CError(Errno.EBADF)
    return _attach(c, heap.calloc(c, FILE_SIZE), number)


@export()
def freopen(c: Libc, name: Ptr, mode: Ptr, file: Ptr) -> Ptr:
    stream = stream_at(c, file)
    if name and not stream.memory:
        path = c.task.text(name)
        flags = flags_of(c, mode)
        stream.write_out()
        _open(c, path, flags, stream.number)
        stream.read_ahead.clear()
        stream.chosen_mode, stream.at_end, stream.failed = None, False, False
    return file


@export()
def tmpfile(c: Libc) -> Ptr:
    c.task.descriptors.unused()
    file = heap.calloc(c, FILE_SIZE)
    return _attach(c, file, sys_open.open_nameless(c.task, "a temporary file"))


def _unused_name(c: Libc, prefix: bytes) -> bytes:
    while True:
        c.state["names"] = c.state.get("names", 0) + 1
        name = b"%s%06d" % (prefix, c.state["names"])
        path = name.decode(errors="surrogateescape")
        if not c.task.files.locate(c.task.working_folder, path, follows=False).node:
            return name


@export()
def tmpnam(c: Libc, buffer: Ptr) -> Ptr:
    buffer = buffer or c.static("tmpnam", bytes(32))
    c.memory.write(buffer, _unused_name(c, b"/tmp/tmp") + b"\0")
    return buffer


@export()
def mkstemp(c: Libc, template: Ptr) -> Int:
    if not (text := c.memory.string(template)).endswith(b"XXXXXX"):
        raise CError(Errno.EINVAL)
    c.memory.write(template, _unused_name(c, text[:-6]))
    return int(c.syscall("open", template, d.O_RDWR | d.O_CREAT | d.O_EXCL, 0o600))


@export("__sim_fclose")
def fclose(c: Libc, file: Ptr) -> Int:
    key = c.memory.read_int(file, 4)
    stream = standard(c, key)
    error = None
    try:
        stream.write_out()
        if stream.memory:
            stream.memory.flush()
    except CError as failure:
        error = failure
    del c.streams[key]
    if (block := c.table.owner(file)) and block.kind == "heap":
        heap.free(c, file)
    if not stream.memory:
        c.kernel_does("close", lambda: sys_io.close(c.task, stream.number), stream.number)
    if error:
        raise error
    return 0


@export("fflush_unlocked")
def fflush(c: Libc, file: Ptr) -> Int:
    is_open = (
        each for each in c.streams.values() if each.memory or each.number in c.task.descriptors.open
    )
    for stream in [stream_at(c, file)] if file else is_open:
        if file or not stream.read_ahead:
            stream.flush()
    return 0


@export()
def setvbuf(c: Libc, file: Ptr, buffer: Ptr, mode: Int, size: Size) -> Int:
    """The program's buffer is not used, as the standard allows, but its size is."""
    stream = stream_at(c, file)
    if mode not in (FULLY_BUFFERED, LINE_BUFFERED, UNBUFFERED):
        return EOF
    stream.write_out()
    stream.give_back()
    stream.chosen_mode = mode
    usual = max(size, _BUFSIZ) if c.is_like_musl else BUFFER_SIZE
    stream.capacity = size if buffer and size else usual
    return 0


@export()
def setbuffer(c: Libc, file: Ptr, buffer: Ptr, size: Size) -> None:
    setvbuf(c, file, buffer, FULLY_BUFFERED if buffer else UNBUFFERED, size)


@export()
def setbuf(c: Libc, file: Ptr, buffer: Ptr) -> None:
    setbuffer(c, file, buffer, _BUFSIZ)


@export()
def setlinebuf(c: Libc, file: Ptr) -> None:
    setvbuf(c, file, NULL, LINE_BUFFERED, 0)


@export("funlockfile", "ftrylockfile")
def flockfile(c: Libc, file: Ptr) -> Int:
    """No other thread runs in the middle of a call on a stream."""
    stream_at(c, file)
    return 0


@export("fileno_unlocked")
def fileno(c: Libc, file: Ptr) -> Int:
    if (stream := stream_at(c, file)).memory:
        raise CError(Errno.EBADF)
    return stream.number


@export("feof_unlocked")
def feof(c: Libc, file: Ptr) -> Int:
    return stream_at(c, file).at_end


@export("ferror_unlocked")
def ferror(c: Libc, file: Ptr) -> Int:
    return stream_at(c, file).failed


@export("clearerr_unlocked")
def clearerr(c: Libc, file: Ptr) -> None:
    stream = stream_at(c, file)
    stream.at_end = stream.failed = False


def _take_byte(stream: Stream) -> int:
    data = stream.peek(0, 1)
    stream.skip(len(data))
    return data[0] if data else EOF


@export("getc", "getc_unlocked", "fgetc_unlocked")
def fgetc(c: Libc, file: Ptr) -> Int:
    return _take_byte(stream_at(c, file))


@export("getchar_unlocked")
def getchar(c: Libc) -> Int:
    return _take_byte(standard(c, 0))


@export()
def ungetc(c: Libc, byte: Int, file: Ptr) -> Int:
    if byte == EOF:
        return EOF
    stream = stream_at(c, file)
    stream.read_ahead.insert(0, byte & 255)
    stream.at_end = False
    return byte & 255


@export("fgets_unlocked")
def fgets(c: Libc, buffer: Ptr, size: Int, file: Ptr) -> Ptr:
    stream = stream_at(c, file)
    line = stream.look(size - 1, b"\n")
    if not line and size != 1:
        return NULL
    c.memory.write(buffer, line + b"\0")
    stream.skip(len(line))
    return buffer


@export()
def gets(c: Libc, buffer: Ptr) -> Ptr:
    if not (line := standard(c, 0).look(WORD, b"\n")):
        return NULL
    c.memory.write(buffer, line.removesuffix(b"\n") + b"\0")
    standard(c, 0).skip(len(line))
    return buffer


@export()
def getdelim(c: Libc, line_at: Ptr, size_at: Ptr, delimiter: Int, file: Ptr) -> Long:
    stream = stream_at(c, file)
    buffer = c.memory.read_pointer(line_at)
    line = stream.look(WORD, bytes([delimiter & 255]))
    if c.memory.read_int(size_at, 8, False) <= len(line) or not buffer:
        buffer = heap.realloc(c, buffer, size := max(120, 2 * len(line)))
        c.memory.write_pointer(line_at, buffer)
        c.memory.write_int(size_at, 8, size)
    if not line:
        return EOF
    c.memory.write(buffer, line + b"\0")
    stream.skip(len(line))
    return len(line)


@export()
def getline(c: Libc, line_at: Ptr, size_at: Ptr, file: Ptr) -> Long:
    return getdelim(c, line_at, size_at, ord("\n"), file)


@export("fread_unlocked", sees_to_signals=True)
def fread(c: Libc, buffer: Ptr, size: Size, count: Size, file: Ptr) -> Size:
    stream = stream_at(c, file)
    try:
        if c.task.take_interruption():
            raise CError(Errno.EINTR)
        data = stream.look(size * count)
    except CError as error:  # what came before the error still counts
        if error.errno == Errno.EAGAIN:
            c.kernel.busy_waits.poll()
        c.errno, stream.failed, stream.is_awaited = error.errno, True, False
        data = bytes(stream.read_ahead[: size * count])
    c.memory.write(buffer, data)
    stream.skip(len(data))
    return size and len(data) // size


@export("putc", "putc_unlocked", "fputc_unlocked")
def fputc(c: Libc, byte: Int, file: Ptr) -> Int:
    stream_at(c, file).write(bytes([byte & 255]))
    return byte & 255


@export("putchar_unlocked")
def putchar(c: Libc, byte: Int) -> Int:
    standard(c, 1).write(bytes([byte & 255]))
    return byte & 255


@export("fputs_unlocked")
def fputs(c: Libc, text: Ptr, file: Ptr) -> Int:
    stream_at(c, file).write(c.memory.string(text))
    return 0


@export()
def puts(c: Libc, text: Ptr) -> Int:
    standard(c, 1).write(c.memory.string(text) + b"\n")
    return 0


@export("fwrite_unlocked")
def fwrite(c: Libc, buffer: Ptr, size: Size, count: Size, file: Ptr) -> Size:
    stream_at(c, file).write(c.memory.read(buffer, size * count))
    return size and count


@export()
def perror(c: Libc, text: Ptr) -> None:
    prefix = c.memory.string(text) if text else b""
    if prefix:
        prefix += b": "
    standard(c, 2).write(prefix + error_message(c, c.errno) + b"\n")


@export("fseeko")
def fseek(c: Libc, file: Ptr, offset: Long, whence: Int) -> Int:
    stream = stream_at(c, file)
    stream.seek(offset, whence)
    stream.at_end = False
    return 0


@export("ftello")
def ftell(c: Libc, file: Ptr) -> Long:
    stream = stream_at(c, file)
    is_appending = stream.unwritten and stream.descriptor.flags & d.O_APPEND
    position = stream.descriptor.seek(0, _SEEK_END if is_appending else _SEEK_CUR)
    return position - len(stream.read_ahead) + len(stream.unwritten)


@export()
def rewind(c: Libc, file: Ptr) -> None:
    clearerr(c, file)
    fseek(c, file, 0, 0)


@export()
def fgetpos(c: Libc, file: Ptr, position: Ptr) -> Int:
    c.memory.write_int(position, 8, ftell(c, file))
    return 0


@export()
def fsetpos(c: Libc, file: Ptr, position: Ptr) -> Int:
    return fseek(c, file, c.memory.read_int(position, 8), 0)
