"""The passes in order. A function goes through them when it is first needed."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

from carat_sim.compiler import cache, hooks
from carat_sim.compiler.collectors import has_collector, spill_size
from carat_sim.compiler.guards import Guard, inject_guards
from carat_sim.compiler.objects import inject_library_checks, inject_object_checks, mark_objects
from carat_sim.compiler.optimise import optimise_guards
from carat_sim.compiler.optimise.plug_in import run_plug_in
from carat_sim.compiler.pointer_integers import find_pointer_integers
from carat_sim.compiler.program import Program
from carat_sim.compiler.range_tests import mark_range_tests
from carat_sim.compiler.tracking import inject_tracking
from carat_sim.ir.cfg import ControlFlow
from carat_sim.ir.model import Function, Signature
from carat_sim.ir.printer import print_module
from carat_sim.ir.shapes import shape_of, stem
from carat_sim.ir.stack import LAYOUT_WORDS, LINK_SIZE, FrameLayout, lay_out


@dataclass(frozen=True)
class Passes:
    guards: bool = True
    optimisations: frozenset[str] = frozenset()
    exact_tracking: bool = True
    optimiser: str = ""  # a plug-in, in place of `optimisations`
    lowerings: tuple[Callable[[Function], None], ...] = ()  # schemes' own passes, which come first
    checks_objects: bool = False
    checks_memory: bool = False
    is_library: bool = False  # the shared library, which has its own stack

    @property
    def knows_objects(self) -> bool:
        return self.checks_objects or self.checks_memory


@dataclass(frozen=True)
class Instrumented:
    function: Function
    flow: ControlFlow
    layout: FrameLayout
    pointer_integers: frozenset[str]
    guards: list[Guard]


def _hash(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()


class Pipeline:
    def __init__(self, program: Program, passes: Passes) -> None:
        self.program = program
        self.passes = passes
        self.has_collector = has_collector(program.module)
        self._outlines: dict[str, tuple[Signature, FrameLayout]] = {}
        self._done: dict[str, Instrumented] = {}
        chosen = {**vars(passes), "optimisations": sorted(passes.optimisations)}
        # What a plug-in will do cannot be known, so nothing that it has shaped is used again.
        self.key = cache.key(str(chosen), os.urandom(16).hex() if passes.optimiser else "")

    def outline(self, name: str) -> tuple[Signature, FrameLayout]:
        """What a caller needs to know of a function."""
        if name not in self._outlines:
            module = self.program.module
            sketch = module.sketch(name, LAYOUT_WORDS)
            spills = spill_size(module.decode(name)) if self.has_collector else 0
            self._outlines[name] = sketch.signature, lay_out(sketch, spills)
        return self._outlines[name]

    def frame_size(self, callee: str) -> int:
        known = callee in self.program.module.bodies
        return self.outline(callee)[1].size if known else LINK_SIZE

    def function(self, name: str) -> Instrumented:
        if name not in self._done:
            function = self.program.module.decode(name)
            _, layout = self.outline(name)
            flow = ControlFlow(function)
            pointer_integers = find_pointer_integers(function)
            for lower in self.passes.lowerings:
                lower(function)
            guards = inject_guards(function, self.frame_size) if self.passes.guards else []
            if guards and self.passes.optimiser:
                run_plug_in(self.passes.optimiser, flow, guards)
            elif guards and self.passes.optimisations:
                optimise_guards(flow, layout, guards, self.passes.optimisations, self.program)
            self._inject_objects(function, layout)
            leave = hooks.LEAVE_LIBRARY if self.passes.is_library else hooks.LEAVE
            is_exact = self.passes.exact_tracking
            inject_tracking(function, pointer_integers, is_exact, bool(layout.spill_size), leave)
            mark_range_tests(function, pointer_integers)
            self._done[name] = Instrumented(function, flow, layout, pointer_integers, guards)
        return self._done[name]

    def _inject_objects(self, function: Function, layout: FrameLayout) -> None:
        """A collector reads its way along the stack, so the checker gives its locals no bounds."""
        passes = self.passes
        if passes.is_library and passes.knows_objects:
            inject_library_checks(function, layout)
        elif passes.checks_objects:
            inject_object_checks(function, layout)
            mark_objects(function, layout)
        elif passes.checks_memory and not self.has_collector:
            mark_objects(function, layout)

    def guards(self) -> list[Guard]:
        """Every guard in the user's own code."""
        if not self.passes.guards:
            return []
        return [
            each for name in self.program.own_functions() for each in self.function(name).guards
        ]

    def fates(self) -> Counter[str]:
        """How many of those guards have met each fate. A warm run knows without the passes."""
        if not self.passes.guards or self.passes.optimiser:
            return Counter(each.fate for each in self.guards())
        return Counter(self._fates)

    @cached_property
    def _fates(self) -> dict[str, int]:
        def add_up() -> Counter[str]:
            return sum(map(self._fates_in, self.program.own_functions()), Counter())

        return dict(cache.remembered(cache.key("fates", self.key, _hash(self.program.ir)), add_up))

    def _fates_in(self, name: str) -> Counter[str]:
        def count() -> Counter[str]:
            return Counter(each.fate for each in self.function(name).guards)

        shape = shape_of(self.program.module, name)
        facts = f"{self.key} {self.has_collector} {[*map(stem, shape.symbols)]} {shape.text}"
        return Counter(cache.remembered(f"fates_{_hash(facts)}", count))

    def text(self) -> str:
        return print_module(self.program.module, lambda name: self.function(name).function)
