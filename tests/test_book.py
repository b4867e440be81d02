"""The book says what the simulator does today, and its site and notebook views can be built."""

import re
import subprocess
import sys

import pytest
from bs4 import BeautifulSoup

import carat_sim
from carat_sim.debugger import Session
from exercises.catalogue import all_labs
from exercises.quizzes.sheets import TOPICS
from publishing import chapters
from publishing.listings import ROOT
from tests.support import load_file, load_text, run
from visualize import move_page

CHAPTERS = pytest.mark.parametrize("chapter", chapters.chapters(), ids=lambda path: path.stem)


@CHAPTERS
def test_nothing_is_stale(chapter):
    for path, text in chapters.refreshed(chapter).items():
        assert path.read_text(encoding="utf-8") == text, f"{path.name} is stale: run `make book`"


def test_a_wrong_number_or_claim_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("It has <!--=run('bytes.c').output.count(10)-->7<!--/--> lines, and {{2**10}}.")
    assert re.findall(r"-->([\d,]+)<", chapters.refreshed(page)[page]) == ["8", "1,024"]
    page.write_text("<!-- let: assert run('null.c').status == 0 -->")
    with pytest.raises(AssertionError):
        chapters.refreshed(page)


@CHAPTERS
def test_a_chapter_types_no_listing_and_names_real_labs_and_quizzes(chapter):
    text = chapter.read_text(encoding="utf-8")
    typed = re.sub(r"<!-- show: .*?<!-- end -->", "", text, flags=re.DOTALL)
    assert set(re.findall(r"```(\w+)", typed)) <= {"sh"}
    assert not re.search(r"^<!--=", text, re.MULTILINE), "Markdown would take that line for HTML"
    numbers = {lab.name: str(lab.number) for lab in all_labs()}
    assert all(numbers[name] == n for n, name in re.findall(r"[Ll]ab (\d+), `(\w+)`", text))
    assert all(set(e.split(",")) <= set(TOPICS) for e in re.findall(r"lab quiz (\S+)", text))


def test_the_site_needs_no_network_and_has_no_broken_link(tmp_path):
    site = tmp_path / "site"
    subprocess.run([sys.executable, "-m", "publishing.site", site], cwd=ROOT, check=True)
    assert len(list(site.glob("book/*-slides.html"))) == len(chapters.chapters())
    assert "shootdown" in (site / "searchindex.js").read_text(encoding="utf-8")
    for page in (*site.glob("book/*.html"), site / "index.html"):
        for link in re.findall(r'(?:src=|<link [^>]*href=)"([^"#?]+)', page.read_text("utf-8")):
            assert (page.parent / link).exists(), f"{page.name}: {link}"
    assert "<iframe" in (site / "book" / "10-moving.html").read_text(encoding="utf-8")


def cells(shown):
    page = BeautifulSoup(shown._repr_html_(), "html.parser")
    return [[cell.text for cell in row("td")] for row in page("tr")], page


def test_statistics_and_a_comparison_show_themselves():
    program = load_file("example:tree")
    stats = run(program).stats()
    assert ["loads", f"{stats['loads']:,}"] in cells(stats)[0]
    compared = carat_sim.compare(program, ["none", "segments"], sweep={"move_every": [500, 900]})
    rows, page = cells(compared)
    totals = {f"{each['stats']['cycles']['total']:,}" for each in compared["runs"]}
    assert {row[2] for row in rows if row} == totals and page.svg


@pytest.mark.parametrize("backend", ["carat", "paging", "segments"])
def test_a_move_and_a_heap_show_themselves(backend):
    session = Session(load_file("example:ring"), carat_sim.Config(backend=backend))
    session.break_at("ring.c", 23)
    session.step("breakpoint")
    assert "item#8" in cells(session.diagram())[1].svg.text
    session.begin_move(session.memory.newest().address)
    while not session.move.finished:
        assert cells(session.move)[1].p.text
        session.step("phase")
    move, text = session.move, cells(session.move)[1].text
    assert hex(move.frames[0][1] if move.frames else move.target.start) in text


def test_a_program_s_text_stays_text_in_a_notebook():
    program = load_text('#line 1 "<b>.c"\nint main(void) { char *p = malloc(1); return p[1]; }')
    assert not cells(run(program).stats())[1].b and "<b>.c" in cells(run(program).stats())[1].text


@pytest.mark.parametrize("backend", ["carat", "paging", "segments", "dvm"])
def test_a_fork_can_be_exported_before_its_child_is_made(backend):
    session = Session(load_file("example:fork"), carat_sim.Config(backend=backend))
    session.step("move")
    assert "In the child" in move_page.as_html(session) and session.move.phase == "request"
