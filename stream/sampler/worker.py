"""Runs one source off the main loop, with at most one read outstanding."""

from __future__ import annotations

import contextlib
import threading
import time
from queue import Empty, SimpleQueue

from baytop.collectors.errors import Broken, NeedsRoot, Unavailable
from baytop.collectors.source import Source
from baytop.engine.protocol.commands import Command
from baytop.engine.samples.session import Notice, SourceStatus
from baytop.engine.state import State
from baytop.engine.units import format_duration
from baytop.stream.queues import get_within
from baytop.stream.sampler.thread_pool import ThreadPool

_ASK_WHY_EVERY_S = 5.0


def _describe_failure(error: Exception) -> str:
    return f"failed: {type(error).__name__}: {error}"[:200]


class Worker:
    """Runs one source, and catches whatever it raises so that the others go on."""

    def __init__(self, source: Source, threads: ThreadPool) -> None:
        self.source = source
        self._threads = threads
        self.observes = type(source).observe is not Source.observe
        self._told: SourceStatus | None = None
        self._busy = False
        self._lock = threading.Lock()
        self._finished: SimpleQueue[None] = (
            SimpleQueue()
        )  # waiting on an Event runs Python code at every turn
        self._wanted = self._awaited = False
        self._outcome: SourceStatus | None = None
        self._observing_failed: SourceStatus | None = None
        self._began = self._retry_at = float("-inf")
        self._last_answer: float | None = None
        self._reason: str | None = None
        self._asker: threading.Thread | None = None
        self._asked = float("-inf")

    def wake(self) -> None:
        """Have it read now, or again once the read that is under way has ended."""
        with self._lock:
            if self._busy:
                self._wanted = True
                return
            self._began, self._busy = time.monotonic(), True
        self._threads.start(self.run)

    def wait(self, seconds: float) -> None:
        """Waits for the read that is under way, if any."""
        if not self._busy:
            return
        deadline, self._awaited = time.monotonic() + seconds, True
        with contextlib.suppress(Empty):
            while self._busy:
                get_within(self._finished, deadline - time.monotonic())
        self._awaited = False

    def claim_if_due(self, now: float) -> bool:
        """Say whether a read is due. If so, the caller must have `run` called."""
        source = self.source
        period = (
            max(source.period, source.sparing_period) if source.machine.cpu_backoff.is_on else source.period
        )
        if now < self._began + period - 0.05 or now < self._retry_at:
            return False
        with self._lock:
            if self._busy:
                return False
            self._began, self._busy = now, True
        return True

    def run(self) -> None:
        while True:
            self._wanted = False
            self._read()
            with self._lock:
                if not self._wanted:
                    self._busy = False
                    break
                self._began = time.monotonic()
        if self._awaited:
            self._finished.put(None)

    def new_status(self, now: float) -> SourceStatus | None:
        """Returns how the source is doing, if that has changed since the last call."""
        status = self._status(now)
        if status is self._told:
            return None
        self._told = status
        return status

    def _status(self, now: float) -> SourceStatus | None:
        """Returns how the source is doing, or None until its first read ends or is overdue."""
        if not self._busy or now - self._began < self.source.timeout:
            return self._observing_failed or self._outcome
        if now - self._asked > _ASK_WHY_EVERY_S and not (self._asker and self._asker.is_alive()):
            self._asked = now
            self._asker = threading.Thread(target=self._ask_why, daemon=True)
            self._asker.start()
        detail = ": ".join(
            filter(None, [f"no answer for {format_duration(now - self._began)}", self._reason])
        )
        return SourceStatus(self.source.name, "stale", detail, self._last_answer)

    def observe(self, state: State) -> None:
        try:
            self.source.observe(state)
            self._observing_failed = None
        except Exception as error:
            self._observing_failed = SourceStatus(
                self.source.name, "unavailable", _describe_failure(error), broken=True
            )

    def handle(self, command: Command) -> None:
        try:
            self.source.handle(command)
        except Exception as error:
            self.source.machine.emit(
                Notice(f"{self.source.name} {_describe_failure(error)}", False, command.request)
            )

    def close(self) -> list[str]:
        try:
            return list(self.source.close())
        except Exception as error:
            return [f"{self.source.name} {_describe_failure(error)}"]

    def _ask_why(self) -> None:
        with contextlib.suppress(Exception):
            self._reason = self.source.waiting_on()

    def _read(self) -> None:
        source = self.source
        try:
            for sample in source.read():
                source.machine.emit(sample)
        except Unavailable as lack:
            self._fail(lack)
        except Exception as error:
            self._fail(Broken(_describe_failure(error)))
        else:
            if not (self._outcome and self._outcome.state == "ok" and self._outcome.detail == source.detail):
                self._outcome = SourceStatus(source.name, "ok", source.detail)
            self._last_answer, self._retry_at = source.machine.clock.now(), float("-inf")
        self._reason = None

    def _fail(self, lack: Unavailable) -> None:
        self._outcome = SourceStatus(
            self.source.name,
            "unavailable",
            str(lack),
            broken=isinstance(lack, Broken),
            needs_root=isinstance(lack, NeedsRoot),
        )
        self._retry_at = time.monotonic() + lack.retry_after
