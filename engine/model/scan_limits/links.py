"""How full the links between the CPU and some disks are, against the speeds that they negotiated."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

from baytop.engine.model.host.hardware import Hardware
from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.model.scan_limits.limit import LinkLoad
from baytop.engine.model.scan_limits.measured import Measured
from baytop.engine.model.scan_limits.stretch import ScanWindow
from baytop.engine.samples.hardware import Phy

# What is left for data, of the bits on the wire: the line code's share, times the protocol's.
_SERIAL_SHARE = 0.8 * 0.9
_SAS_4_SHARE = 128 / 150 * 0.9
_PCIE_2_SHARE = 0.8 * 0.8
_PCIE_3_SHARE = 128 / 130 * 0.8
_USB_2_SHARE = 0.62
_USB_3_SHARE = 0.8 * 0.8
_USB_3_GEN_2_SHARE = 128 / 132 * 0.8
_BYTES_PER_MBIT = 1e6 / 8
_IMPOSSIBLE = 1.3
"""A link with this many times its usable rate has another speed than was read."""
_EMULATED_MODELS = ("QEMU", "VBOX", "VMware", "Virtual")


def link_loads(model: Measured, stretch: ScanWindow, members: Collection[str]) -> list[LinkLoad]:
    """Return the links that carry any of the members, fullest first."""
    links = (*_phys(model.hardware), *_usb(model), *_cards(model))
    loads = []
    for link in links:
        behind = model.disks.all_of(link.disks)
        if any(disk.id in members for disk in behind) and not any(map(_is_emulated, behind)):
            loads.append(link._replace(bytes_per_s=_traffic(link, behind, stretch)))
    possible = (link for link in loads if link.bytes_per_s < _IMPOSSIBLE * link.usable_bytes_per_s)
    return sorted(possible, key=lambda link: -link.bytes_per_s / link.usable_bytes_per_s)


def _is_emulated(disk: DiskState) -> bool:
    """Say whether a hypervisor makes up the speed of its links."""
    card = disk.hop("controller")
    return disk.info.model.startswith(_EMULATED_MODELS) or bool(card and card.driver.startswith("virtio"))


def _traffic(link: LinkLoad, behind: Iterable[DiskState], stretch: ScanWindow) -> float:
    """Return the bytes a second in the fuller direction. A disk's paths are taken to share its traffic."""
    read = written = 0.0
    for disk in behind:
        if work := stretch.work(disk.id):
            paths = disk.info.paths
            own = sum(path.hops[0].name == link.name for path in paths if path.hops) or 1
            read += work.read_bytes_per_s * own / max(1, len(paths))
            written += work.write_bytes_per_s * own / max(1, len(paths))
    one_way_at_a_time = link.kind == "SATA" or (link.kind == "USB" and link.speed <= 480)
    return read + written if one_way_at_a_time else max(read, written)


def _phys(hardware: Hardware) -> Iterator[LinkLoad]:
    ports: dict[str, list[Phy]] = {}
    for phy in hardware.phys:
        if phy.gbit and phy.disks:
            ports.setdefault(phy.port or phy.name, []).append(phy)
    for name, lanes in ports.items():
        mbit = sum(1000 * (lane.gbit or 0.0) for lane in lanes) / len(lanes)
        usable = mbit * len(lanes) * _BYTES_PER_MBIT * (_SAS_4_SHARE if mbit > 12_000 else _SERIAL_SHARE)
        is_sata = lanes[0].protocol == "sata"
        yield LinkLoad("SATA" if is_sata else "SAS", name, mbit, len(lanes), usable, 0.0, lanes[0].disks)


def _usb(model: Measured) -> Iterator[LinkLoad]:
    for name, device in model.hardware.usb.items():
        if mbit := device.speed_mbit:
            behind = tuple(disk.id for role in ("hub", "port") for disk in model.disks_behind(role, name))
            share = _USB_2_SHARE if mbit <= 480 else _USB_3_SHARE if mbit <= 5000 else _USB_3_GEN_2_SHARE
            yield LinkLoad("USB", name, mbit, 1, mbit * _BYTES_PER_MBIT * share, 0.0, behind)


def _cards(model: Measured) -> Iterator[LinkLoad]:
    for name, card in model.hardware.controllers.items():
        # The chipset's own ports, on bus 0, report a link that they do not have.
        if card.link_gts and card.link_width and ":00:" not in name:
            behind = tuple(disk.id for disk in model.disks_behind("controller", name))
            share = _PCIE_2_SHARE if card.link_gts <= 5 else _PCIE_3_SHARE
            usable = 1000 * card.link_gts * card.link_width * _BYTES_PER_MBIT * share
            yield LinkLoad("PCIe", name, card.link_gts, card.link_width, usable, 0.0, behind)
