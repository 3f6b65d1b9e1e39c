"""Each option under real Pi, and its absence when off."""

import json
import signal
from collections.abc import Iterator
from pathlib import Path

import pytest

from mycelium import Journal
from mycelium.journal import settings
from tests.options.samples import TOKEN, claude_remembers, codex_block, put, repository, transcripts
from tests.support import patient
from tests.support.cli import Cli
from tests.support.pi import CONTEXT_WINDOW, MODEL_ARGS, SUMMARY, Reply, Rpc, Run, Sandbox, bash, call, text_of
from tests.support.server import eventually

STAGING = "What port does the staging database use?"
RELOADER = 'export default (pi) => pi.registerCommand("again", { handler: (_, ctx) => ctx.reload() });'


@pytest.fixture
def box(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Sandbox]:
    """With something for every option to act on."""
    with Sandbox(tmp_path).attach(patient.program(tmp_path), patient.extension(tmp_path)) as box:
        monkeypatch.setenv("HOME", str(box.home))
        put(box.agent_dir / "extensions/reloader.js", RELOADER)
        Journal(box.global_journal).write("db.md", "The staging database listens on port 5544.\n")
        Journal(box.global_journal).write("links.md", "See [the plan](gone.md).\n")
        claude_remembers(box.home, box.project, "Claude's fact about this project")
        put(box.home / ".codex/memories/MEMORY.md", codex_block(box.project, "Codex's fact about this project"))
        claude_remembers(box.home, repository(box.root / "other"), "A fact about the other project")
        put(box.root / "other/file.txt", "Plain content")
        yield box


def turn_on(box: Sandbox, key: str, value: str = "on") -> None:
    settings.put(Journal(box.global_journal).store, key, value)


def conversation(run: Run, index: int = -1) -> list[str]:
    """What the model was sent, less the system prompt."""
    return [text_of(message["content"]) for message in run.requests[index]["messages"][1:]]


def holding(run: Run, words: str, index: int = -1) -> list[str]:
    return [message for message in conversation(run, index) if words in message]


def read_other() -> object:
    return call("read", path="../other/file.txt")


def test_with_every_option_off_nothing_is_added_or_kept(box: Sandbox) -> None:
    with box.rpc([read_other(), "ok"]) as pi:
        pi.prompt(STAGING)
        assert conversation(pi) == [STAGING, "", "Plain content"]
        assert pi.send("compact")["success"]
        pi.prompt(STAGING)
        assert pi.notifications == []
        assert "off" in pi.command("/mycelium peers")
    assert not any(words in json.dumps(pi.requests) for words in ("5544", "fact about", "<mycelium-"))
    assert not (box.global_journal / "sessions").exists()
    assert not (box.home / ".local/state/mycelium").exists()


def test_peers_come_once_each_and_are_kept_across_reload_and_resume(box: Sandbox) -> None:
    turn_on(box, "peers")
    with box.rpc([[read_other(), read_other()], "ok", read_other(), "ok"]) as pi:
        pi.prompt()
        pi.command("/again")
        pi.prompt()
    assert pi.system_prompt(0) == pi.system_prompt(-1)
    assert pi.system_prompt().count("<mycelium-peers>") == 1
    assert pi.system_prompt().count("fact about this project") == 2
    (result,) = holding(pi, "other project")
    assert result.split()[:3] == ["Plain", "content", "<mycelium-peers>"]
    with box.rpc([read_other(), "ok", read_other(), "ok"], args=["-c"]) as resumed:
        listed = resumed.command("/mycelium peers")
        resumed.prompt()
        assert len(holding(resumed, "other project")) == 1
        assert resumed.send("compact")["success"]
        resumed.prompt()
        assert len(holding(resumed, "other project")) == 1
    assert resumed.system_prompt() == pi.system_prompt()
    assert listed.index(str(box.project)) < listed.index("Codex: ") < listed.index(str(box.root / "other"))


def test_peers_are_not_spent_on_a_read_that_only_a_script_sees(box: Sandbox) -> None:
    turn_on(box, "peers")
    script = call("codemode", code='await tools.read({ path: "../other/file.txt" })')
    assert len(holding(box.run([script, read_other()], args=["--tools", "read,codemode"]), "other project")) == 1


def test_peers_survive_an_extension_that_replaces_the_system_prompt(box: Sandbox) -> None:
    turn_on(box, "peers")
    replacer = 'export default (pi) => pi.on("before_agent_start", () => ({ systemPrompt: "Replaced" }));'
    prompt = box.run(args=["-e", put(box.root / "replacer.js", replacer)]).system_prompt()
    assert (prompt.count("Replaced"), prompt.count("<mycelium>"), prompt.count("Claude's fact")) == (1, 1, 1)


def test_recall_is_hidden_and_never_repeats_through_resume_and_fork(box: Sandbox) -> None:
    turn_on(box, "recall")
    run = box.run(prompts=["Write a haiku about compilers", STAGING, "Which port is the staging database on?"])
    assert conversation(run, 0) == ["Write a haiku about compilers"]
    (recalled,) = holding(run, "5544")
    assert recalled.startswith("<mycelium-recall>")
    assert "5544" not in run.system_prompt(-1)
    (file,) = box.session_files()
    (entry,) = [json.loads(line) for line in file.read_text().splitlines() if "5544" in line]
    assert (entry["type"], entry["display"]) == ("custom_message", False)
    for args in (["-c"], ["--fork", file], []):
        assert len(holding(box.run(prompts=[STAGING], args=args), "5544")) == 1


def test_capture_keeps_each_word_once_across_compaction_resume_and_fork(box: Sandbox) -> None:
    turn_on(box, "capture")
    turn_on(box, "recall")
    with box.rpc([bash("echo TOOL-OUTPUT"), "First answer", "Second answer"]) as pi:
        pi.prompt(f"{STAGING} {TOKEN}")
        assert pi.send("compact")["success"]
        pi.command("/mycelium history")
        assert "First answer" in transcripts(box.global_journal)
        pi.prompt("Second question")
    box.run(["Third answer"], args=["-c"])
    (file,) = box.session_files()
    box.run(["Forked answer"], args=["--fork", file])
    box.run(["UNSAVED"], args=["--no-session"])
    assert Cli(box.global_journal, box.project)("capture", file).out == ""
    kept = transcripts(box.global_journal)
    once = (STAGING, "[credential removed]", "First answer", "Second question", "Third answer", "Forked answer")
    assert [kept.count(words) for words in once] == [1] * len(once)
    assert not any(words in kept for words in ("TOOL-OUTPUT", TOKEN, SUMMARY, "UNSAVED", "5544"))
    assert Journal(box.global_journal).search("forked answer").results[0].path.startswith("sessions/")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_capture_needs_no_shutdown(box: Sandbox, ending: int) -> None:
    turn_on(box, "capture")
    with box.rpc(["Last words"]) as pi:
        pi.prompt()
        pi.process.send_signal(ending)
        pi.process.wait()
    eventually(lambda: "Last words" in transcripts(box.global_journal))


def test_capture_names_an_attached_file_and_leaves_out_its_content(box: Sandbox) -> None:
    turn_on(box, "capture")
    file = box.root / "other/file.txt"
    assert holding(box.run(prompts=[f"@{file}", f"@{file}", "Summarise it"]), "Plain content")
    eventually(lambda: transcripts(box.global_journal))
    assert f"\n\n@{file} @{file} Summarise it\n" in transcripts(box.global_journal)


def test_nudges_count_prompts_without_a_write_across_resume(box: Sandbox) -> None:
    turn_on(box, "nudge", "2")
    script = [bash("echo fact | mycelium append a.md"), "ok"]
    script += [call("write", path=str(box.global_journal / "b.md"), content="fact"), "ok"]
    assert holding(box.run(script, prompts=["one", "two", "three"]), "save it") == []
    resumed = box.run(prompts=["four", "five", "six"], args=["-c"])
    assert [len(holding(resumed, "save it", index)) for index in range(3)] == [1, 1, 2]


def test_a_nudge_follows_each_compaction_and_costs_no_request(box: Sandbox) -> None:
    turn_on(box, "nudge", "50")
    full = Reply(calls=[bash("true")], prompt_tokens=CONTEXT_WINDOW - 10)
    with box.rpc(["ok", "ok", full, bash("true"), "ok", "ok"]) as pi:
        pi.prompt()
        assert pi.send("compact")["success"]
        pi.prompt()
        assert len(holding(pi, "just compacted")) == 1
        pi.prompt()
        assert "just compacted" in conversation(pi)[-1]
        pi.prompt("last")
        assert conversation(pi)[-1] == "last"
    assert sum("tools" in request for request in pi.requests) == 6


def test_tidying_is_announced_once_a_day(box: Sandbox) -> None:
    turn_on(box, "maintenance")
    with box.rpc() as pi:
        pi.prompt()
        pi.prompt()
    assert len(holding(pi, "tidying is due (1 broken link)")) == 1
    assert ["/mycelium maintain" in shown for shown in pi.notifications] == [True]
    assert holding(box.run(), "tidying is due") == []


def test_maintain_hands_over_the_skill_and_the_findings_and_changes_no_note(box: Sandbox) -> None:
    requests = box.model.load([bash("true"), "Tidied"])
    assert box.cli("-p", *MODEL_ARGS, "/mycelium maintain").stdout == "Tidied\n"
    (handed,) = conversation(Run(requests), 0)
    assert handed.startswith("# Tidy the journal")
    assert "gone.md" in handed
    assert (box.global_journal / "links.md").read_text() == "See [the plan](gone.md).\n"


def answer(pi: Rpc, method: str, words: str) -> None:
    asked = pi.wait_for(lambda event: event.get("method") == method)
    value = next(option for option in asked.get("options", [words]) if option.startswith(words))
    pi.post({"type": "extension_ui_response", "id": asked["id"], "value": value})


def test_setup_and_config_take_effect_at_the_next_prompt(box: Sandbox) -> None:
    cli = Cli(box.global_journal, box.project)
    with box.rpc() as pi:
        pi.post({"id": "setup", "type": "prompt", "message": "/mycelium setup"})
        for step in ("recall: off", "nudge: off", "often", "nudge: off", "9", "Done"):
            answer(pi, "input" if step in ("often", "9") else "select", step)
        pi.wait_for(lambda event: event.get("id") == "setup")
        assert "nudge takes a number" in pi.notifications[0]
        assert "capture: off" in pi.command("/mycelium setup capture")
        assert "no setting captive" in pi.command("/mycelium setup captive")
        assert "capture: on" in pi.command("/mycelium setup capture on")
        assert [cli("config", key).out for key in ("recall", "nudge", "capture")] == ["on\n", "9\n", "on\n"]
        pi.prompt(STAGING)
        assert holding(pi, "5544")
        cli("config", "peers", "on")
        cli("config", "capture", "off")
        pi.prompt()
    assert ["Claude's fact" in pi.system_prompt(index) for index in (0, 1)] == [False, True]
    assert transcripts(box.global_journal) == ""
