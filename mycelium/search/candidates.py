"""The sections that are worth a close look, and the order in which their notes are shown."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from mycelium.journal import feedback, paths
from mycelium.search import scoring, terms
from mycelium.search.database import SECTION_BITS
from mycelium.search.sections import Place
from mycelium.search.sources import Sources
from mycelium.search.terms import Term, Terms

_LOOKED_AT = 40
_SECTIONS_A_NOTE = 3
_TRANSCRIPT_WEIGHT = 0.6
_VERDICT_WEIGHTS = {feedback.OUTDATED: 0.4, feedback.HELPFUL: 1.5}


class Candidate(NamedTuple):
    section: int
    name: str
    modified: int
    place: Place
    score: float
    line: int  # of the best passage, counted from 0 in the section
    held: dict[str, float]
    offset: int | None = None  # of the passage to show instead, where meaning found a better one than words


class Scope(NamedTuple):
    """What `--path` and `--since` leave."""

    place: str
    since: int | None


class Finder:
    """FTS5 picks sections by BM25, and `scoring` then ranks those few."""

    def __init__(self, sql: sqlite3.Connection, sources: Sources, scope: Scope, asked: Terms) -> None:
        self._sql = sql
        self._sources = sources
        self._scope = scope
        self._asked = asked.known
        self.full_weight = asked.weight
        self.guessed = {term.word for term in asked.known if term.typed}
        sections, length = sql.execute("SELECT sections, length FROM totals").fetchone()
        self._scorer = scoring.Scorer(asked, length / sections if sections else 1.0)

    def find(self, limit: int) -> list[Candidate]:
        # FTS5 gives no weight to a word that half the sections hold, so it is spared those unless they are needed.
        telling = [term for term in self._asked if term.share < 0.5]
        picked = self._pick(telling, limit)
        notes = {name for _, name, _ in picked if not name.startswith(paths.TRANSCRIPTS)}
        if len(notes) <= limit and len(telling) < len(self._asked):
            picked = self._pick(self._asked, limit)
        return [self.weigh(*section) for section in picked]

    def _pick(self, some: list[Term], limit: int) -> list[tuple[int, str, int]]:
        forms = dict.fromkeys(form for term in some for form in term.sought)
        query = (
            "SELECT sections.rowid, name, modified FROM sections JOIN sources "
            f"ON id = sections.rowid >> {SECTION_BITS} WHERE sections MATCH ? "
            "ORDER BY bm25(sections, 2.0, 1.0), modified DESC, name, sections.rowid"
        )
        return list(self.within_scope(self._sql.execute(query, (terms.expression(forms),)) if forms else (), limit))

    def within_scope(self, rows: Iterable[tuple[int, bytes, int]], limit: int) -> Iterator[tuple[int, str, int]]:
        """The first sections of enough notes, and of at most as many transcripts besides."""
        taken: dict[str, int] = {}
        room = dict.fromkeys((True, False), max(_LOOKED_AT, limit * 2))
        for section, key, modified in rows:
            name = os.fsdecode(key)
            if not self.admits(name, modified):
                continue
            is_transcript = name.startswith(paths.TRANSCRIPTS)
            if name not in taken and room[is_transcript]:
                room[is_transcript] -= 1
                taken[name] = 0
            if taken.get(name, _SECTIONS_A_NOTE) < _SECTIONS_A_NOTE:
                taken[name] += 1
                yield section, name, modified
            if not room[False]:
                return

    def admits(self, name: str, modified: int) -> bool:
        place, since = self._scope
        return (
            self._sources.has(name)  # a parallel search may have indexed a later moment
            and (since is None or modified >= since)
            and paths.is_within(self._sources.path_of(name), place)
        )

    def weigh(self, section: int, name: str, modified: int) -> Candidate:
        query = "SELECT title, words, start, size, line, checksum FROM sections WHERE rowid = ?"
        title, words, *place = self._sql.execute(query, (section,)).fetchone()
        score, start, held = self._scorer.match(title, words, is_first=place[0] == 0)
        return Candidate(section, name, modified, Place(*place), score, words.count("\n", 0, start), held)


def in_order(found: Iterable[Candidate], verdicts: Mapping[str, str]) -> list[Candidate]:
    """Each note's best section, best first; of equals, the newer."""
    best: dict[str, Candidate] = {}
    for candidate in found:
        if candidate.score > (best[candidate.name].score if candidate.name in best else 0):
            best[candidate.name] = candidate
    notes: list[Candidate] = []
    transcripts: list[Candidate] = []
    for name, candidate in best.items():
        weighted = candidate._replace(score=candidate.score * _VERDICT_WEIGHTS.get(verdicts.get(name, ""), 1))
        (transcripts if name.startswith(paths.TRANSCRIPTS) else notes).append(weighted)
    current = [note for note in notes if verdicts.get(note.name) != feedback.OUTDATED]
    return sorted(notes + _held_back(transcripts, current), key=_rank)


def _rank(candidate: Candidate) -> tuple[float, int, str]:
    return -round(candidate.score, 9), -candidate.modified, candidate.name


def _held_back(transcripts: list[Candidate], notes: list[Candidate]) -> list[Candidate]:
    """A talk repeats what a note says once. Each further transcript counts less, and none passes a note that holds
    all the words that it does."""
    floors = {frozenset(note.held): note.score for note in sorted(notes, key=_rank)} if transcripts else {}
    lowered = []
    for position, transcript in enumerate(sorted(transcripts, key=_rank)):
        held = transcript.held.keys()
        ceilings = [0.99 * score for words, score in floors.items() if held and held <= words]
        score = min([transcript.score * _TRANSCRIPT_WEIGHT, *ceilings]) / (1 + position / 2)
        lowered.append(transcript._replace(score=score))
    return lowered
