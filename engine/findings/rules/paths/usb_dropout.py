"""USB disks that drop off their bus, also before baytop was started."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from baytop.engine.findings.analysis.incidents import SAME_TROUBLE_S, are_empty_slots, times
from baytop.engine.findings.finding import Evidence
from baytop.engine.findings.kind import Harm, Impact, Kind, Tier
from baytop.engine.findings.rule import Problem, Remedy, Rule, Subject
from baytop.engine.findings.wording.evidence import describe_part, ids
from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.model.model import Model
from baytop.engine.model.parts.losses import is_in_use
from baytop.engine.model.parts.part import UNIDENTIFIED
from baytop.engine.samples.base import Frame
from baytop.engine.samples.kernel import Category, KernelLine
from baytop.engine.series import metrics
from baytop.engine.units import counted, format_link_speed, format_rate, listed

USB_DROPOUT = Kind(
    "usb_dropout",
    Tier.LINK,
    Impact.STOPPED,
    does=Harm.ANY_IO,
    shows=Harm.LINK | Harm.POWER,
    supersedes=("usb_resets",),
    age="ago",
)
_ONE_INCIDENT_S = 30.0
_MISSED_WITHIN_S = 10.0
_SHOWN_FOR_S = 1800.0
_PORT = re.compile(r"\d+-[\d.]+")
_CONTROLLER = re.compile(r"[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.\d|[xeou]hci\d+")
_SYMPTOMS: dict[Category, str] = {
    "uas_abort": "aborted command",
    "uas_reset": "UAS reset",
    "usb_reset": "USB reset",
    "usb_power": "over-current warning",
    "usb_error": "USB error",
    "io_error": "I/O error",
}


class _Link(NamedTuple):
    """How a disk is connected."""

    hub: str | None
    driver: str
    speed_mbit: float | None

    def describe(self) -> str:
        return f"{f'hub {self.hub}' if self.hub else 'no hub'}, {self.driver}, {format_link_speed(self.speed_mbit)}"


@dataclass
class _Incident:
    start: float
    last: float
    old_names: dict[str, str] = field(default_factory=dict)
    """The disk id, where it is known, by the name that the disk had."""
    ports: list[str] = field(default_factory=list)
    hops: set[str] = field(default_factory=set)
    """The controllers, hubs and ports that lead to its disks."""
    links: list[_Link | None] = field(default_factory=list)
    dead_controller: str = ""
    symptoms: Counter[Category] = field(default_factory=Counter)
    load: float | None = None
    in_use: bool = False
    over: bool = False
    is_before_this_boot: bool = False
    seen_gone: set[str] = field(default_factory=set)
    drops: Counter[str] = field(default_factory=Counter)
    """By port or controller as the log tells them, and by disk id as the inventory does."""
    earlier_drops: int = 0
    subject: Subject | None = None
    """Set once it has been reported."""

    @property
    def all_drops(self) -> int:
        return self.earlier_drops + max(self.drops.values())

    def is_concerned_by(self, line: KernelLine) -> bool:
        """Say whether a line can be about its disks, and not about another device."""
        if line.names or line.category == "io_error":
            return not self.old_names.keys().isdisjoint(line.names)
        places = {*self.ports, *self.hops}
        if line.category == "usb_power" or not places:  # ports share their supply
            return True
        port = line.part.removeprefix("usb").replace("-port", "." if line.part.count("-") > 1 else "-")
        if _PORT.fullmatch(port):
            return any(f"{place}.".startswith(f"{port}.") for place in places)
        return not (self.hops and _CONTROLLER.fullmatch(line.part)) or line.part in self.hops

    def is_back(self, disk: DiskState, now: float) -> bool:
        """Say whether a disk has returned. The kernel tells of a disconnect before the disk is missed."""
        if disk.gone_since is not None:
            self.seen_gone.add(disk.id)
            return False
        renamed = self.old_names.get(disk.name) != disk.id
        return renamed or disk.id in self.seen_gone or now - self.last > _MISSED_WITHIN_S


class UsbDropouts(Rule):
    kinds = (USB_DROPOUT,)
    every = 1

    def __init__(self) -> None:
        self._incidents: list[_Incident] = []
        self._present: dict[str, tuple[str, _Link | None]] = {}
        """The name of each USB disk, and how it is connected."""
        self._resumed_at = float("-inf")

    def observe(self, model: Model, frame: Frame) -> None:
        if model.resumed:
            self._resumed_at = model.time
        for line in frame.of(KernelLine):
            if line.category == "usb_disconnect" and not line.dated:
                continue  # nothing tells it from an unplugging, or groups it with others
            if line.category == "controller_died" or (line.category == "usb_disconnect" and line.names):
                incident = self._incident_at(line.time)
                incident.drops[line.part] += line.count
                incident.is_before_this_boot = bool(line.boots_ago)
                for name, disk_id in zip(line.names, line.disks):
                    self._add_disk(model, incident, name, disk_id)
                if line.category == "controller_died":
                    incident.dead_controller = line.part
                else:
                    incident.ports.append(line.part)
        if self._present or model.frames % 5 == 1:
            self._follow_inventory(model)

    def _follow_inventory(self, model: Model) -> None:
        """Note the disks that come and go. This sees a dropout even where the kernel's log cannot be read."""
        present = {}
        # A new sampler may follow a boot, which names the disks anew.
        is_watching = model.time - self._resumed_at > _ONE_INCIDENT_S
        for disk in (disk for disk in model.disks if disk.info.transport == "usb"):
            known = self._present.get(disk.id)
            if known and (disk.gone_since is not None or (known[0] != disk.name and is_watching)):
                incident = self._incident_at(model.time)
                incident.drops[disk.id] += 1
                self._add_disk(model, incident, known[0], disk.id)
            if disk.gone_since is None:
                present[disk.id] = (disk.name, _link_of(model, disk) or (known[1] if known else None))
        self._present = present

    def _incident_at(self, time: float) -> _Incident:
        for incident in self._incidents:
            if incident.start - _ONE_INCIDENT_S <= time <= incident.last + _ONE_INCIDENT_S:
                incident.last = max(incident.last, time)
                return incident
        self._incidents = [*self._incidents[-19:], _Incident(time, time)]
        return self._incidents[-1]

    def _add_disk(self, model: Model, incident: _Incident, name: str, disk_id: str) -> None:
        if incident.old_names.get(name) or (disk_id and disk_id in incident.old_names.values()):
            return
        if len(incident.old_names) < 100:
            incident.old_names[name] = disk_id
        if disk := model.disks.get(disk_id):
            incident.hops.update(hop.name for path in disk.info.paths for hop in path.hops)
        if disk_id in self._present:
            incident.links.append(self._present[disk_id][1])
        for metric in (metrics.READ_BYTES, metrics.WRITE_BYTES):
            (peak,) = model.history.series(metric, disk_id or "?", incident.start - 5, incident.start + 1, 1)
            if peak is not None:
                incident.load = (incident.load or 0.0) + peak

    def evaluate(self, model: Model) -> Iterable[Problem]:
        for incident in (incident for incident in self._incidents if not incident.over):
            disks = model.disks.all_of(incident.old_names.values())
            pools = [pool for pool in model.pools.all if set(pool.disks) & set(ids(disks))]
            near = model.kernel.near(
                incident.start - _ONE_INCIDENT_S, incident.last, _ONE_INCIDENT_S, *_SYMPTOMS
            )
            incident.symptoms = Counter()
            for line in filter(incident.is_concerned_by, near):
                incident.symptoms[line.category] += line.count
            incident.in_use |= bool(pools) or any(is_in_use(model.parts, disk.id) for disk in disks)
            if not _was_unplugged(model, incident):
                harmed = [pool for pool in pools if pool.state != "ONLINE"]
                incident.over = not harmed and model.time - incident.last > _SHOWN_FOR_S and model.frames > 6
                effects = [f"pool {pool.name} is {pool.state}" for pool in harmed]
                self._count_on(incident, disks)
                yield _finding(model, incident, disks, effects)

    def _count_on(self, incident: _Incident, disks: list[DiskState]) -> None:
        """Take over the count of the dropouts that led up to it, which are forgotten sooner."""
        incident.subject = _subject(incident, disks)
        for other in self._incidents:
            if other.subject == incident.subject and 0 < incident.start - other.last <= SAME_TROUBLE_S:
                incident.earlier_drops = max(incident.earlier_drops, other.all_drops)


def _subject(incident: _Incident, disks: list[DiskState]) -> Subject:
    """Summaries of released recordings are given the same subject, so that a seek finds one finding."""
    return Subject("disk", disks[0].id) if disks else Subject("controller", incident.dead_controller or "usb")


def _was_unplugged(model: Model, incident: _Incident) -> bool:
    """Say whether nothing was using the disks, and nothing but a pulled plug is needed to explain their going."""
    log = model.kernel
    if incident.in_use or incident.load or "io_error" in incident.symptoms:
        return False
    if incident.dead_controller:
        # A dock that was pulled while the machine slept is found dead as it wakes, and removed only later.
        removals = log.near(incident.start, incident.last, _ONE_INCIDENT_S, "usb_removed")
        woke = log.near(incident.start, incident.start, _ONE_INCIDENT_S, "sleep")
        return bool(woke) and any(line.part == incident.dead_controller for line in removals)
    return not incident.symptoms or are_empty_slots(log, incident.old_names, incident.start)


def _link_of(model: Model, disk: DiskState) -> _Link | None:
    device, hub = model.hardware.usb_device_of(disk), disk.hop("hub")
    return _Link(hub.name if hub else None, device.driver, device.speed_mbit) if device else None


def _fates(model: Model, incident: _Incident) -> Iterator[str]:
    for name, disk_id in incident.old_names.items():
        disk = model.disks.get(disk_id)
        serial = f" (serial {disk.info.serial})" if disk and disk.info.serial else ""
        if disk is None or not incident.is_back(disk, model.time):
            yield f"{name}{serial} has not come back"
        else:
            yield f"{name}{serial} came back" + (
                f" as {disk.name}" if disk.name != name else " under the same name"
            )


def _finding(model: Model, incident: _Incident, disks: list[DiskState], effects: list[str]) -> Problem:
    controller = incident.dead_controller or next((disk.controller for disk in disks), "")
    links = dict.fromkeys(filter(None, incident.links or [_link_of(model, disk) for disk in disks]))
    hubless = bool(links) and not any(link.hub for link in links)
    names = list(incident.old_names)
    back = [disk.name for disk in disks if incident.is_back(disk, model.time)]
    summary = f"USB controller {controller} died" if incident.dead_controller else ""
    if names:
        summary += f"{summary and ': '}{listed(names)} dropped off USB"
        summary += (
            f" and came back as {listed(back)}" if len(back) == len(names) and set(back) != set(names) else ""
        )
        summary += " and came back" if set(back) == set(names) else ""
    advice = (
        f"Try a port on another controller{'' if hubless else ', with no hub,'} and a stronger power supply"
        + ("." if model.host.system == "freebsd" else "; if it recurs, turn UAS off with usb-storage.quirks.")
    )
    if "usb_power" in incident.symptoms:
        summary += ", with an over-current warning"
        advice = f"Give the disk its own supply or a powered hub, and check its cable. {advice}"
    is_dead = bool(incident.dead_controller) and not incident.is_before_this_boot
    if incident.is_before_this_boot:
        summary = f"before this boot, {summary}"
    if is_dead and not back:
        advice = f"Restart the machine to bring the controller back. {advice}"
    drops = incident.all_drops
    evidence: list[Evidence | str] = [
        *_fates(model, incident),
        *([Evidence(f"it has happened {times(drops)}", "dropouts", drops)] if drops > 1 else []),
        *([describe_part(model, controller)] if controller else []),
        *([f"port {listed(list(dict.fromkeys(incident.ports)))}"] if incident.ports else []),
        *(f"connection: {link.describe()}" for link in links),
        "the load at that moment was not seen"
        if incident.load is None
        else f"load at that moment: {format_rate(incident.load)}",
        *(
            [
                f"the kernel logged {listed([counted(n, _SYMPTOMS[kind]) for kind, n in incident.symptoms.items()])}"
            ]
            if incident.symptoms
            else []
        ),
        *effects,
    ]
    return Problem(
        USB_DROPOUT,
        _subject(incident, disks),
        "critical" if effects or is_dead else "warning",
        "; ".join([summary, *effects]),
        tuple(evidence),
        Remedy(f"{advice} Then prove the cure with a long stress run.", action="stress"),
        ids(disks),
        covers=(UNIDENTIFIED,) if len(disks) < len(names) or incident.dead_controller else (),
        start=incident.start,
        end=incident.last + _SHOWN_FOR_S if incident.over else None,
        explains_until=incident.last + 2 * _ONE_INCIDENT_S,
    )
