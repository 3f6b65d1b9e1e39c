"""What a query asks for. It is only ever words: nothing in it is syntax."""

import math
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from mycelium.search import english, vocabulary, words

_MOST_WORDS = 200
_MOST_TERMS = 32
_MOST_GUESSES = 6
_LEAST_WEIGHT = 0.4  # of a word that every note holds
# How much a word in a note counts for a word of the query.
SAME_WORD = 0.8  # deployed for deploying
_RELATIVE = 0.6  # config for configuration, and the reverse
_WHOLE = 0.5  # getUser, besides what its parts count
_GUESS = 0.6


class Term(NamedTuple):
    """One word of the query, and the words in the notes that stand for it."""

    word: str
    forms: dict[str, float]  # how well each does so, up to 1
    sought: list[str]  # enough of them for FTS5, which stems, to find them all
    weight: float  # greater for a rarer word
    share: float  # of the sections that hold it
    typed: str = ""  # the word that matched nothing, if this one is a guess at it
    is_absent: bool = False  # only its relatives are in the notes


class Terms(NamedTuple):
    known: list[Term]  # in the query's order
    weight: float  # of all its words, known or not


def parse(sql: sqlite3.Connection, query: str) -> Terms:
    asked = _asked(query)
    lookup = _Lookup(sql)
    compounds = lookup.compounds(list(asked))
    by_stem = {}
    for (word, strength), stem in zip(asked.items(), vocabulary.stems(list(asked)), strict=True):
        if stem not in by_stem:
            related = compounds.get(word, {}) | vocabulary.relatives(sql, word, stem)
            by_stem[stem] = lookup.term(word, stem, strength, related)
    found = list(by_stem.values())
    is_lost = not any(term.share for term in found)
    doubtful = [term.word for term in found if term.is_absent and asked[term.word] == 1][:_MOST_GUESSES]
    known = [
        chosen
        for term in found
        for chosen in (term.word in doubtful and lookup.guess(term, is_lost=is_lost)) or [term]
        if chosen.share
    ]
    rarest = {term.word for term in sorted(known, key=lambda term: -term.weight)[:_MOST_TERMS]}
    return Terms([term for term in known if term.word in rarest], sum(term.weight for term in found))


def _asked(query: str) -> dict[str, float]:
    """The words that carry the query's meaning. Stop words do so only when there are no others."""
    every: dict[str, float] = {}
    content: dict[str, float] = {}
    has_lower_case = not query.isupper()
    for token, following in pairwise([*query.split(), ""]):
        is_acronym = len(token) > 1 and token.isupper() and has_lower_case and token not in ("AND", "OR", "NOT")
        for word, strength in _words(token):
            every[word] = max(strength, every.get(word, 0))
            if is_acronym or not english.is_filler(word, following):
                content[word] = every[word]
        if len(content) >= _MOST_WORDS:
            break
    return dict(list((content or every).items())[:_MOST_WORDS])


def _words(token: str) -> Iterator[tuple[str, float]]:
    for whole, *parts in words.groups(token):
        if words.is_unspaced(whole[0]) and len(whole) > 1:
            yield from ((pair, 1) for pair in words.pairs(whole))
            yield from ((char, 1) for char in _lone_ideographs(whole))
        elif any(map(str.isdigit, parts)) and len(parts) <= 2:  # node18 is not node20
            yield whole, 1
        else:
            yield whole, _WHOLE if parts else 1
            yield from ((part, 1) for part in parts)


def _lone_ideographs(run: str) -> Iterator[str]:
    """In Japanese, one ideograph between kana is a word."""
    is_ideograph = [False, *["\u3400" <= char <= "\u9fff" for char in run], False]
    return (char for at, char in enumerate(run) if is_ideograph[at : at + 3] == [False, True, False])


def expression(forms: Iterable[str]) -> str:
    """An FTS5 query for any of these words, none of which can hold a quote."""
    return " OR ".join(f'"{form}"' for form in forms)


class _Lookup:
    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql
        self._sections: int = sql.execute("SELECT sections FROM totals").fetchone()[0]

    def compounds(self, asked: list[str]) -> dict[str, dict[str, bytes]]:
        """`lockfile`, for both words of `lock file`."""
        found: dict[str, dict[str, bytes]] = {}
        for pair in pairwise(asked):
            if (joined := "".join(pair)) not in asked and vocabulary.has(self._sql, joined):
                for word in pair:
                    found.setdefault(word, {})[joined] = joined.encode()
        return found

    def term(self, word: str, stem: bytes, strength: float, related: dict[str, bytes]) -> Term:
        """`related` are words of other stems that count in part."""
        regular = [word, *vocabulary.forms(self._sql, stem)]
        irregular = [other for form in regular for other in english.other_forms(form) if other not in regular]
        forms = dict.fromkeys(regular + irregular, SAME_WORD) | {word: 1.0}
        sought = [word, *dict.fromkeys(irregular)]
        holding = widely = self._holding(sought)
        if related := {other: its_stem for other, its_stem in related.items() if other not in forms}:
            sought += {its_stem: other for other, its_stem in related.items()}.values()
            widely = self._holding(sought)
            # A common relative of a rare word must not count as rare.
            forms |= dict.fromkeys(related, _RELATIVE * self._rarity(widely) / self._rarity(holding))
        weight = strength * self._rarity(holding)
        return Term(word, forms, sought, weight, widely / max(1, self._sections), is_absent=not holding)

    def _holding(self, any_of: list[str]) -> int:
        query = "SELECT count(*) FROM sections WHERE sections MATCH ?"
        return int(self._sql.execute(query, (expression(any_of),)).fetchone()[0])

    def _rarity(self, holding: int) -> float:
        return _LEAST_WEIGHT + math.log((self._sections + 1) / (holding + 0.5))

    def guess(self, absent: Term, *, is_lost: bool) -> list[Term]:
        """What was meant by a word that no note has. A guess is bolder when the query would otherwise find nothing."""
        typed = absent.word
        if len(typed) < (3 if is_lost else 4) or words.is_unspaced(typed[0]):
            return []
        meant = next((split for split in self._splits(typed) if self._holding([" ".join(split)])), [])
        longer = [form for form in absent.forms if form.startswith(typed) and form != typed]
        if not meant and not longer and typed.isalpha():
            meant = vocabulary.nearest(self._sql, typed, 2 if len(typed) >= (6 if is_lost else 7) else 1)
        if not meant:
            relatives = longer or [form for form, strength in absent.forms.items() if strength < SAME_WORD]
            return [absent._replace(word=relative, typed=typed) for relative in relatives[:1]]
        stems = vocabulary.stems(meant)
        return [self.term(*guessed, _GUESS, {})._replace(typed=typed) for guessed in zip(meant, stems, strict=True)]

    def _splits(self, word: str) -> Iterable[list[str]]:
        """`lock file` for `lockfile`, and `sha 256` for `sha256`."""
        if word.isalpha():
            return vocabulary.halves(self._sql, word)
        parts = words.of_token(word)[1:]
        return [parts] if parts else []
