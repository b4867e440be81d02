"""`carat-sim demo`: one real page move, told phase by phase."""

from __future__ import annotations

import argparse
import textwrap

import carat_sim
from carat_sim import Move, Simulator
from carat_sim.simulator.views import Patch

_WIDTH = 88
_MOST_ROWS = 14


def _span(addresses: range | None) -> str:
    assert addresses
    return f"{addresses.start:#x}..{addresses.stop:#x}"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _sentence(phase: str, move: Move) -> str:
    match phase:
        case "request":
            return f"The kernel wants back the page that holds {move.address:#x}."
        case "stop":
            return (
                "Every thread stops between two instructions, with its registers saved where "
                "the runtime can change them."
            )
        case "negotiate":
            grown = "".join(
                f"An allocation must move whole, and {each.name} crosses the page's edge, so "
                "the move grows. "
                for each in move.straddlers
            )
            return (
                f"{grown}{_span(move.source)} holds {_count(len(move.allocations), 'allocation')}. "
                f"None is pinned, so the kernel agrees, and picks {_span(move.target)}."
            )
        case "find":
            return (
                f"The escape map lists {_count(len(move.escapes), 'pointer')} in memory to those "
                f"allocations, and the saved registers hold {len(move.registers)} more."
            )
        case "patch escapes":
            return "Each pointer in memory gets the address that its target will have."
        case "patch registers":
            return "So does each pointer in a register."
        case "copy":
            return (
                f"{len(move.source or ())} bytes go to {_span(move.target)}. The old pages are "
                "filled with junk and leave the program's regions, so a missed pointer would fault."
            )
    cycles = sum(move.modelled_cycles.values())
    return f"The program carries on, none the wiser. Modelled cost: {cycles:,} cycles."


def _print_patches(patches: list[Patch], heading: str) -> None:
    rows = [(heading, "points to", "old", "new")]
    rows += [(p.holder, p.points_to, f"{p.old:#x}", f"{p.new:#x}") for p in patches[:_MOST_ROWS]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("     " + "   ".join(map(str.ljust, row, widths)).rstrip())
    if len(patches) > _MOST_ROWS:
        print(f"     and {len(patches) - _MOST_ROWS} more")


def command(options: argparse.Namespace) -> int:
    program = carat_sim.load("example:list")
    undisturbed = Simulator(program)
    undisturbed.run()
    simulator = Simulator(program)
    while not simulator.output:  # it prints once it has built its list
        simulator.step()
    printed = len(simulator.output)
    print("example:list runs on flat physical memory, with no page table. So far it has printed:\n")
    print(textwrap.indent(simulator.output.decode(), "     "))
    place = f"instruction {simulator.instructions} ({simulator.threads()[0].frames[0].location})"
    print(f"At {place}, the kernel moves a page of its heap.\n")
    move = simulator.begin_move(
        next(each for each in simulator.allocations() if each.kind == "heap").address
    )
    for number, phase in enumerate(iter(move.advance, None), 1):
        print(
            textwrap.fill(
                f"{number}. {phase.capitalize()}: {_sentence(phase, move)}",
                _WIDTH,
                subsequent_indent="   ",
            )
        )
        if phase == "patch escapes":
            _print_patches(move.escapes, "slot")
        elif phase == "patch registers":
            _print_patches(move.registers, "register")
    simulator.run()
    print("\nIt then follows those pointers, and prints:\n")
    print(textwrap.indent(simulator.output[printed:].decode(), "     "))
    same = simulator.output == undisturbed.output
    print(f"That is {'exactly' if same else 'NOT'} what it prints when nothing moves.")
    print("Now try your own program:\n")
    print("     carat-sim run prog.c --move-every 100 --stats stats.json")
    return 0 if same else 1
