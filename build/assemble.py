"""Make a one-folder build from what PyInstaller froze: `assemble.py FROZEN OUTPUT [WHEEL]`."""

import ast
import importlib.util
import marshal
import shutil
import sys
import sysconfig
import zipfile
from pathlib import Path

import quick_imports

HERE = Path(__file__).parent


def write_module(internal: Path, path: str, source: bytes | ast.Module) -> None:
    """Bytecode with no source beside it, which Python loads without checking a date."""
    code = compile(source, path, "exec", dont_inherit=True)
    target = (internal / path).with_suffix(".pyc")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(importlib.util.MAGIC_NUMBER + bytes(12) + marshal.dumps(code))


def add_mycelium(internal: Path, wheel: Path) -> None:
    """From the wheel, so that both carry the same modules and data."""
    with zipfile.ZipFile(wheel) as archive:
        for name in archive.namelist():
            if name.endswith(".py"):
                write_module(internal, name, archive.read(name))
            else:
                archive.extract(name, internal)
    write_module(internal, "old_builds.py", (HERE / "frozen" / "old_builds.py").read_bytes())


def add_notices(internal: Path) -> None:
    shutil.copy(HERE / "NOTICE", internal)
    shutil.copy(Path(sysconfig.get_path("stdlib"), "LICENSE.txt"), internal / "PYTHON-LICENSE.txt")


def main(frozen: Path, output: Path, wheel: Path | None = None) -> None:
    unfinished = output.with_name(f"{output.name}.part")
    shutil.rmtree(unfinished, ignore_errors=True)
    shutil.copytree(frozen, unfinished)  # follows links, which npm would drop
    internal = unfinished / "_internal"
    if wheel:
        add_mycelium(internal, wheel)
        add_notices(internal)
        for path, module in quick_imports.modules():
            write_module(internal, path, module)
    (unfinished / output.name).touch()  # newer than its inputs, for make
    shutil.rmtree(output, ignore_errors=True)
    unfinished.rename(output)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
