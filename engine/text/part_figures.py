"""Each part's latency, throughput and state, and the layers at which the time goes."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from statistics import fmean, median_low
from typing import NamedTuple

from baytop.engine.findings.finding import Finding
from baytop.engine.model.inventory.disk import HUNG_AFTER, DiskState
from baytop.engine.model.layers import Load
from baytop.engine.model.parts.part import Part, beneath, disks_over, part_id
from baytop.engine.model.parts.uses import file_system_on
from baytop.engine.model.usage.consumer import STORES
from baytop.engine.series import metrics
from baytop.engine.state import State
from baytop.engine.units import format_duration, format_ms

HARDWARE = ("bridge", "controller", "expander", "hub", "port", "enclosure")
LEVELS = ("ok", "info", "warning", "critical")
_TIMES_SLOWER = 3.0
_LEAST_ADDED_MS = 10.0
_MARK_LEVELS = {"hung": "critical", "failed": "critical", "slow": "warning", "suspect": "warning"}
_UNREMARKABLE = ("", "ONLINE", "AVAIL", "INUSE")


class Status(NamedTuple):
    level: str = "ok"
    """The severity of the worst finding about it."""
    words: str = ""


def format_latency(ms: float | None) -> str:
    """The kernel counts whole milliseconds, so a few fast requests can add up to none."""
    return "<1 ms" if ms == 0 else format_ms(ms)


def total(loads: Iterable[Load]) -> Load:
    """Return the longest latency, and the sums of the rates."""
    latencies, reads, writes = (
        [cell for cell in cells if cell is not None] for cells in [*zip(Load(), *loads)][:3]
    )
    return Load(max(latencies, default=None), sum(reads) if reads else None, sum(writes) if writes else None)


class PartFigures:
    """Those of one moment, as means over the latest readings."""

    def __init__(self, state: State, readings: int = 5) -> None:
        self.state, self._readings = state, readings
        self._layers = state.layers.loads(state, readings)
        self._pass_silence_down()
        self._loads: dict[Part, Load] = {}
        self.findings: dict[Part, list[Finding]] = {}
        for found in (*state.findings.active, *state.findings.explained):
            for part in dict.fromkeys([*self._subjects(found), *state.parts.all_of(found.disks)]):
                self.findings.setdefault(part, []).append(found)
        self.delays = self._find_delays()
        """The parts at which the time goes, slowest first, each with the latency beneath it."""

    def _pass_silence_down(self) -> None:
        """Device-mapper counts a request only once it passes it on, so the layer that holds one looks idle.

        A plain volume holds none itself. If its requests wait, they wait in the layer beneath it.
        """
        for name, load in list(self._layers.items()):
            part = self.state.parts.device(name) if load.silent_for >= HUNG_AFTER else None
            if part and part.type in ("lvm", "crypt") and not part.pool and len(part.rests_on) == 1:
                lower = part.rests_on[0].layer
                own = self._layers.get(lower.name) if lower and lower.name.startswith("dm-") else None
                if lower and own and own.latency_ms is None and not own.silent_for:
                    self._layers[lower.name] = own._replace(silent_for=load.silent_for)

    @cached_property
    def troubled(self) -> set[Part]:
        """Those that a finding is about, that do not answer, or at which the time goes."""
        parts = self.state.parts
        found = (
            part
            for part in parts
            if self.status(part).level != "ok" or self.load(part).silent_for >= HUNG_AFTER
        )
        return {*found, *self.delays}

    def disk(self, part: Part) -> DiskState | None:
        return self.state.disks.get(part.id) if part.type == "disk" else None

    def load(self, part: Part) -> Load:
        if part not in self._loads:
            self._loads[part] = Load()  # a damaged recording could make a part rest on itself
            self._loads[part] = Load() if part.gone else self._measure(part)
        return self._loads[part]

    def _measure(self, part: Part) -> Load:
        state = self.state
        if part.type == "disk":
            return self._of_disk(disk) if (disk := self.disk(part)) else Load()
        if part.layer and (load := self._layers.get(part.layer.name)):
            return load._replace(latency_ms=load.silent_for * 1000) if load.silent_for >= HUNG_AFTER else load
        if part.type in HARDWARE:
            loads = [self.load(disk) for disk in disks_over([part])]
            timed = [load.latency_ms for load in loads if load.latency_ms is not None]
            # Or one slow disk would make its controller look slow.
            return total(loads)._replace(latency_ms=median_low(timed) if timed else None)
        if part.type == "partition" and len(part.rests_on) == 1:
            is_alone = [each for each in part.rests_on[0].carries if each.carries] == [part]
            return self.load(part.rests_on[0]) if is_alone else Load()
        is_guest = part.type in ("vm", "container", "export")
        has_own_devices = is_guest and all(each.device and each.carries == [part] for each in part.rests_on)
        if part.type in ("file system", "swap") or has_own_devices:
            return total(map(self.load, part.rests_on))
        if part.type in ("vdev", "pool") and part.pool:
            zfs = state.pools.load.get(f"{part.pool.name} {part.name}")
            waits = [ms for ms in zfs[:2] if ms is not None] if zfs else []
            return total(map(self.load, part.rests_on))._replace(latency_ms=max(waits, default=None))
        if part.type in ("interface", "bond") and (rates := state.network.interfaces.get(part.name)):
            return Load(None, rates.received_bytes_per_s, rates.sent_bytes_per_s)
        return total(
            Load(None, user.read_bytes_per_s, user.write_bytes_per_s)
            for user in state.consumers.now
            if user.kind == part.type
            and (user.name if user.kind in STORES else (user.guest or "").partition(" (")[0]) == part.name
        )

    def _of_disk(self, disk: DiskState) -> Load:
        """An idle disk's latency is that of its probe."""
        means = [
            fmean(known) if known else None
            for metric in (metrics.AWAIT_MS, metrics.READ_BYTES, metrics.WRITE_BYTES)
            for known in [
                [each for each in self.state.history.recent(metric, disk.id, self._readings) if each >= 0]
            ]
        ]
        latency, read, written = means if disk.io else (None, None, None)
        if disk.is_silent:
            return Load(disk.silent_for * 1000, read, written, disk.silent_for)
        return Load(disk.latency_now_ms if latency is None else latency, read, written)

    def _find_delays(self) -> dict[Part, float | None]:
        """Find the disks that a rule calls slow or hung, and the lowest layers that are far slower than all beneath."""
        found: dict[Part, float | None] = dict.fromkeys(
            self.state.parts.all_of(disk.id for disk in self.state.disks if disk.health in ("slow", "hung"))
        )
        lower = {}
        for part in (part for part in self.state.parts if part.layer and part.layer.name in self._layers):
            if (own := self.load(part).latency_ms or 0.0) >= _LEAST_ADDED_MS:
                lower[part] = [each for each in beneath([part])[1:] if each.type not in HARDWARE]
                worst = total(map(self.load, lower[part])).latency_ms
                if worst is not None and own >= max(_TIMES_SLOWER * worst, worst + _LEAST_ADDED_MS):
                    found[part] = worst
        lowest = (part for part in found if found.keys().isdisjoint(lower.get(part, ())))
        return {
            part: found[part] for part in sorted(lowest, key=lambda part: -(self.load(part).latency_ms or 0))
        }

    def describe_delay(self, part: Part) -> str:
        disk, load, under = self.disk(part), self.load(part), self.delays[part]
        is_silent = load.silent_for >= HUNG_AFTER
        own = (
            f"no answer for {format_duration(load.silent_for)}"
            if is_silent
            else format_latency(load.latency_ms)
        )
        against = "" if under is None else f", against {format_latency(under)} beneath it"
        return f"The time goes in {part.type} {disk.title if disk else part.name}: {own}{against}"

    def _subjects(self, found: Finding) -> list[Part]:
        parts = self.state.parts
        if found.subject_type == "file system" and (device := parts.device(found.subject)):
            return [file_system_on(device) or device]
        kinds = ("port", "hub", "expander") if found.subject_type == "link" else (found.subject_type,)
        return parts.all_of(part_id(kind, found.subject) for kind in kinds)

    def status(self, part: Part) -> Status:
        """The level comes from findings alone. The words may also be a pool's own, or a measurement."""
        about, words = self.findings.get(part, []), ""
        if disk := self.disk(part):
            words = disk.remark(self.state.time, brief=True) if disk.health not in ("ok", "resting") else ""
            if disk.health in _MARK_LEVELS:
                return Status(_MARK_LEVELS[disk.health], words)
            if disk.health != "gone":  # a finding about a controller or a pool is shown there
                about = [found for found in about if found.subject_type in ("disk", "link")]
        elif part.gone:
            words = "gone"
        elif (silence := self.load(part).silent_for) >= HUNG_AFTER:
            words = f"no answer {format_duration(silence)}"
        elif part.pool and (
            own := part.vdev.vdev.state if part.type == "vdev" and part.vdev else part.pool.state
        ):
            if own not in _UNREMARKABLE:
                lost = (disk for leaf in part.pool.leaves() if leaf.lost for disk in leaf.disks)
                causes = [self.state.parts.pools[part.pool], *self.state.parts.all_of(lost)]
                about, words = [found for each in causes for found in self.findings.get(each, ())], own
        elif part.layer and part.layer.inactive:
            words = "inactive"
        worst = max(about, key=lambda found: LEVELS.index(found.severity), default=None)
        return Status(worst.severity, words or worst.kind.replace("_", " ")) if worst else Status("ok", words)
