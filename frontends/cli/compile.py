"""`carat-sim compile` and `carat-sim key`."""

from __future__ import annotations

import argparse
from pathlib import Path

import carat_sim
from carat_sim import UsageError
from carat_sim.compiler.signing import trusted_keys
from carat_sim.files import write_atomically
from carat_sim.simulator.setup import settings_of
from frontends.cli import options as shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_compiler_options(parser)
    parser.add_argument(
        "-o",
        dest="output",
        type=Path,
        metavar="OUT",
        help="OUT.carat is signed; OUT.ll is instrumented IR",
    )
    parser.add_argument("--explain", action="store_true", help="print each guard's fate, and why")


def command(options: argparse.Namespace) -> int:
    output: Path | None = options.output
    if not output and not options.explain:
        raise UsageError("say what to make: -o OUT.carat, -o OUT.ll or --explain")
    shared.check_output(output, [*options.files, options.config])
    if output and output.suffix.lower() not in (".ll", ".carat"):
        raise UsageError(f"the output must end in .carat or .ll, and {output} does not")
    config = shared.config_from(options)
    program = shared.load_program(options, options.files)
    if program.warnings:
        shared.say(program.warnings)
    if output and output.suffix.lower() == ".ll":
        write_atomically(output, carat_sim.instrumented_ir(program, config).encode())
    elif output:
        settings_of(config)
        write_atomically(output, carat_sim.sign(program))
    if options.explain:
        print(carat_sim.explain(program, config))
    return 0


def add_key_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    export = actions.add_parser(
        "export", help="print your public key, making a key pair on first use"
    )
    export.add_argument("-o", dest="output", type=Path, metavar="FILE")
    actions.add_parser("trust", help="run programs signed with this public key").add_argument(
        "file", type=Path
    )
    actions.add_parser(
        "list", help="show the trusted keys; delete a key's file to stop trusting it"
    )


def key_command(options: argparse.Namespace) -> int:
    if options.action == "trust":
        pem = options.file.read_text("utf-8-sig", errors="replace")
        print(f"now trusting {carat_sim.trust_key(pem)}")
    elif options.action == "list":
        for fingerprint, path in trusted_keys().items():
            print(fingerprint, path)
    elif options.output:
        shared.check_output(options.output, list(trusted_keys().values()))
        write_atomically(options.output, carat_sim.export_key().encode())
    else:
        print(carat_sim.export_key(), end="")
    return 0
