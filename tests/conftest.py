import os
import signal
import sys
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from frontends.cli.main import main

HELLO = (
    '#include <stdio.h>\nint main(int n, char **v) { printf("hi %s\\n", v[n - 1]); return 3; }\n'
)
_COMMON = {
    "derandomize": True,
    "deadline": None,
    "database": None,
    "suppress_health_check": list(HealthCheck),
}
settings.register_profile("quick", max_examples=15, **_COMMON)
settings.register_profile("sweep", max_examples=400, **_COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    seen = Counter()
    for item in items:
        if (share := item.get_closest_marker("one_in")) and not item.get_closest_marker("sweep"):
            if seen[item.function] % share.args[0]:
                item.add_marker(pytest.mark.sweep)
            seen[item.function] += 1


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """No test reads or writes the user's own cache and keys."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(
            "CARAT_SIM_CACHE",
            str(
                tmp_path_factory.getbasetemp().parent / "cache"
                if "PYTEST_XDIST_WORKER" in os.environ
                else tmp_path_factory.mktemp("cache")
            ),
        )
        patch.setenv("CARAT_SIM_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_works():
    """A background job ignores SIGINT, and so would the commands that tests interrupt."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent.parent))
    monkeypatch.setattr(sys, "stdin", None)
    Path("hello.c").write_text(HELLO)

    def call(*arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        return (status, *capfd.readouterr())

    return call
