"""The pages of the docs, and the examples on them."""

import re
from pathlib import Path

from tests.support.cli import ROOT

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]


def blocks(page: Path, language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)


def example(page: str, language: str, holding: str = "") -> str:
    (found,) = [block for block in blocks(DOCS / page, language) if holding in block]
    return found
