"""SMART of the drives behind MegaRAID and Smart Array cards, which pass smartctl's commands through."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from baytop.collectors.errors import Broken, Unavailable
from baytop.collectors.machine import Machine
from baytop.collectors.programs.loose_json import items, load_object, text
from baytop.collectors.smart.parsing import SmartReading, parse_smartctl
from baytop.collectors.smart.smartctl import Smartctl, smartctl_lack
from baytop.collectors.source import Source
from baytop.engine.model.inventory.disk_kinds import volumes_by_card
from baytop.engine.samples.base import Sample
from baytop.engine.samples.disks import Disk
from baytop.engine.samples.raid_cards import HiddenDrive, HiddenDrives
from baytop.engine.units import listed

_LOOK_PERIOD_S = 10.0
_ASK_PERIOD_S = 1800.0
_MEGARAID, _SMART_ARRAY = ("megaraid_sas",), ("hpsa", "smartpqi")
_MOST_CCISS_DRIVES = 128
_LONGEST_CCISS_GAP = 8
"""The card's list has its enclosures and expanders among the drives."""


class HiddenDriveSource(Source):
    name = "raid drives"
    period = _LOOK_PERIOD_S
    timeout = 300.0

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._smartctl = Smartctl(machine)

    def read(self) -> Iterable[Sample]:
        machine = self.machine
        volumes = volumes_by_card(machine.wait_for_disks())
        cards = [card for card in volumes if card.driver in (*_MEGARAID, *_SMART_ARRAY)]
        self.period = _LOOK_PERIOD_S
        if not cards:
            raise Unavailable("no RAID card that passes SMART through")
        if lack := smartctl_lack(machine, is_expected=True):
            raise lack
        self.period, silent = _ASK_PERIOD_S, []
        for card in cards:
            ask = self._ask_megaraid if card.driver in _MEGARAID else self._ask_smart_array
            readings = list(ask(volumes[card][0]))
            if any(reading.outcome in ("answered", "asleep") for _, _, reading in readings):
                yield HiddenDrives(card.name, tuple(self._drives(card.name, readings)))
            else:
                silent.append(card.name)
        if silent:
            raise Broken(f"smartctl gets no SMART data from the drives behind {listed(silent)}")

    def _drives(self, card: str, readings: list[tuple[str, str, SmartReading]]) -> Iterator[HiddenDrive]:
        """Leave out those that the system sees itself. One that is listed and gives nothing keeps its last reading."""
        known = self.machine.latest_facts.get(HiddenDrives, card)
        last = {drive.device_type: drive for drive in known.drives} if known else {}
        visible = {disk.serial for disk in self.machine.disks if disk.serial}
        for device_type, node, reading in readings:
            if reading.outcome != "answered":
                yield from filter(None, [last.get(device_type)])
            elif reading.serial not in visible:
                yield HiddenDrive(device_type, node, reading.serial, reading.smart, reading.celsius)

    def _ask(self, device_type: str, node: str) -> tuple[str, str, SmartReading]:
        return device_type, node, parse_smartctl("", self._smartctl.ask_through(device_type, node).stdout)

    def _ask_megaraid(self, volume: Disk) -> Iterator[tuple[str, str, SmartReading]]:
        node = (
            f"/dev/bus/{volume.paths[0].address.partition(':')[0]}"  # smartctl's own name for the SCSI host
        )
        for device in items(load_object(self._smartctl.scan().stdout), "devices"):
            family, _, number = text(device, "type").rpartition(",")
            if text(device, "name") == node and family.endswith("megaraid") and number.isdecimal():
                yield self._ask(text(device, "type"), node)

    def _ask_smart_array(self, volume: Disk) -> Iterator[tuple[str, str, SmartReading]]:
        """Count up, since smartctl cannot list them. A number past the last drive is not yielded."""
        gap = 0
        for number in range(_MOST_CCISS_DRIVES):
            answer = self._ask(f"cciss,{number}", f"/dev/{volume.name}")
            gap = 0 if answer[2].outcome in ("answered", "asleep") else gap + 1
            if gap == _LONGEST_CCISS_GAP:
                return
            if not gap:
                yield answer
