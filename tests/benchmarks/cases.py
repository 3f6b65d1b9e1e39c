"""The calls that are timed, each described once for every interface."""

import itertools
import random
import re
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from mycelium import Journal

POSITIONAL = {"grep": (), "search": ("query",), "glob": ("pattern",), "mv": ("source", "destination")}
POSITIONAL |= {"log": ("op",), "evolve": ("kind",)}

Fields = dict[str, Any]


class Case(NamedTuple):
    name: str
    command: str
    fields: Callable[[], Fields]  # also makes whatever the call needs to find
    go_has_it: bool = False

    def line(self, fields: Fields) -> list[str]:
        positional = POSITIONAL.get(self.command, ("path",))
        words = [self.command]
        for key, value in fields.items():
            if key in positional:
                words.append(value)
            elif key != "content":
                words += [f"--{key.replace('_', '-')}", *([] if value is True else [value])]
        return words

    def through_api(self, journal: Journal, fields: Fields) -> object:
        return journal.evolution() if fields.get("active") else getattr(journal, self.command)(**fields)


def for_journal(journal: Journal, seed: int) -> list[Case]:
    """The note, the words and the log line that are looked for are drawn from the journal by the seed."""
    chance, numbers = random.Random(seed), itertools.count()
    drawn = chance.sample(journal.ls(recursive=True).paths, 50)
    note, body = drawn[0], journal.read(drawn[0]).content.decode()
    counts = Counter(word for path in drawn for word in re.findall("[a-z]{6,}", journal.read(path).content.decode()))
    rare = sorted(word for word, count in counts.items() if count <= 2)
    word, sentences = chance.choice(rare), [line.split()[1:7] for line in body.split("\n")[2:-1]]
    day = chance.choice(journal.glob("_activity/**/*.jsonl").paths)
    call_id = chance.choice(re.findall("call_[0-9a-f]+", journal.read(day).content.decode()))

    def fresh() -> str:
        number = next(numbers)
        journal.write(f"bench/{number}.md", f"{body}marker {number}\n")
        return f"bench/{number}.md"

    def changed() -> str:
        journal.append(path := fresh(), "more")
        return path

    def query() -> Fields:
        return {"query": " ".join(chance.choice(sentences))}

    def query_after_a_write() -> Fields:
        fresh()
        return query()

    return [
        Case("read", "read", lambda: {"path": note}, True),
        Case("write", "write", lambda: {"path": fresh(), "content": f"{next(numbers)}\n{body}"}, True),
        Case("append", "append", lambda: {"path": fresh(), "content": "- one more line\n"}),
        Case("edit", "edit", lambda: {"path": fresh(), "old": "marker", "new": "edited"}, True),
        Case("mv", "mv", lambda: {"source": fresh(), "destination": f"bench/moved-{next(numbers)}.md"}, True),
        Case("rm", "rm", lambda: {"path": fresh()}, True),
        Case("restore", "restore", lambda: {"path": changed()}),
        Case("log", "log", lambda: {"op": "decision", "rationale": "why"}, True),
        Case("evolve KIND", "evolve", lambda: {"kind": "lesson", "rationale": "what", "target": "bench"}),
        Case("evolve --active", "evolve", lambda: {"active": True}),
        Case("history", "history", dict),
        Case("history PATH", "history", lambda: {"path": note}),
        Case("ls --recursive", "ls", lambda: {"recursive": True}, True),
        Case("glob", "glob", lambda: {"pattern": "*-1*0.md"}),
        Case("search", "search", query),
        Case("search after a write", "search", query_after_a_write),
        Case("grep WORD", "grep", lambda: {"pattern": word}, True),
        Case("grep the log", "grep", lambda: {"pattern": call_id, "path": "_activity"}, True),
        Case(
            "grep the log, regex",
            "grep",
            lambda: {"pattern": f"(?i){call_id.upper()}", "path": "_activity", "regex": True},
            True,
        ),
    ]
