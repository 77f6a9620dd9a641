"""Which socket and channel each memory module is in, from the names that firmware gives the slots."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from baytop.engine.frozen import frozen
from baytop.engine.samples.system import Dimms, DimmSlot

_CPU = r"(?<![A-Z])(?:P|PROC|CPU|SOCKET)[ _]*([0-9])(?![0-9])"
_NODE = r"NODE[ _]?([0-9]{1,2})"
_DELL = r"^(?:DIMM[ _]?)?([A-D])[0-9]{1,2}$"
"""A1 to A12 and B1 to B12: the letter is the socket, since no channel has so many slots."""
_CHANNEL = r"((?:CONTROLLER|NODE)[0-9][-_])?CHAN(?:NEL)?[ _]?([A-Z]|[0-9]{1,2})(?![A-Z0-9])"
_CHANNEL_LETTER = r"(?:DIMM[ _-]?|^|[ _-])([A-Z])[ _]?[0-3]$"
_MOST_SLOTS_PER_CHANNEL = 3
_MOST_CPUS = 16


@frozen
class Socket:
    number: int
    """From 1."""
    modules: tuple[DimmSlot, ...]
    slots: int
    channels: tuple[str, ...] | None
    """The filled ones; None where the names do not tell."""
    has_more_channels: bool

    @property
    def size_bytes(self) -> int:
        return sum(module.size_bytes for module in self.modules)

    @property
    def speed_mts(self) -> int | None:
        return min((module.speed_mts for module in self.modules if module.speed_mts), default=None)


def sockets_of(dimms: Dimms) -> list[Socket]:
    """List the sockets that hold a CPU. Where the names do not tell them apart, one stands for all."""
    # Some boards call every empty slot NO DIMM.
    named = [slot for slot in dimms.slots if slot.size_bytes or slot.locator.upper() != "NO DIMM"]
    fitted = min(dimms.fitted_cpus or 0, _MOST_CPUS)
    if not named:
        return []
    groups = _by_socket(named, dimms)
    if groups is None:
        return [_socket(1, named, len(dimms.slots), tell_channels=fitted <= 1)]
    for number in range(1, fitted + 1):
        if len(groups) < fitted:
            groups.setdefault(number, [])
    share = (
        len(dimms.slots) // max(len(groups), dimms.cpu_sockets or 1) if len(named) < len(dimms.slots) else 0
    )
    sockets = [_socket(number, slots, max(len(slots), share)) for number, slots in sorted(groups.items())]
    empty_but_fitted = max(0, fitted - sum(bool(socket.modules) for socket in sockets))
    empty = [socket for socket in sockets if not socket.modules][:empty_but_fitted]
    return [socket for socket in sockets if socket.modules or socket in empty]


def _by_socket(slots: list[DimmSlot], dimms: Dimms) -> dict[int, list[DimmSlot]] | None:
    """Group the slots by the first scheme that names them all, and that agrees with the number of CPUs."""
    locators, banks = [slot.locator for slot in slots], [slot.bank for slot in slots]
    fitted, total = dimms.fitted_cpus, dimms.cpu_sockets or dimms.fitted_cpus
    schemes = (
        _cpu_numbers(locators),
        _cpu_numbers(banks),
        _node_numbers(locators, total),
        _node_numbers(banks, total),
        _dell_numbers(locators),
    )
    for numbers in filter(None, schemes):
        groups: dict[int, list[DimmSlot]] = {}
        for number, slot in zip(numbers, slots):
            groups.setdefault(number, []).append(slot)
        filled = sum(any(slot.size_bytes for slot in group) for group in groups.values())
        has_all = len(groups) >= (fitted or 0) or len(slots) < len(dimms.slots)
        if has_all and filled <= (fitted or filled):
            return groups
    return None


def _in_each(pattern: str, names: Sequence[str]) -> list[str]:
    """Return what the pattern finds in each name, or nothing unless it finds something in all."""
    matches = [re.search(pattern, name.upper().strip()) for name in names]
    return ["".join(match.groups("")) for match in matches if match] if all(matches) else []


def _cpu_numbers(names: list[str]) -> list[int]:
    numbers = [int(digit) for digit in _in_each(_CPU, names)]
    return [number + 1 for number in numbers] if 0 in numbers else numbers


def _node_numbers(names: list[str], sockets: int | None) -> list[int]:
    """A node is a socket, or one of its NUMA nodes; or the whole chassis, which tells nothing."""
    nodes = [int(digits) for digits in _in_each(_NODE, names)]
    order = sorted(set(nodes))
    if not sockets or len(order) % sockets:
        return []
    return [order.index(node) * sockets // len(order) + 1 for node in nodes]


def _dell_numbers(names: list[str]) -> list[int]:
    letters = _in_each(_DELL, names)
    are_sockets = _is_too_wide(letters) and letters == sorted(letters)  # channels that CPUs share take turns
    return [ord(letter) - ord("A") + 1 for letter in letters] if are_sockets else []


def _is_too_wide(channels: list[str]) -> bool:
    return max(Counter(channels).values(), default=0) > _MOST_SLOTS_PER_CHANNEL


def _channels(slots: list[DimmSlot]) -> list[str]:
    """Name each slot's channel, or none if the names make no sense as channels."""
    locators, banks = [slot.locator for slot in slots], [slot.bank for slot in slots]
    if len(set(zip(locators, banks))) < len(slots):
        return []
    schemes = (_in_each(_CHANNEL, locators), _in_each(_CHANNEL_LETTER, locators), _in_each(_CHANNEL, banks))
    return next((channels for channels in schemes if channels and not _is_too_wide(channels)), [])


def _socket(number: int, slots: list[DimmSlot], count: int, tell_channels: bool = True) -> Socket:
    modules = tuple(slot for slot in slots if slot.size_bytes)
    channels = _channels(slots) if tell_channels else []
    used = {channel for channel, slot in zip(channels, slots) if slot.size_bytes}
    has_more = bool(set(channels) - used) or count > _MOST_SLOTS_PER_CHANNEL
    return Socket(number, modules, count, tuple(sorted(used)) if channels or not modules else None, has_more)
