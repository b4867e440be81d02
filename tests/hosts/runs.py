"""Prints what some runs give on this host, as JSON. Every host must print the same."""

import json

from tests.support import PROGRAMS, load_file, run

SMALL = {"memory": "1M"}
NATIVE, INTERPRETER = {"machine.engine": "native"}, {"machine.engine": "interpreter"}
RUNS = {
    **{
        f"tree under {backend}": ("example:tree", {}, {"backend": backend, "move_every": 100})
        for backend in ("carat", "none", "paging", "mmp", "dvm", "toast", "bounds")
    },
    "tree, compiled": ("example:tree", NATIVE | {"cache.model": "on"}, {"move_every": 1000}),
    "threads, compiled": ("example:threads", NATIVE, {"backend": "paging", "seed": 3}),
    "swap": ("example:swap", {}, SMALL),
    "fork": ("example:fork", {}, {"move_every": 200}),
    "a fault": ("example:overflow", {"carat.regions": "allocation"}, {}),
    "NaNs, interpreted": (PROGRAMS / "floats/nans.c", INTERPRETER, {}),
    "NaNs, compiled": (PROGRAMS / "floats/nans.c", NATIVE, {}),
    "128 bits, compiled": (PROGRAMS / "language/int128_unsigned_arithmetic.c", NATIVE, {}),
    "floats, compiled": (PROGRAMS / "language/float_single_precision_rounding.c", NATIVE, {}),
}


def outcome(program, settings, options):
    simulator = run(load_file(program), settings, **options)
    return {"output": simulator.output.decode(), **simulator.stats()}


if __name__ == "__main__":
    print(json.dumps({name: outcome(*each) for name, each in RUNS.items()}))
