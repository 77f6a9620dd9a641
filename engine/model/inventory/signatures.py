"""Which file system bore a device's name at which time. The kernel gives `dm-4` to the next volume."""

from __future__ import annotations

from collections import deque

from baytop.engine.model.facts import Facts
from baytop.engine.samples.disks import Inventory, Layer, devices_of
from baytop.engine.samples.stack import Stack

_MOST_FORMER = 20


class Signatures:
    def __init__(self) -> None:
        self._revision: object = None
        self._now: dict[str, str] = {}
        """The UUID under each name, or else the name that device-mapper gives it."""
        self._labels: dict[str, str] = {}
        self._since: dict[str, float] = {}
        """By device-mapper name. One that goes and comes back may be a volume that was made anew."""
        self._former: dict[str, deque[tuple[float, str, bool]]] = {}
        """By name: until when it had each earlier one, and whether another device had that too."""

    def update(self, facts: Facts, superseded: frozenset[str], time: float) -> None:
        if self._revision == (revision := (facts.revision_of(Inventory, Stack), superseded)):
            return
        listed = (disk for disk in facts.latest(Inventory).disks if disk.id not in superseded)
        disks = sorted(listed, key=lambda disk: disk.present)
        before, self._revision = self._now, revision
        devices = [*devices_of(disks), *facts.latest(Stack).layers]
        labels = {
            each.name: each.label
            for each in devices
            if isinstance(each, Layer) and each.name.startswith("dm-")
        }
        self._since = {label: self._since.get(label, time) for label in labels.values()}
        labels = {name: label and f"{label} {self._since[label]}" for name, label in labels.items()}
        # udev forgets a signature while it reads the device again.
        kept = {name: uuid for name, uuid in before.items() if labels.get(name) == self._labels.get(name)}
        self._labels = labels
        self._now = {
            device.name: uuid
            for device in devices
            if (uuid := device.content.id or kept.get(device.name) or labels.get(device.name))
        }
        for name, uuid in before.items():
            if uuid not in (self._now.get(name), labels.get(name)):
                was_shared = sum(each == uuid for each in before.values()) > 1
                self._former.setdefault(name, deque(maxlen=_MOST_FORMER)).append((time, uuid, was_shared))

    def changed_at(self, name: str) -> float | None:
        """Return when a name last lost its file system, if it ever has."""
        return former[-1][0] if (former := self._former.get(name)) else None

    def name_now(self, name: str, time: float, of_the_device: bool = False) -> str | None:
        """Return the present name of the file system that bore a name then, or None if it is no longer there.

        The members of a btrfs or an array share a UUID, so one of them is not found by it.
        """
        former = self._former.get(name, deque())
        if len(former) == _MOST_FORMER and time < former[0][0]:
            return None  # its bearer is forgotten
        uuid, was_shared = next((each[1:] for each in former if time < each[0]), (None, False))
        if uuid is None or self._now.get(name) == uuid:
            return name
        if was_shared and of_the_device:
            return None
        return next((other for other, its in self._now.items() if its == uuid), None)
