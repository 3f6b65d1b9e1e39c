"""`doctor`: what it finds, what it mends, and that looking changes nothing."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from mycelium import Journal
from mycelium.hosts import pi_attachment
from mycelium.journal import advice, disk, doctor
from tests.support.cli import INSTALLED, ROOT, Cli, logged
from tests.support.pi import EXTENSION, Sandbox
from tests.support.traces import log_file, snapshot, version_file

FILLER = "".join(f"line {number} of a long note\n" for number in range(200))


def kinds(cli: Cli, group: str, code: int = 0) -> list[tuple[str, str]]:
    return [(one["kind"], one["path"]) for one in cli("doctor", "--format", "json", code=code).json[group]]


def test_it_says_which_journal_why_and_how_large(cli: Cli, journal: Journal, mount: Path) -> None:
    journal.write("a.md", "one\n")
    journal.write("a.md", "three\n")
    shown = cli("doctor").lines
    assert shown[:2] == [f"journal: {mount}", "in use because it was named, as by MYCELIUM_MOUNT"]
    assert shown[2].startswith("size: 1 note (6 B), 2 log entries")
    report = cli("doctor", "--format", "json").json
    assert (report["healthy"], report["scope"], report["size"]["versions"]) == (True, "mount", 2)


def test_a_named_journal_must_exist_and_the_global_one_need_not(cli: Cli, home: Path, mount: Path) -> None:
    assert "no journal at" in cli("doctor", "--repair", code=1).err
    assert Cli(None, cli.cwd)("doctor", "--format", "json").json["scope"] == "global"
    assert not mount.exists()
    assert not (home / ".pi").exists()


def test_hand_edits_are_found_without_a_change_and_then_logged(cli: Cli, journal: Journal, mount: Path) -> None:
    for path in ("edited.md", "removed.md"):
        journal.write(path, "one\n")
    (mount / "edited.md").write_text("two\n")
    (mount / "removed.md").unlink()
    (mount / "new.md").write_text("three\n")
    (mount / "new.md~").write_text("litter\n")
    before = snapshot(mount)
    assert kinds(cli, "problems", 1) == [("hand_edit", path) for path in ("edited.md", "new.md", "removed.md")]
    assert cli("doctor", code=1).lines[-1] == "3 problems; run `mycelium doctor --repair`"
    assert snapshot(mount) == before
    assert cli("doctor", "--repair").out.count("repaired: hand edit") == 3
    assert [entry["op"] for entry in logged(mount)[2:]] == ["external_write", "external_write", "external_rm"]


@pytest.mark.parametrize("name", ["v0.2.1-pending-write", "v0.2.1-pending-mv", "v0.2.1-pending-write-unapplied"])
def test_a_pending_record_is_one_problem_and_is_settled(cli: Cli, mount: Path, name: str) -> None:
    shutil.copytree(ROOT / "tests/data/go-journals" / name, mount)
    assert [kind for kind, _ in kinds(cli, "problems", 1)] == ["pending"]
    cli("doctor", "--repair")
    assert not any(entry["op"].startswith("external") for entry in logged(mount))


def test_a_go_journal_is_healthy_and_repair_saves_its_notes(cli: Cli, journal: Journal, mount: Path) -> None:
    shutil.copytree(ROOT / "tests/data/go-journals/v0.2.1", mount)
    assert kinds(cli, "notices") == [("missing_versions", "_local/.versions")]
    content = (mount / "notes/db.md").read_bytes()
    cli("doctor", "--repair")
    (mount / "notes/db.md").unlink()
    journal.restore("notes/db.md")
    assert journal.read("notes/db.md").content == content


def test_torn_lines_and_odd_files_are_mentioned(cli: Cli, journal: Journal, mount: Path) -> None:
    journal.write("a.md", "one\n")
    with log_file(mount).open("ab") as log:
        log.write(b'{"ts":"2027-01\0\0')
    (mount / "link.md").symlink_to("a.md")
    shown = cli("doctor").out
    assert "line 2 is not an entry" in shown
    assert "odd file: link.md (a symlink" in shown


def test_a_damaged_version_is_stored_again_or_set_aside(cli: Cli, journal: Journal, mount: Path) -> None:
    old = journal.write("a.md", "old\n").version
    current = journal.write("a.md", FILLER).version
    resting = journal.append("a.md", "more\n").version
    journal.restore("a.md")
    for version in (old, current):
        version_file(mount, version).write_bytes(b"garbage")
    assert kinds(cli, "problems", 1) == [("damaged_version", "a.md")] * 3
    cli("doctor", "--repair")
    assert journal.read("a.md", version=resting).content.decode() == FILLER + "more\n"
    assert version_file(mount, old).read_bytes() == b"garbage"
    assert logged(mount)[-1]["payload"] == {"versions": 1}
    assert kinds(cli, "notices") == [("missing_versions", "_local/.versions")]


def test_it_works_where_it_cannot_write(cli: Cli, journal: Journal, mount: Path) -> None:
    journal.write("a.md", "one\n")
    journal.log("note", payload="x" * 40_000)
    (mount / "a.md").write_text("two\n")
    script = 'mount --bind "$1" "$1" && mount -o remount,bind,ro "$1" && "$2" doctor --format json'
    done = subprocess.run(["unshare", "-rm", "sh", "-c", script, "-", mount, cli.program], env=cli.env, stdout=-1)
    assert [problem["kind"] for problem in json.loads(done.stdout)["problems"]] == ["hand_edit"]


def test_a_change_under_way_is_no_problem(cli: Cli, journal: Journal) -> None:
    journal.write("a.md", "one\n")
    loop = 'for n in 1 2 3 4 5 6; do echo $n | "$0" append a.md; done'
    with subprocess.Popen(["sh", "-c", loop, cli.program], env=cli.env, stdout=subprocess.DEVNULL) as writer:
        while writer.poll() is None:
            assert doctor.check(journal.store).problems == []


def test_a_record_may_be_cleared_as_it_is_read(journal: Journal, mount: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    journal.write("a.md", "one\n")
    (record := mount / "_tx/pending/01ARZ3NDEKTSV4RRFFQ69G5FAV.json").write_text("{}")
    read = disk.read

    def overtaken(path: str, *most: int) -> bytes:
        if path == str(record):
            record.unlink()
        return read(path, *most)

    monkeypatch.setattr(disk, "read", overtaken)
    assert (doctor.check(journal.store).problems, record.exists()) == ([], False)


def test_advice_does_not_affect_health(cli: Cli, journal: Journal, mount: Path) -> None:
    journal.write("notes/good one.md", "text\n")
    links = [
        "[a](good%20one.md#top) [b](<notes/good one.md>) [[Good One|c]] [d](https://example.org/x.md) [e](src/x.py)",
        "`[f](code.md)` `[[ -f x ]]`\n```\n[g](fenced.md)\n```",
        "[h](missing.md) and [[nowhere]]",
    ]
    journal.write("notes/links.md", "\r\n".join(links))
    journal.write("big.md", FILLER * 10)
    journal.write("sessions/big.md", FILLER * 10)
    for path in ("wrong.md", "mended.md"):
        journal.write(path, "text\n")
        journal.log("outdated", path=path)
    journal.write("mended.md", "better\n")
    assert kinds(cli, "advice") == [
        ("outdated", "wrong.md"),
        *[("broken_link", "notes/links.md")] * 2,
        ("oversized", "big.md"),
    ]
    assert advice.lines(advice.findings(journal.store), most=1)[1:3] == [
        "broken link: notes/links.md (line 6: missing.md)",
        "broken link: 1 more; `mycelium doctor --format json` lists them",
    ]


def test_a_note_is_stale_until_it_changes_or_helps(journal: Journal, mount: Path) -> None:
    mount.mkdir()
    for path in ("old.md", "helps.md"):
        (mount / path).write_text("text\n")
        os.utime(mount / path, (time.time() - 200 * 86400,) * 2)
    journal.log("helpful", path="helps.md")
    assert [finding[:2] for finding in advice.findings(journal.store)] == [("stale", "old.md")]


def settings(base: Path, *packages: object) -> None:
    base.mkdir(parents=True, exist_ok=True)
    (base / "settings.json").write_text("\ufeff" + json.dumps({"packages": packages}))


def test_the_pi_attachment(cli: Cli, journal: Journal, home: Path, tmp_path: Path) -> None:
    journal.write("a.md", "text\n")
    assert "pi: not attached" in cli("doctor").out
    (home / "package").mkdir()
    (home / "package/package.json").write_text('{"name": "@fork/pi-mycelium"}')
    settings(home / ".pi/agent", "npm:other", "../../package")
    assert f"pi: attached: {home}/package (user settings)" in cli("doctor").lines

    settings(tmp_path / ".pi", {"source": "npm:pi-mycelium@1.0.0"})
    assert "more than one source" in pi_attachment.inspect(str(tmp_path)).warnings[0]
    assert "that very folder" in pi_attachment.inspect(journal.path).warnings[0]


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ('{"packages": ["/gone/pi-mycelium"]}', "which is gone"),
        ('{"packages": [{"source": "npm:pi-mycelium", "extensions": []}]}', "turns its extension off"),
        ('{"packages": [', "cannot be read"),
    ],
)
def test_a_broken_attachment_is_explained(home: Path, tmp_path: Path, content: str, warning: str) -> None:
    (home / ".pi/agent").mkdir(parents=True)
    (home / ".pi/agent/settings.json").write_text(content)
    found = pi_attachment.inspect(str(tmp_path))
    assert found.installs == []
    assert warning in found.warnings[0]


def test_it_sees_what_real_pi_has_installed(tmp_path: Path) -> None:
    with Sandbox(tmp_path) as box:

        def run(*command: str | Path) -> bytes:
            return subprocess.run(command, env=box.env, cwd=box.project, capture_output=True, check=True).stdout

        def scopes() -> list[str]:
            found = json.loads(run(INSTALLED, "doctor", "--format", "json"))["pi"]
            return [install["scope"] for install in found["installs"]]

        assert b"run `mycelium install pi`" in run(INSTALLED, "doctor")
        run(INSTALLED, "install", "pi", "--yes")
        assert scopes() == ["user"]
        run("pi", "install", "-l", EXTENSION)
        assert scopes() == ["user", "project"]
