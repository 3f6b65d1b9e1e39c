"""Changes to libraries in the frozen build, which keep what they do and spare each call imports that it never uses.

An edit whose text is gone fails the build, since the lock file says which versions these are written for. The standard
library differs between Pythons, so there such an edit is just left out.
"""

import ast
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

# By file, the imported names that move down to where they are used.
DEFERRED = {
    "click/core.py": {"inspect", "ngettext"},
    "click/decorators.py": {"inspect"},
    "click/exceptions.py": {"ngettext"},
    "click/parser.py": {"ngettext"},
    "click/termui.py": {"inspect"},
    "click/types.py": {"datetime", "ngettext", "uuid"},
    "dataclasses.py": {"copy", "inspect"},  # orjson imports it for one constant
}

_NO_TRANSLATION = ("from gettext import gettext as _", "_ = str")  # the build holds no catalogues
EDITS = {
    "click/core.py": [
        _NO_TRANSLATION,
        # Each option's help goes through cleandoc, which leaves one plain line as it is.
        (
            "help = inspect.cleandoc(help)",
            "if help[:1] == ' ' or not help.isprintable(): help = inspect.cleandoc(help)",
        ),
    ],
    "click/types.py": [
        _NO_TRANSLATION,
        ("(ParamType[datetime])", "(ParamType)"),
        ("(ParamType[uuid.UUID])", "(ParamType)"),
    ],
    **{
        f"click/{name}.py": [_NO_TRANSLATION]
        for name in ("decorators", "exceptions", "formatting", "parser", "termui", "utils")
    },
    "portalocker/types.py": [("import pathlib", "import os"), ("= str | pathlib.Path", "= str | os.PathLike")],
    "uuid.py": [("import platform\n    _platform_system = platform.system()", "_platform_system = os.uname().sysname")],
}

# The real one reads package metadata and loads its Redis, PID file and semaphore locks: 25 ms for one flock.
PORTALOCKER = """
from .constants import LockFlags
from .exceptions import AlreadyLocked, LockException
from .portalocker import lock, unlock

LOCK_EX, LOCK_SH, LOCK_NB = LockFlags.EXCLUSIVE, LockFlags.SHARED, LockFlags.NON_BLOCKING

def __getattr__(name):
    from importlib import import_module

    return getattr(import_module("portalocker.utils"), name)
"""


def modules() -> Iterator[tuple[str, ast.Module]]:
    yield "portalocker/__init__.py", ast.parse(PORTALOCKER)
    for path in sorted(DEFERRED.keys() | EDITS.keys()):
        top = path.removesuffix(".py").split("/")[0]
        origin = Path(find_spec(top).origin)
        source = origin.with_name(Path(path).name).read_text(encoding="utf-8")
        for old, new in EDITS.get(path, []):
            if source.count(old) != 1 and top not in sys.stdlib_module_names:
                raise SystemExit(f"{path} no longer holds {old!r} once; update build/quick_imports.py")
            source = source.replace(old, new)
        yield path, defer(ast.parse(source), DEFERRED.get(path, set()))


def defer(module: ast.Module, names: set[str]) -> ast.Module:
    """Move each import of one of `names` down to just before the statements that use it."""
    for line in list(module.body):
        if isinstance(line, ast.Import | ast.ImportFrom) and len(line.names) == 1 and line.names[0].name in names:
            module.body.remove(line)
            _import_before_uses(module, line)
    return module


def _import_before_uses(module: ast.Module, line: ast.Import | ast.ImportFrom) -> None:
    for node in list(ast.walk(module)):
        for field, block in ast.iter_fields(node):
            if isinstance(block, list) and block and isinstance(block[0], ast.stmt):
                pairs = [
                    [line, statement] if _uses(statement, line.names[0].name) else [statement] for statement in block
                ]
                setattr(node, field, [statement for pair in pairs for statement in pair])


def _uses(node: ast.AST, name: str) -> bool:
    """Not counting nested statements, which get their own import, or annotations, which these files never evaluate."""
    if isinstance(node, ast.Name):
        return node.id == name
    annotations = (getattr(node, "annotation", None), getattr(node, "returns", None))
    children = [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.stmt)]
    return any(_uses(child, name) for child in children if child not in annotations)
