"""Standing between the real code and the `os` module, to count, fail or stop its file calls."""

import errno
import itertools
import os
import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import pytest

CHANGING = {"create", "write", "pwrite", "fsync", "ftruncate", "fchmod", "rename", "unlink", "mkdir", "rmdir"}
LOOKING = {"open", "read", "pread", "stat", "lstat", "fstat", "listdir", "scandir"}
_FREEING = {"unlink", "rmdir", "ftruncate"}
REAL: dict[str, Callable[..., Any]] = {name: getattr(os, name) for name in (CHANGING | LOOKING) - {"create"}}


class Killed(BaseException):
    """The process is dead: whatever handlers run on the way out, none of their calls reaches the disk."""


class Call(NamedTuple):
    name: str  # `create` is an `open` that may make the file
    path: str
    arguments: tuple[Any, ...]


@dataclass(frozen=True)
class Fault:
    """What befalls the Nth call. A write that it hits is cut in half first, if `torn`."""

    code: int | None  # None kills
    lasting: bool = False
    torn: bool = False

    def __str__(self) -> str:
        name = "kill" if self.code is None else errno.errorcode[self.code]
        return name + "-lasting" * self.lasting + "-torn" * self.torn

    def can_hit(self, call: Call) -> bool:
        """A kill before a look equals one before the next change, and a full disk stops only what needs room."""
        if self.code == errno.EIO:
            return True
        if self.torn and self.code is None:
            return call.name == "write"
        return call.name in CHANGING and (self.code is None or call.name not in _FREEING)


KILL, TORN_KILL = Fault(None), Fault(None, torn=True)
EIO, LASTING_EIO = Fault(errno.EIO), Fault(errno.EIO, lasting=True, torn=True)
ENOSPC, LASTING_ENOSPC = Fault(errno.ENOSPC), Fault(errno.ENOSPC, lasting=True, torn=True)


class Observer(Protocol):
    def done(self, call: Call, result: Any) -> None: ...
    def failed(self, call: Call) -> None: ...


class Interposer:
    """Lists the calls made, and lets `fault` befall the one at index `at`. No fsync reaches the real disk."""

    def __init__(self, fault: Fault | None = None, at: int = -1, observer: Observer | None = None) -> None:
        self.calls: list[Call] = []
        self._fault, self._at, self._observer = fault, at, observer
        self._opened: dict[int, str] = {}

    @contextmanager
    def installed(self, start: int, seed: int = 0) -> Iterator[None]:
        """The clock runs from `start` and chance is seeded, so that the same calls leave the same bytes."""
        with pytest.MonkeyPatch.context() as patch:
            for name in REAL:
                patch.setattr(os, name, partial(self._call, name))
            patch.setattr(time, "time_ns", itertools.count(start + seed * 1000).__next__)
            patch.setattr(os, "urandom", random.Random(seed).randbytes)
            yield

    def _call(self, name: str, target: Any, *arguments: Any, **options: Any) -> Any:
        path = self._opened.get(target, "") if isinstance(target, int) else os.fspath(target)
        if options.get("dir_fd") is not None:
            path = f"{self._opened[options['dir_fd']]}/{path}"
        call = Call("create" if name == "open" and arguments[0] & os.O_CREAT else name, path, arguments)
        index, fault = len(self.calls), self._fault
        self.calls.append(call)
        if fault and fault.code is None and index > self._at:
            raise Killed
        if fault and (index == self._at or (fault.lasting and index > self._at and fault.can_hit(call))):
            if fault.torn and name == "write" and index == self._at:
                half = arguments[0][: len(arguments[0]) // 2]
                self._pass_on(name, call._replace(arguments=(half,)), target, options)
            if fault.code is None:
                raise Killed
            if self._observer:
                self._observer.failed(call)
            raise OSError(fault.code, os.strerror(fault.code), path)
        return self._pass_on(name, call, target, options)

    def _pass_on(self, name: str, call: Call, target: Any, options: dict[str, Any]) -> Any:
        result = None if name == "fsync" else REAL[name](target, *call.arguments, **options)
        if name == "open":
            self._opened[result] = call.path
        if self._observer:
            self._observer.done(call, result)
        return result
