"""One of the processes in a race: `python -m tests.proofs.racer JOB [PROGRAM]`. It starts when its stdin closes.

With a program it runs that for each step. Without, it uses the API, which makes far more collisions a second.
"""

import json
import subprocess
import sys

from mycelium import Journal
from mycelium.journal.errors import Conflict

ROUNDS = 4


def _add_one(journal: Journal) -> bool:
    note = journal.read("count.md")
    try:
        journal.write("count.md", str(int(note.content) + 1), expected_version=note.version)
    except Conflict:
        return False
    return True


def _add_one_by(program: str) -> bool:
    note = json.loads(subprocess.check_output([program, "read", "count.md", "--format", "json"]))
    command = [program, "write", "count.md", "--expected-version", note["version"]]
    done = subprocess.run(command, input=str(int(note["content"]) + 1), text=True, capture_output=True)
    assert done.returncode in (0, 64), done.stderr
    return done.returncode == 0


def main(job: str, program: str = "") -> None:
    journal = Journal()
    print("ready", flush=True)
    sys.stdin.read()
    for turn in range(ROUNDS):
        words = f"{journal.store.identity.session_id} {turn}"
        if job == "count":
            while not (_add_one_by(program) if program else _add_one(journal)):
                pass
        elif job == "append":
            journal.append("list.md", words)
        elif job == "evolve":
            journal.evolve("convention", words, target="t")
        else:
            journal.log("remark", rationale=words)


if __name__ == "__main__":
    main(*sys.argv[1:])
