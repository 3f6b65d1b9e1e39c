"""The words that the notes use: which share a stem, and which are spelled nearly alike."""

import sqlite3
from collections import Counter
from collections.abc import Sequence
from contextlib import closing

from mycelium.search import words
from mycelium.search.database import TOKENIZER

_LONGEST = 32
_MOST_COMPLETIONS = 200
# `x & (x - 1)` clears one bit, so these hold if at most two letters of one word are absent from the other.
_AT_MOST_TWO = "(({0}) & (({0}) - 1)) & ((({0}) & (({0}) - 1)) - 1) = 0"


def stems(some: Sequence[str]) -> list[bytes]:
    """As the index has them. SQLite offers its stemmer only through a table."""
    with closing(sqlite3.connect(":memory:")) as scratch:
        scratch.execute(f"CREATE VIRTUAL TABLE t USING fts5(w, content='', columnsize=0, tokenize=\"{TOKENIZER}\")")
        scratch.execute("CREATE VIRTUAL TABLE v USING fts5vocab(t, instance)")
        scratch.execute("INSERT INTO t (rowid, w) VALUES (1, ?)", (" ".join(some),))
        return [stem for (stem,) in scratch.execute("SELECT CAST(term AS BLOB) FROM v ORDER BY offset")]


def adjust(sql: sqlite3.Connection, change: Counter[str]) -> None:
    """`change` says by how many more sections each word is now used."""
    kept = sorted(word for word, count in change.items() if count and _has_forms(word))
    rows = ((word, stem, _letters(word), change[word]) for word, stem in zip(kept, stems(kept), strict=True))
    sql.executemany("INSERT INTO vocabulary VALUES (?,?,?,?) ON CONFLICT DO UPDATE SET uses = uses + ?4", rows)
    sql.executemany("DELETE FROM vocabulary WHERE word = ? AND uses = 0", ([w] for w in kept if change[w] < 0))


def _has_forms(word: str) -> bool:
    """Numbers, hashes and pairs of Chinese characters are found only as they are."""
    is_wordlike = word.isalpha() or (word[-1] == "s" and len(word) < 12) or not word.isascii()
    return is_wordlike and len(word) <= _LONGEST and not words.is_unspaced(word[0])


def _letters(word: str) -> int:
    return sum({1 << ord(char) % 61 for char in word})


def forms(sql: sqlite3.Connection, stem: bytes) -> list[str]:
    return [word for (word,) in sql.execute("SELECT word FROM vocabulary WHERE stem = ?", (stem,))]


def completions(sql: sqlite3.Connection, start: str) -> list[str]:
    """The words that begin so, the most used first."""
    query = "SELECT word FROM vocabulary WHERE word > ?1 AND word < ?1 || char(1114111) ORDER BY uses DESC, word"
    return [word for (word,) in sql.execute(f"{query} LIMIT {_MOST_COMPLETIONS}", (start,))]


def nearest(sql: sqlite3.Connection, typed: str, most_edits: int) -> str | None:
    """The closest known word, and of those the most used."""
    query = (
        "SELECT word, uses FROM vocabulary NOT INDEXED WHERE "
        f"{_AT_MOST_TWO.format('?1 & ~letters')} AND {_AT_MOST_TWO.format('letters & ~?1')} "
        "AND length(word) BETWEEN ?2 - ?3 AND ?2 + ?3"
    )
    near = [
        (edits, -uses, word)
        for word, uses in sql.execute(query, (_letters(typed), len(typed), most_edits))
        if (edits := _edits(typed, word, most_edits)) <= most_edits
    ]
    return min(near)[2] if near else None


def _edits(one: str, other: str, most: int) -> int:
    """Letters to add, drop, change or swap with a neighbour; any number above `most` if it takes more."""
    if one == other:
        return 0
    if most == 0 or abs(len(one) - len(other)) > most:
        return most + 1
    same = 0
    for ours, theirs in zip(one, other, strict=False):
        if ours != theirs:
            break
        same += 1
    one, other = one[same:], other[same:]
    rests = [(one[1:], other[1:]), (one[1:], other), (one, other[1:])]
    if one[:2] == other[1::-1]:
        rests.append((one[2:], other[2:]))
    if most == 1:
        return 1 if any(ours == theirs for ours, theirs in rests) else 2
    return 1 + min(_edits(ours, theirs, most - 1) for ours, theirs in rests)
