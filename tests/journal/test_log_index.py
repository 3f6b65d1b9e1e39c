"""The log's index changes no answer, whatever is done to it or to the log."""

import itertools
import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from mycelium.journal import clock
from tests.support.cli import INSTALLED

MILLISECONDS = itertools.count(step=10**6)


def lesson(day: str, text: str) -> str:
    fields = {"ts": f"{day}T00:00:00Z", "agent_id": "go", "op": "evolve", "id": clock.ulid(next(MILLISECONDS))}
    return json.dumps(fields | {"kind": "lesson", "rationale": text}) + "\n"


def put(mount: Path, day: str, text: str) -> Path:
    file = mount / "_activity" / day.replace("-", "/") / "go.jsonl"
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("a") as log:
        log.write(text)
    return file


def lessons(journal) -> set[str]:
    return {event.rationale for event in journal.evolution()} - {"filler"}


@pytest.fixture
def index(journal, mount: Path) -> Path:
    put(mount, "2020-01-02", "".join(lesson("2020-01-02", "filler") for _ in range(400)) + lesson("2020-01-02", "one"))
    assert lessons(journal) == {"one"}
    (found,) = (mount / "_local/.index").glob("log-*.sqlite")
    return found


def test_it_sees_appended_lines_old_dated_files_and_rewrites(journal, mount, index):
    file = put(mount, "2020-01-02", lesson("2020-01-02", "two"))
    put(mount, "2019-05-05", lesson("2019-05-05", "old"))
    assert lessons(journal) == {"one", "two", "old"}
    file.write_text(file.read_text().replace('"one"', '"uno"'))
    assert lessons(journal) == {"uno", "two", "old"}
    file.unlink()
    assert lessons(journal) == {"old"}


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: b"junk" * 999,
        lambda data: data[: len(data) // 2],
        lambda data: data.replace(b'"one"', b'"owe"'),
    ],
)
def test_a_damaged_index_is_rebuilt(journal, index, damage):
    index.write_bytes(damage(index.read_bytes()))
    assert lessons(journal) == {"one"}


def test_rows_that_another_program_took_out_are_missed_by_no_answer(journal, index):
    with closing(sqlite3.connect(index, isolation_level=None)) as sql:
        sql.execute("DELETE FROM saved")
    assert lessons(journal) == {"one"}


@pytest.mark.parametrize("has_index", [True, False])
def test_queries_need_no_write_access(cli, mount, index, has_index):
    put(mount, "2020-01-03", "".join(lesson("2020-01-03", "filler") for _ in range(400)) + lesson("2020-01-03", "two"))
    if not has_index:
        shutil.rmtree(mount / "_local")
    script = (
        'mount --bind -o ro "$MYCELIUM_MOUNT" "$MYCELIUM_MOUNT" && "$0" evolve --active && "$0" history && "$0" prompt'
    )
    done = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script, INSTALLED], env=cli.env, capture_output=True, check=True
    )
    assert done.stdout.count(b"two") == 3


def test_a_thousand_appends_store_few_copies(journal, mount):
    written = [journal.append("a.md", f"{number}: {clock.ulid(number)} {clock.ulid(number)}") for number in range(1000)]
    stored = sum(file.stat().st_size for file in (mount / "_local/.versions").iterdir())
    assert stored < 8 * (mount / "a.md").stat().st_size
    assert journal.read("a.md", version=written[700].version).content.count(b"\n") == 701
