"""`forget --text`: afterwards no file holds the text, and everything else works as before."""

import json
import unicodedata
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mycelium import Journal
from mycelium.journal import blanking, doctor, forgotten, versions
from mycelium.journal.forgetting_text import forget_text
from tests.support.cli import Cli, logged
from tests.support.traces import holders, log_file, snapshot, without_caches

SECRET = "hunter2-correct-horse"
FILLER = "".join(f"line {number} of a long note\n" for number in range(200))


def forget(journal: Journal, text: str = SECRET) -> None:
    forget_text(journal.store, text.encode(), yes=True)
    assert doctor.check(journal.store).problems == []


def test_it_leaves_notes_versions_log_and_index(cli: Cli, journal: Journal, mount: Path) -> None:
    first = journal.write("a.md", f"password {SECRET}\n", rationale=f"it is {SECRET}").version
    journal.write("a.md", f"still {SECRET}, twice {SECRET}\n")
    journal.write("gone.md", f"{SECRET} and more\n")
    journal.rm("gone.md")
    journal.log("decision", payload={"env": [{"PASSWORD": SECRET}], "big": 2**70, "pad": "x" * 30_000})
    journal.evolve("trial", f"try {SECRET}", target=f"db {SECRET}", kind_definition=f"like {SECRET}")
    cli("search", "password", "twice", code=None)
    journal.history()
    assert any(path.startswith("_local/.index/") for path in holders(mount, SECRET))

    result = cli("forget", "--text", "--yes", "--rationale", f"leaked {SECRET}", stdin=SECRET + "\n")

    assert result.lines == ["blanked it in a.md", "blanked it in 1 note, 3 versions, 4 log lines"]
    assert holders(mount, SECRET, "hunter2") == []
    assert journal.read("a.md").content == b"still [erased], twice [erased]\n"
    assert cli("read", "a.md", "--version", first[7:15]).out == "password [erased]\n"
    assert "+password [erased]" in cli("history", "a.md", "--patch").out
    journal.restore("gone.md")
    assert journal.read("gone.md").content == b"[erased] and more\n"
    assert [event.target for event in journal.evolution()] == ["db [erased]"]
    entries = logged(mount)
    assert next(entry for entry in entries if entry["op"] == "decision")["payload"]["big"] == 2**70
    assert [entry["rationale"] for entry in entries if entry["op"] == "forget"] == ["leaked [erased]"]
    journal.append("a.md", "later\n")
    assert "external_write" not in [entry["op"] for entry in logged(mount)]
    cli("doctor")


def test_without_yes_it_only_shows(cli: Cli, journal: Journal, mount: Path) -> None:
    journal.write("a.md", SECRET)
    before = snapshot(mount)
    result = cli("forget", "--text", stdin=SECRET)
    assert result.lines == ["would blank it in a.md", "would blank it in 1 note, 1 version, 0 log lines"]
    assert "--yes" in result.err
    assert snapshot(mount) == before


@pytest.mark.parametrize(
    ("stdin", "code"), [(b"", 65), (b"1234567\n", 65), (b"[erased]", 65), (b"x" * 70_000, 65), (b"caf\xe9 secret", 2)]
)
def test_unfit_input_changes_nothing(cli: Cli, journal: Journal, mount: Path, stdin: bytes, code: int) -> None:
    journal.write("a.md", "1234567\n")
    before = snapshot(mount)
    assert cli("forget", "--text", "--yes", stdin=stdin, code=code).err.count("\n") == 1
    assert snapshot(mount) == before


def test_it_takes_a_path_or_the_text_but_not_both(cli: Cli) -> None:
    assert "stdin" in cli("forget", "--text", SECRET, "--yes", code=2).err
    cli("forget", "--yes", code=2)


def test_every_spelling_goes(journal: Journal, mount: Path) -> None:
    secret = 'pâssé <"a\\b"> & one/two\nsecond líne\nthird'
    decomposed = unicodedata.normalize("NFD", secret)
    spellings = {
        "plain": secret.encode(),
        "nfd-crlf": decomposed.replace("\n", "\r\n").encode(),
        "mixed": (decomposed[:5] + secret[4:]).replace("\n", "\r\n", 1).encode(),
        "indented": secret.replace("\n", " \r    ").encode(),
        "json": json.dumps(secret)[1:-1].encode(),
        "go": json.dumps(secret, ensure_ascii=False)[1:-1].replace("<", "\\u003c").replace(">", "\\u003e").encode(),
        "cp1252": secret.encode("cp1252"),
    }
    spellings["go"] = spellings["go"].replace(b"&", b"\\u0026")
    for name, spelling in spellings.items():
        journal.write(name, b"before " + spelling + b" after\r\n")
    journal.write("wide", f"before {secret}".encode("utf-16"))
    journal.log("decision", payload={"nested": json.dumps({"key": secret})})
    with log_file(mount).open("ab") as log:
        every_escaped = "".join(f"\\u{ord(char):04X}" for char in secret).encode()
        for spelling in (spellings["go"] + b" \xff", every_escaped):
            log.write(b'{"ts":"2027-01-02T00:00:00Z","agent_id":"go","op":"note","rationale":"%b"}\n' % spelling)

    forget(journal, "\ufeff" + decomposed.replace("\n", "\r\n") + "\r\n")

    assert {journal.read(name).content for name in spellings} == {b"before [erased] after\r\n"}
    assert journal.read("wide").content.decode("utf-16") == "before [erased]"
    assert holders(mount, "third", "\\u0074\\u0068") == []


def test_torn_lines_and_leftover_files(journal: Journal, mount: Path) -> None:
    journal.write("a.md", "clean\n")
    glued = '{"ts":"2027-01-02T00:00:00Z","agent_id":"go","op":"note","rationale":"%s"}'
    torn = '{"ts":"2027-01-01T00:00:00Z","rationale":"'
    with log_file(mount).open("a") as log:
        log.write(f"{torn}{SECRET} and{glued % SECRET}\n{torn}{SECRET[:15]}")
    (mount / "_tx/set-aside").mkdir()
    for path in ("_tx/set-aside/1.json", "_tx/pending/bad.json", "_tx/staging/ab", "a.md~", ".a.md.swp", "_activity/x"):
        (mount / path).write_text(f'{{"rationale": "{SECRET}"')

    forget(journal)

    assert holders(mount, SECRET[:10]) == []
    assert journal.history(op="note").entries[0].text("rationale") == "[erased]"
    assert [entry.path for entry in journal.history(op="write").entries] == ["a.md"]


def test_keys_ids_and_hashes_stay(cli: Cli, journal: Journal, mount: Path) -> None:
    version = journal.write("a.md", "text\n").version
    journal.log("decision", payload={"rationale": "the rationale", "of": version, "pin": 1234567890}, rationale="x")
    before = logged(mount)
    for text in (version[10:30], before[0]["tx_id"], "session-1", "prior_version", "decision"):
        assert "it stays in" in cli("forget", "--text", "--yes", stdin=text).out
    assert logged(mount) == before

    forget(journal, "rationale")
    forget(journal, "1234567890")
    assert logged(mount)[1]["payload"] == {"rationale": "the [erased]", "of": version, "pin": "[erased]"}


def test_a_text_that_deltas_split_is_found_and_the_store_stays_small(journal: Journal, mount: Path) -> None:
    contents = [FILLER + SECRET[:9], FILLER + SECRET + "\n"]
    contents += [contents[1] + "".join(f"fact {n}\n" for n in range(count)) for count in range(1, 40)]
    contents += [contents[-1].replace(SECRET, "gone"), contents[-1].replace(SECRET, "[erased]")]
    written = [journal.write("a.md", content).version for content in contents]
    assert holders(mount, SECRET) != holders(mount, SECRET[9:]), "a delta holds only the second half"

    forget(journal)

    assert holders(mount, SECRET[9:]) == []
    for version, content in zip(written, contents, strict=True):
        assert journal.read("a.md", version=version).content.decode() == content.replace(SECRET, "[erased]")
    assert len(list((mount / "_local/.versions").glob("*.delta.gz"))) > 35


def test_a_second_text_in_the_same_versions(journal: Journal, mount: Path) -> None:
    written = [journal.append("a.md", line).version for line in (FILLER, SECRET, "another-secret", "end")]
    forget(journal)
    forget(journal, "another-secret")
    assert journal.read("a.md", version=written[2]).content.decode() == FILLER + "[erased]\n[erased]\n"
    assert holders(mount, SECRET, "another-secret") == []


def test_a_hand_edit_is_logged_and_a_mode_is_kept(journal: Journal, mount: Path) -> None:
    journal.write("a.md", "old\n")
    (mount / "a.md").write_text(f"by hand {SECRET}\n")
    (mount / "a.md").chmod(0o440)
    forget(journal)
    assert [entry.action for entry in journal.history("a.md").entries] == ["forget", "external_write", "write"]
    assert (mount / "a.md").stat().st_mode & 0o777 == 0o440
    assert holders(mount, SECRET) == []


def test_a_text_in_a_name_needs_a_move_first(cli: Cli, journal: Journal, mount: Path) -> None:
    first = journal.write(f"keys/{SECRET}.md", "one\n").version
    before = without_caches(mount)
    refusal = cli("forget", "--text", "--yes", stdin=SECRET, code=65).err
    assert "keys/[erased].md; `mycelium mv`" in refusal
    assert without_caches(mount) == before

    journal.mv(f"keys/{SECRET}.md", "keys/db.md")
    journal.write("keys/db.md", "two\n")
    forget(journal)
    assert holders(mount, SECRET) == []
    assert journal.history("keys/db.md").entries[-1].path == "keys/[erased].md"
    assert journal.read("keys/db.md", version=first).content == b"one\n"


def test_a_file_that_cannot_be_searched_is_a_failure(cli: Cli, journal: Journal, mount: Path) -> None:
    journal.write("a.md", SECRET)
    with (mount / "huge.bin").open("wb") as file:
        file.truncate(65 << 20)
    assert "passed over huge.bin" in cli("forget", "--text", "--yes", stdin=SECRET, code=1).out
    assert journal.read("a.md").content == b"[erased]"


def test_a_forgotten_text_is_recognised_without_being_kept(journal: Journal, mount: Path) -> None:
    journal.write("a.md", "clean\n")
    assert not forgotten.load(journal.store)
    forget(journal, "clé <secrète>")
    once = (mount / forgotten.FILE).read_bytes()
    forget(journal, "clé <secrète>")
    assert (mount / forgotten.FILE).read_bytes() == once

    known = forgotten.load(journal.store)
    assert known.blank(unicodedata.normalize("NFD", "a clé <secrète>.").encode()) == b"a [erased]."
    assert known.blank("clé <secrete>".encode()) == "clé <secrete>".encode()
    line = '{"ts":"x","rationale":"%s"}\n'
    assert known.blank_log((line % "clé \\u003csecrète\\u003e").encode()) == (line % "[erased]").encode()
    assert holders(mount, "secr") == []


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.text(min_size=8).filter(lambda text: "\0" not in text), st.text(), st.booleans())
def test_a_blanked_line_is_still_the_same_entry(secret: str, around: str, ensure_ascii: bool) -> None:
    entry = {"ts": secret, "rationale": around + secret + around, "payload": {secret: [secret, 1.50, None]}}
    line = json.dumps(entry, ensure_ascii=ensure_ascii).encode()
    blanked = json.loads(blanking.blank_log(line, blanking.Eraser(secret).blank))
    assert blanked["ts"] == secret
    assert "[erased]" in blanked["rationale"]
    assert blanked["payload"] == {secret: ["[erased]", 1.5, None]}


def test_a_note_with_a_backups_name_gets_no_false_hand_edit(journal: Journal, mount: Path) -> None:
    journal.write("scratch.tmp", SECRET)
    forget(journal)
    journal.append("scratch.tmp", "more")
    assert [entry.action for entry in journal.history("scratch.tmp").entries] == ["append", "forget", "write"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_random_histories_keep_every_version_but_the_texts(journal: Journal, mount: Path, seed: int) -> None:
    random, texts = Random(seed), [f"secret-number-{number}" for number in range(3)]
    expected: dict[str, bytes] = {}
    for step in range(120):
        path = random.choice(["a.md", "b.md"])
        old = (mount / path).read_text() if (mount / path).exists() else FILLER
        at, word = random.randrange(len(old)), random.choice([*texts, "[erased]", f"word {step}"])
        new = random.choice([old + word, old[:at] + word + old[at:], old.replace(word, "[erased]"), FILLER + word])
        expected[journal.write(path, new).version] = new.encode()
        if random.random() < 0.08:
            forget(journal, text := random.choice(texts))
            expected = {version: content.replace(text.encode(), b"[erased]") for version, content in expected.items()}
            assert holders(mount, text) == []
            assert {version: versions.get(journal.store, version) for version in expected} == expected


def test_a_file_that_someone_put_in_the_local_folder_is_blanked(journal: Journal, mount: Path) -> None:
    journal.write("a.md", "text")
    (mount / "_local/mine.md").write_text("it is swordfish")
    assert journal.forget_text("swordfish", yes=True).other_files == ["_local/mine.md"]
    assert holders(mount, "swordfish") == []
