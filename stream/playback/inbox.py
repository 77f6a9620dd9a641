"""How a feed passes on notices and wakes its viewer, for one host or several."""

from __future__ import annotations

import contextlib
import itertools
from collections import deque
from collections.abc import Callable
from queue import Empty, SimpleQueue

from baytop.engine.feed import NO_MACHINE
from baytop.engine.protocol.commands import Command
from baytop.engine.samples.session import Notice, RecordingStatus
from baytop.stream.queues import get_within


class Inbox:
    def __init__(self) -> None:
        self._notices: deque[Notice] = deque(maxlen=100)
        self._requests = itertools.count(1)
        self._arrived: SimpleQueue[None] = SimpleQueue()  # unlike an Event, it survives Ctrl-C at any moment
        self._wake: Callable[[], None] = lambda: None

    def on_data(self, wake: Callable[[], None]) -> None:
        self._wake = wake

    def notify(self, notice: Notice) -> None:
        self._notices.append(notice)
        self._announce()

    def take_notices(self) -> list[Notice]:
        return [self._notices.popleft() for _ in range(len(self._notices))]

    def _announce(self) -> None:
        if self._arrived.empty():
            self._arrived.put(None)
        self._wake()

    def _wait_for_data(self, timeout: float) -> None:
        with contextlib.suppress(Empty):
            get_within(self._arrived, timeout)


class ReplayInbox(Inbox):
    """Refuses every command."""

    recording = RecordingStatus()

    def send(self, command: Command) -> int:
        request = next(self._requests)
        self._notices.append(Notice(NO_MACHINE, False, request))
        return request
