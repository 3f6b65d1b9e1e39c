"""Changing JSON in place."""

import json
from typing import Any

from hypothesis import given, settings
from hypothesis import strategies as st

from mycelium.hosts.install import json_text

words = st.sampled_from(["a", "b", 'é"]}', ","])
values = st.recursive(
    st.none() | st.integers(0, 2) | words, lambda inner: st.lists(inner) | st.dictionaries(words, inner), max_leaves=8
)
tables = st.dictionaries(words, values)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(tables, tables, st.sampled_from([None, 2, "\t"]), st.sampled_from([(",", ":"), (" , ", " : ")]))
def test_any_value_can_become_any_other(old: Any, new: Any, indent: Any, separators: tuple[str, str]) -> None:
    source = json.dumps(old, indent=indent, separators=separators)
    assert json.loads(json_text.update(source, new)) == new
    assert json_text.update(json_text.update(source, old | {"ours": new}), old).replace(" ", "") == source.replace(
        " ", ""
    )


def test_a_repeated_key_is_changed_where_it_counts() -> None:
    assert json_text.update('{"a": [0], "a": [1]}', {"a": [1, 2]}) == '{"a": [0], "a": [1,2]}'
