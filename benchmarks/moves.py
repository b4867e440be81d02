"""The host time of one move, against the number of live allocations.

python -m benchmarks.moves
"""

from __future__ import annotations

import tempfile
import time
from pathlib import Path

import carat_sim
from carat_sim import Config, Program, Simulator

MOVES = 300
SOURCE = """
#include <stdio.h>
#include <stdlib.h>
struct node { struct node *next; long data[3]; } *volatile head;
int main(int argc, char **argv) {
    for (int n = atoi(argv[1]); n--;) {
        struct node *node = malloc(sizeof *node);
        node->next = head;
        head = node;
    }
    puts("built");
    while (head) {}
}
"""


def measure(program: Program, nodes: int, unit: str, policy: str) -> str:
    config = Config(move_every=100_000, move_unit=unit, move_policy=policy)
    simulator = Simulator(program, config, args=[str(nodes)])
    while not simulator.output:
        simulator.run(100_000)
    simulator.run(100_000)
    spent = 0.0
    patched = simulator.stats()["moves"]["escapes_patched"]
    for _ in range(MOVES):
        simulator.run(99_999 - simulator.instructions % 100_000)
        started = time.perf_counter()
        simulator.run(1)  # the move is due after this instruction
        spent += time.perf_counter() - started
    patched = simulator.stats()["moves"]["escapes_patched"] - patched
    return f"{spent / MOVES * 1e6:6.0f} us, {patched / MOVES:3.0f} escapes"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "chain.c").write_text(SOURCE)
        program = carat_sim.load(Path(folder, "chain.c"))
    print(f"{'unit and policy':<20}{'10,000 allocations':>24}{'100,000 allocations':>24}")
    for unit in ("page", "allocation"):
        for policy in ("random", "worst"):
            cells = (measure(program, nodes, unit, policy) for nodes in (10_000, 100_000))
            print(f"{f'{unit} {policy}':<20}" + "".join(f"{cell:>24}" for cell in cells))


if __name__ == "__main__":
    main()
