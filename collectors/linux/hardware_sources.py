"""The Linux sources for disk health, links, USB and kernel events."""

from baytop.collectors.machine import Machine
from baytop.collectors.source import Source


def create(machine: Machine) -> list[Source]:
    return []
