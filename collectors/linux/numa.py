"""NUMA nodes and their memory, and pressure stalls."""

from __future__ import annotations

import re
from collections.abc import Iterable

from baytop.collectors.errors import Unavailable
from baytop.collectors.host import parse_cpu_list, single_node
from baytop.collectors.source import Source
from baytop.engine.samples.base import UNKNOWN, Sample
from baytop.engine.samples.system import NumaLayout, NumaMemory, NumaNode, Pressure

_NODES = "/sys/devices/system/node"


def _number_after(label: str, text: str) -> int | None:
    match = re.search(rf"{label}[:= ]\s*([0-9]{{1,18}})", text)
    return int(match[1]) if match else None


class Numa(Source):
    name = "numa"
    period = 2.0

    def read(self) -> Iterable[Sample]:
        machine, at = self.machine, self.machine.clock.now()
        numbers = sorted(
            int(entry[4:]) for entry in machine.entries(_NODES) if re.fullmatch(r"node\d+", entry)
        )
        if not numbers:
            return single_node(at)
        nodes, rows = [], {}
        for number in numbers:
            folder = f"{_NODES}/node{number}"
            memory = machine.record(f"{folder}/meminfo")
            total, free = _number_after("MemTotal", memory), _number_after("MemFree", memory)
            misses = _number_after("numa_miss", machine.record(f"{folder}/numastat"))
            nodes.append(
                NumaNode(number, parse_cpu_list(machine.record(f"{folder}/cpulist")), total and total << 10)
            )
            rows[str(number)] = (
                UNKNOWN if free is None else free >> 10,
                UNKNOWN if misses is None else misses,
            )
        return NumaLayout(tuple(nodes)), NumaMemory.from_rows(at, rows)


class IoPressure(Source):
    name = "pressure"

    def read(self) -> Iterable[Sample]:
        totals = re.findall(r"total=([0-9]{1,18})", self.machine.record("/proc/pressure/io"))
        if len(totals) != 2:
            raise Unavailable("this kernel reports no I/O pressure; boot it with psi=1")
        rows = {"io": [int(total) // 1000 for total in totals]}  # first, where older readers look for it
        if cpu := re.search(r"total=([0-9]{1,18})", self.machine.record("/proc/pressure/cpu")):
            rows["cpu"] = [int(cpu[1]) // 1000, UNKNOWN]  # "full" means nothing for a whole machine's CPUs
        yield Pressure.from_rows(self.machine.clock.now(), rows)
