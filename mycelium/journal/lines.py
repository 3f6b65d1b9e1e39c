"""A text addressed by line number. A string for each line would take up to 30 times the text's own memory."""

from bisect import bisect_right
from itertools import accumulate

from mycelium.journal import text

_BLOCK_CHARS = 4096


class Lines:
    """Lines are counted from 0, and only LF ends one."""

    def __init__(self, body: str) -> None:
        self.body = body
        self._offsets, self._numbers = [0], [0]  # where each block of whole lines starts
        while (start := self._offsets[-1]) < len(body):
            end = body.find("\n", start + _BLOCK_CHARS) + 1 or len(body)
            self._offsets.append(end)
            self._numbers.append(self._numbers[-1] + body.count("\n", start, end - 1) + 1)
        self._split: tuple[int, list[int]] = -1, []  # the block last used, and where its lines start

    @classmethod
    def folded(cls, body: str) -> "Lines":
        """As lines are compared: folded, and each with an ending."""
        folded = text.fold(body)
        return cls(folded + "\n" if folded and not folded.endswith("\n") else folded)

    def __len__(self) -> int:
        return self._numbers[-1]

    def between(self, start: int, end: int) -> str:
        return self.body[self._offset_of(start) : self._offset_of(end)] if start < end else ""

    def number_at(self, offset: int) -> int:
        block = bisect_right(self._offsets, offset) - 1
        return self._numbers[block] + self.body.count("\n", self._offsets[block], offset)

    def _offset_of(self, number: int) -> int:
        if number >= len(self):
            return len(self.body)
        block = bisect_right(self._numbers, number) - 1
        if block != self._split[0]:
            start = self._offsets[block]
            lines = self.body[start : start + _BLOCK_CHARS].split("\n")
            self._split = block, list(accumulate((len(line) + 1 for line in lines), initial=start))
        return self._split[1][number - self._numbers[block]]
