"""List the modules that Mycelium imports from outside itself, which are what PyInstaller has to freeze.

The list is rewritten only when it differs, so that make repeats the slow freeze only then.
"""

import ast
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def imported_by(source: Path) -> Iterator[str]:
    for node in ast.walk(ast.parse(source.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def is_module(name: str) -> bool:
    """Looks for files without importing a package, since the MCP SDK alone takes a second."""
    top, *rest = name.split(".")
    spec = find_spec(top)
    if not spec or not rest:
        return bool(spec)
    places = [Path(folder, *rest) for folder in spec.submodule_search_locations or []]
    return any(place.is_dir() or any(place.parent.glob(f"{place.name}.*")) for place in places)


def main(listing: Path) -> None:
    sources = [*ROOT.glob("mycelium/**/*.py"), *ROOT.glob("build/frozen/*.py")]
    names = {name for source in sources for name in imported_by(source) if name.split(".")[0] != "mycelium"}
    text = "".join(f"{name}\n" for name in sorted(names) if is_module(name))
    if not listing.exists() or listing.read_text() != text:
        listing.parent.mkdir(parents=True, exist_ok=True)
        listing.write_text(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
