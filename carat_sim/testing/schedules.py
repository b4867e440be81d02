"""A schedule is what the kernel does to a program, and when: a list of interferences."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from carat_sim.config import choose
from carat_sim.debugger.replay import Request
from carat_sim.kernel.kernel import Kernel
from carat_sim.machine.mechanisms import c
from carat_sim.simulator.simulator import Simulator

MEMORY_ACTIONS = ("move", "move page", "swap", "compact")
ACTIONS = (*MEMORY_ACTIONS, "switch")
LEAST_PAUSE = 100_000


class Interference(NamedTuple):
    instruction: int  # how many have run
    action: str
    pick: int = 0  # which allocation: about so many before the newest
    pause: int = LEAST_PAUSE  # after a switch, the most instructions that the thread waits for


class Done(NamedTuple):
    instruction: int
    request: Request
    text: str


def _when(kernel: Kernel) -> str:
    for frame in kernel.scheduler.thread.context.own_frames():
        sites, steps, pc = frame.routine.sites, frame.routine.steps, frame.pc
        if not (place := sites[pc].place):
            continue
        if frame.is_calling:
            return f"during the call at {place}"
        if pc == 0 or steps[pc - 1].block is not steps[pc].block:
            return f"before {place}"
        is_mid_line = steps[pc - 1].instruction.opcode == "load" and not sites[pc].starts_line
        previous = sites[pc - 1].place
        return f"after the load at {previous}" if is_mid_line else f"after {previous}"
    return f"at instruction {kernel.machine.instructions()}"


def _plan(kernel: Kernel, action: str, pick: int, pause: int) -> tuple[Request, str]:
    if action == "compact":
        return ("compact",), "compact memory"
    if action == "switch":
        return ("preempt", pause), f"switch away from thread {kernel.scheduler.thread.number}"
    table = kernel.table
    block = table[c.table_identity_at(table.raw, (-1 - pick) % len(table))]
    name = kernel.names.allocation(block)
    process = kernel.allocator.viewer(block)
    if action == "swap":
        return ("swap out", block.address, process), f"swap out {name}"
    if action == "move":
        return ("move", block.address, "allocation", process), f"move {name}"
    return ("move", block.address, "page", process), f"move the page of {name}"


def interfere(simulator: Simulator, event: Interference) -> Done | None:
    """Now, whatever its instruction. None if there was nothing to do."""
    kernel = simulator._kernel
    action = choose("action", event.action, ACTIONS)
    kernel.loop.run(simulator.instructions, stop_short=True)  # which chooses the next thread
    if simulator.status is not None:
        return None
    request, text = _plan(kernel, action, event.pick, event.pause)
    done = Done(simulator.instructions, request, f"{text} {_when(kernel)}")
    match request:
        case "move", address, unit, process:
            return None if simulator.move(address, unit, process).veto else done
        case "swap out", address, process:
            return done if simulator.swap_out(address, process) else None
        case "preempt", pause:
            return done if simulator.preempt(pause) else None
    return done if simulator.compact().moves else None


def play(simulator: Simulator, schedule: Iterable[Interference]) -> list[Done]:
    """Run as far as the last event."""
    done = []
    for event in sorted(schedule, key=lambda each: each.instruction):
        simulator._kernel.loop.run(event.instruction, stop_short=True)
        done.append(interfere(simulator, event))
    return [each for each in done if each]


def run_schedule(simulator: Simulator, schedule: Iterable[Interference]) -> list[str]:
    """Run to the end. Returns what was done, in words."""
    done = play(simulator, schedule)
    simulator.run()
    return [each.text for each in done]
