"""How often `recall` fires on prompts that a journal can help with, and on prompts that it cannot.

    python -m tests.benchmarks.recall LOCOMO_FOLDER

The thresholds were set on the `tuning` half of each set. LoCoMo's questions and evidence labels are its authors' work;
the coding journal and prompts in recall_prompts.toml are model-labelled.
"""

import argparse
import json
import shutil
import tempfile
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mycelium import Journal
from mycelium.hosts import recall

HALVES = ("tuning", "held out")
_FOREIGN_QUESTIONS = 100
_SMALL_JOURNAL_NOTES = 4


class Case(NamedTuple):
    row: str
    half: str
    journal: Journal
    prompt: str
    helpful: list[str]  # empty for an unrelated prompt


def cases(locomo: Path, scratch: Path) -> Iterator[Case]:
    coding = tomllib.loads(Path(__file__).with_name("recall_prompts.toml").read_text())
    notes = list(enumerate(coding["notes"]))
    small = [notes[start : start + _SMALL_JOURNAL_NOTES] for start in range(0, len(notes), _SMALL_JOURNAL_NOTES)]
    for number, held in enumerate([notes, *small]):
        journal, row = Journal(scratch / f"coding-{number}"), f"Coding, {len(held)} notes"
        for _, note in held:
            journal.write(note["path"], note["text"])
        for at, note in held:
            yield from (
                Case(f"{row}: related", HALVES[at % 2], journal, each, [note["path"]]) for each in note["related"]
            )
        for at, prompt in enumerate(coding["unrelated"]):
            yield Case(f"{row}: unrelated", HALVES[at % 2], journal, prompt, [])
    questions = defaultdict(list)
    for question in map(json.loads, (locomo / "queries.jsonl").read_text().splitlines()):
        questions[question["group"]].append(question)
    groups = sorted(questions)
    for number, group in enumerate(groups):
        (scratch / group).mkdir()
        for note in (locomo / "notes" / group).iterdir():
            shutil.copyfile(note, scratch / group / note.name)
        journal, half = Journal(scratch / group), HALVES[number % 2]
        yield from (
            Case("LoCoMo: its own questions", half, journal, each["q"], each["gold"]) for each in questions[group]
        )
        for each in questions[groups[(number + 2) % len(groups)]][:_FOREIGN_QUESTIONS]:
            yield Case("LoCoMo: another conversation's questions", half, journal, each["q"], [])
        for prompt in coding["unrelated"][number % 2 :: 2]:
            yield Case("LoCoMo: coding prompts", half, journal, prompt, [])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path)
    outcomes = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        for case in cases(parser.parse_args().locomo, Path(scratch)):
            given = recall.Recaller(case.journal.store).recall(case.prompt, (), seconds=60).text
            outcomes[case.half, case.row].append((bool(given), any(f"\n{path}:" in given for path in case.helpful)))
    print("| Half | Journal and prompts | Prompts | Fires | Gives a labelled note |\n|---|---|---|---|---|")
    for (half, row), results in sorted(outcomes.items()):
        fired, helped = (sum(column) / len(results) for column in zip(*results, strict=True))
        print(f"| {half} | {row} | {len(results)} | {fired:.0%} | {f'{helped:.0%}' if helped else ''} |")


if __name__ == "__main__":
    main()
