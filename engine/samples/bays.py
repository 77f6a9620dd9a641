"""Enclosures, their bays, and the user's names for them."""

from dataclasses import dataclass
from typing import Literal, Optional

from baytop.engine.samples.base import DiskId, Fact, Serial, Text, Wwn

Led = Literal["locate", "fault"]


@dataclass(frozen=True)
class Bay:
    name: Text
    slot: Optional[int] = None
    disk: DiskId = ""
    last_disk: DiskId = ""
    """For an empty bay, the disk that was last seen in it."""
    last_serial: Serial = ""
    locate: Optional[bool] = None
    fault: Optional[bool] = None
    handle: Text = ""
    """How its LED is reached: a sysfs folder, or a device and a number."""


@dataclass(frozen=True)
class Enclosure:
    id: Wwn
    name: str = ""
    method: str = ""
    """sysfs, sg_ses, sesutil or ledctl; empty if its LEDs cannot be set."""
    bays: tuple[Bay, ...] = ()


@dataclass(frozen=True)
class Enclosures(Fact):
    kind = "enclosures"
    enclosures: tuple[Enclosure, ...] = ()


@dataclass(frozen=True)
class BayLayout:
    enclosure: Text
    """An enclosure's id or name."""
    rows: int = 0
    columns: int = 0
    label: Text = ""


@dataclass(frozen=True)
class Labels(Fact):
    """From the config. They travel in the stream so that a replay shows them."""

    kind = "labels"
    labels: tuple[tuple[Text, Text], ...] = ()
    layouts: tuple[BayLayout, ...] = ()
