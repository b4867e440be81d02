"""`carat-sim cache`."""

from __future__ import annotations

import argparse

from carat_sim import files
from carat_sim.compiler import cache


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=("size", "clear"), help="say what it holds, or empty it")


def command(options: argparse.Namespace) -> int:
    limit = cache.limit()
    if options.action == "clear":
        cache.trim(0)
    entries = cache.entries()
    size = sum(each.size for each in entries)
    count = "1 entry" if len(entries) == 1 else f"{len(entries):,} entries"
    print(f"{size / 2**20:,.1f} MB of {limit / 2**20:,.1f} MB, in {count}: {files.cache_folder()}")
    return 0
