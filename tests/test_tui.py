"""Real keys, pressed in the real UI. `UPDATE_SCREENS=1 pytest tests/test_tui.py` redraws the snapshots."""

import asyncio
import os
import re
from pathlib import Path

import pytest

from carat_sim import Config
from carat_sim.debugger import Moment, Session, open_recording
from frontends.cli import tui
from frontends.cli.main import _parse
from tests.support import load_file, load_text
from visualize import move_page
from visualize.picture import dot
from visualize.tui.app import CaratSim
from visualize.tui.tour import CHAPTERS

SCREENS = Path(__file__).parent / "screens"
NASTY = "[bold]<script>\x1b[31m"


class User:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    async def press(self, keys, waits=True):
        for key in keys.split():
            await self.pilot.press(key)
            if waits:
                await self.app.workers.wait_for_complete()
        return self.screen

    async def command(self, title):
        commands = self.app.get_system_commands(self.app.screen)
        next(each for each in commands if each.title == title).callback()
        await self.pilot.pause()

    async def click(self, text):
        y, line = next(each for each in enumerate(self.screen.split("\n")) if text in each[1])
        await self.pilot.click(offset=(line.index(text), y))
        await self.pilot.pause()
        await self.app.workers.wait_for_complete()

    @property
    def screen(self):
        return "\n".join(s.text.rstrip() for s in self.app.screen._compositor.render_strips())


def using(session, size=(80, 24), **options):
    def drive(script):
        async def main():
            app = CaratSim(session, **options)
            async with app.run_test(size=size) as pilot:
                await pilot.pause()
                await script(User(app, pilot))

        asyncio.run(main())

    return drive


@pytest.mark.parametrize("size", [(80, 24), (160, 50)], ids=lambda size: "{}x{}".format(*size))
def test_every_view_looks_as_it_did(size):
    @using(CHAPTERS[0].session(), size)
    async def _(user):
        views = ("1", "2", "3", "4", "5", "6", "7", "8", "9", "m s s s s s", "plus")
        drawn = "\n\n".join([await user.press(keys) for keys in views]) + "\n"
        path = SCREENS / "{}x{}.txt".format(*size)
        if os.environ.get("UPDATE_SCREENS"):
            path.write_text(drawn, encoding="utf-8")
        assert drawn == path.read_text(encoding="utf-8")


def test_a_move_patches_memory_one_slot_at_a_time_and_back():
    session = CHAPTERS[0].session()

    def head():
        return int.from_bytes(session.memory.bytes_at(0x10000, 8), "little")

    @using(session)
    async def _(user):
        await user.press("m s s s")
        assert (session.move.phase, head()) == ("find", 0x17000)
        await user.press("s")
        assert head() == session.move.target.start
        await user.press("S")
        assert head() == 0x17000
        await user.press("n n n n")
        await user.click("continue")
        assert (session.status, session.transcript) == (0, b"the ring is closed\n10\n20\n30\n10\n")
        await user.click("◆")
        assert session.move.phase == "request"


def test_the_tour_shows_what_each_chapter_promises():
    @using(None, examples={})
    async def _(user):
        assert "Patch escapes 1/4" in await user.press("enter m s s s s")
        assert "so the move grows" in re.sub(r"[\s┃]+", " ", await user.press("t m s s"))
        assert re.search(r"copy.balance .* STALE", await user.press("t n n n n n n"))
        assert "protection fault" in await user.press("c")
        assert "buckets[(uintptr_t)key % 7] = key;" in await user.press("t s s")
        assert "1 shootdown" in await user.press("t m s s")
        assert re.search(r"moves +3,024 +█", await user.press("s 7"))
        screen = await user.press("t m s s s s s s s s s s")
        assert "Patch escapes" in screen and re.search(r"0x12000 +0x1", screen)
        assert re.findall(r"this move: ([\d,]+)", screen)[1:] == ["4,029"]
        assert "Start here" in await user.press("t")


def test_the_straddler_is_on_show_in_a_short_window():
    @using(CHAPTERS[1].session(), (142, 40))
    async def _(user):
        assert "crosses a page's edge" in await user.press("m s s")


@pytest.mark.parametrize("size", [(80, 24), (142, 34)])
def test_the_picture_marks_each_patch_and_stays_in_front(size):
    session = Session(load_file("example:list"))
    session.break_at("list.c", 27)

    @using(session, size)
    async def _(user):
        screen = await user.press("c 3")
        assert re.search(r"first +0x17000●─+▶│next", screen) and "null" in screen
        assert len(re.findall("○0x", await user.press("m s s s"))) == 9
        for done in range(9):
            screen = await user.press("s")
            assert (screen.count("✓0x"), screen.count("▶0x")) == (done, 1)
        assert (await user.press("s s s s")).count("✓0x") == 9 and not session.move


def test_w_watches_a_local_that_is_in_a_register():
    session = Session(load_file("example:ring"))
    session.break_at("ring.c", 18)

    @using(session)
    async def _(user):
        await user.press("c b v w c")
        assert "changed last from 0x0 to 0x17000" in user.screen


def test_input_a_fault_and_stepping_back_from_it():
    session = Session(load_text('int main(void) { long n;\nscanf("%ld", &n);\nreturn *(int *)n; }'))

    @using(session, until="fault")
    async def _(user):
        assert "waiting for input" in user.screen
        assert "null pointer" in await user.press("4 enter c")
        assert "null pointer" not in await user.press("S")
        assert (session.status, session.code.location.line) == (None, 3)


def test_a_breakpoint_set_while_running_stops_an_endless_loop():
    session = Session(load_text("volatile int x;\nint main(void) {\nfor (;;) {\nx++;\nx--; } }"))

    @using(session)
    async def _(user):
        assert "running" in await user.press("c", waits=False)
        await user.press("space")
        paused = session.moment
        await user.pilot.pause(0.05)
        assert session.moment == paused > Moment(0)
        await user.press("c", waits=False)
        await user.press("b")
        assert session.stopped_by == "breakpoint"


def test_selecting_protecting_and_saving(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ring.caratrec").write_text("someone's work")
    session = CHAPTERS[0].session()

    @using(session, (160, 50))
    async def _(user):
        await user.click("item#7")
        assert "▶ item#7" in await user.press("4")
        await user.command("Protect: none")
        await user.press("c")
        assert session.status == 139
        for title in ("Save recording", "Export screen", "Export pointer graph"):
            await user.command(title)

    assert (tmp_path / "ring.caratrec").read_text() == "someone's work"
    assert open_recording((tmp_path / "ring-2.caratrec").read_bytes()).status == 139
    assert 'n6 -> n7 [label="item#6.next"]' in (tmp_path / "ring.dot").read_text()
    assert "<svg" in (tmp_path / "ring.svg").read_text(encoding="utf-8")


def test_guest_text_stays_text():
    quoted = NASTY.replace("\x1b", "\\033")
    source = f'int *p __asm__("{quoted}\\"") __attribute__((nodebug));\nint main(void) {{ p = malloc(4); puts("{quoted}"); sim_move(p); }} // {NASTY}'
    session = Session(load_text(source))

    @using(session, (160, 50), until="move")
    async def _(user):
        for keys in ("s s s s", "3", "4", "8", "plus w"):
            screen = await user.press(keys)
            assert screen.count("[bold]<script>␛[31m") >= 2 and "\x1b" not in screen

    page = move_page.as_html(session)
    assert page.count("<script>") == 1 and "[bold]&lt;script&gt;" in page
    assert '[31m\\"' in dot.as_dot(session.memory, None)


@pytest.mark.parametrize(
    "backend, shown",
    [("paging", "TLB hit"), ("mmp", "Domains against addresses"), ("dvm", "validation cache")],
)
def test_the_back_end_view(backend, shown):
    session = Session(load_file("example:ring"), Config(backend=backend))
    session.go_to(Moment(50))

    @using(session, (160, 50))
    async def _(user):
        assert shown in await user.press("6 z")


def test_variables_open_and_an_expression_can_be_shown_or_watched():
    session = Session(load_file("example:ring"))
    session.break_at("ring.c", 17, "i == 2")

    @using(session)
    async def _(user):
        await user.press("c v right")
        assert "struct item *" in user.screen and "value" in user.screen
        await user.press("p i asterisk 7 enter")
        assert any("i*7" in line and "14" in line for line in user.screen.split("\n"))
        await user.press("p o o p s enter")
        assert "no 'oops' here" in list(user.app._notifications)[-1].message
        await user.press("W h e a d minus greater_than_sign n e x t enter c")
        assert "changed head->next from 0x0 to 0x" in user.screen


def test_a_run_can_start_again_otherwise_and_its_source_outlasts_it():
    @using(
        Session(load_file("example:overflow"), Config(settings={"check.memory": "off"})),
        examples={"hello": ""},
    )
    async def _(user):
        await user.press("c 1 right")
        assert (
            "exit 0" in user.screen and "│" not in user.screen.split("\n")[2] and "…" in user.screen
        )
        user.app._ask_for_setting(user.app.screen)
        await user.pilot.pause()
        user.app.screen.query_one("Input").value = "kernel.patcher=evil.py:f"
        await user.press("enter")
        assert "plug-in" in user.screen
        user.app.screen.query_one("Input").value = "carat.regions=allocation"
        await user.press("enter")
        await user.press("c")
        assert "protection fault" in user.screen
        await user.press("t")
        assert "Start here" in user.screen


def test_no_line_of_the_ir_is_garbled():
    session = Session(load_file("example:list"))
    assert all(line.text.count("{") == line.text.count("}") for line in session.code.listing()[1])


@pytest.mark.parametrize("name", ["stale", "overflow"])
def test_the_menu_opens_an_example_with_what_it_needs(name):
    session = tui._example(_parse(["tui"]), name)
    session.step("breakpoint")
    assert session.status == 139


def test_choosing_twice_in_the_menu_opens_once():
    @using(None, examples={"hello": ""}, open_example=lambda _: Session(load_file("example:hello")))
    async def _(user):
        menu = user.app.screen.query_one("OptionList")
        menu.highlighted = 1
        menu.action_select()
        menu.action_select()
        await user.press("c")
        assert "exit 0" in user.screen
