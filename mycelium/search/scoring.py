"""How well a section answers a query. No disk involved.

Offsets and lengths are in characters of the section's words, as `words.Reader` gives them.
"""

from collections.abc import Sequence
from typing import NamedTuple

from mycelium.search.terms import Term

PASSAGE_CHARS = 400
_SATURATION = 1.2
_LENGTH_EFFECT = 0.75
_TITLE_COUNT = 2.0
_PASSAGE_SATURATION = 0.6
_PASSAGE_SHARE = 0.6

Hit = tuple[int, int, float]  # where, which term, and how well the word stands for it


class Match(NamedTuple):
    score: float
    start: int  # of the best passage
    held: list[Term]  # by that passage and the title


def hits_in(words: str, terms: Sequence[Term]) -> list[Hit]:
    hits = []
    for number, term in enumerate(terms):
        for form, strength in term.forms.items():
            needle = f" {form} "
            at = words.find(needle)
            while at >= 0:
                hits.append((at, number, strength))
                at = words.find(needle, at + 1)
    return sorted(hits)


def match(title: str, words: str, terms: Sequence[Term], mean_length: float) -> Match:
    """BM25 of the whole section, mixed with that of its best passage."""
    in_title = [0.0] * len(terms)
    for _, number, strength in hits_in(title, terms):
        in_title[number] = max(in_title[number], _TITLE_COUNT * strength)
    hits = hits_in(words, terms)
    counts = in_title.copy()
    for _, number, strength in hits:
        counts[number] += strength
    damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * len(words) / mean_length)
    whole = (1 + _SATURATION) * sum([t.weight * n / (n + damping) for t, n in zip(terms, counts, strict=True)])
    passage, start = best_passage(hits, terms, in_title, PASSAGE_CHARS)
    near = {number for at, number, _ in hits if start <= at < start + PASSAGE_CHARS}
    held = [term for number, term in enumerate(terms) if number in near or in_title[number]]
    return Match(_PASSAGE_SHARE * passage + (1 - _PASSAGE_SHARE) * whole, start, held)


def best_passage(hits: list[Hit], terms: Sequence[Term], given: list[float], width: int) -> tuple[float, int]:
    """The score and start of the best window. `given` counts the terms that every window holds."""
    counts, weights, damping = given.copy(), [term.weight for term in terms], _PASSAGE_SATURATION
    score = best = sum([weight * count / (count + damping) for weight, count in zip(weights, counts, strict=True)])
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
