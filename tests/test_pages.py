"""The pages of `compare` and `reproduce`, in a real browser: `make pages`."""

import shutil
from xml.etree import ElementTree

import pytest

from frontends.cli.main import main

pytestmark = pytest.mark.browser
COMMANDS = {
    "comparison": "compare example:tree --backend carat,paging --sweep paging.tlb_entries=4,8,16,64",
    "report": "reproduce --quick mmp-zero-copy dvm-tables toast-transitions",
}


@pytest.fixture(scope="module", params=COMMANDS)
def page(request, tmp_path_factory):
    from playwright.sync_api import sync_playwright

    path = tmp_path_factory.mktemp("pages") / "page.html"
    assert main([*COMMANDS[request.param].split(), "-o", str(path)]) == 0
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        opened = browser.new_page(viewport={"width": 390, "height": 800}, offline=True)
        opened.goto(path.as_uri())
        yield opened
        browser.close()


def test_nothing_runs_off_a_narrow_screen(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    for part in page.locator("svg, .verdict, .claim h3, .finding").all():
        box = part.bounding_box()
        assert 0 <= box["x"] < box["x"] + box["width"] <= 390
    assert all(each.bounding_box()["height"] < 800 for each in page.locator(".claim").all())


def test_plots_are_drawn_in_print_and_tables_keep_their_headings(page):
    page.emulate_media(media="print")
    plots = page.locator("svg").all()
    assert plots and all(each.is_visible() and each.locator("path").count() > 3 for each in plots)
    assert page.locator("table > thead").count() == page.locator("table").count()
    assert not page.locator("button").first.is_visible() and page.pdf().startswith(b"%PDF")
    page.emulate_media(media="screen")


def test_a_plot_can_be_saved(page):
    with page.expect_download() as download:
        page.locator("button").first.click()
    assert ElementTree.parse(download.value.path()).getroot().tag.endswith("svg")
