"""Awkward input for our parsers, and the terms on which they are fuzzed."""

import json

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

_AWKWARD = ["\0", "\n", "\r\n", "\t", " ", "\ufeff", "\u2028", "\ud800", "\udcff", "é", "e\u0301", "🙂", "ß", "İ", "²"]


def fuzzed(examples: int) -> settings:
    return settings(max_examples=examples, deadline=None, database=None, suppress_health_check=list(HealthCheck))


def made_of(*pieces: str) -> st.SearchStrategy[str]:
    """Text that is mostly a parser's own syntax, in any order."""
    piece = st.sampled_from(pieces) | st.sampled_from([*pieces, *_AWKWARD]) | st.text(max_size=2)
    return st.lists(piece, max_size=8).map("".join)


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | made_of("a", "a.md", "..", "/", "sha256:"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(made_of("a", "type", "total"), inner, max_size=3),
    max_leaves=5,
)


@st.composite
def bent(draw: st.DrawFn, sound: object) -> object:
    """A JSON value with a few of its parts replaced or left out."""
    if draw(st.integers(0, 11)) == 11:
        return draw(values)
    if isinstance(sound, dict):
        return {key: draw(bent(value)) for key, value in sound.items() if draw(st.integers(0, 19)) < 19}
    return [draw(bent(value)) for value in sound] if isinstance(sound, list) else sound


@st.composite
def line_like(draw: st.DrawFn, *sound: object) -> bytes:
    """One of these values as a line of JSON, bent, and now and then torn or garbled."""
    line = json.dumps(draw(bent(draw(st.sampled_from(sound)))), separators=(",", ":")).encode()
    if draw(st.integers(0, 7)) == 7:
        at = draw(st.integers(0, len(line)))
        line = line[:at] + draw(st.binary(max_size=3)) + draw(st.sampled_from([line[at:], line, b""]))
    return line.replace(b"\n", b"")
