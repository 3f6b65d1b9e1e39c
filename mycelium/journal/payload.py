"""A caller's JSON, made fit for one log line without changing its values.

It is not parsed and written out again, because that would turn a long integer into a float.
"""

import re
from collections.abc import Iterator

import orjson

from mycelium.journal import limits
from mycelium.journal.errors import BadInput, Refused

_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"|[\[\]{}:,]|[^\s"\[\]{}:,]+')


def compact(payload: bytes) -> bytes:
    """Without white space, and with needless escapes undone so that grep finds the text."""
    limits.check_size("the payload", len(payload), limits.PAYLOAD_BYTES)
    payload = payload.removeprefix(b"\xef\xbb\xbf")
    too_deep = Refused(f"the payload is nested more than {limits.PAYLOAD_DEPTH} levels deep; flatten it")
    try:
        orjson.loads(payload)
    except orjson.JSONDecodeError as error:
        raise too_deep if "depth" in error.msg else BadInput(f"the payload is not valid JSON: {error}") from None
    is_shallow = payload.count(b"{") + payload.count(b"[") <= limits.PAYLOAD_DEPTH
    if is_shallow and len(payload.translate(None, b" \t\r\n\\")) == len(payload):
        return payload
    kept = []
    for depth, token in tokens(payload):
        if depth > limits.PAYLOAD_DEPTH:
            raise too_deep
        kept.append(orjson.dumps(orjson.loads(token[0])) if b"\\" in token[0] else token[0])
    return b"".join(kept)


def tokens(valid_json: bytes) -> Iterator[tuple[int, re.Match[bytes]]]:
    """Each token, with the number of brackets open after it."""
    depth = 0
    for token in _TOKEN.finditer(valid_json):
        depth += (token[0] in b"[{") - (token[0] in b"]}")
        yield depth, token
