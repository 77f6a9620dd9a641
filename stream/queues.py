"""Waits on a queue for a limited time. Use it in place of `SimpleQueue.get(timeout=...)`."""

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
