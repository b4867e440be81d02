"""A seed keeps its question. A class's sheets cannot be guessed, and agree with the labs."""

import json
import re
import zipfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree
from zlib import crc32

import pytest
from bs4 import BeautifulSoup

from exercises.quizzes import banks, guards, sheets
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


def numbers_in(problem):
    return [int(each, 0) for each in re.findall(r"\b(?:0x\w+|\d+)", " ".join(problem.question))]


def test_a_page_table_s_size_is_that_of_the_tables_that_its_pages_need():
    for problem in class_of("page-table-size", 20):
        bits, page, _, *ends, levels = numbers_in(problem)
        pages = {
            n for low, high in zip(ends[::2], ends[1::2], strict=True) for n in range(low, high + 1)
        }
        tables = {
            (level, n // (page // 8) ** level) for n in pages for level in range(1, levels + 1)
        }
        assert [each.answer for each in problem.blanks] == [8 * 2**bits // page, page * len(tables)]


def test_access_time_is_the_mean_over_a_million_accesses():
    for problem in class_of("access-time", 20):
        memory, misses, levels, faults, disk = numbers_in(problem)
        total = 10**6 * memory + 10**4 * misses * levels * memory + faults * disk * 10**6
        assert float(problem.blanks[0].answer) == pytest.approx(total / 10**6)


def test_segments_agree_with_lab_19():
    exec(reference("segment").replace("OFFSET_BITS = 20", "OFFSET_BITS = 12"), names := {})
    for problem in class_of("segments", 20):
        rows = (line.split() for line in problem.question[3:6])
        table = {int(n): (int(b, 0), int(s, 0), False, p != "read") for n, b, s, p in rows}
        accesses = (line.split() for line in problem.question[7:])
        found = (names["translate"](table, int(at, 0), kind == "write") for kind, at in accesses)
        assert problem.result == ", ".join(hex(each) if each else "fault" for each in found)


def test_fragmentation_agrees_with_a_plain_list_of_holes():
    for problem in class_of("fragmentation", 30):
        numbers = numbers_in(problem)
        holes, places = [numbers[at : at + 2] for at in range(0, 10, 2)], []
        for size in numbers[10:]:
            fits = [each for each in holes if each[1] - each[0] >= size]
            if "best" in problem.question[3]:
                fits.sort(key=lambda each: each[1] - each[0])
            places.append(str(fits[0][0]) if fits else "none")
            for hole in fits[:1]:
                hole[0] += size
        sizes = [end - start for start, end in holes]
        assert [each.answer for each in problem.blanks] == [*places, sum(sizes), max(sizes)]


def test_a_list_of_topics_needs_no_roster(cli):
    status, out, _ = cli("lab", "quiz", "segments, access-time", "--seed", "3", "--solve")
    assert status == 0 and out.count("Answer:") == 2 and "2. access-time" in out
    assert sheets.for_practice("access-time", 3).result in out


def exported(cli, kind):
    assert cli("lab", "quiz", "--format", kind, "--secret", "s", "--variants", "2")[0] == 0
    return [
        each for problems in banks.bank(list(sheets.TOPICS), "s", 2).values() for each in problems
    ]


def test_a_bank_for_moodle_has_each_question_s_text_and_answers(cli):
    problems = exported(cli, "moodle")
    questions = ElementTree.parse("quiz.xml").findall("question[@type='cloze']/questiontext/text")
    for question, problem in zip(questions, problems, strict=True):
        gaps = re.findall(r"\{(.*?)\}", question.text)
        assert [e.split("~")[0] for e in gaps] == [
            f"1:SHORTANSWER:={e.answer}" for e in problem.blanks
        ]
        assert BeautifulSoup(question.text, "html.parser").pre.text == "\n".join(problem.question)
    status, _, err = cli("lab", "quiz", "segments", "--format", "moodle")
    assert status == 2 and "--secret" in err


def test_a_bank_for_canvas_has_a_response_for_each_blank(cli):
    problems = exported(cli, "qti")
    with zipfile.ZipFile("quiz.zip") as package:
        name = (
            ElementTree.fromstring(package.read("imsmanifest.xml")).find(".//{*}file").get("href")
        )
        items = ElementTree.fromstring(package.read(name)).findall(".//{*}item")
    for item, problem in zip(items, problems, strict=True):
        gaps = re.findall(r"\[(.*?)\]", item.findtext("{*}presentation/{*}material/{*}mattext"))
        for gap, blank in zip(gaps, problem.blanks, strict=True):
            right = item.findtext(f".//{{*}}varequal[@respident='response_{gap}']")
            label = item.find(f".//{{*}}response_label[@ident='{right}']")
            assert label.findtext(".//{*}mattext") == str(blank.answer)
