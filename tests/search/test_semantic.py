"""`--semantic`. The slow tests need the extra of that name, and download its model."""

import os
import shutil
import sys
import time
from pathlib import Path

import pytest

import mycelium.search
from mycelium import Journal
from mycelium.journal.errors import MyceliumError
from tests.support.cli import Cli
from tests.support.searching import found, index_of, put, unprivileged

NOTES: dict[str, str | bytes] = {
    "one.md": "Invoices go out on the first of each month.\n" * 30 + "\nMy puppy chews shoes and barks at night.\n",
    "two.md": "The cluster runs Kubernetes in three zones.",
    "three.md": "Preheat the oven, then knead the dough.",
    "empty.md": "",
}


@pytest.fixture(autouse=True)
def model_cache(monkeypatch: pytest.MonkeyPatch, tmp_path_factory: pytest.TempPathFactory) -> None:
    monkeypatch.setenv("HF_HOME", str(tmp_path_factory.getbasetemp() / "models"))


def test_without_the_extra_it_says_how_to_get_it(
    journal: Journal, mount: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    put(mount, NOTES)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.delitem(sys.modules, "mycelium.search.embedding", raising=False)
    monkeypatch.delattr(mycelium.search, "embedding", raising=False)
    with pytest.raises(MyceliumError, match=r"pip install '\.\[semantic\]'"):
        journal.search("dog", semantic=True)


@pytest.mark.slow
def test_a_query_that_shares_no_word_finds_the_passage(cli: Cli, mount: Path) -> None:
    put(mount, NOTES)
    assert cli("search", "misbehaving dog").out == ""
    best = cli("search", "misbehaving dog", "--semantic", "--format", "json").json["results"][0]
    assert best["path"] == "one.md"
    assert "puppy" in best["text"]
    again = cli.with_env(HF_HUB_OFFLINE="1")("search", "baking bread", "--semantic")
    assert again.lines[0].startswith("three.md:1 ")
    assert again.err == ""


@pytest.mark.slow
def test_vectors_are_cached_and_follow_the_notes(journal: Journal, mount: Path) -> None:
    put(mount, NOTES)
    first = journal.search("baking bread", semantic=True)
    index_of(mount).unlink()
    assert journal.search("baking bread", semantic=True) == first
    put(mount, {"three.md": "Taxes are due in April.", "two.md": "Sourdough loaves need a hot oven."})
    time.sleep(0.05)  # until their stamps are trusted
    assert found(journal, "baking bread", semantic=True)[0] == "two.md"
    assert "two.md" not in found(journal, "baking bread", semantic=True, path="one.md")
    steps: list[int] = []
    journal.search("baking bread", semantic=True, progress=lambda done, total: steps.append(done))
    assert steps == []


@pytest.mark.slow
def test_a_model_from_a_folder_on_a_read_only_journal(cli: Cli, mount: Path, tmp_path: Path) -> None:
    put(mount, NOTES)
    cli("search", "x", "--semantic", "--path", "empty.md")
    (snapshot,) = Path(os.environ["HF_HOME"]).glob("hub/*/snapshots/*")
    shutil.copytree(snapshot, tmp_path / "model")
    index_of(mount).chmod(0o400)
    local = cli.with_env(MYCELIUM_EMBEDDING_MODEL=str(tmp_path / "model"), HF_HOME=str(tmp_path / "none"))
    assert unprivileged(local, "search", "baking bread", "--semantic").lines[0].startswith("three.md:1 ")


@pytest.mark.slow
@pytest.mark.parametrize("model", ["./missing", "./broken", "not/cached"])
def test_a_model_that_cannot_be_loaded_is_a_failure(cli: Cli, mount: Path, tmp_path: Path, model: str) -> None:
    put(mount, NOTES)
    put(tmp_path, {"broken/model.onnx": "x", "broken/tokenizer.json": "x"})
    done = cli.with_env(MYCELIUM_EMBEDDING_MODEL=model, HF_HUB_OFFLINE="1")("search", "dog", "--semantic", code=1)
    assert done.out == ""
    assert done.err.split("\n")[-2].startswith(f"mycelium search: cannot load the model {model}: ")


@pytest.mark.slow
def test_of_a_long_note_only_the_changed_end_is_embedded_again(
    journal: Journal, mount: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    from mycelium.search import embedding

    put(mount, {"long.md": "Invoices go out on the first of each month.\n" * 600})
    journal.search("dog", semantic=True)
    journal.append("long.md", "\nMy puppy chews shoes and barks at night.")
    embedded, embed = [], embedding.Model.embed
    monkeypatch.setattr(embedding.Model, "embed", lambda model, text: embedded.append(text) or embed(model, text))
    assert "puppy" in journal.search("misbehaving dog", semantic=True).results[0].text
    assert sum(map(len, embedded)) < 4000
