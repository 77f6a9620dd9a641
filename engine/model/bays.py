"""Enclosures, and the bay of each disk."""

from __future__ import annotations

import re
from dataclasses import dataclass

from baytop.engine.model.context import Context
from baytop.engine.model.disk import DiskState
from baytop.engine.model.disk_names import natural_key
from baytop.engine.model.disks import Disks
from baytop.engine.samples.base import Frame
from baytop.engine.samples.bays import Bay, BayLayout, Enclosure, Enclosures, Labels
from baytop.engine.samples.disks import Disk

# Partition labels that tools make up, and that say nothing of a place.
_AUTOMATIC_LABEL = re.compile(
    r"zfs-?[0-9a-f]*|primary|data|root.*|swap.*|.*boot.*|esp|efi.*|linux.*|.*partition|bios.*|freebsd.*", re.I
)


@dataclass(frozen=True)
class BaySlot:
    """A bay, or where there is no enclosure, a disk that stands for one."""

    label: str
    disk: DiskState | None
    """The disk that is in it, or that was last."""
    enclosure: Enclosure | None = None
    bay: Bay | None = None

    @property
    def key(self) -> str:
        if self.enclosure and self.bay:
            return f"{self.enclosure.id}/{self.bay.name}"
        return self.disk.id if self.disk else ""

    @property
    def has_led(self) -> bool:
        return bool(self.enclosure and self.enclosure.method)

    @property
    def lit(self) -> bool:
        return bool(self.bay and self.bay.locate)


@dataclass(frozen=True)
class BayGroup:
    title: str
    places: tuple[BaySlot, ...]
    columns: int = 0
    """0 leaves it to the screen."""


def _own_label(disk: Disk) -> str:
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
        self._revision = -1

    @property
    def places(self) -> list[BaySlot]:
        return [place for shelf in self.shelves for place in shelf.places]

    def find(self, name: str) -> list[BaySlot]:
        """By a label, by the enclosure's name for a bay, or by the serial of the disk that was last in it."""
        wanted = " ".join(name.casefold().split())

        def names(place: BaySlot) -> list[str]:
            bay, enclosure = place.bay, place.enclosure
            if bay is None or enclosure is None:
                return [place.label]
            return [
                place.label,
                bay.name,
                place.key,
                f"{enclosure.name}/{bay.name}",
                bay.last_serial,
                bay.last_disk,
            ]

        return [
            it
            for it in self.places
            if wanted in (" ".join(name.casefold().split()) for name in names(it) if name)
        ]

    def update(self, context: Context, frame: Frame) -> None:
        revision = context.facts.revision_of(Enclosures, Labels) + self._disks.revision
        if revision == self._revision:
            return
        self._revision = revision
        config = context.facts.get(Labels) or Labels()
        labels = {name.casefold(): label for name, label in config.labels}
        enclosures = (context.facts.get(Enclosures) or Enclosures()).enclosures
        self.shelves, self.by_disk = [], {}
        for disk in self._disks:
            disk.bay = disk.enclosure = None
        layouts = [_layout_of(enclosure, config) for enclosure in enclosures]
        for enclosure, layout, prefix in zip(enclosures, layouts, _prefixes(enclosures, layouts)):
            self._add_shelf(enclosure, layout, labels, prefix)
        loose = [disk for disk in self._disks if disk.id not in self.by_disk]
        for disk in loose:
            disk.bay = _label_for(disk, labels) or _own_label(disk.info) or None
            self.by_disk[disk.id] = BaySlot(disk.bay or disk.name, disk)
        if loose:
            places = sorted(
                (self.by_disk[disk.id] for disk in loose), key=lambda place: natural_key(place.label)
            )
            self.shelves.append(BayGroup("not in an enclosure", tuple(places)))

    def _add_shelf(
        self, enclosure: Enclosure, layout: BayLayout, labels: dict[str, str], prefix: str
    ) -> None:
        title, places = layout.label or enclosure.name or enclosure.id, []
        for bay in enclosure.bays:
            disk = self._disks.get(bay.disk or bay.last_disk)
            if disk and not bay.disk and disk.info.present and enclosure.method != "ledctl":
                disk = None  # it has moved
            keys = (
                f"{enclosure.id}/{bay.name}",
                f"{enclosure.name}/{bay.name}",
                f"{title}/{bay.name}",
                bay.name,
            )
            label = next(filter(None, (labels.get(key.casefold()) for key in keys)), "")
            label = label or (_label_for(disk, labels) if disk else "")
            if enclosure.method == "ledctl":  # it knows disks, not bays
                label = label or (_own_label(disk.info) if disk else "")
            else:
                label = label or prefix + bay.name
            places.append(BaySlot(label or bay.name, disk, enclosure, bay))
            if disk:
                disk.bay, disk.enclosure = label or None, title
                self.by_disk[disk.id] = places[-1]
        columns = layout.columns or (-(-len(places) // layout.rows) if layout.rows > 0 else 0)
        self.shelves.append(BayGroup(title, tuple(places), max(0, columns)))


def _layout_of(enclosure: Enclosure, config: Labels) -> BayLayout:
    names = (enclosure.id.casefold(), enclosure.name.casefold())
    return next((it for it in config.layouts if it.enclosure.casefold() in names), BayLayout(""))


def _prefixes(enclosures: tuple[Enclosure, ...], layouts: list[BayLayout]) -> list[str]:
    """What goes before a bay's name, so that no two shelves have a bay of the same label."""
    if sum(enclosure.method != "ledctl" for enclosure in enclosures) < 2:
        return [""] * len(enclosures)
    names = [
        layout.label or enclosure.name.partition(" ")[0] or "shelf"
        for enclosure, layout in zip(enclosures, layouts)
    ]
    return [
        f"{name}#{names[: index + 1].count(name)}/" if names.count(name) > 1 else f"{name}/"
        for index, name in enumerate(names)
    ]


def _label_for(disk: DiskState, labels: dict[str, str]) -> str:
    keys = (disk.info.serial, disk.id, disk.info.wwn, disk.name if disk.info.present else "")
    return next(filter(None, (labels.get(key.casefold()) for key in keys if key)), "")
