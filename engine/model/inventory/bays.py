"""Enclosures, and the bay of each disk."""

from __future__ import annotations

import re
from collections import Counter

from baytop.engine.frozen import frozen
from baytop.engine.model.context import Context
from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.model.inventory.disk_names import natural_key
from baytop.engine.model.inventory.disks import Disks
from baytop.engine.samples.base import Frame
from baytop.engine.samples.bays import Bay, BayLayout, Enclosure, Enclosures, Labels
from baytop.engine.samples.disks import Disk

# Partition labels that tools make up, and that say nothing of a place. Redaction takes ZFS's for a WWN.
_AUTOMATIC_LABEL = re.compile(
    r"zfs-?(?:WWN)?[0-9a-f]*|primary|data|root.*|swap.*|.*boot.*|esp|efi.*|linux.*|.*partition|bios.*|freebsd.*",
    re.I,
)


@frozen
class BaySlot:
    """A bay, or where there is no enclosure, a disk that stands for one."""

    label: str
    disk: DiskState | None
    """The disk that is in it, or that was last."""
    enclosure: Enclosure | None = None
    bay: Bay | None = None
    other_names: tuple[str, ...] = ()
    """What it can be asked for by, besides its label."""

    @property
    def key(self) -> str:
        if self.enclosure and self.bay:
            return f"{self.enclosure.id}/{self.bay.name}"
        return self.disk.id if self.disk else ""

    @property
    def has_led(self) -> bool:
        if not (self.enclosure and self.bay):
            return False
        if self.enclosure.method == "ledctl":
            return bool(self.bay.disk)  # it knows disks, not bays
        return bool(self.enclosure.method)

    @property
    def lit(self) -> bool:
        return bool(self.bay and self.bay.locate)


@frozen
class BayGroup:
    title: str
    places: tuple[BaySlot, ...]
    columns: int = 0
    """0 leaves it to the screen."""


def _own_label(disk: Disk) -> str:
    """Return the place that the owner has put in a vdev alias or a GPT label."""
    aliases = (
        alias.removeprefix("disk/by-vdev/") for alias in disk.aliases if alias.startswith("disk/by-vdev/")
    )
    labels = (layer.label for layer in disk.layers if layer.role == "partition" and layer.label)
    return next(aliases, "") or next((label for label in labels if not _AUTOMATIC_LABEL.fullmatch(label)), "")


class Bays:
    def __init__(self, disks: Disks) -> None:
        self._disks = disks
        self.shelves: list[BayGroup] = []
        self.by_disk: dict[str, BaySlot] = {}
        self.lit: list[BaySlot] = []
        self._revision = -1

    @property
    def places(self) -> list[BaySlot]:
        return [place for shelf in self.shelves for place in shelf.places]

    def find(self, name: str) -> list[BaySlot]:
        """Return the bays that a name can mean: by label, name, former name, or the disk last in it."""
        wanted, places = _folded(name), self.places
        found = [place for place in places if wanted in map(_folded, (place.label, *place.other_names))]
        if wanted.isdecimal() and any(place.bay and wanted in place.bay.former_names for place in found):
            # The number was once a position, but whoever reads it off the chassis means the slot.
            found += [
                place
                for place in places
                if place.bay and place.bay.name == f"Slot {wanted}" and place not in found
            ]
        return found

    def update(self, context: Context, frame: Frame) -> None:
        revision = context.facts.revision_of(Enclosures, Labels) + self._disks.revision
        if revision == self._revision:
            return
        self._revision = revision
        config = context.facts.latest(Labels)
        labels = {name.casefold(): label for name, label in config.labels}
        enclosures = context.facts.latest(Enclosures).enclosures
        self.shelves, self.by_disk = [], {}
        for disk in self._disks:
            disk.bay = disk.enclosure = None
        layouts = [_layout_of(enclosure, config) for enclosure in enclosures]
        uses = Counter(
            key for enclosure, layout in zip(enclosures, layouts) for key in _uses_of_names(enclosure, layout)
        )
        shared = {key for key, shelves in uses.items() if shelves > 1}
        for enclosure, layout, prefix in zip(enclosures, layouts, _prefixes(enclosures, layouts)):
            self._add_shelf(enclosure, layout, prefix, labels, shared)
        loose = [disk for disk in self._disks if disk.id not in self.by_disk]
        for disk in loose:
            disk.bay = _label_for(disk, labels) or _own_label(disk.info) or None
            self.by_disk[disk.id] = BaySlot(disk.bay or disk.name, disk)
        if loose:
            places = sorted(
                (self.by_disk[disk.id] for disk in loose), key=lambda place: natural_key(place.label)
            )
            self.shelves.append(BayGroup("not in an enclosure", tuple(places)))
        self.lit = [place for place in self.places if place.lit]

    def _add_shelf(
        self, enclosure: Enclosure, layout: BayLayout, prefix: str, labels: dict[str, str], shared: set[str]
    ) -> None:
        """Add an enclosure's bays.

        `shared` has the names that fit bays of several shelves. A label for one of those takes the prefix.
        """
        title, places, uses = _title(enclosure, layout), [], _uses_of_names(enclosure, layout)
        for bay in enclosure.bays:
            disk = self._disks.get(bay.disk or bay.last_disk)
            last_held: tuple[str, ...] = (bay.last_serial, bay.last_disk)
            if disk and not bay.disk and disk.info.present:
                disk, last_held = None, ()  # it has moved
            names = _names(enclosure, layout, bay)
            key = next((name for name in names if labels.get(name) and uses[name] == 1), "")
            chosen = labels[key] if key else _label_for(disk, labels) if disk else ""
            label = prefix + chosen if key in shared else chosen
            if disk and (enclosure.method == "ledctl" or enclosure.from_controller):
                label = label or _own_label(disk.info)
            if not _is_list_of_disks(enclosure):
                label = label or prefix + bay.name
            prefixed = (prefix + name for name in (bay.name, *bay.former_names))
            others = tuple(filter(None, (chosen, *names, *prefixed, *last_held)))
            places.append(BaySlot(label or bay.name, disk, enclosure, bay, others))
            if disk:
                disk.bay, disk.enclosure = label or None, title
                self.by_disk[disk.id], disk.last_slot = places[-1], places[-1].key
        columns = layout.columns or (-(-len(places) // layout.rows) if layout.rows > 0 else 0)
        self.shelves.append(BayGroup(title, tuple(places), max(0, columns)))


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())


def _title(enclosure: Enclosure, layout: BayLayout) -> str:
    return layout.label or enclosure.name or enclosure.id


def _is_list_of_disks(enclosure: Enclosure) -> bool:
    """Say whether it only gathers the disks that ledctl may reach, and knows no place for them."""
    return enclosure.method == "ledctl" and not enclosure.from_controller


def _names(enclosure: Enclosure, layout: BayLayout, bay: Bay) -> list[str]:
    """Return what the config may call a bay, in lower case, with the most exact first."""
    shelves = (f"{enclosure.id}/", f"{enclosure.name}/", f"{_title(enclosure, layout)}/", "")
    names = (f"{shelf}{name}".casefold() for shelf in shelves for name in (bay.name, *bay.former_names))
    return list(dict.fromkeys(names))


def _uses_of_names(enclosure: Enclosure, layout: BayLayout) -> Counter[str]:
    """Return how many of the shelf's bays each name fits."""
    return Counter(name for bay in enclosure.bays for name in _names(enclosure, layout, bay))


def _layout_of(enclosure: Enclosure, config: Labels) -> BayLayout:
    names = (enclosure.id.casefold(), enclosure.name.casefold())
    return next((layout for layout in config.layouts if layout.enclosure.casefold() in names), BayLayout(""))


def _prefixes(enclosures: tuple[Enclosure, ...], layouts: list[BayLayout]) -> list[str]:
    """Return what goes before a bay's name, so that no two shelves have a bay of the same label."""
    # The controllers' slots are named unlike any enclosure's, so each sort is counted by itself.
    sorts = Counter(shelf.from_controller for shelf in enclosures if not _is_list_of_disks(shelf))
    names = [
        layout.label or enclosure.name.partition(" ")[0] or "shelf"
        for enclosure, layout in zip(enclosures, layouts)
    ]
    prefixes = [
        f"{name}#{names[: index + 1].count(name)}/" if names.count(name) > 1 else f"{name}/"
        for index, name in enumerate(names)
    ]
    return [prefix if sorts[shelf.from_controller] > 1 else "" for shelf, prefix in zip(enclosures, prefixes)]


def _label_for(disk: DiskState, labels: dict[str, str]) -> str:
    keys = (disk.info.serial, disk.id, disk.info.wwn, disk.name if disk.info.present else "")
    return next(filter(None, (labels.get(key.casefold()) for key in keys if key)), "")
