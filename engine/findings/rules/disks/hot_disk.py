"""Disks that are too hot."""

from __future__ import annotations

from collections.abc import Iterable

from baytop.engine.findings.analysis.smart_signs import warns_of_heat
from baytop.engine.findings.finding import Evidence
from baytop.engine.findings.kind import Harm, Impact, Kind, Limit, Tier
from baytop.engine.findings.rule import Problem, Remedy, Rule, Subject, Unknown
from baytop.engine.findings.wording.evidence import ids, titles
from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.model.model import Model
from baytop.engine.samples.hardware import Smart

HOT_DISK = Kind(
    "hot_disk",
    Tier.DISK,
    Impact.ADVISORY,
    shows=Harm.HEAT,
    supersedes=("hot_disk",),
    needs=("smart",),
    marks={"warning": "suspect", "critical": "suspect"},
    limits={
        "rotating": Limit(55, "°C", "for rotating disks"),
        "flash": Limit(75, "°C", "for flash"),
        "critical_above": Limit(15, "°C", "beyond the limit, at which it is critical"),
    },
)
_COOLED_BY_C = 3.0
_LOWEST_TRIP_C = 40.0
_FEWEST_FOR_COOLING = 3
_MOST_SHOWN = 12
_REMEDY = Remedy("Check the fans and filters, and that empty bays have blanks.")


class HotDisk(Rule):
    """Each hot disk is a finding of its own, until so many are hot that the cooling is at fault."""

    kinds = (HOT_DISK,)

    def __init__(self) -> None:
        self._hot: set[str] = set()

    def evaluate(self, model: Model) -> Iterable[Problem | Unknown]:
        hot, unread = [], []
        for disk in model.disks:
            if disk.temperature_c is None:
                unread += [disk.id] if disk.id in self._hot and disk.gone_since is None else []
                continue
            limit = _limit(model, disk) - (_COOLED_BY_C if disk.id in self._hot else 0.0)
            if disk.temperature_c >= limit or _complains(model, disk):
                hot.append(disk)
        self._hot = {*ids(hot), *unread}
        hot.sort(key=lambda disk: -(disk.temperature_c or 0.0))
        yield from (Unknown(HOT_DISK, Subject("disk", disk_id)) for disk_id in unread)
        if len(hot) >= _FEWEST_FOR_COOLING:
            yield _too_hot(model, Subject("host", "cooling"), hot)
        yield from (_too_hot(model, Subject("disk", disk.id), [disk]) for disk in hot)


def _limit(model: Model, disk: DiskState) -> float:
    usual = HOT_DISK.limit(model, "flash" if disk.info.rotating is False else "rotating")
    smart = model.facts.get(Smart, disk.id)
    return min(usual, smart.trip_c) if smart and smart.trip_c and smart.trip_c >= _LOWEST_TRIP_C else usual


def _complains(model: Model, disk: DiskState) -> bool:
    smart = model.facts.get(Smart, disk.id)
    return smart is not None and warns_of_heat(smart, disk.temperature_c)


def _too_hot(model: Model, subject: Subject, disks: list[DiskState]) -> Problem:
    readings = [(disk, disk.temperature_c or 0.0, _limit(model, disk)) for disk in disks]
    excess = max(celsius - limit for _, celsius, limit in readings)
    return Problem(
        HOT_DISK,
        subject,
        "critical" if excess >= HOT_DISK.limit(model, "critical_above") else "warning",
        f"{titles(disks)} {'is' if len(disks) == 1 else 'are'} too hot: {readings[0][1]:.0f} °C",
        evidence=[
            *(
                Evidence(
                    f"{disk.title}: {celsius:.0f} °C, limit {limit:.0f} °C",
                    "temperature",
                    celsius,
                    "°C",
                    limit,
                )
                for disk, celsius, limit in readings[:_MOST_SHOWN]
            ),
            *(
                f"{disk.title} raises its own temperature warning"
                for disk in disks[:_MOST_SHOWN]
                if _complains(model, disk)
            ),
        ],
        remedy=_REMEDY,
        disks=ids(disks),
        explainable=subject.type == "disk",
    )
