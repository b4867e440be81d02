"""Each lab's starter fails helpfully, its reference passes, and each likely mistake costs points."""

import re
from pathlib import Path

import pytest

from exercises import kit
from exercises.catalogue import all_labs
from exercises.checking import as_text, check

SOLUTIONS = Path(__file__).parent.parent / "solutions"
LABS = {lab.name: lab for lab in all_labs()}
# A change to the reference, and what the student must then be told.
MISTAKES = {
    "guard": [
        (" or permission < need", "", "you allowed the access"),
        ("range(low, count)", "range(low, min(low + 1, count))", "you refused the access"),
        ("start <= at < end", "at < end", "does not have permission"),
        ("(low + high) // 2", "low + 1", "looks at 1,000 regions"),
    ],
    "negotiate": [
        ("while before != (start, end)", "if before is None", "cuts the block"),
        ("start <= low < end", "start <= low <= end", "you refused"),
        (" or end - start > 3 * PAGE", "", "over 3 pages"),
    ],
    "patch": [
        ("slot + shift(slot)", "slot", "which is now at"),
        (
            "value + shift(owner) for value, owner",
            "value + shift(value) for value, owner",
            "as its owner",
        ),
        ("[value + shift(owner) for", "[value for", "the register that held"),
    ],
    "repair": [
        ("(unsigned)item->id", "(unsigned long)item / 16", "were pinned"),
        (
            "larger[i].item = pairs[i].item, larger[i].weight = pairs[i].weight",
            "larger[i] = pairs[i]",
            "stale",
        ),
        ("if (entry->item == item) return 1;", "return 1;", "wrong answers"),
    ],
    "redundant": [
        (
            "top[successor] & facts",
            "top[successor] & facts if successor > label else top[successor]",
            "on the path",
        ),
        ("{label: set(every) for", "{label: set() for", "covered on every path"),
        ("f[1] <= size and ", "", "nothing covers it"),
    ],
    "hoist": [
        (" and always_runs(label, header, labels)", "", "skips it"),
        (' and ("call",) not in steps', "", "that loop has ('call',)"),
        ("key=lambda loop: len(loop[2])", "key=lambda loop: -len(loop[2])", "could go as far as"),
    ],
    "walk": [
        ("if not entry & 1", "if not entry", "not None"),
        ("owner == process and ", "", "this is a"),
        ("[*tlb[:index], *tlb[index + 1 :], tlb[index]]", "tlb", "becomes the most recent"),
    ],
    "minisst": [
        ("if word < mid", "if word <= mid", "is in the segment"),
        ("len(cuts) > 2", "len(cuts) > 1", "3 runs"),
        ("back << 18", "0", "short of word"),
    ],
    "entries": [
        ("levels.add(0)", "levels = levels or {0}", "is mixed"),
        ("if len(levels) > 1", "if len(inside) > 1 or len(levels) > 1", "you returned None"),
        ("(index // 4)", "(index % 8)", "lies in field"),
    ],
    "compact": [
        ("blocks[last][2] or ", "", "it is pinned"),
        ("> budget", "> 2 * budget", "over the budget"),
        ("    return best", "    return best[:1]", "times as much"),
    ],
    "properties": [
        ("(0, 8 * size)", "(0,)", "by a pointer's value"),
        ('assert address % block["align"] == 0', "pass", "where it puts a block"),
        (' and not block["pinned"]', "", "with the true mover"),
    ],
    "persist": [
        ("SET(bank->scratch[0], 1);", "", "The balances are then"),
        (
            "amount);\n    SET(bank->scratch[0], 0);",
            "amount);\n    bank->scratch[0] = 0;",
            "2 had returned",
        ),
        ("return;\n", "return;\n    SET(bank->scratch[0], 0);\n", "and again"),
    ],
    "trees": [
        (" && first < end; first++", "; first++", "gave"),
        ("(middle ? 511 : (1 << 18) - 1)", "511", "2 million instructions"),
        (
            "{ return array_sum(index, index + 1); }",
            "{ long v = array_sum(index, index + 1); array_set(index, v); return v; }",
            "would do",
        ),
        (
            "sum += leaf[first & 511]",
            "sum += root[first >> 18][first >> 9 & 511][first & 511]",
            "the limit is 3,300",
        ),
    ],
    "capstone": [
        ("read(index) if high - low < 32 else 0", "0", "has permission"),
        ("len(set(fields)) == 1 and", "False and", "the modelled cost is"),
        ("base + 4 * high", "base + 128", "has permission"),
    ],
}


def reference(name):
    return (SOLUTIONS / LABS[name].starter.name).read_text(encoding="utf-8")


@pytest.mark.parametrize("name", LABS)
def test_the_reference_gets_full_marks_and_the_starter_none(name):
    lab = LABS[name]
    result = check(lab, reference(name).encode(), seed="secret")
    assert result["score"] == lab.points, as_text(result)
    starter = check(lab, lab.starter.read_bytes())
    assert starter["score"] == 0 and all(test["message"] for test in starter["tests"])
    assert f"**Points:** {lab.points}." in (lab.folder / "README.md").read_text(encoding="utf-8")
    assert len(MISTAKES[name]) >= 3 and len(lab.hints) >= 3


@pytest.mark.parametrize(
    "name, right, wrong, told",
    [(name, *mistake) for name, mistakes in MISTAKES.items() for mistake in mistakes],
    ids=lambda text: text[:16],
)
def test_a_mistake_costs_points_for_its_own_reason(name, right, wrong, told, monkeypatch):
    monkeypatch.setattr(kit, "_MOST_TRIES", 5)  # shrinking has a test of its own
    assert right in (source := reference(name))
    result = check(LABS[name], source.replace(right, wrong).encode())
    assert result["score"] < result["max_score"] and told in as_text(result), as_text(result)


def test_a_failure_is_shown_on_a_small_case_with_a_way_to_open_it():
    text = as_text(
        check(LABS["patch"], reference("patch").replace("slot + shift(slot)", "slot").encode())
    )
    assert re.search(r"escapes = \[\(\d+, \d+, \d+\)\]\n +registers = \[\]", text), text
    assert "See it: carat-sim lab open patch ring" in text
