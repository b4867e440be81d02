"""<stdio.h>, apart from printf and scanf. A `FILE` in guest memory holds its stream's number."""

from __future__ import annotations

from carat_sim.libc import heap, posix
from carat_sim.libc.abi import EOF, CError, Errno, Int, Long, Ptr, Size, export
from carat_sim.libc.filesystem import File
from carat_sim.libc.library import Libc
from carat_sim.libc.posix import O_APPEND, O_CREAT, O_EXCL, O_RDWR, O_TRUNC, O_WRONLY
from carat_sim.libc.streams import OpenFile, Stream
from carat_sim.libc.strings import error_message
from carat_sim.machine.pointers import NULL, WORD

FILE_SIZE = 64  # glibc's inline getc and putc look at a buffer's bounds here, and find it empty
_MODES = {b"r": 0, b"w": O_WRONLY | O_CREAT | O_TRUNC, b"a": O_WRONLY | O_CREAT | O_APPEND}


def stream_at(c: Libc, file: Ptr) -> Stream:
    return standard(c, c.memory.read_int(file, 4))


def standard(c: Libc, number: int) -> Stream:
    if number not in c.streams:
        raise CError(Errno.EBADF)
    return c.streams[number]


def _flags(c: Libc, mode: Ptr) -> int:
    text = c.memory.string(mode)
    if text[:1] not in _MODES:
        raise CError(Errno.EINVAL)
    flags = _MODES[text[:1]] | O_EXCL * (b"x" in text)
    return flags & ~O_WRONLY | O_RDWR if b"+" in text else flags


def _attach(c: Libc, file: Ptr, number: int) -> Ptr:
    c.streams[number] = Stream(c.descriptors[number], number)
    c.memory.write_int(file, 4, number)
    return file


@export("fopen64")
def fopen(c: Libc, name: Ptr, mode: Ptr) -> Ptr:
    path, flags = posix.path_at(c, name), _flags(c, mode)
    file = heap.calloc(c, FILE_SIZE)
    try:
        return _attach(c, file, posix.install(c, posix.open_path(c, path, flags)))
    except CError:
        heap.free(c, file)
        raise


@export()
def fdopen(c: Libc, number: Int) -> Ptr:
    posix.descriptor_of(c, number)
    return _attach(c, heap.calloc(c, FILE_SIZE), number)


@export()
def freopen(c: Libc, name: Ptr, mode: Ptr, file: Ptr) -> Ptr:
    stream = stream_at(c, file)
    if name:
        descriptor = posix.open_path(c, posix.path_at(c, name), _flags(c, mode))
        stream.descriptor.flush()
        c.descriptors[stream.number] = descriptor
        c.streams[stream.number] = Stream(descriptor, stream.number)
    return file


@export()
def tmpfile(c: Libc) -> Ptr:
    file = heap.calloc(c, FILE_SIZE)
    return _attach(c, file, posix.install(c, OpenFile(c.services.files, File(""), O_RDWR, False)))


def _unused_name(c: Libc, prefix: bytes) -> bytes:
    files = c.services.files
    while True:
        c.state["names"] = c.state.get("names", 0) + 1
        if not files.find(files.normalise(name := b"%s%06d" % (prefix, c.state["names"]))):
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
    return posix.open_(c, template, O_RDWR | O_CREAT)


@export()
def fclose(c: Libc, file: Ptr) -> Int:
    stream = c.streams.pop(stream_at(c, file).number)
    if (block := c.table.owner(file)) and block.kind == "heap":
        heap.free(c, file)
    return posix.close(c, stream.number)


@export()
def fflush(c: Libc, file: Ptr) -> Int:
    streams = [stream_at(c, file)] if file else c.streams.values()
    results = [stream.descriptor.flush() for stream in streams]
    return 0 if all(results) else EOF


@export("setbuf", "setlinebuf", "flockfile", "funlockfile")
def setvbuf(c: Libc, file: Ptr) -> Int:
    """Streams have no buffer to set, and no call on one is ever interrupted."""
    stream_at(c, file)
    return 0


@export()
def fileno(c: Libc, file: Ptr) -> Int:
    return stream_at(c, file).number


@export()
def feof(c: Libc, file: Ptr) -> Int:
    return stream_at(c, file).at_end


@export()
def ferror(c: Libc, file: Ptr) -> Int:
    return stream_at(c, file).failed


@export()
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
    stream.pushed_back, stream.at_end = bytes([byte & 255]) + stream.pushed_back, False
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
    stream, buffer = stream_at(c, file), c.memory.read_pointer(line_at)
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


@export("fread_unlocked")
def fread(c: Libc, buffer: Ptr, size: Size, count: Size, file: Ptr) -> Size:
    stream = stream_at(c, file)
    data = stream.look(size * count)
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
    standard(c, 2).write(prefix + b": " * bool(prefix) + error_message(c.errno) + b"\n")


@export("fseeko")
def fseek(c: Libc, file: Ptr, offset: Long, whence: Int) -> Int:
    stream = stream_at(c, file)
    stream.descriptor.seek(offset - len(stream.pushed_back) * (whence == 1), whence)
    stream.pushed_back, stream.at_end = b"", False
    return 0


@export("ftello")
def ftell(c: Libc, file: Ptr) -> Long:
    stream = stream_at(c, file)
    return stream.descriptor.seek(0, 1) - len(stream.pushed_back)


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
