"""What a query asks for. It is only ever words: nothing in it is syntax."""

import math
import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mycelium.search import english, vocabulary, words

_MOST_WORDS = 200
_MOST_TERMS = 32
_MOST_CORRECTIONS = 4
_MOST_RELATIVES = 8
_PART = 0.5
_RELATIVE = 0.5
_CORRECTION = 0.6


class Term(NamedTuple):
    """One word of the query, and the words in the notes that stand for it."""

    word: str
    forms: dict[str, float]  # how well each does so, up to 1
    sought: list[str]  # enough of them for FTS5, which stems, to find them all
    weight: float  # greater for a rarer word
    share: float  # of the sections that hold it
    typed: str = ""  # the word that matched nothing, if this one is a guess at it


class Terms(NamedTuple):
    known: list[Term]  # in the query's order
    weight: float  # of all its words, known or not
    has_words: bool


def parse(sql: sqlite3.Connection, query: str, sections: int) -> Terms:
    asked = _asked(query)
    lookup = _Lookup(sql, sections)
    by_stem = {}
    for (word, strength), stem in zip(asked.items(), vocabulary.stems(list(asked)), strict=True):
        if stem not in by_stem:
            by_stem[stem] = lookup.term(word, stem, strength)
    found = list(by_stem.values())
    weight = sum(term.weight for term in found)
    is_lost = not any(term.share for term in found)
    unknown = [at for at, term in enumerate(found) if not term.share and asked[term.word] == 1]
    for at in unknown[:_MOST_CORRECTIONS]:
        found[at] = lookup.correct(found[at].word, is_lost=is_lost) or found[at]
    known = [term for term in found if term.share]
    rarest = {term.word for term in sorted(known, key=lambda term: -term.weight)[:_MOST_TERMS]}
    return Terms([term for term in known if term.word in rarest], weight, bool(asked))


def _asked(query: str) -> dict[str, float]:
    """The words that carry the query's meaning. Stop words do so only when there are no others."""
    every: dict[str, float] = {}
    content: dict[str, float] = {}
    for token in query.split():
        is_acronym = len(token) > 1 and token.isupper() and not query.isupper() and token not in ("AND", "OR", "NOT")
        for word, strength in _words(token):
            every[word] = max(strength, every.get(word, 0))
            if is_acronym or word not in english.STOP_WORDS:
                content[word] = every[word]
        if len(content) >= _MOST_WORDS:
            break
    return dict(list((content or every).items())[:_MOST_WORDS])


def _words(token: str) -> Iterator[tuple[str, float]]:
    for whole, *parts in words.groups(token):
        if words.is_unspaced(whole[0]) and len(whole) > 1:
            yield from ((pair, 1) for pair in words.pairs(whole))
            yield from ((char, 1) for char in _lone_ideographs(whole))
        else:
            yield whole, _PART if parts else 1
            yield from ((part, 1) for part in parts)


def _lone_ideographs(run: str) -> Iterator[str]:
    """In Japanese, one ideograph between kana is a word."""
    is_ideograph = [False, *["\u3400" <= char <= "\u9fff" for char in run], False]
    return (char for at, char in enumerate(run) if is_ideograph[at : at + 3] == [False, True, False])


def expression(forms: Iterable[str]) -> str:
    """An FTS5 query for any of these words, none of which can hold a quote."""
    return " OR ".join(f'"{form}"' for form in forms)


class _Lookup:
    def __init__(self, sql: sqlite3.Connection, sections: int) -> None:
        self._sql = sql
        self._sections = sections

    def term(self, word: str, stem: bytes, strength: float) -> Term:
        forms = dict.fromkeys([word, *vocabulary.forms(self._sql, stem)], 1.0)
        irregular = dict.fromkeys(other for form in forms for other in english.other_forms(form) if other not in forms)
        forms |= dict.fromkeys(irregular, 1.0)
        query = "SELECT count(*) FROM sections WHERE sections MATCH ?"
        (holding,) = self._sql.execute(query, (expression([word, *irregular]),)).fetchone()
        rarity = math.log(1 + (self._sections - holding + 0.5) / (holding + 0.5))
        return Term(word, forms, [word, *irregular], strength * rarity, holding / max(1, self._sections))

    def correct(self, typed: str, *, is_lost: bool) -> Term | None:
        """A guess is bolder when the query would otherwise find nothing."""
        if not typed.isalpha() or len(typed) < (3 if is_lost else 4) or words.is_unspaced(typed[0]):
            return None
        word = vocabulary.nearest(self._sql, typed, 2 if len(typed) >= (5 if is_lost else 7) else 1)
        if word is None:
            return None
        return self.term(word, vocabulary.stems([word])[0], _CORRECTION)._replace(typed=typed)
