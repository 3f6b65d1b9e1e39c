"""Two copies of one log file, compared entry by entry. No disk involved.

No entry is ever dropped. One that `forget --text` has blanked replaces its other wordings.
"""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from mycelium.journal import entries
from mycelium.journal.blanking import ERASED
from mycelium.journal.entries import Entry

_ERASED = ERASED.encode()


class Additions(NamedTuple):
    """What one copy has to take from the other."""

    new: list[Entry]
    reworded: dict[bytes, Entry]  # by the line that it replaces

    def __bool__(self) -> bool:
        return bool(self.new or self.reworded)

    def applied_to(self, content: bytes) -> bytes:
        if self.reworded:
            lines = content.split(b"\n")
            content = b"\n".join(self.reworded[line].raw if line in self.reworded else line for line in lines)
        if self.new and content and not content.endswith(b"\n"):
            content += b"\n"
        return content + as_lines(self.new)


def as_lines(logged: Iterable[Entry]) -> bytes:
    return b"".join(entry.raw + b"\n" for entry in logged)


def additions(have: bytes, offered: bytes) -> Additions:
    """The entries of `offered` that `have` lacks. Lines that are no entry, such as torn ones, are passed over."""
    have_lines, offered_lines = set(have.split(b"\n")), dict.fromkeys(offered.split(b"\n"))
    candidates = {
        entry.raw: entry for line in offered_lines if line not in have_lines and (entry := entries.parse(line))
    }
    found = Additions([], {})
    wordings: dict[Hashable, list[tuple[bytes, Entry]]] = {}
    for line in sorted(have_lines - offered_lines.keys()) if candidates else ():
        if entry := entries.parse(line):
            wordings.setdefault(_identity(entry), []).append((line, entry))
    for entry in candidates.values():
        if entry.raw in have_lines:
            continue
        others = wordings.get(_identity(entry), []) if wordings else []
        line, same = next((other for other in others if _is_same(entry, other[1])), (b"", None))
        if same is None:
            found.new.append(entry)
        elif _erasure(entry) > _erasure(same):
            found.reworded[line] = entry
    return found


def _identity(entry: Entry) -> Hashable:
    return entry.moment, entry.text("agent_id"), entry.text("tx_id") or entry.text("id")


def _is_same(one: Entry, other: Entry) -> bool:
    """Of two entries with one identity. Without an id, only an erasure explains a different wording."""
    return bool(one.text("tx_id") or one.text("id")) or one.fields == other.fields or _ERASED in one.raw + other.raw


def _erasure(entry: Entry) -> tuple[int, bytes]:
    """An order that every machine agrees on, in which the most erased wording comes last."""
    count = entry.raw.count(_ERASED)
    return count, entry.raw if count else b""
