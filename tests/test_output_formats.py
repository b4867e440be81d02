"""The name after `-o` chooses a format, and never holds another."""

from pathlib import Path

import pytest


@pytest.mark.parametrize(
    "name, start",
    [
        ("plot.png", b"\x89PNG"),
        ("plot.pdf", b"%PDF"),
        ("plot.JPEG", b"\xff\xd8"),
        ("page.htm", b"<!"),
        ("table", b"\n  "),
    ],
)
def test_a_files_name_chooses_its_format(cli, name, start):
    assert cli("compare", "example:hello", "--backend", "none", "-o", name)[0] == 0
    assert Path(name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    "command",
    [
        "compare example:hello -o a.xlsx",
        "compare example:hello -o a.md",
        "reproduce -o a.gif",
        "explore example:hello -o a.json",
    ],
)
def test_a_name_that_promises_another_format_is_refused(cli, command):
    status, _, err = cli(*command.split())
    assert status == 2 and "end" in err and not list(Path().glob("a.*"))
