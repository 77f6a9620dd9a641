"""Threads for work that may hang. Waking one costs more than most reads, so quick ones share a thread."""

from __future__ import annotations

import contextlib
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from queue import Empty, SimpleQueue

from baytop.stream.queues import get_within

Job = Callable[[], None]
_MOST_SPARE_THREADS = 3


class ThreadPool:
    def __init__(self) -> None:
        self._jobs: SimpleQueue[Job] = SimpleQueue()
        self._lock = threading.Lock()
        self._spare = 0
        """The threads that wait for a job. Below zero, jobs wait for a thread."""

    def start(self, job: Job) -> None:
        """Run a job on a thread that has no other. Where the system refuses one, it waits for the next."""
        self._jobs.put(job)
        with self._lock:
            self._spare -= 1
            if self._spare < 0:
                with contextlib.suppress(RuntimeError):
                    threading.Thread(target=self._serve, name="reader", daemon=True).start()
                    self._spare += 1

    def run_in_turn(self, jobs: Iterable[Job], seconds: float) -> None:
        """Run jobs on one thread and wait for them. Those not begun in that time each get their own."""
        waiting, done = deque(jobs), SimpleQueue[None]()

        def run_all() -> None:
            for job in _taken_from(waiting):
                job()
            done.put(None)

        self.start(run_all)
        try:
            get_within(done, seconds)
        except Empty:
            for job in _taken_from(waiting):
                self.start(job)

    def _serve(self) -> None:
        while True:
            self._jobs.get()()
            with self._lock:
                if self._spare >= _MOST_SPARE_THREADS:
                    return
                self._spare += 1


def _taken_from(jobs: deque[Job]) -> Iterator[Job]:
    with contextlib.suppress(IndexError):
        while True:
            yield jobs.popleft()
