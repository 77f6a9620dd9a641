"""Lists bays and sets their LEDs: what every platform shares."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

from baytop.collectors.errors import Unavailable
from baytop.collectors.machine import Machine
from baytop.collectors.source import Source
from baytop.controls.occupants import Occupants
from baytop.engine.protocol.commands import ClearLeds, Command, SetLed
from baytop.engine.samples.base import Sample
from baytop.engine.samples.bays import Bay, Enclosure, Enclosures, Led
from baytop.engine.samples.disks import Disk, Inventory
from baytop.engine.samples.session import Event, Notice, SourceStatus
from baytop.engine.text.leds import describe_lit_leds
from baytop.engine.units import listed

_READ_BACK_TRIES = 5
_READ_BACK_PAUSE_S = 0.25


class LedError(Exception):
    """The message is for the user."""


class NoLed(LedError):
    """The bay has turned out to have none."""


class LeftAlone(Exception):
    """An LED that is not known to be on was not turned off, to spare the other. The message is for the user."""


class BaySource(Source):
    """Lists the bays and sets their LEDs.

    Commands run on the source's own thread, so a hung enclosure has one call outstanding.
    """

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
        self.occupants = Occupants()

    def list_enclosures(self, disks: list[Disk]) -> list[Enclosure]:
        """Return every enclosure, each with an id of its own."""
        raise NotImplementedError

    def write_led(self, enclosure: Enclosure, bay: Bay, led: Led, on: bool) -> None:
        """Touches that one bay. Raises `LedError` or `LeftAlone`."""
        raise NotImplementedError

    def read_led(self, enclosure: Enclosure, bay: Bay, led: Led) -> bool | None:
        """Say whether an LED is on, or return None where that cannot be read."""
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
                inventory = self.machine.latest_facts.latest(Inventory)
                found = self.list_enclosures([disk for disk in inventory.disks if disk.present])
                self._enclosures = self.occupants.remember(found, inventory.disks)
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
        # Only the end of a monitor or a recorder reminds of lit LEDs.
        return () if self.machine.settings.role == "command" else describe_lit_leds(self._enclosures)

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
        except LeftAlone as reason:
            notice = Notice(str(reason), request=command.request)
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
        bays = list(self._bays())
        if command.disk:
            found = [(shelf, bay) for shelf, bay in bays if bay.disk == command.disk]
            found = found or [(shelf, bay) for shelf, bay in bays if bay.last_disk == command.disk]
        else:
            bays = [(shelf, bay) for shelf, bay in bays if shelf.id == command.enclosure]
            found = [(shelf, bay) for shelf, bay in bays if bay.name == command.bay]
            found = found or [(shelf, bay) for shelf, bay in bays if command.bay in bay.former_names]
        if not found or not (found[0][0].method and found[0][1].handle):
            raise LedError("there is no LED that baytop can control for that bay")
        return found[0]

    def _clear(self) -> str:
        # Where the state cannot be read, an earlier run may have left any of them on.
        lit = [
            (enclosure, bay)
            for enclosure, bay in self._bays()
            if enclosure.method and bay.handle and bay.locate is not False
        ]
        cleared, failures, nothing = [], [], "no locate LED was on"
        for enclosure, bay in lit:
            try:
                self._set(enclosure, bay, "locate", False)
            except NoLed:
                continue
            except LeftAlone:
                nothing = "no locate LED was known to be on"
            except LedError as error:
                failures.append(str(error))
            else:
                cleared.append(bay.name)
        if failures:
            raise LedError("; ".join(failures[:3]))
        return f"locate LED off: {listed(cleared, 8)}" if cleared else nothing

    def _set(self, enclosure: Enclosure, bay: Bay, led: Led, on: bool) -> str:
        self.write_led(enclosure, bay, led, on)
        # An enclosure that refuses still reports success, and one that obeys may take a moment.
        for _ in range(_READ_BACK_TRIES):
            state = self.read_led(enclosure, bay, led)
            if state is None or state == on:
                break
            time.sleep(_READ_BACK_PAUSE_S)
        shown = on if state is None else state
        changed = replace(bay, locate=shown) if led == "locate" else replace(bay, fault=shown)
        self._enclosures = [
            replace(shelf, bays=tuple(changed if other.name == bay.name else other for other in shelf.bays))
            if shelf.id == enclosure.id
            else shelf
            for shelf in self._enclosures
        ]
        word = "on" if on else "off"
        if shown != on:
            raise LedError(f"{bay.name}: the {led} LED did not take: the enclosure would not turn it {word}")
        return f"{bay.name}: {led} LED {word}" + (" (it cannot be read back)" if state is None else "")
