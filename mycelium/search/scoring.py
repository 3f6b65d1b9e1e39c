"""How well a section answers a query. No disk involved.

Offsets and lengths are in characters of the section's words, as `words.Reader` gives them.
"""

from itertools import pairwise
from operator import itemgetter
from os.path import commonprefix
from typing import NamedTuple

from mycelium.search.terms import Term, Terms

PASSAGE_CHARS = 400
_SENTENCE_CHARS = 120
_PAIR_CHARS = 25
_TITLE_COUNT = 2.0
# BM25's k1 and b. In a window, which has one length, a repeated word adds less.
_SATURATION, _LENGTH_EFFECT = 1.6, 0.75
_WINDOW_SATURATION = 1.0
# What each kind of evidence adds to the score.
_WHOLE = 0.4
_PASSAGE = 0.6
_SENTENCE = 0.3
_PAIR = 0.4
_OPENING = 0.2

Hit = tuple[int, int, float]  # where, which term, and how well the word stands for it


class Match(NamedTuple):
    score: float
    start: int  # of the best passage
    held: dict[str, float]  # the terms in that passage and the title, and how well the best word stands for each


class Scorer:
    def __init__(self, asked: Terms, mean_length: float) -> None:
        self._terms = asked.known
        self._weights = [term.weight for term in asked.known]
        self._mean_length = mean_length
        self._needles = [
            (needle, number, term.forms) for number, term in enumerate(asked.known) for needle in _needles(term)
        ]

    def match(self, title: str, words: str, *, is_first: bool) -> Match:
        """BM25 of the section, its best passage and its best sentence, each with the title. Words add more if they
        are side by side as in the query, or in the note's opening."""
        weights, title_hits, hits = self._weights, self._hits(title), self._hits(words)
        if not hits and not title_hits:
            return Match(0.0, 0, {})
        in_title = [0.0] * len(weights)
        for _, number, strength in title_hits:
            in_title[number] = max(in_title[number], _TITLE_COUNT * strength)
        counts = in_title.copy()
        for _, number, strength in hits:
            counts[number] += strength
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * len(words) / self._mean_length)
        passage, start = best_window(hits, weights, in_title, PASSAGE_CHARS)
        opening = {number: strength for at, number, strength in hits if at < PASSAGE_CHARS} if is_first else {}
        score = (
            _WHOLE * (1 + _SATURATION) * _saturated(weights, counts, damping)
            + _PASSAGE * passage
            + _SENTENCE * best_window(hits, weights, in_title, _SENTENCE_CHARS)[0]
            + _PAIR * (self._pairs(hits) + self._pairs(title_hits))
            + _OPENING * sum([weights[number] * strength for number, strength in opening.items()])
        )
        near = sorted(title_hits + [hit for hit in hits if start <= hit[0] < start + PASSAGE_CHARS], key=itemgetter(2))
        return Match(score, start, {self._terms[number].word: strength for _, number, strength in near})

    def _hits(self, words: str) -> list[Hit]:
        hits = []
        find = words.find
        for needle, number, forms in self._needles:
            at = find(needle)
            while at >= 0:
                end = find(" ", at + 1)
                if strength := forms.get(words[at + 1 : end]):
                    hits.append((at, number, strength))
                at = find(needle, end)
        hits.sort()
        return hits

    def _pairs(self, hits: list[Hit]) -> float:
        pairs = {
            number: min(self._weights[number] * strength, self._weights[following] * its_strength)
            for (at, number, strength), (then, following, its_strength) in pairwise(hits)
            if following == number + 1 and 0 < then - at <= _PAIR_CHARS
        }
        return sum(pairs.values())


def _needles(term: Term) -> list[str]:
    """Forms that begin alike are looked for in one pass."""
    alike: dict[str, list[str]] = {}
    for form in term.forms:
        alike.setdefault(f"{form} "[:4], []).append(f" {form} ")
    return [commonprefix(forms) for forms in alike.values()]  # noqa: RUF071 (these are no paths)


def _saturated(weights: list[float], counts: list[float], damping: float) -> float:
    return sum([weight * count / (count + damping) for weight, count in zip(weights, counts, strict=True)])


def best_window(hits: list[Hit], weights: list[float], given: list[float], width: int) -> tuple[float, int]:
    """The score and start of the best stretch of this width. `given` counts the terms that every stretch holds."""
    counts, damping = given.copy(), _WINDOW_SATURATION
    score = best = _saturated(weights, counts, damping)
    start = left = 0
    for at, number, strength in hits:
        count = counts[number]
        counts[number] = more = count + strength
        score += weights[number] * (more / (more + damping) - count / (count + damping))
        while at - hits[left][0] >= width:
            _, number, strength = hits[left]
            count = counts[number]
            counts[number] = less = count - strength
            score += weights[number] * (less / (less + damping) - count / (count + damping))
            left += 1
        if score > best + 1e-9:
            best, start = score, hits[left][0]
    return best * (1 + damping), start
