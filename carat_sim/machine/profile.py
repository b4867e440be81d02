"""The interpreter's part in a profile. `profile.c` has the ledgers."""

from __future__ import annotations

from typing import Any

from carat_sim.machine.machine import Machine
from carat_sim.machine.mechanisms import c
from carat_sim.machine.routine import Routine


def _row_of(machine: Machine, routine: Routine, pc: int) -> Any:
    """Of an instruction of the running context."""
    ledger = c.profile_ledger(machine.cpu, routine.number, len(routine.steps))
    return c.ffi.cast("Row *", ledger + pc * c.profile_row_size(machine.cpu))


def charge(machine: Machine, routine: Routine, pc: int) -> None:
    """What the meters have gained since the last charge is this instruction's."""
    c.profile_charge(machine.cpu, _row_of(machine, routine, pc))


def count(machine: Machine, routine: Routine, pc: int) -> None:
    row = _row_of(machine, routine, pc)
    row.executions += 1
    c.profile_charge(machine.cpu, row)


def count_call(machine: Machine, routine: Routine, pc: int, callee: Routine) -> None:
    """Through a pointer. Any other call has its callee's name on it."""
    c.profile_call(machine.cpu, _row_of(machine, routine, pc), callee.number)
