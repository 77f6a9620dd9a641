"""What speaks against each drive behind a RAID card: the card's verdict, and the drive's own SMART data."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from baytop.engine.findings.analysis.smart_signs import Grade, Sign, limits_of, signs_in
from baytop.engine.findings.finding import Evidence
from baytop.engine.model.model import Model
from baytop.engine.samples.hardware import Smart
from baytop.engine.samples.raid_cards import CardMember, HiddenDrive, HiddenDrives, RaidCard

_VERDICTS = {"failed": "the card has given it up", "predicted to fail": "the card predicts its failure"}


class AilingDrive(NamedTuple):
    place: str
    """It tells the card's drives apart, in a finding's id."""
    title: str
    identity: str
    signs: list[Sign]
    has_failed: bool
    command: str
    sources: tuple[str, ...]


def describe_member(member: CardMember) -> str:
    done = "" if member.rebuilt_percent is None else f", {member.rebuilt_percent}% done"
    identity = _identity(member.model, member.serial)
    return f"slot {member.slot}: {member.health}{done}" + (f" ({identity})" if identity else "")


def _identity(model: str, serial: str) -> str:
    return ", ".join(filter(None, [model, serial and f"serial {serial}"]))


class AilingDrives:
    """Remembers each drive's first reading, which tells new counts from old."""

    def __init__(self) -> None:
        self._first_readings: dict[tuple[str, str], Smart] = {}

    def behind(self, model: Model, name: str) -> Iterator[AilingDrive]:
        card = model.facts.get(RaidCard, name) or RaidCard(name)
        unmatched = list((model.facts.get(HiddenDrives, name) or HiddenDrives(name)).drives)
        visible = {disk.info.serial for disk in model.disks if disk.info.serial}
        for member in card.members:
            drive = next((drive for drive in unmatched if _is_same(member, drive)), None)
            if drive:
                unmatched.remove(drive)
            verdict = _VERDICTS.get(member.health)
            signs = [
                *([Sign(Grade.FAILING, Evidence(verdict))] if verdict else []),
                *self._signs(model, name, drive),
            ]
            if signs and member.serial not in visible:  # a drive that is passed through is judged as any disk
                serial = member.serial or (drive.serial if drive else "")
                yield AilingDrive(
                    member.slot,
                    f"the disk in slot {member.slot}" + (f" (serial {serial})" if serial else ""),
                    _identity(member.model, serial),
                    signs,
                    member.health == "failed",
                    _smartctl(drive) if drive else card.command,
                    ("raid cards",) if verdict else ("raid drives",),
                )
        for drive in unmatched:
            if signs := self._signs(model, name, drive):
                yield AilingDrive(
                    str(drive.number),
                    f"disk number {drive.number}" + (f" (serial {drive.serial})" if drive.serial else ""),
                    f"{_identity(drive.smart.model, drive.serial)}; find it by its serial, since its number is not its slot",
                    signs,
                    False,
                    _smartctl(drive),
                    ("raid drives",),
                )

    def _signs(self, model: Model, card: str, drive: HiddenDrive | None) -> list[Sign]:
        if drive is None:
            return []
        first = self._first_readings.setdefault((card, drive.serial or drive.device_type), drive.smart)
        return signs_in(drive.smart, first, drive.celsius, limits_of(model))


def _is_same(member: CardMember, drive: HiddenDrive) -> bool:
    """A card may give a serial with more before or after it. A slot's new drive is not its old one."""
    if member.serial and drive.serial:
        return member.serial in drive.serial or drive.serial in member.serial
    return member.number == drive.number


def _smartctl(drive: HiddenDrive) -> str:
    return f"smartctl -a -d {drive.device_type} {drive.node}"
