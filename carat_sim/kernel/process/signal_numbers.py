"""Signals as data, with Linux's numbers whatever the host's are."""

from __future__ import annotations

from dataclasses import dataclass

from carat_sim.machine.pointers import NULL, Pointer

SIGILL, SIGABRT, SIGBUS, SIGFPE, SIGKILL, SIGSEGV, SIGPIPE, SIGALRM = 4, 6, 7, 8, 9, 11, 13, 14
SIGCHLD, SIGCONT, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG = range(17, 24)
SIGXFSZ, SIGVTALRM, SIGPROF, SIGWINCH = 25, 26, 27, 28
FIRST_REAL_TIME, LAST_SIGNAL = 32, 64  # these queue up, where the others merge

IGNORED_BY_DEFAULT = (SIGCHLD, SIGCONT, SIGURG, SIGWINCH)
STOPS = (SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU)
OF_FAULT = {
    "protection": SIGSEGV,
    "stack": SIGSEGV,
    "memory": SIGSEGV,
    "bus": SIGBUS,
    "division": SIGFPE,
    "abort": SIGABRT,
    "free": SIGABRT,
    "trap": SIGILL,
}

SIG_DFL, SIG_IGN = 0, 1
SA_NOCLDSTOP, SA_NOCLDWAIT = 1, 2
SA_ONSTACK, SA_RESTART, SA_NODEFER, SA_RESETHAND = (1 << n for n in (27, 28, 30, 31))

# Values of si_code.
SI_USER, SI_QUEUE, SI_TIMER, SI_TKILL, SI_KERNEL = 0, -1, -2, -6, 128
SEGV_MAPERR, SEGV_ACCERR = 1, 2
BUS_ADRERR = 2
CLD_EXITED, CLD_KILLED, CLD_STOPPED, CLD_CONTINUED = 1, 2, 5, 6

STOPPED, CONTINUED = 0x7F, 0xFFFF  # in a wait status


def bit(number: int) -> int:
    """A signal's place in a mask."""
    return 1 << number - 1


UNBLOCKABLE = bit(SIGKILL) | bit(SIGSTOP)


@dataclass(frozen=True)
class Disposition:
    """What `sigaction` has set."""

    handler: int = SIG_DFL
    flags: int = 0
    mask: int = 0
    trampoline: int = 0  # the library's function that calls the handler, and then sigreturn


@dataclass(frozen=True)
class Signal:
    number: int
    code: int = SI_USER
    sender: int = 0
    value: Pointer = NULL  # a handle: a fault's address, a child's status, or what was queued
    is_fault: bool = False
