"""Bays and cables in which one disk after another goes bad."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import takewhile

from baytop.engine.findings.finding import Evidence
from baytop.engine.findings.kind import Kind, Limit, Tier
from baytop.engine.findings.rule import Problem, Remedy, Rule, Subject
from baytop.engine.model.model import Model
from baytop.engine.model.past import baselines_of, port_of
from baytop.engine.samples.baselines import DAY_S, Occupant, PlacePast
from baytop.engine.times import format_day
from baytop.engine.units import listed

BAD_BAY = Kind(
    "bad_bay",
    Tier.LINK,
    supersedes=("link_errors",),
    needs=("history",),
    limits={
        "disks": Limit(2, "disks", "in a row; one more if their trouble may be of their own making"),
        "days": Limit(180, "days", "within which the next disk must go bad"),
    },
    age="timeless",
)
_SHOWN_FOR_S = 30 * DAY_S
_OF_THE_LINK = {
    "link_errors": "link errors",
    "crc_errors": "CRC errors",
    "usb_resets": "USB resets",
    "path_lost": "a lost path",
}
_OF_ANY_CAUSE = {
    "disk_health": "signs of failure",
    "vdev_errors": "errors in its pool",
    "hung_disk": "hangs",
    "reallocated": "reallocated sectors",
    "pending": "pending sectors",
    "uncorrectable": "uncorrectable errors",
    "failed_reads": "unreadable requests",
    "media_errors": "media errors",
}
_TROUBLES = _OF_THE_LINK | _OF_ANY_CAUSE


class BadBay(Rule):
    kinds = (BAD_BAY,)

    def evaluate(self, model: Model) -> Iterable[Problem]:
        for place in baselines_of(model).places:
            run = _latest_run(place, BAD_BAY.limit(model, "days") * DAY_S)
            enough = run and len(run) >= BAD_BAY.limit(model, "disks")
            if enough and model.wall - max(_troubles(run[-1]).values()) < _SHOWN_FOR_S:
                yield _problem(model, place, run)


def _troubles(occupant: Occupant) -> dict[str, int]:
    return {name: at for name, at in occupant.troubles if name in _TROUBLES}


def _latest_run(place: PlacePast, within_s: float) -> list[Occupant]:
    """Return the disks that went bad one after another, up to the latest. Any disk may fail after years."""
    run: list[Occupant] = []
    for occupant in takewhile(_troubles, reversed(place.occupants)):
        run.insert(0, occupant)
        if min(_troubles(occupant).values()) - occupant.since > within_s:
            break
    return run


def _is_still_there(model: Model, place: PlacePast, disk_id: str) -> bool:
    disk, slot = model.disks.get(disk_id), model.bays.by_disk.get(disk_id)
    return bool(disk and slot and place.id in (slot.key, disk.bay, port_of(disk.info)))


def _problem(model: Model, place: PlacePast, run: list[Occupant]) -> Problem:
    limit, last = BAD_BAY.limit(model, "disks"), run[-1].disk
    of_the_link = sum(bool(_troubles(occupant).keys() & _OF_THE_LINK) for occupant in run)
    firm = of_the_link >= limit or len(run) > limit
    where = f"in {place.label}" if place.is_bay else f"on port {place.label}"
    return Problem(
        BAD_BAY,
        Subject("bay" if place.is_bay else "link", place.id),
        "warning" if firm else "info",
        f"{len(run)} disks in a row have gone bad {where}" + ("" if firm else ", which may be chance"),
        evidence=[
            Evidence(
                f"{len(run)} disks that had no such trouble before they came", "disks", len(run), limit=limit
            ),
            *(
                f"{occupant.serial or occupant.disk}, from {format_day(occupant.since)} to {format_day(occupant.until)}: "
                + listed([_TROUBLES[name] for name in _troubles(occupant)])
                for occupant in run
            ),
        ],
        remedy=Remedy(
            "Check its cable, backplane slot, power and cooling before another disk goes in. "
            "The disks that came out may be sound: test them elsewhere."
        ),
        parts=(last,) if firm and _is_still_there(model, place, last) else (),
    )
