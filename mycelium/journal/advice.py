"""What would be worth tidying. None of it is a fault: the agent decides, and no note is changed."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from mycelium.journal import clock, disk, external, feedback, logindex, notes, paths, text
from mycelium.journal.store import Store, silent

KINDS = ("outdated", "broken_link", "oversized", "stale")
STALE_DAYS = 180
OVERSIZED_BYTES = 32 << 10
_CONVENTIONS_BYTES = 8 << 10  # every session reads that note
_SEARCHED_BYTES = 1 << 20
_NOT_OURS_TO_TIDY = (paths.TRANSCRIPTS, paths.PEERS)

_FENCE = re.compile(r"^[ \t]*(?:```|~~~).*", re.MULTILINE)
_CODE_OR_LINK = re.compile(
    r"`[^`\n]*`"
    r"|\[\[(?P<wiki>[^\s\[\]|#][^\[\]|#\n]*+)[^\[\]\n]*+\]\]"
    r"|\]\((?:<(?P<angled>[^<>\n]++)>|(?P<plain>[^\s()<>]++))(?: +\"[^\"\n]*+\")?\)"
)
_NOT_IN_THE_JOURNAL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|[/~#]")


class Finding(NamedTuple):
    kind: str
    path: str
    detail: str


def findings(store: Store) -> list[Finding]:
    """By kind, the most pressing first, and then by path."""
    last_changes, verdicts = logindex.consult(store, lambda log: (log.last_changes(), feedback.standing(store, log)))
    files = dict(notes.walk(store, passed_over=silent))
    names = {ending for path in files for ending in _endings(path)}
    found: list[Finding] = []
    stale_before = clock.now() - STALE_DAYS * clock.DAY
    for path, file in files.items():
        if path.startswith(_NOT_OURS_TO_TIDY) or not external.is_note(path):
            continue
        try:
            status = file.stat(follow_symlinks=False)
            content = disk.read(file.path) if status.st_size <= _SEARCHED_BYTES else b""
        except (FileNotFoundError, PermissionError):
            continue
        change, verdict = last_changes.get(path), verdicts.get(path)
        is_logged = change and change.version_at(path) == notes.version_of(content)
        changed_at = change.moment if change and is_logged else status.st_mtime_ns
        if verdict == feedback.OUTDATED:
            found.append(Finding("outdated", path, "marked so, and unchanged since; `history` says why"))
        found += [Finding("broken_link", path, link) for link in _broken_links(store, path, content, names)]
        if status.st_size > (_CONVENTIONS_BYTES if path == paths.CONVENTIONS else OVERSIZED_BYTES):
            found.append(Finding("oversized", path, text.amount(status.st_size)))
        if changed_at < stale_before and verdict != feedback.HELPFUL and not path.startswith("archive/"):
            found.append(Finding("stale", path, f"unchanged since {clock.format_time(changed_at)}"))
    return sorted(found, key=lambda finding: KINDS.index(finding.kind))


def lines(found: list[Finding], most: int = 10) -> list[str]:
    """At most so many of each kind, and how many were left out."""
    shown: list[str] = []
    for kind, count in Counter(finding.kind for finding in found).items():
        label = kind.replace("_", " ")
        some = [finding for finding in found if finding.kind == kind][:most]
        shown += [text.one_line(f"{label}: {finding.path} ({finding.detail})") for finding in some]
        if count > most:
            shown.append(f"{label}: {count - most:,} more; `mycelium doctor --format json` lists them")
    return shown


def _endings(path: str) -> Iterator[str]:
    """What a wiki link may call a note: its path from any folder on, in any case, with or without `.md`."""
    parts = paths.look_alike(path).removesuffix(".md").split("/")
    return ("/".join(parts[start:]) for start in range(len(parts)))


def _broken_links(store: Store, path: str, content: bytes, names: set[str]) -> Iterator[str]:
    body = text.decode(content) if b"](" in content or b"[[" in content else None
    if body is None or posixpath.splitext(path)[1].lower() not in ("", ".md", ".markdown", ".txt"):
        return
    is_code, first_line = False, 1
    for part in _FENCE.split(body):
        number, position = first_line, 0
        for link in () if is_code else _CODE_OR_LINK.finditer(part):
            target = link["wiki"] or link["angled"] or link["plain"]
            is_named = link["wiki"] and paths.look_alike(target.strip()).removesuffix(".md") in names
            if target and not is_named and _leads_nowhere(store, path, target, is_wiki=bool(link["wiki"])):
                number, position = number + part.count("\n", position, link.start()), link.start()
                yield f"line {number}: {text.clip(target, 120)}"
        is_code, first_line = not is_code, first_line + part.count("\n")


def _leads_nowhere(store: Store, path: str, target: str, *, is_wiki: bool) -> bool:
    """A link is taken from the note's folder or from the journal's top. One to a project's source file is not ours."""
    if _NOT_IN_THE_JOURNAL.match(target):
        return False
    name = unquote(target.partition("#")[0].partition("?")[0])
    if is_wiki and not name.endswith(".md"):
        name += ".md"
    places = [paths.canonical(posixpath.join(folder, name)) for folder in (posixpath.dirname(path), "")]
    if places[0] is None or not name.lower().endswith(".md"):
        return False
    return not any(place and _exists(store, place) for place in places)


def _exists(store: Store, path: str) -> bool:
    import unicodedata

    return any(os.path.lexists(store.at(unicodedata.normalize(form, path))) for form in ("NFC", "NFD"))
