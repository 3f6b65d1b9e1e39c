"""The quality benchmark's own arithmetic."""

import json
from pathlib import Path

from tests.benchmarks import retrieval
from tests.support.searching import put


def test_recall_and_rank_by_half(tmp_path: Path) -> None:
    questions = [
        {"group": "g1", "q": "walrus", "gold": ["second.md", "absent.md"]},
        {"group": "g2", "q": "walrus", "gold": ["only.md"]},
    ]
    notes = {"g1/first.md": "walrus walrus", "g1/second.md": "one walrus", "g1/absent.md": "x", "g2/only.md": "walrus"}
    put(tmp_path / "data/notes", dict(notes))
    put(tmp_path / "data", {"queries.jsonl": "\n".join(map(json.dumps, questions))})
    rows = list(retrieval.table(list(retrieval.run(tmp_path / "data", tmp_path / "scratch"))))
    assert [row.split()[-3:] for row in rows[1:]] == [
        ["1", "0.500", "0.500"],
        ["1", "1.000", "1.000"],
        ["2", "0.750", "0.750"],
    ]
    assert not list((tmp_path / "data").rglob("_local"))
