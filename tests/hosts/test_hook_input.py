"""Whatever values a host's JSON holds, the events conform and the transcript readers go on."""

import json
from typing import Any

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mycelium.hosts import hook_events, transcripts
from mycelium.journal.store import silent
from tests.support.conformance import violations

quick = settings(derandomize=True, database=None, deadline=None, max_examples=150)
WORDS = ["a", "b", "user", "assistant", "text", "message", "response_item", "thread_rolled_back", "\ud83d\n" * 300]
KEYS = ["type", "role", "content", "text", "num_turns", "turn_id", "stdout", "prompt", "messageUuid"]
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
    max_leaves=6,
)


def objects(keys: str) -> st.SearchStrategy[dict[str, Any]]:
    return st.dictionaries(st.sampled_from(keys.split()), values)


@quick
@given(
    st.sampled_from(list(hook_events.AGENTS)),
    st.sampled_from([name for name in hook_events.INSTALLED["claude"] if name != "SubagentStart"]),
    objects("source model trigger reason tool_name tool_use_id tool_response duration_ms"),
)
def test_every_event_conforms(host: str, name: str, fields: dict[str, Any]) -> None:
    op, payload = hook_events.portable(hook_events.parse(host, json.dumps(fields | {"hook_event_name": name}).encode()))
    entry = {"ts": "2026-03-04T05:06:07.000000000Z", "agent_id": "a", "session_id": "s", "op": op, "payload": payload}
    assert not violations([entry])


@pytest.mark.parametrize("host", hook_events.AGENTS)
@quick
@given(st.lists(objects("type uuid parentUuid logicalParentUuid message payload attachment forkedFrom"), max_size=6))
def test_odd_lines_do_not_cost_the_next_message(tmp_path_factory: pytest.TempPathFactory, host: str, odd: list) -> None:
    body = {"type": "message", "role": "user", "content": "kept"}
    last = {"type": "user" if host == "claude" else "response_item", "uuid": "z", "message": body, "payload": body}
    file = tmp_path_factory.getbasetemp() / "odd.jsonl"
    file.write_text("\n".join(map(json.dumps, [*odd, last])))
    assert transcripts.read(host, str(file), "s", "/", silent).messages[-1].text == "kept"
