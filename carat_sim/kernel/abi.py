"""What a program and the kernel agree on: Linux's error numbers, and the C types of arguments.

A function's annotations name the C types of its parameters. Several names stand for one type, so
that a listing of system calls can show each argument as what it means.
"""

from __future__ import annotations

from enum import IntEnum
from typing import TypeAlias

from carat_sim.machine.mechanisms import BOOT_SECONDS
from carat_sim.machine.pointers import Pointer

Ptr: TypeAlias = Pointer
Int: TypeAlias = int
UInt: TypeAlias = int
Long: TypeAlias = int
Size: TypeAlias = int

Name: TypeAlias = Pointer  # a string, such as a path
Names: TypeAlias = Pointer  # an array of them, which ends in null
Given: TypeAlias = Pointer  # bytes for the kernel; the next argument says how many
Filled: TypeAlias = Pointer  # room for bytes; the result says how many there were
FilledName: TypeAlias = Pointer  # room for a string
Span: TypeAlias = Pointer  # a struct timespec
Ends: TypeAlias = Pointer  # room for a pipe's two descriptors
At: TypeAlias = int  # a folder's descriptor, or AT_FDCWD
Mode: TypeAlias = int
OpenFlags: TypeAlias = int
Whence: TypeAlias = int
Protection: TypeAlias = int
MapFlags: TypeAlias = int
SignalNumber: TypeAlias = int

PLAIN_TYPES = {
    **dict.fromkeys(("Name", "Names", "Given", "Filled", "FilledName", "Span", "Ends"), "Ptr"),
    **dict.fromkeys(("At", "Mode", "OpenFlags", "Whence"), "Int"),
    **dict.fromkeys(("Protection", "MapFlags", "SignalNumber"), "Int"),
}

SECOND = 10**9
BOOT_TIME = BOOT_SECONDS * SECOND
USER = 1000  # the id of the one user, and of that user's group


class Errno(IntEnum):
    """Linux's numbers, whatever the host's are, and what glibc says for each."""

    message: str

    def __new__(cls, number: int, message: str = "") -> Errno:
        member = int.__new__(cls, number)
        member._value_, member.message = number, message
        return member

    EPERM = 1, "Operation not permitted"
    ENOENT = 2, "No such file or directory"
    ESRCH = 3, "No such process"
    EINTR = 4, "Interrupted system call"
    EIO = 5, "Input/output error"
    ENXIO = 6, "No such device or address"
    E2BIG = 7, "Argument list too long"
    ENOEXEC = 8, "Exec format error"
    EBADF = 9, "Bad file descriptor"
    ECHILD = 10, "No child processes"
    EAGAIN = 11, "Resource temporarily unavailable"
    ENOMEM = 12, "Cannot allocate memory"
    EACCES = 13, "Permission denied"
    EFAULT = 14, "Bad address"
    ENOTBLK = 15, "Block device required"
    EBUSY = 16, "Device or resource busy"
    EEXIST = 17, "File exists"
    EXDEV = 18, "Invalid cross-device link"
    ENODEV = 19, "No such device"
    ENOTDIR = 20, "Not a directory"
    EISDIR = 21, "Is a directory"
    EINVAL = 22, "Invalid argument"
    ENFILE = 23, "Too many open files in system"
    EMFILE = 24, "Too many open files"
    ENOTTY = 25, "Inappropriate ioctl for device"
    ETXTBSY = 26, "Text file busy"
    EFBIG = 27, "File too large"
    ENOSPC = 28, "No space left on device"
    ESPIPE = 29, "Illegal seek"
    EROFS = 30, "Read-only file system"
    EMLINK = 31, "Too many links"
    EPIPE = 32, "Broken pipe"
    EDOM = 33, "Numerical argument out of domain"
    ERANGE = 34, "Numerical result out of range"
    EDEADLK = 35, "Resource deadlock avoided"
    ENAMETOOLONG = 36, "File name too long"
    ENOLCK = 37, "No locks available"
    ENOSYS = 38, "Function not implemented"
    ENOTEMPTY = 39, "Directory not empty"
    ELOOP = 40, "Too many levels of symbolic links"
    ENOMSG = 42, "No message of desired type"
    EIDRM = 43, "Identifier removed"
    ENODATA = 61, "No data available"
    ETIME = 62, "Timer expired"
    EPROTO = 71, "Protocol error"
    EBADMSG = 74, "Bad message"
    EOVERFLOW = 75, "Value too large for defined data type"
    EILSEQ = 84, "Invalid or incomplete multibyte or wide character"
    ENOTSOCK = 88, "Socket operation on non-socket"
    EDESTADDRREQ = 89, "Destination address required"
    EMSGSIZE = 90, "Message too long"
    EPROTOTYPE = 91, "Protocol wrong type for socket"
    ENOPROTOOPT = 92, "Protocol not available"
    EPROTONOSUPPORT = 93, "Protocol not supported"
    EOPNOTSUPP = 95, "Operation not supported"
    EAFNOSUPPORT = 97, "Address family not supported by protocol"
    EADDRINUSE = 98, "Address already in use"
    EADDRNOTAVAIL = 99, "Cannot assign requested address"
    ENETDOWN = 100, "Network is down"
    ENETUNREACH = 101, "Network is unreachable"
    ECONNABORTED = 103, "Software caused connection abort"
    ECONNRESET = 104, "Connection reset by peer"
    ENOBUFS = 105, "No buffer space available"
    EISCONN = 106, "Transport endpoint is already connected"
    ENOTCONN = 107, "Transport endpoint is not connected"
    ETIMEDOUT = 110, "Connection timed out"
    ECONNREFUSED = 111, "Connection refused"
    EHOSTUNREACH = 113, "No route to host"
    EALREADY = 114, "Operation already in progress"
    EINPROGRESS = 115, "Operation now in progress"
    ESTALE = 116, "Stale file handle"
    EDQUOT = 122, "Disk quota exceeded"
    ECANCELED = 125, "Operation canceled"
    EOWNERDEAD = 130, "Owner died"
    ENOTRECOVERABLE = 131, "State not recoverable"


class CError(Exception):
    """A call has failed. The library puts the number in errno."""

    def __init__(self, errno: Errno) -> None:
        self.errno = errno
