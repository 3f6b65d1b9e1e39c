"""The docs say what the program does: their links lead somewhere, and the reference is current."""

import os
import re

from mycelium.cli import app
from tests.docs import reference
from tests.support.cli import ROOT
from tests.support.docs import DOCS, PAGES


def test_the_reference_is_the_help():
    assert (ROOT / "docs/commands.md").read_text() == reference.page(), reference.__doc__


def test_help_groups_every_command_and_a_wrong_guess_gets_a_pointer(cli):
    shown = cli("--help").out
    assert re.findall(r"^(\w[\w ]+):$", shown, re.MULTILINE) == ["Options", *app.TIERS]
    assert re.findall(r"^  ([a-z]+)  ", shown, re.MULTILINE) == list(app.MODULES)
    assert "Everyday:" in cli(code=2).err
    assert "did you mean `read`?" in cli("cat", "a.md", code=2).err


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    broken = []
    for page in PAGES:
        for target, anchor in re.findall(
            r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", re.sub(r"`[^`]*`", "", page.read_text())
        ):
            linked = page.parent / target if target else page
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor and linked.exists() else []
            slugs = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            if not linked.exists() or (anchor and anchor not in slugs):
                broken.append(f"{page.name}: {target}#{anchor}")
    assert broken == []
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"({os.path.relpath(page, ROOT)})" not in readme] == []


def test_the_design_page_places_every_module_of_the_large_folders():
    page = (DOCS / "mycelium-design.md").read_text()
    for folder in ("journal", "hosts"):
        table = page.partition(f"| Job | In `{folder}/` |")[2].partition("\n\n")[0]
        modules = {file.stem for file in (ROOT / "mycelium" / folder).glob("[!_]*.py")}
        assert set(re.findall(r"`(\w+)`", table)) == modules
