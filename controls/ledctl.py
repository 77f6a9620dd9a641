"""LEDs through ledctl, which shows one pattern for a bay and cannot turn off one LED alone.

In ledmon's AHCI, VMD, NPEM, Dell and SMP back ends, `locate_off` and `normal` are the same value. So
baytop notes what is on, and turns one LED off by showing the other again.
"""

from __future__ import annotations

import re
import time
from dataclasses import replace

from baytop.collectors.machine import Machine
from baytop.collectors.state_files import load_state, save_state, state_folder
from baytop.controls.leds import LedError, LeftAlone, NoLed
from baytop.engine.frozen import frozen
from baytop.engine.samples.bays import Bay, Enclosure, Led
from baytop.engine.samples.disks import Disk

_FILE = "leds.json"
_ON: dict[Led, str] = {"locate": "locate", "fault": "failure"}
_OFF: dict[Led, str] = {"locate": "locate_off", "fault": "normal"}
_AHCI_PATTERNS: dict[int, Led] = {0x080000: "locate", 0x400000: "fault"}
_AHCI_PATTERN_MASK = 0x1F80000
_NVME_PATTERNS: dict[str, Led] = {"LOCATE": "locate", "FAILURE": "fault"}


@frozen
class _Note:
    boot: str
    """A restart of the machine puts the LEDs out."""
    time: float
    lit: tuple[Led, ...]


class Ledctl:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._disks: dict[str, Disk] = {}
        self._notes: dict[str, _Note] = {}

    def take_on(self, slots: list[Enclosure], disks: list[Disk]) -> list[Enclosure]:
        """Gives LEDs to the slots of these disks, and a bay of its own to each disk that is in none."""
        self._disks = {disk.id: disk for disk in disks}
        self._read_notes()
        seated = {bay.disk for shelf in slots for bay in shelf.bays}
        loose = tuple(Bay(disk.name, disk=disk.id) for disk in disks if disk.id not in seated)
        shelves = [*slots, Enclosure("ledctl", "through ledctl", bays=loose)]
        return [
            replace(shelf, method="ledctl", bays=tuple(map(self._with_leds, shelf.bays)))
            for shelf in shelves
            if shelf.bays
        ]

    def write(self, bay: Bay, led: Led, on: bool) -> None:
        """Set an LED. Raises `LedError`, or `LeftAlone` for an LED that is not known to be on."""
        disk = self._disks[bay.disk]
        self._read_notes()
        lit = self._lit(disk) | self._shown_by_nvme(disk)
        if on:
            lit, pattern = lit | {led}, _ON[led]
        elif led in lit:
            lit -= {led}
            pattern = next((_ON[other] for other in lit), _OFF[led])
        else:
            raise LeftAlone(
                f"{bay.name}: its {led} LED is not known to be on, and was left alone; "
                f"`ledctl --listed-only {_OFF[led]}={bay.handle}` clears both of its LEDs"
            )
        self._show(bay, pattern)
        self._notes[disk.id] = _Note(self._boot(), time.time(), tuple(sorted(lit)))
        save_state(state_folder() / _FILE, self._notes)

    def _with_leds(self, bay: Bay) -> Bay:
        if not (disk := self._disks.get(bay.disk)):
            return bay
        lit = self._lit(disk)
        return replace(
            bay,
            locate=True if "locate" in lit else None,
            fault=True if "fault" in lit else None,
            handle=f"/dev/{disk.name}",
            former_names=() if bay.name == disk.name else (f"ledctl/{disk.name}",),
        )

    def _show(self, bay: Bay, pattern: str) -> None:
        order = f"{pattern}={self._machine.path(bay.handle)}"
        output = self._machine.programs.run("ledctl", "--listed-only", order)  # or it resets all other bays
        # It can say this and still report success, and it grumbles about other controllers in any case.
        if re.search(r"device not supported|pattern ignored", output.stdout + output.stderr):
            raise NoLed(f"{bay.name} has no LED that ledctl can control")
        if output.status:
            last_line = output.stderr.strip().rpartition("\n")[2]
            raise LedError(f"{bay.name}: ledctl failed: {last_line[:200] or output.stderr_tail}")

    def _boot(self) -> str:
        return self._machine.attribute("/proc/sys/kernel/random/boot_id")

    def _read_notes(self) -> None:
        """Takes in what other runs of baytop have set."""
        boot = self._boot()
        for disk_id, note in load_state(state_folder() / _FILE, dict[str, _Note]).items():
            if note.boot == boot and note.time >= self._notes.get(disk_id, note).time:
                self._notes[disk_id] = note

    def _lit(self, disk: Disk) -> set[Led]:
        """Return what baytop has turned on, and the pattern that any program last gave the disk's AHCI port."""
        lit = set(self._notes[disk.id].lit) if disk.id in self._notes else set()
        if host := re.search(r"/ata\d+/(host\d+)/", disk.paths[0].location):
            message = self._machine.attribute(f"/sys/class/scsi_host/{host[1]}/em_message")
            pattern = int(message, 16) & _AHCI_PATTERN_MASK if re.fullmatch(r"[0-9a-f]+", message) else 0
            if pattern in _AHCI_PATTERNS:
                lit.add(_AHCI_PATTERNS[pattern])
        return lit

    def _shown_by_nvme(self, disk: Disk) -> set[Led]:
        """Return what a VMD or NPEM slot shows. A ledctl that lacks `--get-slot` prints nothing of use."""
        shown: set[Led] = set()
        for controller in ("VMD", "NPEM") if disk.transport == "nvme" else ():
            device = str(self._machine.path(f"/dev/{disk.name}"))
            output = self._machine.programs.run(
                "ledctl", "--get-slot", "--controller-type", controller, "--device", device
            )
            if (state := re.search(r"led state: (\w+)", output.stdout)) and state[1] in _NVME_PATTERNS:
                shown.add(_NVME_PATTERNS[state[1]])
        return shown
