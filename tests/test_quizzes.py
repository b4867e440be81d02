"""A seed keeps its question. A class's sheets cannot be guessed, and agree with the labs."""

import json
import re
from collections import Counter
from pathlib import Path
from zlib import crc32

import pytest

from exercises.quizzes import guards, sheets
from tests.test_labs import reference

RELEASED = json.loads((Path(__file__).parent / "stored" / "quiz-questions.json").read_text())


def class_of(topic, size):
    return [sheets.for_student(topic, f"student {number}", "secret") for number in range(size)]


def solution(lab):
    exec(reference(lab), names := {})
    return names[lab]


@pytest.mark.parametrize("topic", RELEASED)
def test_released_seeds_keep_their_questions(topic):
    for seed, checksum in enumerate(RELEASED[topic][: 2 if topic == "patching" else None]):
        assert crc32("\n".join(sheets.for_practice(topic, seed).question).encode()) == checksum


@pytest.mark.parametrize("topic", sheets.TOPICS)
def test_no_answer_is_worth_guessing(topic):
    size = {"patching": 5, "page-expansion": 40}.get(topic, 60)  # each of those is compiled
    results = Counter(each.result for each in class_of(topic, size))
    assert max(results.values()) <= size // 4, results


def test_page_expansion_agrees_with_lab_2():
    negotiate = solution("negotiate")
    practice = [sheets.for_practice("page-expansion", seed) for seed in range(30)]
    for problem in (*class_of("page-expansion", 10), *practice):
        text = "\n".join(problem.question)
        blocks = {
            n: (int(a, 0), int(b, 0), False)
            for n, a, b in re.findall(r"(\w): (\w+)\.\.(\w+)", text)
        }
        pages = negotiate(int(re.search(r"holds (\w+)", text)[1], 0), list(blocks.values()))
        moved = pages and ", ".join(n for n, block in blocks.items() if block[0] in range(*pages))
        assert problem.result == (moved or "refused")


def outline(statements):
    """As labs 5 and 6 have a function. `i` changes on each trip."""
    blocks, label, number = {"p": ([], ["0"])}, "p", 0
    for at, statement in enumerate(statements):
        if at:
            label = str(at - 1)
            blocks[label] = ([], [str(at)])
        if statement.startswith("if"):
            blocks[label][1].append(f"{label} then")
            blocks[label := f"{label} then"] = ([], [str(at)])
        for kind, address in guards.STATEMENTS[statement]:
            blocks[label][0].append(("guard", number, address, 4, kind))
            number += 1
    changing = [("define", e) for e in ("a[i]", "b[i]", "a[b[i]]", "b[2 * i]")]
    blocks[str(len(statements) - 1)] = (changing, ["0", "x"])
    return blocks | {"x": ([], [])}, [("p", "0", [each for each in blocks if each != "p"])]


def test_guard_placement_agrees_with_labs_5_and_6():
    redundant, hoist = solution("redundant"), solution("hoist")
    practice = [sheets.for_practice("guard-placement", seed) for seed in range(40)]
    for problem in (*class_of("guard-placement", 60), *practice):
        lines = (line[5:].strip() for line in problem.question)
        blocks, loops = outline([each for each in lines if each in guards.STATEMENTS])
        removed, hoisted = set(redundant(blocks)), set(hoist(blocks, loops))
        fates = dict(enumerate(problem.result.split(", ")))
        assert {n for n in fates if fates[n] == "removed"} == removed
        assert {n for n in fates if fates[n] == "hoisted"} == hoisted - removed
        conditional = (step[1] for label in blocks if "then" in label for step in blocks[label][0])
        assert all(fates[each] in ("untouched", "removed") for each in conditional)


def test_tlb_reach_agrees_with_its_own_reasoning():
    for problem in class_of("tlb-reach", 20):
        entries, pages = map(int, re.findall(r"(\d+) pages", problem.answer[0]))
        passes = int(re.search(r"(\d) times", problem.question[2])[1])
        assert problem.result.endswith(f" {pages * (passes if pages > entries else 1)} misses")


def test_a_class_gets_sheets_and_keys_apart(cli):
    Path("r.csv").write_text(
        'Student,ID\nPoints Possible,\n"Ng, Zoë",1\n"Ng, Zoë",2\n../x,3\n', "utf-8"
    )
    command = "lab", "quiz", "plb-tags,replacement", "--roster", "r.csv", "--secret"
    assert cli(*command, "a")[0] == cli(*command, "a")[0] == 0
    written = {each.name: each.read_text("utf-8") for each in Path("quiz/sheets").iterdir()}
    assert len(set(written.values())) == 3 and not any("Answer" in e for e in written.values())
    assert all(Path("quiz/keys", name).read_text("utf-8").count("Answer:") == 2 for name in written)
    assert "is different" in cli(*command, "b")[2]
    assert cli("lab", "quiz", "replacement", "--solve")[1].startswith(cli("lab", "quiz", "rep")[1])
