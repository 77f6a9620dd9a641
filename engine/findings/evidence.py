"""Sentences that several findings share."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from baytop.engine.model.disk import DiskState
from baytop.engine.model.slowness import Verdict
from baytop.engine.samples.system import CHILDREN, Process, Processes
from baytop.engine.units import format_ms, format_rate, listed

if TYPE_CHECKING:
    from baytop.engine.state import State


def titles(disks: Iterable[DiskState]) -> str:
    return listed([disk.title for disk in disks])


def ids(disks: Iterable[DiskState]) -> tuple[str, ...]:
    return tuple(disk.id for disk in disks)


def how_slow(verdict: Verdict, disks: int = 1) -> str:
    times = verdict.latency_ms / verdict.baseline_ms
    peers = verdict.compared_with.replace("its ", "their " if disks > 1 else "its ")
    return f"requests take {format_ms(verdict.latency_ms)}, {float(f'{times:.2g}'):.0f}x {peers}"


def slow_evidence(disk: DiskState, verdict: Verdict) -> str:
    moving = (
        f"moving {format_rate(verdict.bytes_per_s)}" if verdict.bytes_per_s else "with no load but the probes"
    )
    return (
        f"{disk.name}: {verdict.bad} of the last {verdict.of} readings took about {format_ms(verdict.latency_ms)}, "
        f"{moving}, against {format_ms(verdict.baseline_ms)} for {verdict.compared_with}"
    )


def identities(disks: Sequence[DiskState]) -> Iterator[str]:
    for disk in disks[:6]:
        parts = (
            disk.info.model,
            disk.info.serial and f"serial {disk.info.serial}",
            disk.pool and f"in {disk.pool}",
        )
        if words := ", ".join(filter(None, parts)):
            yield f"{disk.title}: {words}"


def volumes(disks: Iterable[DiskState]) -> Iterator[str]:
    layers = (
        layer for disk in disks for layer in disk.info.layers if layer.role != "partition" or layer.mounts
    )
    names = dict.fromkeys(
        (layer.label if layer.role != "partition" and layer.label else layer.name)
        + "".join(f" on {mount}" for mount in layer.mounts[:1])
        for layer in layers
        if "image_" not in layer.label and "_rmeta_" not in layer.label
    )
    if names:
        yield f"volumes on top: {listed(list(names), 6)}"


def describe_part(state: "State", name: str) -> str:
    """`controller 0000:41:00.0 (mpt3sas, NUMA node 0, IOMMU group 14)`."""
    controller = state.hardware.controllers.get(name)
    if controller is None:
        return f"controller {name}"
    node = "" if controller.numa_node is None else f"NUMA node {controller.numa_node}"
    group = controller.iommu_group and f"IOMMU group {controller.iommu_group}"
    details = ", ".join(filter(None, (controller.driver, node, group)))
    return f"controller {name}" + (details and f" ({details})")


class Writers:
    """Remembers who wrote lately, since a writer may be gone by the time that a finding is made."""

    def __init__(self) -> None:
        self._seen: Processes | None = None
        self._written: dict[str, tuple[float, Process]] = {}

    def observe(self, state: "State") -> None:
        processes = state.facts.get(Processes)
        if processes is None or processes is self._seen:
            return
        self._seen = processes
        self._written = {name: (size * 0.8, it) for name, (size, it) in self._written.items() if size > 4096}
        for process in processes.processes:
            # Ended children are credited to their parent, which is a poorer answer than a writer seen alive.
            weight = 0.1 if process.name.endswith(CHILDREN) else 1.0
            earlier = self._written.get(process.name, (0.0, process))[0]
            self._written[process.name] = (earlier + weight * process.write_bytes, process)

    def evidence(self) -> Iterator[str]:
        size, process = max(self._written.values(), key=lambda item: item[0], default=(0.0, None))
        if process and size > 65536:
            yield f"the process that writes most is {process.name} (pid {process.pid})"
