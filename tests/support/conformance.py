"""Check any adapter's log against docs/portable-activity-events.md.

python -m tests.support.conformance JOURNAL_OR_JSONL_FILE...
"""

import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator

from tests.support.cli import ROOT

SCHEMA = json.loads((ROOT / "extensions/pi-mycelium/schema/activity-event.schema.json").read_text())
OPS = SCHEMA["properties"]["op"]["enum"]


def portable(entries: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """The entries that an adapter wrote, even under a wrong name. Changes and agents' own entries are not its work."""
    return [
        entry
        for entry in entries
        if entry.get("op") in OPS or (isinstance(entry.get("payload"), dict) and "harness" in entry["payload"])
    ]


def violations(entries: Iterable[dict[str, Any]]) -> list[str]:
    """What is wrong with the events among these entries, which are in the order logged."""
    validator = Draft202012Validator(SCHEMA)
    events = portable(entries)
    problems = [] if events else ["there are no portable events"]
    last_seq: dict[tuple[str, str], int] = {}
    for event in events:
        found = [f"{error.json_path}: {error.message[:200]}" for error in validator.iter_errors(event)]
        if not found and (seq := event["payload"].get("seq")):
            session = event["agent_id"], event["session_id"]
            begins = event["op"].startswith("session_") and event["op"] != "session_shutdown"
            if not begins and seq <= last_seq.get(session, 0):
                found.append(f"seq {seq} comes after {last_seq[session]}")
            last_seq[session] = seq
        problems += [f"{event.get('ts')} {event.get('op')}: {problem}" for problem in found]
    return problems


def _entries(path: Path) -> Iterator[dict[str, Any]]:
    for file in sorted(path.glob("_activity/**/*.jsonl")) if path.is_dir() else [path]:
        for number, line in enumerate(file.read_bytes().split(b"\n"), 1):
            try:
                if line.strip():
                    yield {**json.loads(line)}
            except (ValueError, TypeError):
                raise ValueError(f"{file}:{number}: not a JSON object") from None


def main(paths: list[str]) -> int:
    try:
        entries = [entry for path in paths for entry in _entries(Path(path))]
    except (OSError, ValueError) as error:
        print(error)
        return 1
    problems = violations(entries)
    print(*problems[:50], f"{len(portable(entries))} events, {len(problems)} problems", sep="\n")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) if sys.argv[1:] else __doc__)
