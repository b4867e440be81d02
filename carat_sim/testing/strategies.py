"""Hypothesis strategies for schedules, and for settings that a program should not notice."""

from __future__ import annotations

from collections.abc import Sequence

from hypothesis import strategies as st

from carat_sim.config import Config
from carat_sim.schemes.registry import BACKENDS, backend_named
from carat_sim.simulator.setup import COMMON_SETTINGS
from carat_sim.testing.schedules import ACTIONS, LEAST_PAUSE, Interference

_INVISIBLE = ("kernel.replacement", "kernel.placement", "kernel.stack", "cache.model")
picks = st.integers(0, 7) | st.integers(0, 1 << 20)


def schedules(
    instructions: int | st.SearchStrategy[int] = 1000,
    *,
    actions: Sequence[str] = ACTIONS,
    max_size: int = 6,
    pause: int = LEAST_PAUSE,
) -> st.SearchStrategy[list[Interference]]:
    """`instructions` is how long the run is, or else a strategy for the moments to choose from."""
    moments = st.integers(0, instructions) if isinstance(instructions, int) else instructions
    events = st.builds(Interference, moments, st.sampled_from(actions), picks, st.just(pause))
    return st.lists(events, max_size=max_size)


def settings(backend: str = "carat") -> st.SearchStrategy[dict[str, str]]:
    """One of the back end's variants, with some of the kernel's policies."""
    choices = {
        each.key: st.sampled_from(each.choices)
        for each in COMMON_SETTINGS
        if each.key in _INVISIBLE
    }
    choices["kernel.compaction"] = st.sampled_from(["slide", "fill"])
    variants = st.sampled_from(backend_named(backend).variants)
    return st.builds(dict.__or__, st.fixed_dictionaries({}, optional=choices), variants)


@st.composite
def configs(draw: st.DrawFn, backends: Sequence[str] = tuple(BACKENDS)) -> Config:
    backend = draw(st.sampled_from(backends))
    return Config(
        backend=backend, seed=draw(st.integers(0, 1000)), settings=draw(settings(backend))
    )
