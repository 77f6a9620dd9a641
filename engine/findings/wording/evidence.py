"""Sentences that several findings share."""

from collections.abc import Iterable, Iterator, Sequence

from baytop.engine.findings.finding import Evidence
from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.model.latency.baselines import TIMES_THE_BASELINE
from baytop.engine.model.latency.slowness import SlowVerdict
from baytop.engine.model.model import Model
from baytop.engine.units import format_ms, format_rate, listed

_NOTABLE_BYTES_PER_S = 65536


def titles(disks: Iterable[DiskState]) -> str:
    return listed([disk.title for disk in disks])


def ids(disks: Iterable[DiskState]) -> tuple[str, ...]:
    return tuple(disk.id for disk in disks)


def _compared_with(verdict: SlowVerdict, whose: str = "its") -> str:
    comparison = verdict.comparison
    return {
        "media": f"a sound {comparison.media} disk",
        "peers": f"{whose} peer" if comparison.peers == 1 else f"{whose} {comparison.peers} peers",
        "past": f"{whose} own past",
        "vdev": f"the others of {whose} vdev",
    }[comparison.basis]


def how_slow(verdict: SlowVerdict, disks: int = 1) -> str:
    times = verdict.latency_ms / verdict.baseline_ms
    peers = _compared_with(verdict, "their" if disks > 1 else "its")
    return f"requests take {format_ms(verdict.latency_ms)}, {float(f'{times:.2g}'):.0f}x {peers}"


def slow_evidence(disk: DiskState, verdict: SlowVerdict) -> Evidence:
    moving = (
        f"moving {format_rate(verdict.bytes_per_s)}" if verdict.bytes_per_s else "with no load but the probes"
    )
    text = (
        f"{disk.name}: {verdict.bad} of the last {verdict.of} readings took about {format_ms(verdict.latency_ms)}, "
        f"{moving}, against {format_ms(verdict.baseline_ms)} for {_compared_with(verdict)}"
    )
    return Evidence(text, "latency", verdict.latency_ms, "ms", verdict.baseline_ms * TIMES_THE_BASELINE)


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


def describe_part(model: Model, name: str) -> str:
    """Describe a part, as in `controller 0000:41:00.0 (mpt3sas, NUMA node 0, IOMMU group 14)`."""
    controller = model.hardware.controllers.get(name)
    if controller is None:
        return f"controller {name}"
    node = "" if controller.numa_node is None else f"NUMA node {controller.numa_node}"
    group = controller.iommu_group and f"IOMMU group {controller.iommu_group}"
    details = ", ".join(filter(None, (controller.driver, node, group)))
    return f"controller {name}" + (details and f" ({details})")


def top_writer(model: Model) -> Iterator[str]:
    """Yield who writes most. A guest or a client comes first, since `kvm` or `smbd` says little."""
    top = model.consumers.top(writing=True)
    if top and top.kind != "process" and top.write_bytes_per_s > _NOTABLE_BYTES_PER_S:
        yield top.describe()
    if process := model.writers.busiest:
        yield f"the process that writes most is {process.name} (pid {process.pid})"
