"""Finding lines. Each file is searched whole, so Python runs once per file and per match, not per line."""

import os
import re
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from typing import NamedTuple

from mycelium.journal import disk, limits, notes, paths, text
from mycelium.journal.errors import BadInput, Refused
from mycelium.journal.lines import Lines
from mycelium.journal.paths import NotePath
from mycelium.journal.store import ACTIVITY, Store
from mycelium.search import results, scout

_MOST_CONTEXT = 200
_OPEN_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
_ONE_READ_BYTES = 120_000  # below the size from which malloc asks the kernel each time
_BATCH_BYTES = 32 << 10
_OPENING_FILES, _WORTH_A_SCOUT, _GROUP_FILES = 32, 600, 16
_GO_ESCAPE = rb"\\(?:\\|u00(3c|3e|26))"

Finder = Callable[[bytes, int], int]  # where the next match starts, or -1


class Match(NamedTuple):
    path: str
    line: int
    text: str
    column: int
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()


Look = Callable[[list[str], list[str]], Iterator[Match]]  # in these files; adds what it cannot read to the second list


class Matches(NamedTuple):
    matches: list[Match]
    truncated: bool


class Query(NamedTuple):
    pattern: str
    path: str = ""
    regex: bool = False
    ignore_case: bool = False
    file_type: str = ""
    context: int = 0


def grep(store: Store, query: Query, limit: int) -> Matches:
    if not query.pattern:
        raise BadInput("the pattern is empty; give the text to find, as in `mycelium grep postgres`")
    limits.check_count(limit)
    if not 0 <= query.context <= _MOST_CONTEXT:
        raise BadInput(f"--context must be from 0 to {_MOST_CONTEXT}; `read` shows more")
    limits.check_text("the pattern", query.pattern, limits.RATIONALE_BYTES)
    skipped: list[str] = []
    with closing(_search(store, query, skipped)) as matches:
        found = list(islice(matches, min(limit, 2**62) + 1))
    if skipped:
        store.notify(results.not_searched(sorted(skipped)))
    return Matches(found[:limit], len(found) > limit)


def _search(store: Store, query: Query, skipped: list[str]) -> Generator[Match, None, None]:
    place = paths.parse_place(query.path)
    in_log = paths.is_within(place, ACTIVITY)
    find = _finder(query, in_log)
    # Plain ASCII reads the same before and after folding, so most files need none.
    plain = not query.regex and query.pattern.isascii() and not (in_log and set(query.pattern) & set("<>&"))
    suffix = query.file_type and "." + query.file_type.removeprefix(".")
    wanted = (path for path in _files(store, place, skipped) if path.endswith(suffix))

    def look_in(some: list[str], unread: list[str]) -> Iterator[Match]:
        for batch in _batches(store, some, unread):
            # Most batches hold no match, and one look at them all costs less than a look at each.
            joined = b"\n".join(batch.values())
            is_text = in_log or (joined.isascii() and b"\0" not in joined) or text.decode(joined) is not None
            if is_text and (plain or _is_clean(joined)) and find(joined, 0) < 0:
                continue
            for path, content in batch.items():
                if not is_text and text.decode(content) is None:
                    unread.append(f"{path} (not UTF-8 text)")
                elif not plain or find(content, 0) >= 0:
                    yield from _matches(path, _as_lines(content, in_log), find, query.context)

    yield from _with_a_scout(store, wanted, look_in, skipped)


def _with_a_scout(store: Store, wanted: Iterator[str], look_in: Look, skipped: list[str]) -> Iterator[Match]:
    """A scout goes through every second group of files, and reports those in which there is nothing to see."""
    is_common = True
    while is_common:  # where every group has a match, a scout is no help
        is_common = False
        for match in look_in(list(islice(wanted, _OPENING_FILES)), skipped):
            is_common = True
            yield match
    first = list(islice(wanted, _WORTH_A_SCOUT))
    every = chain(first, wanted)
    groups = iter(lambda: list(islice(every, _GROUP_FILES)), [])

    def barren_groups() -> Iterator[list[str]]:
        for group in islice(groups, 1, None, 2):
            unread: list[str] = []
            yield [] if next(look_in(group, unread), None) or unread else group

    with scout.reports(barren_groups, wanted=store.may_fork and len(first) == _WORTH_A_SCOUT) as barren:
        for number, group in enumerate(groups):
            if number % 2 == 0 or barren is None or next(barren, None) != group:
                yield from look_in(group, skipped)


def _is_clean(content: bytes) -> bool:
    """Whether folding would leave it as it is."""
    return content.isascii() and b"\r" not in content and b"\\" not in content


def _files(store: Store, place: NotePath, skipped: list[str]) -> Iterator[NotePath]:
    if not place or notes.is_folder(store, place):
        walk = notes.walk(
            store,
            place,
            hidden=place.startswith(ACTIVITY),
            passed_over=lambda path, why: skipped.append(f"{path} ({why})"),
        )
        return (path for path, _ in walk)
    if notes.is_there(store, place) or place == ACTIVITY:
        return iter([place])
    raise notes.not_found(store, place)


def _batches(store: Store, wanted: Iterable[str], skipped: list[str]) -> Iterator[dict[str, bytes]]:
    """Contents by path, a cache's worth at a time. This loop is most of a grep, so a small file costs three calls."""
    batch: dict[str, bytes] = {}
    root, size = store.root, 0
    for path in wanted:
        try:
            descriptor = os.open(f"{root}/{path}", _OPEN_FLAGS)
            try:
                content = os.read(descriptor, _ONE_READ_BYTES)
            finally:
                os.close(descriptor)
            if len(content) == _ONE_READ_BYTES:
                content = _read_large(store, path)
        except (FileNotFoundError, NotADirectoryError):  # removed while we searched
            continue
        except (PermissionError, Refused) as error:
            skipped.append(f"{path} ({getattr(error, 'strerror', 'larger than a note may be')})")
            continue
        batch[path] = content
        size += len(content)
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = {}, 0
    yield batch


def _read_large(store: Store, path: str) -> bytes:
    if not paths.is_reserved(path):
        limits.check_size(path, os.lstat(store.at(path)).st_size, limits.NOTE_BYTES)
    return disk.read(store.at(path))


def _as_lines(content: bytes, in_log: bool) -> bytes:
    """Valid UTF-8 with LF endings and no BOM. In the log, what Go escaped is made plain, as we write it."""
    if not content.isascii():
        content = content.decode("utf-8-sig", errors="replace").encode()
    if in_log and b"\\" in content:
        content = re.sub(_GO_ESCAPE, lambda found: bytes.fromhex(found[1].decode()) if found[1] else found[0], content)
    return content.replace(b"\r\n", b"\n").removesuffix(b"\r") if b"\r" in content else content


def _matches(path: str, content: bytes, find: Finder, context: int) -> Iterator[Match]:
    folded = content if content.isascii() else text.nfc(content.decode()).encode()
    written: Lines | None = None  # needed only for context, or where folding changed something
    needs_lines = context or folded != content
    position, number = 0, 1
    while position < len(folded) and (at := find(folded, position)) >= 0:
        start = folded.rfind(b"\n", position, at) + 1 or position
        if start == len(folded):  # an empty match after the last line
            return
        end = folded.find(b"\n", at) % (len(folded) + 1)
        number += folded.count(b"\n", position, start)
        column = len(folded[start:at].decode(errors="ignore"))
        if needs_lines:
            written = written or Lines(content.decode())
            first = max(0, number - 1 - context)
            shown = written.between(first, number + context).removesuffix("\n").split("\n")
            own = number - 1 - first
            yield Match(path, number, shown[own], column, tuple(shown[:own]), tuple(shown[own + 1 :]))
        else:
            yield Match(path, number, folded[start:end].decode(), column)
        position, number = end + 1, number + 1


def _finder(query: Query, in_log: bool) -> Finder:
    pattern = text.nfc(query.pattern).removeprefix(text.BOM).removesuffix("\r") or query.pattern
    spellings = [pattern.encode()]
    if in_log and not query.regex:
        import orjson

        spellings = list(dict.fromkeys([*spellings, orjson.dumps(pattern)[1:-1]]))
    elif "\n" in pattern and not query.regex:
        raise BadInput("grep matches within one line; give one line of the text, or use `search`")
    # RE2 finds even plain text several times faster, which repays its import only on as much text as a log holds.
    if not (in_log or query.regex or query.ignore_case):
        needle = spellings[0]
        return lambda content, position: content.find(needle, position)
    import re2

    return _regex_finder(spellings[0] if query.regex else b"|".join(map(re2.escape, spellings)), query.ignore_case)


def _regex_finder(pattern: bytes, ignore_case: bool) -> Finder:
    import re2

    options = re2.Options()
    options.log_errors, options.never_nl, options.never_capture = False, True, True
    options.case_sensitive = not ignore_case
    try:
        in_line = re2.compile(pattern, options)
        in_file = re2.compile(b"(?m)" + pattern, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        raise BadInput(f"invalid regex: {cause}; the syntax is RE2, without lookaround or backreferences") from None

    def find(content: bytes, position: int) -> int:
        found = in_file.search(content, position)
        return int(found.start()) if found else -1

    def find_by_line(content: bytes, position: int) -> int:
        while position < len(content):
            end = content.find(b"\n", position) % (len(content) + 1)
            if found := in_line.search(content[position:end]):
                return position + int(found.start())
            position = end + 1
        return -1

    # These anchors mean the ends of whatever text RE2 is given, which must then be one line.
    return find_by_line if re.search(rb"\\[AzC]|\(\?[a-zA-Z]*-[a-zA-Z]*m", pattern) else find
