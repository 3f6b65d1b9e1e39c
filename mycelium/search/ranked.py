"""`search`: the passages that best answer a query."""

import os
from collections.abc import Callable
from contextlib import ExitStack

from mycelium.journal import clock, entries, feedback, limits, logindex, notes, paths, text
from mycelium.journal.errors import BadInput, MyceliumError
from mycelium.journal.evolution import Evolution
from mycelium.journal.logindex import LogView
from mycelium.journal.store import ACTIVITY, Progress, Store, silent
from mycelium.search import candidates, excerpts, index, survey, terms
from mycelium.search.candidates import Candidate, Finder, Scope
from mycelium.search.database import Database
from mycelium.search.results import Result, Results, not_searched
from mycelium.search.sources import Sources
from mycelium.search.terms import Terms

_BYTES_A_RESULT = 300
_FRAME_BYTES = 85  # of a result in JSON, without its path and text
_TEXT_BYTES = (120, 480)


def search(
    store: Store,
    query: str,
    *,
    path: str = "",
    since: str = "",
    limit: int = 5,
    semantic: bool = False,
    progress: Progress = silent,
) -> Results:
    if not query.strip():
        raise BadInput("the query is empty; say what you look for, as in `mycelium search 'which database'`")
    limits.check_count(limit)
    limits.check_size("the query", len(query.encode(errors="replace")), limits.RATIONALE_BYTES)
    scope = Scope(_place(store, path), clock.parse_since(since) if since else None)
    by_meaning = _by_meaning(store, query, limit, progress) if semantic else None
    verdicts: dict[str, str] = {}

    def current_sources() -> Sources:
        with_a_scout = store.may_fork and not semantic and index.is_large(store)  # the model has threads of its own
        begun = surveys.enter_context(survey.begin(store, with_a_scout=with_a_scout))

        def read(log: LogView) -> Sources:
            nonlocal verdicts
            verdicts, latest = feedback.standing(store, log), next(log.entries([entries.CHANGE]), None)
            active = Evolution(list(log.entries([entries.EVOLVE]))).active()
            return Sources(store, active, begun, latest.moment if latest else 0)

        return logindex.consult(store, read)

    def answer(database: Database, sources: Sources) -> tuple[Results, list[str]]:
        asked = terms.parse(database.sql, query)
        finder = Finder(database.sql, sources, scope, asked)
        found = by_meaning(database, sources, finder) if by_meaning else finder.find(limit)
        ordered = candidates.in_order(found, verdicts)
        shown = ordered[:limit]
        sizes = _text_sizes([sources.path_of(candidate.name) for candidate in shown], limit)
        results = [_result(sources, candidate, asked, size) for candidate, size in zip(shown, sizes, strict=True)]
        hints = [_unsearched(database, sources, scope.place), _guesses(asked), _outdated(shown, verdicts)]
        return Results(results, len(ordered) > limit), hints

    with ExitStack() as surveys:
        results, hints = index.consult(store, current_sources, answer, progress)
    for hint in filter(None, hints):
        store.notify(hint)
    return results


def _by_meaning(
    store: Store, query: str, limit: int, progress: Progress
) -> Callable[[Database, Sources, Finder], list[Candidate]]:
    try:
        from mycelium.search import embedding, semantic
    except ImportError as error:
        raise MyceliumError(
            f"--semantic needs the extra `semantic` ({error.name} is missing), which the single binary does not carry; "
            "run `pip install '.[semantic]'` in a clone of Mycelium, or search without it"
        ) from None
    model = embedding.load(store.notify)

    def find(database: Database, sources: Sources, finder: Finder) -> list[Candidate]:
        semantic.embed_missing(database, sources, model, finder, progress)
        return semantic.fuse(database, model, query, finder, limit)

    return find


def _place(store: Store, typed: str) -> str:
    place = paths.parse_place(typed)
    if place and place != ACTIVITY and not os.path.exists(store.resolve(place)):
        raise notes.not_found(store, place)
    if paths.is_hidden(place) or (paths.is_reserved(place) and not paths.is_within(place, ACTIVITY)):
        raise BadInput(f"{place} holds no notes; search covers the notes, and with `--path _activity` evolve entries")
    return place


def _text_sizes(shown: list[str], limit: int) -> list[int]:
    """The room that the paths leave is shared out, and the better results get more."""
    room = _BYTES_A_RESULT * max(5, min(limit, len(shown))) - sum(_FRAME_BYTES + len(path) for path in shown)
    shares = [1 + 1 / (position + 1) for position in range(len(shown))]
    least, most, total = *_TEXT_BYTES, sum(shares)
    return [max(least, min(most, int(room * share / total))) for share in shares]


def _result(sources: Sources, found: Candidate, asked: Terms, size: int) -> Result:
    body = text.fold(sources.text_at(found.name, found.place))
    event = sources.entries.get(found.name)
    start = excerpts.locate(body, found.line, asked.known, size) if found.offset is None else found.offset
    line, shown = excerpts.excerpt(body, start, size)
    line = event.entry.line if event else found.place.line + line
    held = [term for term in asked.known if not term.typed and found.held.get(term.word, 0) >= terms.SAME_WORD]
    coverage = min(1.0, sum(term.weight for term in held) / asked.weight) if held else 0.0
    return Result(sources.path_of(found.name), line, shown, found.score, found.modified, coverage, len(held))


def _unsearched(database: Database, sources: Sources, place: str) -> str:
    rows = database.sql.execute("SELECT name, problem FROM sources WHERE problem IS NOT NULL")
    problems = sources.survey.passed_over() | {os.fsdecode(name): problem for name, problem in rows}
    named = [
        f"{path or '.'} ({why})"
        for path, why in sorted(problems.items())
        if paths.is_within(path, place) or paths.is_within(place, path)
    ]
    return not_searched(named) if named else ""


def _guesses(asked: Terms) -> str:
    guesses: dict[str, list[str]] = {}
    for term in asked.known:
        guesses.setdefault(term.typed, []).append(term.word)
    said = [f"{' '.join(meant)!r} for {typed!r}" for typed, meant in guesses.items() if typed]
    return f"searched {', '.join(said)}, which no note has" if said else ""


def _outdated(shown: list[Candidate], verdicts: dict[str, str]) -> str:
    names = [candidate.name for candidate in shown if verdicts.get(candidate.name) == feedback.OUTDATED]
    return f"logged as outdated: {text.clip(', '.join(names), 400)}" if names else ""
