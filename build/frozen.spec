# Freezes Python and our libraries: `pyinstaller frozen.spec -- NAME SCRIPT [LIST OF IMPORTS]`.
# Mycelium's own modules are laid on top by assemble.py, so that a change to them needs no new analysis.
import sys
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from PyInstaller.utils.hooks import collect_submodules, copy_metadata


def needed_by(wanted):
    """The distributions that a requirement brings, at any depth."""
    for line in metadata.requires(wanted.name) or []:
        needed = Requirement(line)
        if not needed.marker or any(needed.marker.evaluate({"extra": extra}) for extra in {"", *wanted.extras}):
            yield metadata.distribution(needed.name).name
            yield from needed_by(needed)


name, script, *listing = sys.argv[1:]
libraries = set(needed_by(Requirement("mycelium")))
imports, data = [], []
if listing:
    imports = Path(listing[0]).read_text().split() + collect_submodules("markdown_it")
    # Some libraries look up their own version or entry points, and these folders also hold their licences.
    data = [folder for library in sorted(libraries) for folder in copy_metadata(library)]

# Test tools and the semantic extra stay out, although a library would import them if it found them.
others = {module for module, owners in metadata.packages_distributions().items() if not libraries & set(owners)}
others = {module for module in others if module.isidentifier()} | {"mycelium"}
UNUSED = "_tkinter curses doctest pdb pydoc pydoc_data tkinter unittest".split()
GPL_MODULES = ["readline", "_gdbm", "_dbm"]
# Every Linux with glibc has these, and they are under the GPL.
GPL_LIBRARIES = ("libgcc_s.", "libstdc++.")

analysis = Analysis(
    [script],
    hiddenimports=[module for module in imports if module.split(".")[0] not in others],
    datas=data,
    excludes=[*sorted(others), *UNUSED, *GPL_MODULES],
    noarchive=True,
)
archive = PYZ(analysis.pure)
# Every module is a plain file, so PyInstaller's importer, its ctypes patch and its runtime hooks would only cost time.
archive.dependencies = []
scripts = [entry for entry in analysis.scripts if not entry[0].startswith("pyi_rth_")]
binaries = [entry for entry in analysis.binaries if not Path(entry[0]).name.startswith(GPL_LIBRARIES)]
COLLECT(EXE(archive, scripts, exclude_binaries=True, name=name, strip=True), binaries, analysis.datas, name=name, strip=True)
