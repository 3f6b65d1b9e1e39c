# Freezes Python and our libraries: `pyinstaller frozen.spec -- NAME SCRIPT [LIST OF IMPORTS]`.
# Mycelium's own modules are laid on top by assemble.py, so that a change to them needs no new analysis.
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from PyInstaller.utils.hooks import collect_submodules, copy_metadata

name, script, *listing = sys.argv[1:]
project = tomllib.loads(Path(SPECPATH, "..", "pyproject.toml").read_text())["project"]
imports, metadata = [], []
if listing:
    imports = Path(listing[0]).read_text().split()
    imports += collect_submodules("markdown_it")
    # Some libraries look up their own version or entry points, and these folders also hold their licences.
    for requirement in project["dependencies"]:
        metadata += copy_metadata(Requirement(requirement).name, recursive=True)
    metadata += copy_metadata("cryptography", recursive=True)  # needed through an extra, which is not followed

SEMANTIC = [Requirement(line).name.replace("-", "_") for line in project["optional-dependencies"]["semantic"]]
# Libraries import these if they happen to be installed, as they are in a development environment.
OPTIONAL = "_distutils_hack hypothesis mypy pkg_resources psutil pygments pytest redis rich setuptools yaml".split()
UNUSED = "_tkinter curses doctest pdb pydoc pydoc_data tkinter unittest".split()
GPL_MODULES = ["readline", "_gdbm", "_dbm"]
# Every Linux with glibc has these, and they are under the GPL.
GPL_LIBRARIES = ("libgcc_s.", "libstdc++.")

analysis = Analysis(
    [script],
    hiddenimports=[module for module in imports if module.split(".")[0] not in SEMANTIC],
    datas=metadata,
    excludes=["mycelium", *SEMANTIC, *OPTIONAL, *UNUSED, *GPL_MODULES],
    noarchive=True,
)
archive = PYZ(analysis.pure)
# Every module is a plain file, so PyInstaller's importer, its ctypes patch and its runtime hooks would only cost time.
archive.dependencies = []
scripts = [entry for entry in analysis.scripts if not entry[0].startswith("pyi_rth_")]
binaries = [entry for entry in analysis.binaries if not Path(entry[0]).name.startswith(GPL_LIBRARIES)]
COLLECT(EXE(archive, scripts, exclude_binaries=True, name=name, strip=True), binaries, analysis.datas, name=name, strip=True)
