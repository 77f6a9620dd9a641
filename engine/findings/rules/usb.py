"""USB disks that drop off their bus, also before baytop was started."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from baytop.engine.findings.evidence import describe_part, ids
from baytop.engine.findings.finding import Detector, Finding
from baytop.engine.model.disk import DiskState
from baytop.engine.samples.base import Frame
from baytop.engine.samples.hardware import KernelLine
from baytop.engine.series import metrics
from baytop.engine.units import counted, format_link_speed, format_rate, listed

if TYPE_CHECKING:
    from baytop.engine.state import State

_ONE_INCIDENT = 30.0
_MISSED_WITHIN = 10.0
_NO_HUB = "no hub"
_SHOWN_FOR = 1800.0
_SYMPTOMS = {
    "uas_abort": "aborted command",
    "uas_reset": "UAS reset",
    "usb_reset": "USB reset",
    "usb_power": "over-current warning",
    "usb_error": "USB error",
    "io_error": "I/O error",
}


@dataclass
class _Incident:
    start: float
    last: float
    old_names: dict[str, str] = field(default_factory=dict)
    """The disk id, where it is known, by the name that the disk had."""
    ports: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    dead_controller: str = ""
    symptoms: dict[str, int] = field(default_factory=dict)
    load: float | None = None
    in_use: bool = False
    over: bool = False
    seen_gone: set[str] = field(default_factory=set)

    def is_back(self, disk: DiskState, now: float) -> bool:
        """The kernel tells of a disconnect before the disk is missed."""
        if disk.gone_since is not None:
            self.seen_gone.add(disk.id)
            return False
        renamed = self.old_names.get(disk.name) != disk.id
        return renamed or disk.id in self.seen_gone or now - self.last > _MISSED_WITHIN


class UsbDropouts(Detector):
    every = 1

    def __init__(self) -> None:
        self.dropped: set[str] = set()
        """The disks of the dropouts that were last reported."""
        self._incidents: list[_Incident] = []
        self._symptoms: list[KernelLine] = []
        self._present: dict[str, tuple[str, str]] = {}
        """The name of each USB disk, and how it is connected."""

    def observe(self, state: State, frame: Frame) -> None:
        for line in frame.of(KernelLine):
            if line.category == "controller_died" or (line.category == "usb_disconnect" and line.names):
                incident = self._incident_at(line.time)
                for name, disk_id in zip(line.names, line.disks):
                    self._add_disk(state, incident, name, disk_id)
                if line.category == "controller_died":
                    incident.dead_controller = line.part
                else:
                    incident.ports.append(line.part)
            elif line.category in _SYMPTOMS:
                self._symptoms = [*self._symptoms[-200:], line]
        if self._present or state.frames % 5 == 1:
            self._follow_inventory(state)
        if self._symptoms and self._incidents:
            self._symptoms = [line for line in self._symptoms if not self._attach(line)]

    def _follow_inventory(self, state: State) -> None:
        """This sees a dropout even where the kernel's log cannot be read."""
        present = {}
        for disk in (disk for disk in state.disks if disk.info.transport == "usb"):
            known = self._present.get(disk.id)
            if known and (disk.gone_since is not None or known[0] != disk.name):
                self._add_disk(state, self._incident_at(state.time), known[0], disk.id)
            if disk.gone_since is None:
                present[disk.id] = (disk.name, _describe_link(state, disk) or (known[1] if known else ""))
        self._present = present

    def _incident_at(self, time: float) -> _Incident:
        for incident in self._incidents:
            if incident.start - _ONE_INCIDENT <= time <= incident.last + _ONE_INCIDENT:
                incident.last = max(incident.last, time)
                return incident
        self._incidents = [*self._incidents[-19:], _Incident(time, time)]
        return self._incidents[-1]

    def _add_disk(self, state: State, incident: _Incident, name: str, disk_id: str) -> None:
        if incident.old_names.get(name) or (disk_id and disk_id in incident.old_names.values()):
            return
        if len(incident.old_names) < 100:
            incident.old_names[name] = disk_id
        if disk_id in self._present:
            incident.links.append(self._present[disk_id][1])
        for metric in (metrics.READ_BYTES, metrics.WRITE_BYTES):
            (peak,) = state.history.series(metric, disk_id or "?", incident.start - 5, incident.start + 1, 1)
            if peak is not None:
                incident.load = (incident.load or 0.0) + peak

    def _attach(self, line: KernelLine) -> bool:
        for incident in self._incidents:
            ours = line.category != "io_error" or set(line.names) & incident.old_names.keys()
            if ours and incident.start - 2 * _ONE_INCIDENT <= line.time <= incident.last + _ONE_INCIDENT:
                incident.symptoms[line.category] = incident.symptoms.get(line.category, 0) + line.count
                return True
        return False

    def detect(self, state: State) -> Iterable[Finding]:
        self.dropped = set()
        for incident in (incident for incident in self._incidents if not incident.over):
            disks = [disk for disk_id in incident.old_names.values() if (disk := state.disks.get(disk_id))]
            pools = [pool for pool in state.pools.all if set(pool.disks) & set(ids(disks))]
            incident.in_use |= bool(pools) or any(
                disk.info.mounts or any(it.mounts for it in disk.info.layers) for disk in disks
            )
            # An idle disk that nothing was using has simply been unplugged.
            if incident.in_use or incident.load or incident.symptoms or incident.dead_controller:
                harmed = [pool for pool in pools if pool.state != "ONLINE"]
                incident.over = not harmed and state.time - incident.last > _SHOWN_FOR and state.frames > 6
                effects = [f"pool {pool.name} is {pool.state}" for pool in harmed]
                self.dropped.update(ids(disks))
                yield _finding(state, incident, disks, effects)


def _describe_link(state: State, disk: DiskState) -> str:
    device, hub = state.hardware.usb_device_of(disk), disk.hop("hub")
    if device is None:
        return ""
    return f"{f'hub {hub.name}' if hub else _NO_HUB}, {device.driver}, {format_link_speed(device.speed_mbit)}"


def _fates(state: State, incident: _Incident) -> Iterator[str]:
    for name, disk_id in incident.old_names.items():
        disk = state.disks.get(disk_id)
        serial = f" (serial {disk.info.serial})" if disk and disk.info.serial else ""
        if disk is None or not incident.is_back(disk, state.time):
            yield f"{name}{serial} has not come back"
        else:
            yield f"{name}{serial} came back" + (
                f" as {disk.name}" if disk.name != name else " under the same name"
            )


def _finding(state: State, incident: _Incident, disks: list[DiskState], effects: list[str]) -> Finding:
    controller = incident.dead_controller or next((disk.controller for disk in disks), "")
    links = dict.fromkeys(filter(None, incident.links or [_describe_link(state, disk) for disk in disks]))
    hubless = bool(links) and all(link.startswith(_NO_HUB) for link in links)
    names = list(incident.old_names)
    back = [disk.name for disk in disks if incident.is_back(disk, state.time)]
    summary = f"USB controller {controller} died" if incident.dead_controller else ""
    if names:
        summary += f"{summary and ': '}{listed(names)} dropped off USB"
        summary += (
            f" and came back as {listed(back)}" if len(back) == len(names) and set(back) != set(names) else ""
        )
        summary += " and came back" if set(back) == set(names) else ""
    evidence = [
        *_fates(state, incident),
        *([describe_part(state, controller)] if controller else []),
        *([f"port {listed(list(dict.fromkeys(incident.ports)))}"] if incident.ports else []),
        *(f"connection: {link}" for link in links),
        "the load at that moment was not seen"
        if incident.load is None
        else f"load at that moment: {format_rate(incident.load)}",
        *(
            [
                f"the kernel logged {listed([counted(n, _SYMPTOMS[it]) for it, n in incident.symptoms.items()])}"
            ]
            if incident.symptoms
            else []
        ),
        *effects,
    ]
    return Finding(
        "usb_dropout",
        f"{incident.start:.0f}",
        "critical" if effects or incident.dead_controller else "warning",
        "; ".join([summary, *effects]),
        tuple(evidence),
        f"Try a port on another controller{'' if hubless else ', with no hub,'} and a stronger power supply; "
        "if it recurs, turn UAS off with usb-storage.quirks. Then prove the cure with a long stress run (x).",
        ids(disks),
        incident.start,
        incident.last + _SHOWN_FOR if incident.over else None,
    )
