import re
import runpy
from pathlib import Path

import pytest
import typer

from pricewire.cli.app import app
from pricewire.core.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def test_the_references_are_current():
    for path, text in runpy.run_path(str(ROOT / "docs/reference/generate.py"))["pages"]():
        assert path.read_text("utf-8") == text, "run `make docs`"


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@each_page
def test_the_settings_and_commands_that_are_named_exist(page):
    text = page.read_text("utf-8")
    variables = {name.lower() for name in re.findall(r"PRICEWIRE_([A-Z_]*[A-Z])\b", text)}
    assert variables <= {*Settings.model_fields, "config", "services_dir"}
    commands = set(re.findall(r"(?:^|`|\$ )pricewire ([a-z-]+)", text, re.MULTILINE))
    assert {name for name in commands if not name.startswith("--")} <= set(typer.main.get_command(app).commands)
