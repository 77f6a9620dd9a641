"""The controls, which the sampler runs like any other source."""

from baytop.collectors.machine import Machine
from baytop.collectors.source import Source


def create(machine: Machine) -> list[Source]:
    return []
