"""The words that the notes use: which share a stem, and which are spelled nearly alike."""

import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing

from mycelium.search import english, words
from mycelium.search.database import TOKENIZER

_LONGEST = 32
_SHORTEST_ROOT = 4
_SHORTEST_HALF = 3
_MOST_RELATIVES = 16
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


def has(sql: sqlite3.Connection, word: str) -> bool:
    return sql.execute("SELECT 1 FROM vocabulary WHERE word = ?", (word,)).fetchone() is not None


def relatives(sql: sqlite3.Connection, word: str, stem: bytes) -> dict[str, bytes]:
    """The most used words that begin with this one's stem, or whose stem it begins with, and their stems."""
    root = stem.decode(errors="ignore") if len(stem) > _SHORTEST_ROOT else word  # redis is not redirect
    if len(root) < _SHORTEST_ROOT or not word.isalpha():
        return {}
    # Given an empty list, SQLite would scan the whole table.
    starts = [word[:size].encode() for size in range(_SHORTEST_ROOT + 1, len(word))] or [b""]
    query = (
        "SELECT word, stem FROM vocabulary WHERE word BETWEEN ?1 AND ?1 || char(1114111) "
        f"OR stem IN ({','.join('?' * len(starts))}) ORDER BY uses DESC, word LIMIT {_MOST_RELATIVES}"
    )
    found = sql.execute(query, (root, *starts))
    return {other: its_stem for other, its_stem in found if other not in english.STOP_WORDS}


def halves(sql: sqlite3.Connection, word: str) -> Iterator[list[str]]:
    """Each way to read a word as two known ones."""
    pairs = ([word[:at], word[at:]] for at in range(_SHORTEST_HALF, len(word) - _SHORTEST_HALF + 1))
    return (pair for pair in pairs if has(sql, pair[0]) and has(sql, pair[1]))


def nearest(sql: sqlite3.Connection, typed: str, most_edits: int) -> list[str]:
    """The closest known word, and of those the most used; or none."""
    query = (
        "SELECT word, uses FROM vocabulary NOT INDEXED WHERE "
        f"{_AT_MOST_TWO.format('?1 & ~letters')} AND {_AT_MOST_TWO.format('letters & ~?1')} "
        "AND length(word) BETWEEN max(3, ?2 - ?3) AND ?2 + ?3"
    )
    near = [
        (edits, -uses, word)
        for word, uses in sql.execute(query, (_letters(typed), len(typed), most_edits))
        if (edits := _edits(typed, word, most_edits)) <= most_edits
    ]
    return [min(near)[2]] if near else []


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
