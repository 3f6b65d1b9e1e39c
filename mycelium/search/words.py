"""What counts as a word. Notes, paths and queries all pass through here, so they agree. No disk involved."""

import re
import unicodedata
from itertools import groupby, pairwise

from mycelium.search import english

LONGEST = 64
_REMEMBERED = 100_000
_SEPARATORS = {code: " " for code in range(128) if not chr(code).isalnum() and chr(code) not in "+#'_-"}
# Letters that carry their accent in a way that Unicode does not decompose.
_PLAIN_LETTERS = dict(zip("øØłŁđĐıħĦ’ʼ‐", "oOlLdDihH''-", strict=True)) | {"æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe"}
# Latin, Greek and Cyrillic accents, Hebrew and Arabic vowel points, variation selectors. Other marks spell the word.
_OPTIONAL_MARKS = ((0x300, 0x36F), (0x591, 0x6ED), (0x1AB0, 0x1AFF), (0x1DC0, 0x1DFF), (0xFE00, 0xFE2F))
# Thai and Lao, Myanmar, Khmer, Japanese kana, Han and Hangul.
_UNSPACED = (
    (0xE00, 0xEFF),
    (0x1000, 0x109F),
    (0x1780, 0x17FF),
    (0x3005, 0x30FF),
    (0x3400, 0x9FFF),
    (0xAC00, 0xD7FF),
    (0xF900, 0xFAFF),
    (0x20000, 0x3FFFF),
)


def _is_among(char: str, ranges: tuple[tuple[int, int], ...]) -> bool:
    return any(first <= ord(char) <= last for first, last in ranges)


class _Spelling(dict[int, str]):
    """A table for `str.translate` that learns each character when it first meets it."""

    def __missing__(self, code: int) -> str:
        char = chr(code)
        category = unicodedata.category(char)
        if (category == "Cf" and char != "\u200b") or (category == "Mn" and _is_among(char, _OPTIONAL_MARKS)):
            plain = ""
        elif category == "So" and code >= 0x2600:  # an emoji
            plain = f" {char} "
        else:
            plain = _SEPARATORS.get(code) or (char if code < 128 or category[0] in "LMN" else " ")
        self[code] = _PLAIN_LETTERS.get(char, plain)
        return self[code]


class _Unspaced(dict[str, bool]):
    def __missing__(self, char: str) -> bool:
        self[char] = _is_among(char, _UNSPACED)
        return self[char]


_SPELLING = _Spelling()
is_unspaced = _Unspaced().__getitem__


def groups(token: str) -> list[list[str]]:
    """The words in a run of text without spaces. Each group is a word, and then its parts if it has any.

    A run in a script that puts no spaces between words comes whole; see `pairs`.
    """
    if "\x1b" in token:  # colours in pasted terminal output
        token = re.sub(r"\x1b\[[0-9;]*[A-Za-z]", " ", token)
    if token.isascii():
        found = [_month(token)] if token.count("-") > 1 and _month(token) else []
        chunks = token.translate(_SEPARATORS).split()
    else:
        found, chunks = [], []
        for chunk in unicodedata.normalize("NFC", unicodedata.normalize("NFKD", token).translate(_SPELLING)).split():
            chunks += [chunk] if chunk.isascii() else ["".join(run) for _, run in groupby(chunk, is_unspaced)]
    return [group for chunk in chunks for group in _split(chunk)] + found


def _month(token: str) -> list[str]:
    """`2027-03-09` is also found as `March`."""
    for piece, following in pairwise(token.split("-")):
        if len(piece) >= 4 and piece[-4:].isdigit() and len(following) == 2 and following.isdigit():
            return english.MONTHS[int(following) - 1 : int(following)]
    return []


def _split(chunk: str) -> list[list[str]]:
    if is_unspaced(chunk[0]):
        return [[chunk]]
    if "'" in chunk:
        chunk = chunk.strip("'").removesuffix("'s").removesuffix("'S")
        head, _, tail = chunk.partition("'")
        chunk = tail if head.lower() in english.ELIDED and len(tail) > 2 else chunk.replace("'", "")
    if "+" in chunk or "#" in chunk:
        if len(name := chunk.rstrip("+#")) == 1 and name.isalpha() and len(chunk) <= 3:  # C++, F#
            return [[chunk.casefold()]]
        return [group for piece in chunk.replace("#", " ").replace("+", " ").split() for group in _split(piece)]
    pieces = chunk.replace("-", " ").replace("_", " ").split()
    split = [_humps(piece) for piece in pieces]
    if len(split) < 2:
        return split
    whole = "".join(pieces).casefold()
    if len(whole) > LONGEST or not whole.isalpha():
        return split
    return [[whole, *[word for group in split for word in group]]]


def _humps(piece: str) -> list[str]:
    """`parseHTTPReply` and its three parts. A hash has no parts worth finding."""
    whole = piece.casefold()[:LONGEST]
    if len(piece) > LONGEST or piece.isdigit() or (piece.isalpha() and piece[1:] == whole[1:]):
        return [str(int(whole)) if len(whole) == 2 and whole.isdecimal() else whole]
    shape = "".join(["A" if char.isupper() else "0" if char.isdigit() else "a" for char in piece])
    starts = [0] + [
        at
        for at in range(1, len(shape))
        if (shape[at] == "0") != (shape[at - 1] == "0")
        or shape[at - 1 : at + 1] == "aA"
        or (shape[at - 1 : at + 2] == "AAa" and piece[at + 1 :] != "s")
    ]
    if len(starts) == 1 or (len(starts) > 3 and len(starts) * 3 > len(piece)):
        return [whole]
    return [whole, *[piece[start:end].casefold() for start, end in pairwise([*starts, len(piece)])]]


def pairs(run: str) -> list[str]:
    """Where nothing marks the end of a word, every two neighbouring characters may be one."""
    return [run[at : at + 2] for at in range(len(run) - 1)]


def of_token(token: str) -> list[str]:
    found: list[str] = []
    for group in groups(token):
        found += [*pairs(group[0]), *group[0]] if is_unspaced(group[0][0]) else group
    return found


class Reader(dict[str, str]):
    """Turns text into its words. It remembers tokens, so that Python runs once for each distinct one."""

    def __missing__(self, token: str) -> str:
        is_plain = token.isascii() and token.isalpha() and token.islower()
        found = token[:LONGEST] if is_plain else " ".join(of_token(token))
        if len(token) + len(found) <= 2 * LONGEST:
            self[token] = found
        return found

    def words(self, text: str) -> str:
        """Each word has a space on both sides. The lines stay as they were."""
        if len(self) > _REMEMBERED:
            self.clear()
        self["\n"] = "\n"
        tokens = text.replace("\n", " \n ").split(" ")
        return f" {' '.join(map(self.__getitem__, tokens))} "
