"""Changing a JSON file's value while leaving the text of everything unchanged as its owner wrote it."""

import json
import re
from typing import Any, NamedTuple

_SPACE = re.compile(r"[ \t\r\n]*")


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


_DECODER = json.JSONDecoder(parse_constant=_refuse_constant)


class _Member(NamedTuple):
    key: str | None  # None in a list
    lead: str  # the white space before it
    head: str  # its key and colon
    value: Any
    start: int
    end: int


def parse(source: str) -> Any:
    return _DECODER.decode(source) if source.strip() else {}


def update(source: str, new: Any) -> str:
    """`source`, made to hold `new`."""
    source = source if source.strip() else "{}\n"
    start = _past_space(source, 0)
    old, end = _DECODER.raw_decode(source, start)
    indented = re.search(r"\n([ \t]+)\S", source)
    patched = _Patcher(source, indented[1] if indented else "  ").patch(_Member(None, "\n", "", old, start, end), new)
    return source[:start] + patched + source[end:]


def _past_space(source: str, at: int) -> int:
    found = _SPACE.match(source, at)
    return found.end() if found else at


class _Patcher(NamedTuple):
    source: str
    indent: str

    def patch(self, old: _Member, new: Any) -> str:
        if old.value == new:
            return self.source[old.start : old.end]
        if not (old.value and new and type(old.value) is type(new) and isinstance(new, dict | list)):
            return self.dump(new, old.lead)
        members = self.members(old.start)
        pieces = self.pairs(members, new) if isinstance(new, dict) else self.items(members, new)
        return self.source[old.start] + ",".join(pieces) + self.source[members[-1].end : old.end]

    def pairs(self, members: list[_Member], new: dict[str, Any]) -> list[str]:
        in_force = {member.key: member for member in members}  # of repeated keys, the last counts
        kept = [
            member.lead + member.head + self.patch(member, new[key] if member is in_force[key] else member.value)
            for member in members
            if (key := member.key) in new and key is not None
        ]
        lead = members[-1].lead
        return kept + [
            f"{lead}{json.dumps(key)}: {self.dump(value, lead)}" for key, value in new.items() if key not in in_force
        ]

    def items(self, members: list[_Member], new: list[Any]) -> list[str]:
        pieces, unused = [], list(members)
        for place, value in enumerate(new):
            lead = members[min(place, len(members) - 1)].lead
            same = next((member for member in unused if member.value == value), None)
            # One that is no longer wanted as it stands is most likely this one, changed.
            old = same or next((member for member in unused if member.value not in new), None)
            if old:
                unused.remove(old)
            pieces.append(lead + (self.patch(old._replace(lead=lead), value) if old else self.dump(value, lead)))
        return pieces

    def members(self, start: int) -> list[_Member]:
        """Those of the object or list, not empty, that opens at `start`."""
        found, at = [], start
        while self.source[at] not in "]}":
            first = value_start = _past_space(self.source, at + 1)
            key = None
            if self.source[start] == "{":
                key, key_end = _DECODER.raw_decode(self.source, first)
                value_start = _past_space(self.source, _past_space(self.source, key_end) + 1)
            value, end = _DECODER.raw_decode(self.source, value_start)
            found.append(
                _Member(key, self.source[at + 1 : first], self.source[first:value_start], value, value_start, end)
            )
            at = _past_space(self.source, end)
        return found

    def dump(self, value: Any, lead: str) -> str:
        """Indented if its neighbours are."""
        if "\n" not in lead:
            return json.dumps(value, ensure_ascii=False)
        margin = lead[lead.rindex("\n") :]
        return json.dumps(value, ensure_ascii=False, indent=self.indent).replace("\n", margin)
