"""The library functions that are written in C. Native code calls them without leaving."""

from __future__ import annotations

from functools import partial
from typing import Any

from carat_sim.ir.model import Signature
from carat_sim.libc.abi import C_TYPES, EXPORTS, Errno, define
from carat_sim.libc.library import Libc
from carat_sim.machine import floats
from carat_sim.machine.integers import signed
from carat_sim.machine.libm import IN_NATIVE_CODE
from carat_sim.machine.mechanisms import c as mechanisms
from carat_sim.machine.pointers import WORD, Pointer

# Each is a result, a name with any other names for it, and the parameters.
_PROTOTYPES = """
Ptr malloc Size
Ptr calloc Size Size
Ptr aligned_alloc,memalign,__sim_aligned_alloc Size Size
Int posix_memalign Ptr Size Size
Ptr realloc Ptr Size
None free,__sim_free Ptr
Size malloc_usable_size Ptr
Ptr memmove,memcpy Ptr Ptr Size
Ptr mempcpy Ptr Ptr Size
None bcopy Ptr Ptr Size
Ptr memset Ptr Int Size
None bzero,explicit_bzero Ptr Size
Int memcmp,bcmp Ptr Ptr Size
Ptr memchr Ptr Int Size
Ptr memrchr Ptr Int Size
Size strlen Ptr
Size strnlen Ptr Size
Ptr strchr,index Ptr Int
Ptr strchrnul Ptr Int
Ptr strrchr,rindex Ptr Int
Ptr strstr Ptr Ptr
Size strspn Ptr Ptr
Size strcspn Ptr Ptr
Ptr strpbrk Ptr Ptr
Int strcmp,strcoll Ptr Ptr
Int strncmp Ptr Ptr Size
Int strcasecmp Ptr Ptr
Int strncasecmp Ptr Ptr Size
Ptr strcpy Ptr Ptr
Ptr strncpy Ptr Ptr Size
Ptr stpncpy Ptr Ptr Size
Ptr stpcpy Ptr Ptr
Ptr strcat Ptr Ptr
Ptr strncat Ptr Ptr Size
Ptr strdup Ptr
Ptr strndup Ptr Size
Long strtol,strtoll,strtoimax,__isoc23_strtol,__isoc23_strtoll Ptr Ptr Int
Size strtoul,strtoull,strtoumax,__isoc23_strtoul,__isoc23_strtoull Ptr Ptr Int
Long atol,atoll Ptr
Int atoi Ptr
Int isalpha Int
Int isdigit Int
Int isalnum Int
Int isspace Int
Int ispunct Int
Int islower Int
Int isupper Int
Int isxdigit Int
Int isblank Int
Int isgraph Int
Int isprint Int
Int iscntrl Int
Int isascii Int
Int tolower Int
Int toupper Int
None srand UInt
Int rand
Int rand_r Ptr
None srandom UInt
Long random
Double drand48
Long lrand48
Long mrand48
Int pthread_mutex_trylock Ptr
Int pthread_mutex_lock Ptr
Int pthread_mutex_unlock Ptr
Int pthread_rwlock_tryrdlock Ptr
Int pthread_rwlock_trywrlock,pthread_spin_trylock Ptr
Int pthread_rwlock_rdlock Ptr
Int pthread_rwlock_wrlock,pthread_spin_lock Ptr
Int pthread_rwlock_unlock,pthread_spin_unlock Ptr
Int sem_post Ptr
Int __sim_cond_wait Ptr Ptr Size Int
Int pthread_cond_signal Ptr
Int pthread_cond_broadcast Ptr
Int pthread_barrier_wait Ptr
Int __sim_thread
Int __sim_next_clause Ptr Int
Long clock
Long time Ptr
Int gettimeofday Ptr Ptr
Int clock_gettime Int Ptr
"""
# threads.py wraps these, for the programs in which a wait can be interrupted.
_WAITS = ("sem_wait", "pthread_cond_wait")
_FAILURES = {"posix_memalign": Errno.ENOMEM}  # where that is not -1 or null
_INTERRUPTERS = ("__sim_sigaction", "__sim_cancel")
_SYMBOLS = {name: f"libc_{name}" for name in _WAITS}
# Python has every case of these, and native code the usual one.
_SYMBOLS |= {"__sim_read": "libc_read", "__sim_write": "libc_write", "__sim_unwind": "libc_unwind"}
_SYMBOLS |= dict.fromkeys(("setjmp", "_setjmp"), "libc_setjmp")
_SYMBOLS |= dict.fromkeys(("longjmp", "_longjmp", "siglongjmp", "__longjmp_chk"), "libc_longjmp")


def call(name: str, c: Libc, *arguments: int | Pointer) -> Any:
    passed, result = c.machine.cpu.arguments, EXPORTS[name].result
    for position, each in enumerate(arguments):
        passed[position] = (
            (each.address, each.identity) if isinstance(each, Pointer) else (each & WORD, 0)
        )
    c.machine.call(getattr(mechanisms, _SYMBOLS[name]))
    bits = passed[0].bits
    if result == "Ptr":
        return Pointer(bits, passed[0].identity)
    if result == "Double":
        return floats.from_bits(bits, 64)
    if result == "None":
        return None
    return bits if result == "Size" else signed(bits, 64)


def offered_to_native_code(declared: list[str]) -> tuple[tuple[str, Signature, str], ...]:
    """Each with its type, and its C function or the name of its mathematics."""
    offered = []
    can_be_interrupted = any(each in declared for each in _INTERRUPTERS)
    for name in declared:
        if name in _WAITS and can_be_interrupted:
            continue
        stem = name if name in IN_NATIVE_CODE else name.removesuffix("f")
        symbol = _SYMBOLS.get(name) or (stem if stem in IN_NATIVE_CODE else "")
        if symbol and (exported := EXPORTS.get(name)):
            parameters = tuple(C_TYPES[each] for each in exported.parameters)
            offered.append((name, Signature(C_TYPES[exported.result], parameters), symbol))
    return tuple(offered)


for _result, _names, *_parameters in map(str.split, _PROTOTYPES.strip().splitlines()):
    for _name in _names.split(","):
        _SYMBOLS[_name] = f"libc_{_names.partition(',')[0]}"
        define(_name, partial(call, _name), _parameters, _result, _FAILURES.get(_name))
