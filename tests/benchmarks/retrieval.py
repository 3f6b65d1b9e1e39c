"""How often search finds the right note.

    python -m tests.benchmarks.retrieval DATA [--one-journal] [--semantic]

DATA holds `notes/<group>/`, one journal for each group, and `queries.jsonl`, with a line for each question:
`{"group": ..., "q": ..., "gold": [paths of the notes that answer it]}`. The notes are copied, so DATA is only read.

R@5 is the share of a question's gold notes among the first five results. MRR is one over the rank of the first gold
note, or 0 if it is not among the first 50. Every second group, from the first, is the half that ranking is tuned on.
"""

import argparse
import json
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from mycelium import Journal

DEPTH = 50


class Outcome(NamedTuple):
    group: str
    recall: float
    reciprocal_rank: float


def judge(group: str, found: list[str], gold: set[str]) -> Outcome:
    first = next((rank for rank, path in enumerate(found, 1) if path in gold), None)
    return Outcome(group, len(gold.intersection(found[:5])) / len(gold), 1 / first if first else 0.0)


def run(data: Path, scratch: Path, *, one_journal: bool = False, semantic: bool = False) -> Iterator[Outcome]:
    shutil.copytree(data / "notes", scratch / "notes", copy_function=shutil.copyfile)
    for folder in [scratch / "notes", *(scratch / "notes").iterdir()]:
        folder.chmod(0o700)
    for line in (data / "queries.jsonl").read_bytes().splitlines():
        question = json.loads(line)
        group = question["group"]
        journal = Journal(scratch / "notes" / ("" if one_journal else group))
        gold = {f"{group}/{path}" if one_journal else path for path in question["gold"]}
        # The first five are those of a search with the default limit, which looks at fewer notes than a deep one.
        found = [result.path for result in journal.search(question["q"], semantic=semantic).results]
        if not gold.intersection(found):
            deeper = journal.search(question["q"], limit=DEPTH, semantic=semantic).results
            found += [result.path for result in deeper if result.path not in found]
        yield judge(group, found, gold)


def table(outcomes: list[Outcome]) -> Iterator[str]:
    tuning = sorted({outcome.group for outcome in outcomes})[::2]
    halves = {
        "tuning half": [outcome for outcome in outcomes if outcome.group in tuning],
        "held-out half": [outcome for outcome in outcomes if outcome.group not in tuning],
        "all": outcomes,
    }
    yield f"{'':14}{'questions':>10}{'R@5':>7}{'MRR':>7}"
    for name, some in halves.items():
        if some:
            recall, rank = fmean(one.recall for one in some), fmean(one.reciprocal_rank for one in some)
            yield f"{name:14}{len(some):10}{recall:7.3f}{rank:7.3f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--one-journal", action="store_true", help="put all groups into one journal")
    parser.add_argument("--semantic", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        measured = run(options.data, Path(folder), one_journal=options.one_journal, semantic=options.semantic)
        print(*table(list(measured)), sep="\n")
