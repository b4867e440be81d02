"""The host's calls on files, in the one form that Linux, macOS and Windows can all give."""

from __future__ import annotations

import errno
import os
import re
import stat
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from carat_sim.files import DRAFT_PREFIX
from carat_sim.kernel.abi import CError, Errno
from carat_sim.kernel.files.nodes import WORKING_FOLDER, Contents

# On Windows these would name a drive, a device or another file, or be read as a path.
_NOT_ON_WINDOWS = re.compile(
    r'[\\:*?"<>|\0-\x1f]|[. ]$|^(CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(COM|LPT)[\d¹²³]) *(\.|$)', re.I
)
_ENOUGH_DESCRIPTORS = 10_240  # macOS allows no more


@contextmanager
def host_errors() -> Iterator[None]:
    """The host's error becomes Linux's of the same name."""
    try:
        yield
    except OSError as error:
        name = errno.errorcode.get(error.errno or 0, "")
        raise CError(Errno.__members__.get(name, Errno.EIO)) from None


def child(folder: str, name: str) -> str:
    if sys.platform == "win32" and _NOT_ON_WINDOWS.search(name):
        raise CError(Errno.EINVAL)
    return os.path.join(folder, _for_host(name))


def _for_host(name: str) -> str:
    """A guest's names are UTF-8, whatever the host's locale is."""
    try:
        return os.fsdecode(name.encode(errors="surrogateescape"))
    except UnicodeDecodeError:
        raise CError(Errno.EILSEQ) from None


def _for_guest(name: str) -> str:
    return os.fsencode(name).decode(errors="surrogateescape")


def look_at(path: str) -> os.stat_result | None:
    """A symbolic link stands for itself."""
    with host_errors(), suppress(FileNotFoundError, NotADirectoryError):
        return os.lstat(path)
    return None


def type_of(found: os.stat_result) -> int:
    if sys.platform == "win32" and found.st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT:
        return stat.S_IFLNK  # a junction
    return stat.S_IFMT(found.st_mode)


def identity_of(found: os.stat_result, path: str) -> tuple[int, int | str, int]:
    """The same for each hard link. A few file systems do not number their files."""
    return found.st_dev, found.st_ino or path, type_of(found)


def listing(path: str) -> list[str]:
    """Without the simulator's own unfinished outputs, whose names are random."""
    with host_errors():
        names = map(_for_guest, os.listdir(path))
    return sorted(name for name in names if not name.startswith(DRAFT_PREFIX))


def read_link(path: str, root: Path) -> str:
    """A link to a full path in the mounted folder leads to the guest's name for that path."""
    with host_errors():
        target = os.readlink(path).removeprefix("\\\\?\\")
    if os.path.isabs(target):
        folder, name = os.path.split(target)
        real = Path(os.path.realpath(folder), name)
        if real.is_relative_to(root):
            return _for_guest(
                PurePosixPath(WORKING_FOLDER, *real.relative_to(root).parts).as_posix()
            )
        target = "/" + target.removeprefix("/")  # on Windows too, it must look like a full path
        if PurePosixPath(target).is_relative_to(WORKING_FOLDER):
            target = "/" + target  # the host's own /work, which must not pass for the guest's
    return _for_guest(target.replace(os.sep, "/"))


def make_link(path: str, target: str, root: Path) -> None:
    if f"{target}/".startswith(f"{WORKING_FOLDER}/"):
        target = root.as_posix() + target.removeprefix(WORKING_FOLDER)
    with host_errors():
        os.symlink(_for_host(target).replace("/", os.sep), path)


def umask() -> int:
    mask = os.umask(0o077)
    os.umask(mask)
    return 0o022 if sys.platform == "win32" else mask


class Handle(Contents):
    """A host's descriptor. Snapshots share it, and it is closed when nothing refers to it."""

    def __init__(self, number: int) -> None:
        self.number = number
        weakref.finalize(self, os.close, number)

    def size(self) -> int:
        with host_errors():
            return os.fstat(self.number).st_size

    def read(self, start: int, size: int) -> bytes:
        size = min(size, self.size() - start)
        with host_errors():
            os.lseek(self.number, start, os.SEEK_SET)
            return os.read(self.number, max(size, 0))

    def write(self, start: int, data: bytes) -> int:
        with host_errors():
            os.lseek(self.number, start, os.SEEK_SET)
            return os.write(self.number, data)

    def append(self, data: bytes) -> int:
        with host_errors(), _appending(self.number):
            return self.write(self.size(), data)

    def resize(self, size: int) -> None:
        with host_errors():
            os.ftruncate(self.number, size)

    def sync(self) -> None:
        with host_errors():
            os.fsync(self.number)


if sys.platform == "win32":
    import _winapi
    import msvcrt

    _SHARED_EVERY_WAY, _CREATE_NEW = 7, 1

    def open_file(path: str, reads: bool, writes: bool, permissions: int | None = None) -> Handle:
        """With Python's own `open`, the file could not be renamed or removed while open."""
        access = (_winapi.GENERIC_READ if reads else 0) | (_winapi.GENERIC_WRITE if writes else 0)
        how = _winapi.OPEN_EXISTING if permissions is None else _CREATE_NEW
        with host_errors():
            handle = _winapi.CreateFile(path, access, _SHARED_EVERY_WAY, 0, how, 0, 0)
            return Handle(msvcrt.open_osfhandle(handle, os.O_NOINHERIT))

    @contextmanager
    def _appending(number: int) -> Iterator[None]:
        yield

    def make_fifo(path: str, permissions: int) -> None:
        raise CError(Errno.EPERM)

    def allow_many_descriptors() -> None:
        """It does already."""

else:
    import fcntl
    import resource

    def open_file(path: str, reads: bool, writes: bool, permissions: int | None = None) -> Handle:
        """With `permissions`, the file is new."""
        flags = os.O_NOFOLLOW | os.O_NONBLOCK
        if writes:
            flags |= os.O_RDWR if reads else os.O_WRONLY
        if permissions is not None:
            flags |= os.O_CREAT | os.O_EXCL
        with host_errors():
            return Handle(os.open(path, flags, permissions or 0))

    @contextmanager
    def _appending(number: int) -> Iterator[None]:
        """The host finds the end, in case another run is adding to the same file."""
        fcntl.fcntl(number, fcntl.F_SETFL, os.O_APPEND)
        try:
            yield
        finally:
            fcntl.fcntl(number, fcntl.F_SETFL, 0)

    def make_fifo(path: str, permissions: int) -> None:
        with host_errors():
            os.mkfifo(path, permissions)

    def allow_many_descriptors() -> None:
        """The guest should meet its own limit, and not the simulator's."""
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _ENOUGH_DESCRIPTORS if hard < 0 else min(hard, _ENOUGH_DESCRIPTORS)
        if 0 <= soft < wanted:
            with suppress(OSError, ValueError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
