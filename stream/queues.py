"""Waits for a limited time. Use `get_within` in place of `SimpleQueue.get(timeout=...)`."""

import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import TypeVar

T = TypeVar("T")


def get_within(queue: "SimpleQueue[T]", seconds: float) -> T:
    """Take an item from a queue that has one reader. Raises `Empty` once the time is up.

    On Python 3.9, a timed `get` that finds the queue's inner lock free takes it, works out the time that
    is left, and waits for ever if that is below zero. Asking first without waiting leaves the lock taken.
    """
    try:
        return queue.get_nowait()
    except Empty:
        return queue.get(timeout=max(0.0, seconds))


def call_within(seconds: float, work: Callable[[], T]) -> T:
    """Do what may hang on a thread of its own. Raises what it raises, or `TimeoutError`."""
    results: list[T] = []
    errors: list[Exception] = []

    def call() -> None:
        try:
            results.append(work())
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=call, daemon=True)
    thread.start()
    thread.join(seconds)
    if not results:
        raise errors[0] if errors else TimeoutError("it does not answer")
    return results[0]
