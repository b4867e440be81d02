"""`carat-sim demo`: one real page move, told phase by phase."""

from __future__ import annotations

import argparse
import textwrap

import carat_sim
from carat_sim import Simulator
from carat_sim.simulator.moves import Patch

_WIDTH = 88
_MOST_ROWS = 14


def _print_patches(patches: list[Patch], heading: str) -> None:
    rows = [(heading, "points to", "old", "new")]
    rows += [(p.holder, p.points_to, f"{p.old:#x}", f"{p.new:#x}") for p in patches[:_MOST_ROWS]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("     " + "   ".join(map(str.ljust, row, widths)).rstrip())
    if len(patches) > _MOST_ROWS:
        print(f"     and {len(patches) - _MOST_ROWS} more")


def command(options: argparse.Namespace) -> int:
    from visualize.narration import sentence  # it imports the debugger, which `run` does without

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
                f"{number}. {phase.capitalize()}: {sentence(move, whole_phase=True)}",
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
    print("Now step through a move yourself, or try your own program:\n")
    print("     carat-sim tui")
    print("     carat-sim run prog.c --move-every 100 --stats stats.json")
    return 0 if same else 1
