"""`tui --web`, in a real browser, behind a proxy: `make pages`."""

import re
import select
import shutil
import socket
import socketserver
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread

import pytest

from carat_sim.debugger import open_recording

pytestmark = pytest.mark.browser


PREFIX = "/proxy/of/mine/"


@contextmanager
def proxy_to(port):
    """Yields its address. It passes on only what is under its prefix, as a forwarded port does."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as server:
                ends = {self.request: server, server: self.request}
                while data := (end := select.select(ends, [], [])[0][0]).recv(1 << 16):
                    if end is self.request and re.match(b"(GET|PUT) /", data):
                        if not data[4:].startswith(PREFIX.encode()):
                            return
                        data = data.replace(PREFIX.encode(), b"/", 1)
                    ends[end].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as proxy:
        proxy.daemon_threads = True
        Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{proxy.server_address[1]}{PREFIX}"
        proxy.shutdown()


@pytest.fixture
def address(tmp_path):
    (tmp_path / "mine.c").write_text("int main(void) {\n return 3;\n}\n")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "frontends.cli", "tui", "mine.c", "--web", "--port", str(port)]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as server:
        try:
            while b"Ctrl+C" not in (line := server.stdout.readline()):
                assert line
            with proxy_to(port) as proxied:
                yield proxied
        finally:
            server.terminate()


@pytest.fixture
def served(address):
    """A page of the UI, which has been given no click, and all that its terminal has been sent."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, sent, asked = browser.new_page(viewport={"width": 1280, "height": 720}), [], []
        page.on("request", lambda request: asked.append(request.url))
        page.on("websocket", lambda ws: ws.on("framereceived", lambda data: sent.append(data)))
        page.on("websocket", lambda ws: asked.append(ws.url))
        page.goto(f"http://{address}")
        wait_for(page, sent, "Source")
        yield page, sent
        assert all(address in each for each in asked)


def wait_for(page, sent, text):
    deadline = time.monotonic() + 60
    while text.encode() not in b"".join(each for each in sent if isinstance(each, bytes)):
        assert time.monotonic() < deadline, text
        page.wait_for_timeout(100)
    page.wait_for_timeout(500)


def test_keys_work_at_once_and_a_recording_is_downloaded(served, tmp_path):
    page, sent = served
    page.keyboard.press("c")
    wait_for(page, sent, "exit 3")
    page.keyboard.press(":")
    wait_for(page, sent, "Search")
    page.keyboard.type("save recording")
    page.wait_for_timeout(1500)
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    assert open_recording(Path(download.value.path()).read_bytes()).status == 3
    assert not list(tmp_path.glob("*.caratrec"))

    sent.clear()
    page.on("dialog", lambda dialog: dialog.accept())
    page.set_input_files("#open input", download.value.path())
    page.wait_for_url("**/?recording=*")
    sent.clear()
    wait_for(page, sent, "exit 3")


@pytest.mark.skipif(not shutil.which("geckodriver"), reason="it drives Firefox")
def test_firefox_downloads_a_recording_with_pop_ups_blocked(address, tmp_path):
    from selenium import webdriver
    from selenium.webdriver.support.wait import WebDriverWait

    (folder := tmp_path / "downloads").mkdir()
    options = webdriver.FirefoxOptions()
    options.add_argument("--headless")
    options.set_preference("dom.disable_open_during_load", True)
    options.set_preference("dom.popup_allowed_events", "")
    options.set_preference("browser.download.folderList", 2)  # the next one
    options.set_preference("browser.download.dir", str(folder))
    service = webdriver.FirefoxService(shutil.which("geckodriver"))
    with webdriver.Firefox(options, service) as browser:
        browser.get(f"http://{address}")
        until = WebDriverWait(browser, 60).until
        until(lambda _: browser.find_elements("css selector", "body.-first-byte"))
        for keys in ("", "c", ":", "save recording", webdriver.Keys.ENTER):
            webdriver.ActionChains(browser).send_keys(keys).pause(3).perform()
        (saved,) = until(lambda _: [e for e in folder.glob("*.caratrec") if e.stat().st_size])
    assert open_recording(saved.read_bytes()).status == 3


def test_a_click_on_the_key_bar_presses_the_key(served):
    page, sent = served
    screen = page.locator(".xterm-screen").bounding_box()
    page.mouse.click(screen["x"] + 200, screen["y"] + screen["height"] - 8)  # "c continue"
    wait_for(page, sent, "exit 3")


def test_a_reload_warns_and_then_shows_the_compilers_message(served, tmp_path):
    page, sent = served
    page.keyboard.press("s")
    (tmp_path / "mine.c").write_text("int main(void) { oops }")
    warnings = []
    page.on("dialog", lambda dialog: (warnings.append(dialog.type), dialog.accept()))
    page.reload()
    wait_for(page, sent, "undeclared identifier")
    assert warnings == ["beforeunload"]
