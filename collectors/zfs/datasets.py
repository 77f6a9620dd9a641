"""The busiest datasets and zvols, from the counters that ZFS keeps in memory. No pool lock is taken.

A file system has counters while it is mounted, and a zvol while it has a device. They leave out snapshots,
`zfs send` and `receive`, scans and discards, and before 2.1.3 whatever goes through mmap.
"""

from __future__ import annotations

import re
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from baytop.collectors.errors import Unavailable
from baytop.collectors.machine import Machine
from baytop.collectors.round_robin import RoundRobin
from baytop.collectors.source import Source
from baytop.collectors.zfs.kstats import KSTATS, parse_named
from baytop.engine.samples.base import Sample
from baytop.engine.samples.consumers import BusyDatasets, DatasetUse
from baytop.engine.samples.system import Processes
from baytop.engine.state import State

_IDLE_PER_READ = 64
_SENT_PER_POOL = 8
_MOST_SENT = 24
_SMALLEST_BYTES_PER_S = 1024
_LIST_EVERY_S = 20.0
_SWEEP_REST_S_EACH = 0.02
"""The rest after reading every dataset, for each one: it holds such sweeps to under 1% of a core."""
_UNEXPLAINED_BYTES_PER_S = 1 << 20
_MOST_AMPLIFICATION = 5
"""Parity, mirrors and metadata make the disks move up to this many times what programs do."""
_NAME = re.compile(r"^dataset_name +7 +(.+)$", re.M)

Objset = tuple[str, str]
"""A pool, and the name of one of its kstats."""


class Reading(NamedTuple):
    name: str
    read_bytes: int
    write_bytes: int
    reads: int
    writes: int
    commits: int | None


def reading_from(name: str, values: dict[str, int]) -> Reading | None:
    try:
        counts = values["nread"], values["nwritten"], values["reads"], values["writes"]
    except KeyError:
        return None
    return Reading(name, *counts, values.get("zil_commit_count"))


def parse_objset(text: str) -> Reading | None:
    name = _NAME.search(text)
    return reading_from(name[1], parse_named(text)) if name else None


class DatasetSource(Source):
    """Reads the busy ones each time and the idle ones in turn; all, if the disks are busy and none says why."""

    name = "datasets"
    period = 2.0
    timeout = 6.0

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._round_robin = RoundRobin[Objset]()
        self._objsets: set[Objset] = set()
        self._last: dict[Objset, tuple[float, Reading]] = {}
        self._by_name: dict[str, Objset] = {}
        self._read_at = self._list_due = self._sweep_due = 0.0
        self._unexplained = False

    def list_objsets(self) -> set[Objset]:
        raise NotImplementedError

    def read_objset(self, objset: Objset) -> Reading | None:
        raise NotImplementedError

    def volume_of(self, dataset: str) -> str | None:
        """Return `DatasetUse.volume`."""
        raise NotImplementedError

    def lists_cheaply(self) -> bool:
        return False

    def observe(self, state: State) -> None:
        if state.frames % 2 == 0 and self._objsets:
            self._unexplained = any(_is_unexplained(state, pool.name) for pool in state.pools.all)

    def read(self) -> Iterable[Sample]:
        now = time.monotonic()
        sweep = self._unexplained and now >= self._sweep_due
        if sweep or now >= self._list_due or self.lists_cheaply():
            self._objsets, self._list_due = self.list_objsets(), now + _LIST_EVERY_S
            self._last = {objset: last for objset, last in self._last.items() if objset in self._objsets}
            self._by_name = {reading.name: objset for objset, (_, reading) in self._last.items()}
        if not self._objsets:
            self._list_due = 0.0
            yield BusyDatasets()
            raise Unavailable("no ZFS dataset is counted: that needs a pool, and OpenZFS 0.8 or later", 10.0)
        if sweep:
            self._sweep_due = now + max(_LIST_EVERY_S / 2, _SWEEP_REST_S_EACH * len(self._objsets))
        for process in self.machine.latest_facts.latest(Processes).processes:
            for objset in filter(None, map(self._by_name.get, process.datasets)):
                self._round_robin.keep_warm(objset)
        previous, self._read_at = self._read_at, now
        busy = []
        for objset in self._round_robin.pick(self._objsets, len(self._objsets) if sweep else _IDLE_PER_READ):
            if use := self._look(objset, now, previous):
                busy.append((_bytes_per_s(use, now - previous), objset, use))
        busy.sort(key=lambda item: item[0])
        for _, objset, _ in busy:
            self._round_robin.keep_warm(objset)
        sent = _busiest([use for rate, _, use in reversed(busy) if rate >= _SMALLEST_BYTES_PER_S])
        uses = tuple(replace(use, volume=self.volume_of(use.name)) for use in sent)
        yield BusyDatasets(round(now - previous, 3), uses) if uses else BusyDatasets()

    def _look(self, objset: Objset, now: float, previous: float) -> DatasetUse | None:
        """Read one, and return what it has done since its last reading, if anything."""
        last, new = self._last.pop(objset, None), self.read_objset(objset)
        if new is None:
            return None
        self._last[objset], self._by_name[new.name] = (now, new), objset
        if last is None:
            return None
        then, old = last
        read, written = new.read_bytes - old.read_bytes, new.write_bytes - old.write_bytes
        reads, writes = new.reads - old.reads, new.writes - old.writes
        if min(read, written, reads, writes) < 0 or not read + written:  # mounting it again resets them
            return None
        commits = None if new.commits is None or old.commits is None else max(0, new.commits - old.commits)
        seconds = None if then == previous else round(now - then, 3)
        return DatasetUse(new.name, read, written, reads, writes, commits, seconds=seconds)


def _bytes_per_s(use: DatasetUse, seconds: float) -> float:
    return (use.read_bytes + use.write_bytes) / max(use.seconds or seconds, 0.001)


def _busiest(ordered: list[DatasetUse]) -> list[DatasetUse]:
    """Return the first few of each pool, so that a fast pool does not hide a slow one's load."""
    ranked, counts = [], Counter[str]()
    for use in ordered:
        pool = use.name.partition("/")[0]
        counts[pool] += 1
        ranked.append((counts[pool], use))
    ranked.sort(key=lambda item: item[0])
    return [use for rank, use in ranked if rank <= _SENT_PER_POOL][:_MOST_SENT]


def _is_unexplained(state: State, name: str) -> bool:
    pool = state.pools.get(name)
    if pool is None or pool.family != "zfs" or pool.active_scans:
        return False
    moved = sum(disk.io.bytes_per_s for disk in state.disks if disk.pool == name and disk.io)
    return moved > _UNEXPLAINED_BYTES_PER_S + _MOST_AMPLIFICATION * state.consumers.dataset_bytes_per_s(name)


class LinuxDatasets(DatasetSource):
    def list_objsets(self) -> set[Objset]:
        machine = self.machine
        return {
            (pool, entry)
            for pool in machine.entries(KSTATS)
            if not pool.startswith("$")
            for entry in machine.entries(f"{KSTATS}/{pool}")
            if entry.startswith("objset-")
        }

    def lists_cheaply(self) -> bool:
        return len(self._objsets) <= _IDLE_PER_READ

    def read_objset(self, objset: Objset) -> Reading | None:
        return parse_objset(self.machine.attribute(f"{KSTATS}/{objset[0]}/{objset[1]}"))

    def volume_of(self, dataset: str) -> str | None:
        return self.machine.link_name(f"/dev/zvol/{dataset}") or None
