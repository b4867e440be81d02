"""Starts the command in a process of its own."""

from __future__ import annotations

import gc
import sys


def start() -> int:
    gc.set_threshold(200_000)  # importing and running make many objects, and little garbage
    try:
        from frontends.cli.quick_start import remembering_dataclasses

        with remembering_dataclasses():
            from frontends.cli.main import main

            gc.freeze()  # the modules will never be garbage
            status = main()
    except KeyboardInterrupt:  # before `main` was ready for it
        print("interrupted", file=sys.stderr)
        return 130
    gc.freeze()  # or Python searches the whole simulated heap for garbage on its way out
    return status


if __name__ == "__main__":
    sys.exit(start())
