"""Keeps the ledger where the baytops of a machine share it, with a copy that outlasts a reboot.

The copy is in the state folder, which may hang, be full or be read-only, so nothing waits long for it.
Whatever cannot be read counts as not told: an alert may then come twice, and is never lost.
"""

from __future__ import annotations

import contextlib
import json
import os
import queue
import threading
from collections.abc import Iterator, Sequence
from typing import IO

from baytop.collectors.state_files import load_state, state_folder, take_lock
from baytop.engine.protocol.serialize import to_plain
from baytop.stream.alerts.ledger import Ledger, Told, told_in
from baytop.stream.queues import call_within
from baytop.stream.status.runtime_folder import (
    is_held,
    is_owned_by,
    ledger_name,
    make_runtime_folder,
    remove_abandoned,
    runtime_folder,
    write_held,
)

_COPY_WAIT_S = 1.0
_LOCK_WAIT_S = 35.0
"""Longer than a delivery may take. A baytop that holds the lock beyond it is taken to be stopped."""


class LedgerStore:
    def __init__(self, root: str, command: Sequence[str]) -> None:
        self.holder = os.urandom(6).hex()
        self._root = root
        self._name = ledger_name(command)
        self._copy = state_folder() / self._name
        self._ledger = Ledger()
        self._text = json.dumps(to_plain(self._ledger))
        self._presence: IO[str] | None = None
        self._to_copy: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._copier: threading.Thread | None = None
        self._copied = threading.Event()
        self._copied.set()

    @contextlib.contextmanager
    def opened(self) -> Iterator[Ledger]:
        """Give the newest ledger, keep other baytops from it meanwhile, and then save it."""
        if self._copier is None:
            self._start_copier()
        with contextlib.ExitStack() as held:
            with contextlib.suppress(OSError):
                folder = make_runtime_folder(self._root)
                if self._presence is None:
                    remove_abandoned(folder, "holder-*")
                    self._presence = write_held(folder / f"holder-{self.holder}", str(os.getpid()))
                lock = os.open(folder / f"{self._name}.lock", os.O_WRONLY | os.O_CREAT, 0o600)
                held.callback(os.close, lock)
                take_lock(lock, _LOCK_WAIT_S)
                self._adopt(load_state(folder / self._name, Ledger))
            try:
                yield self._ledger
            finally:
                self.save()

    def save(self) -> None:
        if json.dumps(to_plain(self._ledger)) == self._text:
            return
        self._ledger.revision += 1
        self._text = json.dumps(to_plain(self._ledger))
        with contextlib.suppress(OSError):
            folder = make_runtime_folder(self._root)
            write_held(folder / self._name, self._text).close()
            if not os.geteuid():
                write_held(folder / f"told-{self._name}", json.dumps(told_in(self._ledger)), 0o644).close()
        self._copied.clear()
        self._to_copy.put(self._text)

    def told_by_root(self) -> Told:
        """Return what root's baytops have alerted with the same command, if this one is another user's."""
        folder = runtime_folder(self._root, 0)
        if os.geteuid() and is_owned_by(folder, 0):
            return load_state(folder / f"told-{self._name}", Told)
        return {}

    def is_alive(self, holder: str) -> bool:
        return is_held(runtime_folder(self._root) / f"holder-{holder}")

    def close(self, wait: float) -> None:
        self._copied.wait(wait)
        if self._presence:
            self._presence.close()

    def _adopt(self, ledger: Ledger) -> None:
        if ledger.revision and ledger.revision >= self._ledger.revision:
            self._ledger, self._text = ledger, json.dumps(to_plain(ledger))

    def _start_copier(self) -> None:
        self._copier = threading.Thread(target=self._keep_copy, name="ledger", daemon=True)
        self._copier.start()
        with contextlib.suppress(TimeoutError):
            self._adopt(call_within(_COPY_WAIT_S, lambda: load_state(self._copy, Ledger)))

    def _keep_copy(self) -> None:
        while True:
            text = self._to_copy.get()
            if self._to_copy.empty():
                with contextlib.suppress(OSError):
                    self._copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                    write_held(self._copy, text).close()
            if self._to_copy.empty():
                self._copied.set()
