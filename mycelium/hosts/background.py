"""Work that a prompt waits for only briefly."""

import threading
import time
from collections.abc import Callable
from concurrent import futures
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def start(work: Callable[[], T]) -> Future[T]:
    """Run it in a thread that, unlike an executor's, does not keep the process from ending."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome


def wait(outcome: Future[T], seconds: float) -> float:
    """Until it ends, well or badly, or the time is up. Returns the seconds spent."""
    began = time.monotonic()
    futures.wait([outcome], seconds)
    return time.monotonic() - began


def result_within(outcome: Future[T], seconds: float) -> T | None:
    try:
        return outcome.result(max(seconds, 0))
    except TimeoutError:
        return None
