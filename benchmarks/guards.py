"""What the guard optimisations leave, at -O1, as in the CARAT paper's Table 1.

python -m benchmarks.guards
"""

from __future__ import annotations

from statistics import mean

import carat_sim
from benchmarks.speed import KERNELS
from carat_sim import Config, Simulator, programs

FATES = ("untouched", "hoisted", "merged", "removed")


def main() -> None:
    print(f"{'program':<12}{'remaining':>10}" + "".join(f"{fate:>10}" for fate in FATES))
    rows = {}
    for name, path in programs.examples().items():
        guards = Simulator(carat_sim.load(path, optimize=1)).stats()["guards"]
        shares = [guards[fate] / guards["injected"] for fate in FATES]
        rows[name] = [1 - shares[-1], *shares]
    rows["mean"] = [mean(column) for column in zip(*rows.values(), strict=True)]
    for name, row in rows.items():
        print(f"{name:<12}" + "".join(f"{share:10.3f}" for share in row))
    program = carat_sim.load(KERNELS / "matmul.c", optimize=1)
    executed = []
    for optimisations in ("none", "all"):
        simulator = Simulator(program, Config(settings={"carat.opts": optimisations}))
        simulator.run()
        executed.append(simulator.stats()["guards"]["executed"])
    print(f"matmul executes {executed[0]:,} guards without optimisation, and {executed[1]:,} with")


if __name__ == "__main__":
    main()
