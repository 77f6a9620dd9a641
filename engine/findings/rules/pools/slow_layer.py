"""Layers above the disks, such as a cipher, a thin pool or an array, that hold requests up."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from baytop.engine.findings.advice.steps import run
from baytop.engine.findings.finding import Evidence
from baytop.engine.findings.kind import Harm, Impact, Kind, Limit, Tier
from baytop.engine.findings.rule import Problem, Remedy, Rule, Subject
from baytop.engine.model.layers import Load
from baytop.engine.model.model import Model
from baytop.engine.model.part_loads import PartLoads
from baytop.engine.model.parts.part import Part
from baytop.engine.samples.system import Processes
from baytop.engine.units import format_duration, format_ms, listed

SLOW_LAYER = Kind(
    "slow_layer",
    Tier.POOL,
    Impact.SLOW,
    does=Harm.HANGS | Harm.SLOWS,
    shows=Harm.HANGS | Harm.SLOWS,
    needs=("disks", "disk counters"),
    limits={
        "ms": Limit(100, "ms", "for a request, and ten times what the disks beneath take"),
        "seconds": Limit(15, "s", "without an answer, while a process waits"),
    },
    raise_after=15.0,
)
_TIMES_SLOWER = 10
# A layer counts the time in its disks' queues, and a cipher that waiting for the CPU. Both grow with honest load.
_BUSY_DISK_PERCENT = 30
_BUSY_LAYER_BYTES_PER_S = 10e6
_BUSY_CPU_PERCENT = 70
_CATCHING_UP_S = 15.0


class SlowLayer(Rule):
    kinds = (SLOW_LAYER,)

    def __init__(self) -> None:
        self._cpu_busy_at = float("-inf")

    def evaluate(self, model: Model) -> Iterable[Problem]:
        # A calm machine needs no map.
        if not any(
            _is_slow(model, load) or _is_hung(model, load) for load in model.layers.loads(model, 5).values()
        ):
            return
        if model.system.load and model.system.load.busy >= _BUSY_CPU_PERCENT:
            self._cpu_busy_at = model.time
        loads = PartLoads(model)
        slow_disks = (disk.id for disk in model.disks if disk.slow or disk.is_silent)
        for part, under in loads.find_delays(slow_disks).items():
            load, disks = loads.load(part), model.disks.all_of(model.parts.disks_under([part]))
            if under is None or (load.latency_ms or 0) < _TIMES_SLOWER * under:
                continue
            is_loaded = any(disk.io and (disk.io.busy_percent or 0) >= _BUSY_DISK_PERCENT for disk in disks)
            if _is_hung(model, load) or (_is_slow(model, load) and not is_loaded):
                problem = _holding_up(model, part, load, under)
                lacks_cpu = part.type == "crypt" and model.time - self._cpu_busy_at < _CATCHING_UP_S
                if lacks_cpu and not load.suspended:
                    problem = replace(
                        problem, severity="info", summary=f"{problem.summary}, as the CPU is busy"
                    )
                yield problem


def _stuck(model: Model) -> list[str]:
    return [process.name for process in model.facts.latest(Processes).stuck]


def _is_hung(model: Model, load: Load) -> bool:
    """Some kernels lose count of an idle device's requests in flight, so that count alone proves nothing."""
    return load.silent_for >= SLOW_LAYER.limit(model, "seconds") and (load.suspended or bool(_stuck(model)))


def _is_slow(model: Model, load: Load) -> bool:
    moved = (load.read_bytes_per_s or 0) + (load.write_bytes_per_s or 0)
    is_late = (load.latency_ms or 0) >= SLOW_LAYER.limit(model, "ms")
    return is_late and 0 < moved < _BUSY_LAYER_BYTES_PER_S


def _holding_up(model: Model, part: Part, load: Load, under: float) -> Problem:
    name, is_hung = f"{part.type} {part.name}", _is_hung(model, load)
    if is_hung:
        how = "is suspended" if load.suspended else "has stopped answering"
        summary = f"{name} {how}, though what is beneath it answers"
        text = f"no request has completed for {format_duration(load.silent_for)}"
        figure = Evidence(text, "silence", load.silent_for, "s", SLOW_LAYER.limit(model, "seconds"))
    else:
        summary = f"{name} is slow: {format_ms(load.latency_ms)}, against {format_ms(under)} beneath it"
        text = f"a request takes {format_ms(load.latency_ms)}, while its disks are mostly idle"
        figure = Evidence(text, "latency", load.latency_ms, "ms", SLOW_LAYER.limit(model, "ms"))
    is_mapped = part.layer is not None and part.layer.name.startswith("dm-")
    return Problem(
        SLOW_LAYER,
        Subject(part.type, part.id.partition(":")[2]),
        "critical" if is_hung and _stuck(model) else "warning",
        summary,
        evidence=[
            figure,
            *([f"stuck waiting on I/O: {listed(_stuck(model))}"] if is_hung and _stuck(model) else []),
        ],
        remedy=Remedy(
            "Change no disk for this. See whether the layer is suspended, out of space, or short of CPU.",
            run("dmsetup", "info", part.path) if is_mapped else "",
        ),
        parts=(part.id,),
        start=model.time - load.silent_for if is_hung else None,
    )
