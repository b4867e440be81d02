"""Mondrian: receiving packets with no copy, by translating segments."""

from __future__ import annotations

from carat_sim.experiments.claims import (
    Claim,
    Experiment,
    Findings,
    Trend,
    about,
    share,
    untestable,
)
from carat_sim.experiments.measures import (
    Results,
    count,
    ratio,
    references,
    references_in_32_bits,
)
from carat_sim.experiments.scale import Scale
from carat_sim.experiments.suites import probe
from carat_sim.experiments.trials import Key, Trial, machine

_PACKETS, _PAYLOAD = 351, 1460
_ODD_PACKETS = (
    "Our packets are all full. The paper's came from a trace, in which smaller ones each need "
    "their own translation records."
)


def _packet_trials(scale: Scale) -> dict[Key, Trial]:
    return {
        ("packets", how): Trial(probe("packets", _PACKETS, how), machine("mmp"))
        for how in ("copy", "translate")
    }


def _zero_copy(results: Results) -> Findings:
    copying, translating = (results["packets", how]["kernel"] for how in ("copy", "translate"))
    rows = {
        how: [references_in_32_bits(stats), count(stats, "table_refs"), references(stats)]
        for how, stats in (("copy", copying), ("translate", translating))
    }
    saved = 1 - sum(rows["translate"][:2]) / sum(rows["copy"][:2])
    space = count(translating, "final_table_bytes") / (_PACKETS * _PAYLOAD)
    seamed = ratio(count(translating, "seamed_accesses"), references(translating))
    claims = [
        Claim(
            "Share of references saved",
            share(0.52),
            saved,
            trend=Trend("Are any saved?", saved > 0),
        ),
        Claim(
            "Space for tables and translation records", about(0.296), space, suspect=_ODD_PACKETS
        ),
        Claim(
            "Share of references that are seamed",
            about(0.005),
            seamed or None,
            why_untested="Each payload is whole words, so no word is seamed.",
        ),
        untestable(
            "References that cross a cache line",
            "11%",
            "It follows from the paper's own trace of packets.",
        ),
    ]
    columns = ["the program's references", "table references", "the program's, in 8-byte words"]
    return Findings(dict.fromkeys(columns, "{:,}"), rows, columns[:2], "references", claims)


EXPERIMENTS = (
    Experiment(
        "mmp-zero-copy",
        "Mondrian, section 5.3.1",
        "500 KB of payload is delivered, then read once. Words are counted as 32 bits.",
        _packet_trials,
        _zero_copy,
    ),
)
