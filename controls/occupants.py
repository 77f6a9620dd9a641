"""Remembers the last disk of each bay, also between runs, so that a vanished disk can be located."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from baytop.collectors.state_files import load_state, save_state, state_folder
from baytop.engine.samples.bays import Bay, Enclosure
from baytop.engine.samples.disks import Disk

_FILE = "bays.json"
_TWIN_SUFFIX = re.compile(r"(\+|-ses[0-9]+)+$")
_Table = dict[str, tuple[str, str]]
"""A disk's id and serial, by `ENCLOSURE/BAY`."""


class Occupants:
    @cached_property
    def _table(self) -> _Table:
        return load_state(state_folder() / _FILE, _Table)

    def vacated(self, present: Iterable[Disk]) -> list[str]:
        """Return `ENCLOSURE/BAY` for each bay whose last disk is not among those."""
        ids = {disk.id for disk in present}
        return [key for key, (disk, _) in self._table.items() if disk not in ids]

    def remember(self, enclosures: list[Enclosure], disks: Iterable[Disk]) -> list[Enclosure]:
        """Notes the disks that are seated, and gives each empty bay the one that it last held."""
        serials = {disk.id: disk.serial for disk in disks}
        seated = {
            _key(enclosure, bay.name): (bay.disk, serials.get(bay.disk, ""))
            for enclosure in enclosures
            for bay in enclosure.bays
            if bay.disk and enclosure.id != "ledctl"
        }
        earlier = _without_swapped_shelves(_under_current_names(self._table, enclosures), seated)
        seated_disks = set(seated.values())
        table = {key: disk for key, disk in earlier.items() if disk not in seated_disks} | seated
        if table != self._table:
            self._table = table
            save_state(state_folder() / _FILE, table)

        def with_last(enclosure: Enclosure, bay: Bay) -> Bay:
            disk, serial = ("", "") if bay.disk else table.get(_key(enclosure, bay.name), ("", ""))
            return replace(bay, last_disk=disk, last_serial=serial)

        return [
            replace(shelf, bays=tuple(with_last(shelf, bay) for bay in shelf.bays)) for shelf in enclosures
        ]


def _key(enclosure: Enclosure, name: str) -> str:
    return f"{enclosure.id}/{name}"


def _under_current_names(table: _Table, enclosures: list[Enclosure]) -> _Table:
    """Moves what an earlier release has noted under a bay's former name."""
    bays = [(enclosure, bay) for enclosure in enclosures for bay in enclosure.bays]
    renamed = {_key(shelf, name): _key(shelf, bay.name) for shelf, bay in bays for name in bay.former_names}
    for shelf, bay in bays:
        renamed.pop(_key(shelf, bay.name), None)
    moved = {renamed[key]: disk for key, disk in table.items() if key in renamed}
    return moved | {key: disk for key, disk in table.items() if key not in renamed}


def _without_swapped_shelves(table: _Table, seated: _Table) -> _Table:
    """Forgets shelves that share an id, once their disks show that they have changed places.

    Only their order tells them apart, and that changes when one drops out or is found later at boot.
    """

    def shelf(key: str) -> str:
        return key.partition("/")[0]

    def shared_id(key: str) -> str:
        return _TWIN_SUFFIX.sub("", shelf(key))

    now = {disk: key for key, disk in seated.items()}
    swapped = {
        shared_id(key)
        for key, disk in table.items()
        if disk in now and shelf(now[disk]) != shelf(key) and shared_id(now[disk]) == shared_id(key)
    }
    return {key: disk for key, disk in table.items() if shared_id(key) not in swapped}
