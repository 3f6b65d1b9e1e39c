from pathlib import Path

import pytest

from mycelium import Journal
from mycelium.journal import userconfig
from tests.support.cli import Cli


def test_every_option_is_off_at_first(cli: Cli) -> None:
    values = cli("config", "--format", "json").json
    assert values.pop("capture-min-prompts") == "1"
    assert set(values.values()) == {"off"}
    assert {"peers", "recall", "capture", "nudge", "maintenance"} <= {line.split()[0] for line in cli("config").lines}


def test_a_setting_belongs_to_one_journal_and_is_kept_outside_it(cli: Cli, mount: Path, tmp_path: Path) -> None:
    cli("config", "capture", "ON")
    cli("config", "nudge", "07")
    assert [cli("config", key).out for key in ("capture", "nudge")] == ["on\n", "7\n"]
    assert Cli(tmp_path / "other", tmp_path)("config", "capture").out == "off\n"
    assert not mount.exists()
    cli("config", "nudge", "0")
    assert cli("config", "nudge").out == "off\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["recal", "on"], "choose from peers, recall"),
        (["recal"], "no setting"),
        (["../approval", "on"], "no setting"),
        (["recall", "yes"], "takes on or off"),
        (["recall", ""], "takes on or off"),
        (["nudge", "on"], "a number from 1, or off"),
        (["nudge", "٣"], "a number"),
        (["capture-min-prompts", "off"], "a number from 1"),
    ],
)
def test_bad_input_names_what_would_do(cli: Cli, arguments: list[str], message: str) -> None:
    assert message in cli("config", *arguments, code=2).err


def test_a_file_saved_by_hand_is_read_and_a_damaged_one_can_be_set_again(cli: Cli, journal: Journal) -> None:
    cli("config", "peers", "off")
    file = Path(userconfig.folder_for(journal.path), "peers")
    file.write_bytes(b"\xef\xbb\xbfOn\r\n")
    assert cli("config", "peers").out == "on\n"
    file.write_bytes(b"maybe")
    assert "mycelium config peers VALUE" in cli("config", code=1).err
    cli("config", "peers", "on")
    assert cli("config", "peers").out == "on\n"
