"""Credentials that their format alone gives away. Anything less certain passes, so hashes and ids do."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mycelium.journal.errors import Refused

REMOVED = "[credential removed]"

_BREAK = rb"(?:\r?\n|(?:\\r)?\\n)"
_KEY_END = rb"(?:[^-]|-(?!----)){0,20000}+-----END [A-Z0-9 ]{0,40}-----"
_KEY = (
    rb"-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----"
    rb"(?:(?=[ \t]*+%b|\s*+[A-Za-z0-9+/]{20})%b|(?:\s|%b)*+[A-Za-z0-9+/]{20}[A-Za-z0-9+/=\s]*+)"
) % (_BREAK, _KEY_END, _BREAK)
_PADDED_LETTERS = rb"\x00{1,3}+(?:[^\x00]\x00{1,3}+){8,}+"
# A token starts a word, or follows an escape such as \n inside JSON.
_WORD_START = rb"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"

# What it is, text that every one holds, and its format. The marker spares compiling and running most patterns.
_TOKENS = (
    ("an AWS access key", b"AKIA", rb"AKIA[A-Z0-9]{16}\b"),
    ("an AWS access key", b"ASIA", rb"ASIA(?=[A-Z]{0,15}[0-9])[A-Z0-9]{16}\b"),
    *(("a GitHub token", b"gh%c_" % kind, rb"gh%c_[A-Za-z0-9]{36,}" % kind) for kind in b"pousr"),
    ("a GitHub token", b"github_pat_", rb"github_pat_[A-Za-z0-9_]{50,}"),
    ("a GitLab token", b"glpat-", rb"glpat-[A-Za-z0-9_-]{20,}"),
    ("an Anthropic key", b"sk-ant-", rb"sk-ant-[a-z]{2,8}[0-9]{2}-[A-Za-z0-9_-]{20,}"),
    ("an OpenAI key", b"sk-", rb"sk-(?:(?:proj|svcacct|admin)-[A-Za-z0-9_-]{40,}|[A-Za-z0-9]{48}\b)"),
    ("an OpenRouter key", b"sk-or-", rb"sk-or-v1-[0-9a-f]{64}"),
    ("a Slack token", b"xox", rb"xox[abeprs]-[0-9]{1,16}-[A-Za-z0-9-]{10,}"),
    ("a Slack webhook", b"hooks.slack", rb"hooks\.slack\.com/services/T[A-Z0-9]{8,}/B[A-Z0-9]{8,}/[A-Za-z0-9]{24}"),
    ("a Stripe key", b"k_live_", rb"[sr]k_live_[A-Za-z0-9]{20,}"),
    ("a Google API key", b"AIza", rb"AIza[A-Za-z0-9_-]{35}"),
    ("a Google OAuth secret", b"GOCSPX-", rb"GOCSPX-[A-Za-z0-9_-]{28}"),
    ("an npm token", b"npm_", rb"npm_[A-Za-z0-9]{36}\b"),
    ("a PyPI token", b"pypi-AgE", rb"pypi-AgE[A-Za-z0-9_-]{50,}"),
    ("a Hugging Face token", b"hf_", rb"hf_[A-Za-z0-9]{34}\b"),
    ("a SendGrid key", b"SG.", rb"SG\.[A-Za-z0-9_-]{22}\.[A-Za-z0-9_-]{43}"),
    ("an age key", b"AGE-SECRET-KEY-1", rb"AGE-SECRET-KEY-1[A-Z0-9]{58}"),
)
_SHORTEST_BYTES = 16
_FORMATS = (("a private key", b"PRIVATE KEY", _KEY), *_TOKENS)


class Secret(NamedTuple):
    kind: str
    start: int
    end: int


class Sighting(NamedTuple):
    kind: str
    line: int


def find(content: bytes) -> Iterator[Secret]:
    """Each credential, format by format."""
    for kind, marker, pattern in _FORMATS if len(content) >= _SHORTEST_BYTES else ():
        if marker in content:
            for found in re.finditer(pattern, content):
                if pattern is _KEY or re.compile(_WORD_START).match(content, found.start()):
                    yield Secret(kind, *found.span())


def find_new(content: bytes, before: bytes = b"") -> Sighting | None:
    """The first credential that `before` did not hold already."""
    for form in _forms(content):
        found = sorted(find(form), key=lambda secret: secret.start)
        known = {_essence(old, secret) for old in _forms(before) for secret in find(old)} if found else set()
        for secret in found:
            if _essence(form, secret) not in known:
                return Sighting(secret.kind, form.count(b"\n", 0, secret.start) + 1)
    return None


def _forms(content: bytes) -> list[bytes]:
    """A NUL may part two words, as in `env -0`, or only pad each letter, as in UTF-16."""
    if b"\0" not in content:
        return [content]
    return [content, re.sub(_PADDED_LETTERS, lambda run: run[0].replace(b"\0", b""), content)]


def _essence(content: bytes, secret: Secret) -> bytes:
    return b"".join(content[secret.start : secret.end].split())


def refuse(what: str, content: bytes, before: bytes = b"") -> None:
    if secret := find_new(content, before):
        raise Refused(
            f"line {secret.line} of {what} holds {secret.kind}; note where it is kept instead, or pass --allow-secret"
        )


def blank(content: bytes) -> bytes:
    kept, position = [], 0
    for secret in sorted(find(content), key=lambda secret: secret.start):
        if secret.start >= position:
            kept += [content[position : secret.start], REMOVED.encode()]
        position = max(position, secret.end)
    return b"".join([*kept, content[position:]])
