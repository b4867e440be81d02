"""`carat-sim tui`."""

from __future__ import annotations

import argparse
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from carat_sim import CaratSimError, LoadError, UsageError, programs
from frontends.cli import options as shared

if TYPE_CHECKING:
    from carat_sim.debugger import Pair, Session

_RECORDING = ".caratrec"
# What an example needs, to do what the menu says of it. The user's own options come first.
_NEEDS: dict[str, tuple[dict[str, str], tuple[str, ...]]] = {
    "compact": ({"memory": "1M"}, ("kernel.swap=0",)),
    "mixup": ({"backend": "toast"}, ()),
    "overflow": ({}, ("carat.regions=allocation",)),
    "stale": ({}, ("carat.tracking=paper",)),
    "swap": ({"memory": "1M"}, ()),
    "watchpoint": ({"backend": "mmp"}, ()),
    "zerocopy": ({"backend": "mmp"}, ()),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_compiler_options(parser, files="*")
    shared.add_run_options(parser)
    add = parser.add_argument_group(
        f"the UI (FILE may also be a {_RECORDING} recording)"
    ).add_argument
    add("--until", choices=("move", "fault"), help="open at the first one")
    add("--beside", metavar="BACKEND", help="run it under this back end too, in lock-step")
    add("--stdin", type=Path, metavar="FILE", help="the guest's input; the default is to ask")
    add("--theme", choices=("dark", "light"), default="dark", help="the default is dark")
    add("--trust", action="store_true", help="let a recording load the plug-ins that it names")
    add("--web", action="store_true", help="serve the UI to a browser")
    add("--host", default="127.0.0.1", help="with --web: where to listen (default 127.0.0.1)")
    add("--port", type=int, default=8000, help="with --web (default 8000)")
    add("--served", action="store_true", help=argparse.SUPPRESS)
    add("--uploaded", action="store_true", help=argparse.SUPPRESS)


def _shapes_the_run(options: argparse.Namespace) -> bool:
    """Whether it has an option that is about the program, and not about the UI."""
    usual = argparse.ArgumentParser()
    shared.add_compiler_options(usual, files="*")
    shared.add_run_options(usual)
    usual.set_defaults(stdin=None, guest_arguments=[])
    defaults = vars(usual.parse_args([]))
    del defaults["files"]
    return any(getattr(options, name) != default for name, default in defaults.items())


def _session(options: argparse.Namespace, files: list[str]) -> Session:
    from carat_sim.debugger import Pair, Session, open_recording

    if any(each.lower().endswith(_RECORDING) for each in files):
        if len(files) > 1 or _shapes_the_run(options):
            raise UsageError(
                "a recording is a whole run, so give it alone: no other file, settings or input"
            )
        try:
            return open_recording(Path(files[0]).read_bytes(), options.trust)
        except LoadError as error:
            raise LoadError(f"{files[0]}: {error}") from None
    config = shared.config_from(options)
    if options.beside:
        config = Pair.in_step(config)
    program, *others = (
        shared.load_program(options, each) for each in (files, *([f] for f in options.spawn))
    )
    stdin = options.stdin.read_bytes() if options.stdin else None
    return Session(program, config, args=options.guest_arguments, stdin=stdin, others=others)


def _opened(options: argparse.Namespace) -> Session | Pair:
    from carat_sim.debugger import Pair

    left = _session(options, options.files)
    if not options.beside:
        return left
    if options.files[0].lower().endswith(_RECORDING):
        raise UsageError("a recording is of one back end, so it cannot go with --beside")
    other = argparse.Namespace(**vars(options) | {"backend": options.beside})
    return Pair(left, _session(other, options.files))


def _example(options: argparse.Namespace, name: str, **from_menu: str) -> Session:
    wanted, settings = _NEEDS.get(name, ({}, ()))
    chosen = {key: getattr(options, key) or value for key, value in wanted.items()}
    merged = vars(options) | chosen | from_menu | {"set": [*settings, *options.set]}
    return _session(argparse.Namespace(**merged), [f"example:{name}"])


def _for_a_visitor(options: argparse.Namespace, problem: str) -> str:
    if not options.uploaded:
        return f"{problem}\n\nPut it right, and reload this page."
    Path(options.files[0]).unlink(missing_ok=True)  # so that reloading does not try it again
    reason = problem.replace(f"{options.files[0]}: ", "").replace(options.files[0], "the file")
    return f"That recording cannot be opened: {reason}.\n\nReload this page to go on without it."


def command(options: argparse.Namespace) -> int:
    if options.beside and not options.files:
        raise UsageError("--beside needs a program, such as example:ring")
    try:  # even for the web, so that a mistake is reported before anyone visits
        session = _opened(options) if options.files else None
        problem = ""
    except (CaratSimError, OSError) as error:
        if not options.served:
            raise
        session = None
        problem = _for_a_visitor(options, str(error))
    if options.web and not options.served:
        from frontends import web

        return web.serve(options.arguments, options.host, options.port)
    return show(
        session,
        options.theme,
        options.served,
        until=options.until,
        examples={name: programs.summary(path) for name, path in programs.examples().items()},
        open_example=partial(_example, options),
        problem=problem,
    )


def show(
    session: Session | Pair | None, theme: str = "dark", is_served: bool = False, **more: Any
) -> int:
    if not is_served and not (sys.stdin and sys.stdin.isatty()):
        raise UsageError(
            "the UI needs a terminal for its keys; a program's input goes in --stdin FILE"
        )
    from visualize.tui.app import CaratSim  # slow to import, and few commands need it

    app = CaratSim(session, **more)
    app.theme = f"textual-{theme}"
    app.run()
    return app.return_code or 0
