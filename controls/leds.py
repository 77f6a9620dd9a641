"""Lists bays and sets their LEDs: what every platform shares."""

from __future__ import annotations

import contextlib
import json
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

from baytop.collectors.errors import Unavailable
from baytop.collectors.machine import Machine
from baytop.collectors.source import Source
from baytop.collectors.state_files import save_state, state_folder
from baytop.engine.protocol.commands import ClearLeds, Command, SetLed
from baytop.engine.protocol.serialize import from_plain
from baytop.engine.samples.base import Sample
from baytop.engine.samples.bays import Bay, Enclosure, Enclosures, Led
from baytop.engine.samples.disks import Disk, Inventory
from baytop.engine.samples.session import Event, Notice, SourceStatus
from baytop.engine.units import listed

_READ_BACK_TRIES = 5
_READ_BACK_PAUSE = 0.25


class LedError(Exception):
    """The message is for the user."""


class NoLed(LedError):
    """The bay has turned out to have none."""


class BaySource(Source):
    """Commands run on the source's own thread, so a hung enclosure has one call outstanding."""

    name = "bays"
    commands = (SetLed, ClearLeds)
    period = 60.0  # every look at an LED is a command to the enclosure
    timeout = 10.0
    lack = "no enclosure was found"

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._orders: deque[Command] = deque()
        self._enclosures: list[Enclosure] = []
        self._listed_for: list[Disk] | None = None
        self._listed_at = 0.0
        self._occupants: dict[str, tuple[str, str]] | None = None

    def list_enclosures(self, disks: list[Disk]) -> list[Enclosure]:
        raise NotImplementedError

    def write_led(self, enclosure: Enclosure, bay: Bay, led: Led, on: bool) -> None:
        """Touches that one bay. Raises `LedError`."""
        raise NotImplementedError

    def read_led(self, enclosure: Enclosure, bay: Bay, led: Led) -> bool | None:
        """None where the state cannot be read."""
        raise NotImplementedError

    def handle(self, command: Command) -> None:
        status = self.machine.latest_facts.get(SourceStatus, self.name)
        if status and status.state == "stale":
            self.machine.emit(
                Notice(f"the enclosure is not answering ({status.detail})", False, command.request)
            )
        else:
            self._orders.append(command)
            self.machine.wake(self.name)

    def read(self) -> Iterable[Sample]:
        disks = self.machine.wait_for_disks()
        try:
            if not self._can_use_listing(disks):
                self._listed_for, self._listed_at = disks, time.monotonic()
                inventory = self.machine.latest_facts.get(Inventory) or Inventory()
                self._enclosures = self._remember(
                    self.list_enclosures([it for it in inventory.disks if it.present])
                )
                yield Enclosures(tuple(self._enclosures))
        finally:
            while self._orders:
                self._handle_command(self._orders.popleft())
        if not self._enclosures:
            raise Unavailable(self.lack, retry_after=self.period)
        self.detail = ", ".join(
            sorted({enclosure.method or "no LED control" for enclosure in self._enclosures})
        )

    def close(self) -> Iterable[str]:
        lit = [bay.name for enclosure in self._enclosures for bay in enclosure.bays if bay.locate]
        return [f"locate LED left on: {listed(lit, 12)} (`baytop locate all off` clears it)"] if lit else []

    def _can_use_listing(self, disks: list[Disk]) -> bool:
        """Lighting one bay need not wait for a look at all. Clearing must see what others have lit."""
        orders = list(self._orders)
        fresh = disks is self._listed_for and time.monotonic() - self._listed_at <= self.period
        return fresh and bool(orders) and all(isinstance(order, SetLed) for order in orders)

    def _handle_command(self, command: Command) -> None:
        try:
            message = (
                self._set(*self._find(command), command.led, command.on)
                if isinstance(command, SetLed)
                else self._clear()
            )
            notice = Notice(message, request=command.request)
        except (LedError, Unavailable) as error:
            notice = Notice(str(error), False, command.request)
        self.machine.emit(Enclosures(tuple(self._enclosures)))
        self.machine.emit(
            Event(self.machine.clock.now(), "led", notice.message, "info" if notice.ok else "warning")
        )
        self.machine.emit(notice)

    def _bays(self) -> Iterator[tuple[Enclosure, Bay]]:
        return ((enclosure, bay) for enclosure in self._enclosures for bay in enclosure.bays)

    def _find(self, command: SetLed) -> tuple[Enclosure, Bay]:
        if command.disk:
            found = [it for it in self._bays() if it[1].disk == command.disk]
            found = found or [it for it in self._bays() if it[1].last_disk == command.disk]
        else:
            found = [it for it in self._bays() if (it[0].id, it[1].name) == (command.enclosure, command.bay)]
        if not found or not found[0][0].method:
            raise LedError("there is no LED that baytop can control for that bay")
        return found[0]

    def _clear(self) -> str:
        # Where the state cannot be read, an earlier run may have left any of them on.
        lit = [
            (enclosure, bay)
            for enclosure, bay in self._bays()
            if enclosure.method and bay.locate is not False
        ]
        cleared, failures = [], []
        for enclosure, bay in lit:
            try:
                self._set(enclosure, bay, "locate", False)
            except NoLed:
                continue
            except LedError as error:
                failures.append(str(error))
            else:
                cleared.append(bay.name)
        if failures:
            raise LedError("; ".join(failures[:3]))
        return f"locate LED off: {listed(cleared, 8)}" if cleared else "no locate LED was on"

    def _set(self, enclosure: Enclosure, bay: Bay, led: Led, on: bool) -> str:
        self.write_led(enclosure, bay, led, on)
        # An enclosure that refuses still reports success, and one that obeys may take a moment.
        for _ in range(_READ_BACK_TRIES):
            state = self.read_led(enclosure, bay, led)
            if state is None or state == on:
                break
            time.sleep(_READ_BACK_PAUSE)
        shown = on if state is None else state
        changed = replace(bay, locate=shown) if led == "locate" else replace(bay, fault=shown)
        self._enclosures = [
            replace(it, bays=tuple(changed if other.name == bay.name else other for other in it.bays))
            if it.id == enclosure.id
            else it
            for it in self._enclosures
        ]
        word = "on" if on else "off"
        if shown != on:
            raise LedError(f"{bay.name}: the {led} LED did not take: the enclosure would not turn it {word}")
        return f"{bay.name}: {led} LED {word}" + (" (it cannot be read back)" if state is None else "")

    def _remember(self, enclosures: list[Enclosure]) -> list[Enclosure]:
        """Empty bays keep their last disk, also from an earlier run, so that a vanished disk can be located."""
        path = state_folder() / "bays.json"
        if self._occupants is None:
            self._occupants = {}
            with contextlib.suppress(OSError, ValueError):
                self._occupants = from_plain(dict[str, tuple[str, str]], json.loads(path.read_text()))
        serials = {
            disk.id: disk.serial for disk in (self.machine.latest_facts.get(Inventory) or Inventory()).disks
        }
        now = {
            f"{enclosure.id}/{bay.name}": (bay.disk, serials.get(bay.disk, ""))
            for enclosure in enclosures
            for bay in enclosure.bays
            if bay.disk and enclosure.method != "ledctl"
        }
        seated = set(now.values())
        occupants = {key: it for key, it in self._occupants.items() if it not in seated} | now
        if occupants != self._occupants:
            self._occupants = occupants
            save_state(path, json.dumps(occupants))

        def with_last(enclosure: Enclosure, bay: Bay) -> Bay:
            disk, serial = ("", "") if bay.disk else occupants.get(f"{enclosure.id}/{bay.name}", ("", ""))
            return replace(bay, last_disk=disk, last_serial=serial)

        return [replace(it, bays=tuple(with_last(it, bay) for bay in it.bays)) for it in enclosures]
