"""What a search finds, as the text and JSON that callers see."""

from collections.abc import Iterator
from typing import NamedTuple

from mycelium.journal import clock, text

_NAMED_AT_MOST = 10


class Result(NamedTuple):
    """The best passage of one note or evolve entry.

    `score` orders the results of one query. The last two fields mean the same for every query, and so can tell a real
    match from the best of a bad lot. Neither counts a guess at a typo, or a word that only begins alike.
    """

    path: str
    line: int  # on which the text starts
    text: str
    score: float
    modified: int  # nanoseconds since 1970
    coverage: float  # the share of the query's words that the passage and title hold, the rarer counting more
    matched: int  # how many of those words they hold

    def as_json(self) -> dict[str, object]:
        return {
            "path": text.valid(self.path),
            "line": self.line,
            "text": self.text,
            "score": float(f"{self.score:.4g}"),
            "modified": clock.to_the_second(self.modified),
        }


class Results(NamedTuple):
    """Best first. `truncated` says that more notes match."""

    results: list[Result]
    truncated: bool

    def as_json(self) -> dict[str, object]:
        return {"results": [result.as_json() for result in self.results], "truncated": self.truncated}

    def lines(self) -> Iterator[str]:
        """A passage is indented, so that no text in a note can pass for another result."""
        for result in self.results:
            yield f"{text.one_line(result.path)}:{result.line} ({clock.format_time(result.modified)})"
            yield from (f"  {line}" for line in text.escape_controls(result.text).split("\n") if line)
        if self.truncated:
            yield "(more match; raise --limit or add words)"


def not_searched(named: list[str]) -> str:
    """The hint for what a search or a grep had to leave out, each with its reason."""
    more = f" and {len(named) - _NAMED_AT_MOST:,} more" if len(named) > _NAMED_AT_MOST else ""
    return f"not searched: {', '.join(named[:_NAMED_AT_MOST])}{more}"
