"""`--semantic`: how near each passage is to the query in meaning, and what that adds to its score."""

import os
import time
from collections.abc import Iterator
from itertools import takewhile

import numpy as np

from mycelium.journal import text
from mycelium.journal.store import Progress
from mycelium.search.candidates import Candidate, Finder
from mycelium.search.database import SECTION_BITS, Database
from mycelium.search.embedding import Model
from mycelium.search.sections import Place
from mycelium.search.sources import Sources

_PASSAGE_CHARS = 500
_SAVE_EVERY_SECONDS = 2.0
_LEAST_SIMILARITY = 0.15  # below this, a passage that shares no word is no match
_MEANING = 1.5
_GUESS = 0.3  # the model knows words that the notes lack, so a guess at a typo counts for little
_SOURCE = f"JOIN sources ON sources.id = {{}} >> {SECTION_BITS}"


def fuse(database: Database, model: Model, query: str, finder: Finder, limit: int) -> list[Candidate]:
    """The finder's candidates and the nearest in meaning, each scored by both."""
    wanted, layout = model.embed(query), _layout(model)

    def nearest(blob: bytes) -> tuple[float, int]:
        """The similarity and offset of a section's best passage."""
        passages = np.frombuffer(blob, layout)
        if not len(passages):
            return 0.0, 0
        similarities = passages["vector"].astype(np.float32) @ wanted * passages["scale"]
        best = int(similarities.argmax())
        return float(similarities[best]), int(passages["offset"][best])

    # SQLite sorts these in a fraction of the memory that Python would need.
    database.sql.create_function("similarity", 1, lambda blob: nearest(blob)[0])
    ranked = database.sql.execute(
        f"SELECT section, name, modified, similarity(vectors) AS near FROM vectors {_SOURCE.format('section')} "
        "WHERE model = ? ORDER BY near DESC, name, section",
        (model.key,),
    )
    rows = (row[:3] for row in takewhile(lambda row: row[3] >= _LEAST_SIMILARITY, ranked))
    found = {candidate.section: candidate for candidate in finder.find(limit)}
    found |= {row[0]: finder.weigh(*row) for row in finder.within_scope(rows, limit) if row[0] not in found}
    fused = []
    for section, candidate in found.items():
        held = database.sql.execute("SELECT vectors FROM vectors WHERE section = ? AND model = ?", (section, model.key))
        similarity, offset = nearest((held.fetchone() or [b""])[0])
        by_words, by_meaning = candidate.score / (finder.full_weight or 1), _MEANING * max(0.0, similarity)
        if candidate.held.keys() <= finder.guessed:
            by_words *= _GUESS
        leads = by_meaning > 2 * by_words
        fused.append(candidate._replace(score=by_words + by_meaning, offset=offset if leads else None))
    return fused


def embed_missing(database: Database, sources: Sources, model: Model, finder: Finder, progress: Progress) -> None:
    """Embed the sections in scope that lack vectors. It saves as it goes, and holds no lock while the model runs."""
    # Counted by note, which spares reading the sections themselves.
    lacking = database.sql.execute(
        "SELECT id, name, modified, parts FROM sources WHERE parts > (SELECT count(*) FROM vectors "
        f"WHERE section >= id << {SECTION_BITS} AND section < (id + 1) << {SECTION_BITS} AND model = ?)",
        (model.key,),
    )
    missing = [
        section
        for number, key, modified, parts in lacking
        if finder.admits(os.fsdecode(key), modified)
        for section in range(number << SECTION_BITS, (number << SECTION_BITS) + parts)
    ]
    if not missing:
        return
    with database.changing():  # finds out before the long work whether it can be saved
        database.sql.execute("DELETE FROM vectors WHERE model != ?", (model.key,))
    unsaved, saved_at = [], time.monotonic()
    select = (
        f"SELECT name, start, size, line, checksum FROM sections {_SOURCE.format('sections.rowid')} "
        "WHERE sections.rowid = ?1 AND NOT EXISTS (SELECT 1 FROM vectors WHERE section = ?1 AND model = ?2)"
    )
    for done, section in enumerate(missing, 1):
        progress(done - 1, len(missing))
        database.begin_reading()
        rows = database.sql.execute(select, (section, model.key)).fetchall()  # none if a parallel search did it
        database.sql.rollback()
        for key, *where in rows:
            place = Place(*where)
            unsaved.append((section, model.key, _vectors(sources, model, os.fsdecode(key), place), place.checksum))
        if done == len(missing) or time.monotonic() > saved_at + _SAVE_EVERY_SECONDS:
            with database.changing():
                database.sql.executemany(
                    "REPLACE INTO vectors SELECT ?1, ?2, ?3 FROM sections WHERE rowid = ?1 AND checksum = ?4", unsaved
                )
            unsaved, saved_at = [], time.monotonic()
    database.begin_reading()


def _layout(model: Model) -> np.dtype[np.void]:
    return np.dtype([("offset", "<i4"), ("scale", "<f4"), ("vector", "i1", model.width)])


def _vectors(sources: Sources, model: Model, name: str, place: Place) -> bytes:
    body = text.fold(sources.text_at(name, place))
    rows = []
    for offset, passage in _passages(body):
        vector = model.embed(passage)
        scale = float(np.abs(vector).max()) / 127 or 1.0
        rows.append((offset, scale, np.round(vector / scale)))
    packed: bytes = np.array(rows, _layout(model)).tobytes()
    return packed


def _passages(body: str) -> Iterator[tuple[int, str]]:
    start = 0
    while start < len(body):
        ahead = body[start : start + _PASSAGE_CHARS]
        size = len(ahead)
        if start + size < len(body):
            ends = (at + len(seam) for seam in ("\n\n", "\n", ". ", " ") if (at := ahead.rfind(seam, size // 3)) >= 0)
            size = next(ends, size)
        if ahead[:size].strip():
            yield start, ahead[:size]
        start += size
