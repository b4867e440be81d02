"""Findings, conditions, watches and the dialogs, through the real UI."""

import pytest

from carat_sim import Config
from carat_sim.debugger import Pair, Session, open_recording
from frontends.cli import tui
from frontends.cli.main import _parse
from tests.support import PROGRAMS, load_file, load_text
from tests.test_tui import using
from visualize.tui.tour import CHAPTERS

SOURCE = """struct item { struct item *next; double weight; char code[6]; }; int sum;
int main(void) { struct item *item = calloc(1, sizeof *item); int level = 1; double *scale = calloc(3, 8);
    puts("start");
    level = 7;
    item->weight = 2.5; scale[0] = 1.25;
    memcpy(item->code, "ab\\0cd", 6);
    if (scanf("%d", &sum) == 1) printf("got %d\\n", sum + level);
    free(item); free(scale);
    return 0;
}"""
WIDE = 160, 50


def at_line(line, **options):
    session = Session(load_text(SOURCE), Config(**options))
    session.break_at("test.c", line)
    session.step("breakpoint")
    session.clear("test.c", line)
    return session


async def answer(user, keys, text):
    await user.press(keys)
    user.app.screen.query_one("Input").value = text
    return await user.press("enter")


async def run_command(user, title):
    commands = user.app.get_system_commands(user.app.screen)
    user.app.call_later(next(each for each in commands if each.title == title).callback)
    await user.pilot.pause(0.05)
    await user.app.workers.wait_for_complete()
    await user.pilot.pause()


def notices(user):
    return " ".join(each.message for each in user.app._notifications)


def error(name):
    return Session(load_file(PROGRAMS / "errors" / name))


def test_a_finding_stops_the_run_and_one_key_goes_to_its_cause():
    @using(error("freed_by_shallow_copy.c"))
    async def _(user):
        screen = await user.press("c")
        assert "warning: use-after-free" in screen and "g goes back to its cause" in screen
        assert "✗0x" in await user.press("3")
        screen = await user.press("g 1")
        assert "This line frees the block" in screen
        assert "free(original" in next(each for each in screen.split("\n") if "▶" in each)


@pytest.mark.parametrize(
    "name, keys, mark",
    [
        ("uninit_heap_branch.c", "c 3", "[0].frame     ░"),
        ("uninit_heap_branch.c", "c plus", "░░ ░░"),
        ("returned_local_buffer.c", "c 3", "returned"),
        ("leak_list_nodes.c", "c g n 3", "leaked node#"),
    ],
)
def test_the_picture_marks_what_is_wrong(name, keys, mark):
    @using(error(name), (100, 30))
    async def _(user):
        assert mark in await user.press(keys)


def test_a_condition_is_checked_when_it_is_set_and_says_if_it_fails_later():
    session = at_line(5)

    @using(session)
    async def _(user):
        await user.press("down")
        for wrong, words in (("levl > 1", "mean 'level'"), ("0 && item->wieght", "mean 'weight'")):
            await answer(user, "B", wrong)
            assert words in notices(user) and not session.conditions
            await user.press("down")
        await answer(user, "B", "item->next->weight > 1 / (level - 1)")
        assert list(session.conditions.values()) == ["item->next->weight > 1 / (level - 1)"]
        assert "cannot be worked out" in await user.press("c")
        assert "item->next->weight > 1" in await user.press("B")


def test_a_watch_names_the_line_that_wrote_and_stays_on_show():
    @using(at_line(3))
    async def _(user):
        await answer(user, "W", "level")
        assert "Line 4 changed level from 1 to 7." in await user.press("c")
        await answer(user, "W", "item->code")
        assert 'Line 6 changed item->code from "" to "ab\\000cd".' in await user.press("c 2 3")


@pytest.mark.parametrize("expression, value", [("item->weight", "2.5"), ("*scale", "1.25")])
def test_a_double_that_is_watched_from_memory_is_a_double(expression, value):
    session = at_line(3)
    address = session.evaluate(expression).address
    block = next(
        e for e in session.memory.blocks(0, 99) if e.address <= address < e.address + e.size
    )
    session.selection = block.id, address - block.address

    @using(session)
    async def _(user):
        assert f"from 0 to {value}." in await user.press("plus w c")


def test_the_list_shows_each_stop_and_removes_one_alone():
    session = at_line(3)
    session.break_at("test.c", 6, "level > 2")
    session.watch("sum"), session.watch("level")

    @using(session)
    async def _(user):
        screen = await user.press("L")
        assert all(e in screen for e in ("test.c:6 if level > 2", "watch sum", "watch level"))
        await user.press("down d escape")
        assert list(session.watches.values()) == ["level"] and session.conditions


@pytest.mark.parametrize("command", ["Back end: paging", "Side by side: mmp"])
def test_starting_again_keeps_the_watches_and_the_input(command):
    session = at_line(3)
    session.watch("sum")
    session.step("breakpoint")
    session.type("35\n")

    @using(session)
    async def _(user):
        await run_command(user, command)
        assert user.app.screen.session is not session
        assert "changed sum from 0 to 35" in await user.press("c")
        await user.press("c")
        assert all(each.transcript.endswith(b"35\ngot 42\n") for each in user.app.screen.sessions)


def test_side_by_side_has_every_key_and_saves(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pair = Pair(at_line(3), at_line(3, backend="paging"))

    @using(pair, WIDE)
    async def _(user):
        assert (await answer(user, "p", "level + 40")).count("41") >= 2
        await answer(user, "W", "item->weight")
        assert "changed item->weight" in await user.press("c")
        await answer(user, "B", "level == 7")
        await user.press("2 w")
        assert pair.right.conditions and len(pair.right.watchpoints) == 2
        assert "Source" not in await user.press("z")
        assert "with cycles" in await user.press("z H")
        await user.command("Save recording: right")
        assert open_recording((tmp_path / "test.caratrec").read_bytes()).backend == "paging"


def test_after_the_exit_the_last_line_is_marked_and_one_step_back():
    session = Session(load_text(SOURCE), stdin=b"1")

    @using(session, WIDE)
    async def _(user):
        assert " > 9" in await user.press("c")
        await user.press("N")
        assert session.code.location.line == 9


def test_the_tour_tells_its_two_pointers_apart():
    for size in WIDE, (80, 24), (60, 24):

        @using(CHAPTERS[2].session(), size)
        async def _(user):
            rows = [each for each in (await user.press("3")).split("\n") if "0x17000●" in each]
            assert len(rows) == 2 and "│orig" in rows[0].replace("║", "│") and "copy." in rows[1]


@pytest.mark.parametrize("chapter", [0, 1, 4])
@pytest.mark.parametrize("rows", [36, 40, 44])
def test_a_box_that_is_on_show_has_its_name(chapter, rows):
    @using(CHAPTERS[chapter].session(), (150, rows))
    async def _(user):
        pane = user.app.screen.query_one("#pointers")
        shown = "\n".join(each.plain for each in pane.lines(*pane.content_size))
        top = pane._corner[1]
        for key, place in pane._scene.places.items():
            if place.y < top + 3 and top < place.bottom - 1 and place.right < pane.size.width:
                assert pane._scene.boxes[key].title in shown


def test_a_page_fault_comes_before_the_updates_that_it_causes():
    session = Session(
        load_text("int main(void) { *(char *)malloc(9999) = 1; }"), Config(backend="paging")
    )

    @using(session, WIDE)
    async def _(user):
        screen = await user.press("s s 6")
        assert screen.index("TLB miss") < screen.index("page fault") < screen.index("table update")


def test_the_setting_box_lists_completes_and_refuses_in_place():
    @using(at_line(3))
    async def _(user):
        await user.command("Setting")
        assert "carat.regions=coarse" in await user.press("c a r a t full_stop r e g")
        assert "carat.regions=allocation" in await user.press("tab a")
        assert "unknown setting 'zzz'" in await answer(user, "", "zzz=1")
        await answer(user, "", "memory=1M")
        assert user.app.screen.session.memory.size == 1 << 20


def test_the_menu_chooses_the_back_end_and_the_level():
    options = _parse(["tui"])

    @using(None, examples={"ring": ""}, open_example=lambda *a, **k: tui._example(options, *a, **k))
    async def _(user):
        assert "back end: paging   o level: -O0" in await user.press("b b b o o")
        await user.press("down enter")
        session = user.app.screen.session
        assert session.backend == "paging"
        assert "alloca" in session.program.ir


def test_quitting_asks_only_if_something_would_be_lost(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    @using(at_line(3))
    async def _(user):
        assert "Not saved" in await user.press("b q")
        await user.press("n")
        assert user.app.is_running
        await user.command("Save recording")
        await user.pilot.press("q")
        await user.pilot.pause()
        assert user.app._exit
