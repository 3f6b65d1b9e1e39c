"""The few words of a section that a result shows. No disk involved."""

from collections.abc import Sequence

from mycelium.search import scoring, words
from mycelium.search.terms import Term

_SENTENCE_ENDS = (". ", "? ", "! ", "。", "？", "！")
_WRAPPED_CHARS = 60
_LONG_TOKEN_CHARS = 40


def locate(body: str, line: int, terms: Sequence[Term], size: int) -> int:
    """Where an excerpt of `size` bytes should start, for the passage that begins on this line, counted from 0."""
    start = len(body) - len(body.split("\n", line)[-1])
    line_end = body.find("\n", start) % (len(body) + 1)
    region = body[start : line_end + scoring.PASSAGE_CHARS]
    hits = [(start + at, number, strength) for at, number, strength in _hits(region, terms)]
    if not hits:
        return start
    # The last quarter is kept for what follows the match.
    width = max(1, size * len(region) // len(region.encode()) * 3 // 4)
    first = scoring.best_window(hits, [term.weight for term in terms], [0.0] * len(terms), width)[1]
    last = max(at for at, _, _ in hits if at < first + width)
    return _lead_in(body, first, max(0, last - width))


def excerpt(body: str, start: int, size: int) -> tuple[int, str]:
    """The line on which the excerpt starts, counted from 0, and its text."""
    rest = body[start:].lstrip()
    before = body[: len(body) - len(rest)]
    return before.count("\n"), ("…" if before.rpartition("\n")[2].strip() else "") + _clip(rest, size)


def _hits(region: str, terms: Sequence[Term]) -> list[scoring.Hit]:
    """Offsets are into the text itself, not into its words."""
    standing_for = {form: (n, strength) for n, term in enumerate(terms) for form, strength in term.forms.items()}
    reader, hits, at = words.Reader(), [], 0
    for token in region.replace("\n", " ").split(" "):
        for word in standing_for.keys() & reader[token].split():
            within = token.casefold().find(word) if len(token) > _LONG_TOKEN_CHARS else 0
            hits.append((at + max(0, min(within, len(token) - 1)), *standing_for[word]))
        at += len(token) + 1
    return sorted(hits)


def _lead_in(body: str, at: int, earliest: int) -> int:
    """Where to start reading for a match at this offset: at its line, or failing that its sentence, or a word."""
    line = body.rfind("\n", 0, at) + 1
    if line < earliest:
        return _sentence_start(body, earliest, at) or body.find(" ", earliest, at) + 1 or min(earliest, at)
    above = body.rfind("\n", 0, max(0, line - 1)) + 1
    if line - above > _WRAPPED_CHARS and body[line:].lstrip(" ")[:1].islower() and not _sentence_start(body, line, at):
        # The sentence began on the line above.
        if body[line - 2] not in ".?!" and (begun := _sentence_start(body, max(above, earliest), line - 1)):
            return begun
        if above >= earliest and body[above:].lstrip(" -*")[:1].isupper() and body[line - 2] not in ".?!":
            return above
    return line


def _sentence_start(body: str, first: int, last: int) -> int:
    return max((at + len(end) for end in _SENTENCE_ENDS if (at := body.rfind(end, first, last)) >= 0), default=0)


def _clip(rest: str, size: int) -> str:
    """Whole lines if they nearly fill the room. The next heading starts another topic, and so ends the excerpt."""
    lines = [line.rstrip() for line in rest.split("\n", size)[:size] if line.strip()]
    for number, line in enumerate(lines[1:], 1):
        if line.startswith("##") and not lines[number - 1].startswith("#"):
            del lines[number:]
            break
    whole = "\n".join(lines)
    cut = whole.encode()[:size].decode(errors="ignore")
    if cut == whole:
        return whole
    if (end := cut.rfind("\n")) > len(cut) * 0.85:
        return cut[:end]
    space = max(cut.rfind(" "), cut.rfind("\n"))
    return (cut[:space] if space > len(cut) * 0.8 else cut[:-1]) + "…"
