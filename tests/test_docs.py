"""The manual says what the product does."""

import argparse
import re
from pathlib import Path

import pytest

from audition.cli.arguments import build_parser
from audition.settings import USER_ONLY, Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_every_setting_is_described_and_marked():
    rows = re.findall(r"^\| `(\w+)`( †)? \|", (ROOT / "docs/settings.md").read_text(), re.M)
    assert {name: bool(mark) for name, mark in rows} == {name: name in USER_ONLY for name in Settings.__struct_fields__}


def test_every_command_and_option_is_described():
    manual = "".join(page.read_text() for page in PAGES)
    commands = next(action for action in build_parser()._actions if isinstance(action, argparse._SubParsersAction))
    for name, parser in commands.choices.items():
        assert f"| `audition {name}" in manual
        for action in parser._actions:
            if action.option_strings and action.help != argparse.SUPPRESS:
                assert any(option in manual for option in action.option_strings), action.option_strings


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([\w./-]+)(?:#([\w-]+))?\)", page.read_text()):
        content = (page.parent / file).read_bytes().decode(errors="replace")
        headings = [
            re.sub(r"[^\w-]", "", each.replace(" ", "-")) for each in re.findall(r"(?m)^#+ (.+)", content.lower())
        ]
        assert not anchor or anchor in headings
