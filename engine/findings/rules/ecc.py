"""Errors of memory modules and of CPUs. One rule has both, since a CPU also reports its memory's errors."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from baytop.engine.findings.evidence import ids
from baytop.engine.findings.finding import Evidence
from baytop.engine.findings.incidents import fading_time, shown_for, timed
from baytop.engine.findings.kind import Harm, Kind, Layer, Limit
from baytop.engine.findings.rule import Problem, Remedy, Rule, Subject
from baytop.engine.findings.spells import Spell, Spells, count_of, having, incident_of, quoted, values
from baytop.engine.model.model import Model
from baytop.engine.samples.base import Frame
from baytop.engine.samples.faults import MemoryErrors
from baytop.engine.units import counted, listed

ECC_ERRORS = Kind(
    "ecc_errors",
    Layer.HOST,
    does=Harm.BAD_WRITES,
    needs=("kernel log", "ecc"),
    limits={"corrected": Limit(3, "errors", "on one module, without time to fade"), **shown_for(72)},
    age="timeless",
)
MACHINE_CHECK = Kind(
    "machine_check",
    Layer.HOST,
    needs=("kernel log",),
    limits={"corrected": Limit(3, "errors", "without time to fade"), **shown_for(72)},
    age="ago",
)
_SAME_ERROR_S = 60.0
# Of those that tell of one error, the lower places it better.
_REPORTER_RANKS = {"edac": 0, "counter": 0, "firmware": 1, "cpu": 2, "page": 3, "notice": 4}
_CPU_ERRORS = Subject("host", "cpu")


class MemoryAndCpuErrors(Rule):
    kinds = (ECC_ERRORS, MACHINE_CHECK)

    def __init__(self) -> None:
        self._memory = Spells(ECC_ERRORS, "memory_error", by=("grade", "bank", "signalled"))
        self._cpu = Spells(MACHINE_CHECK, "machine_check", "thermal", by=("grade", "bank", "signalled"))
        self._counters: MemoryErrors | None = None

    def observe(self, model: Model, frame: Frame) -> None:
        self._memory.observe(model, frame)
        self._cpu.observe(model, frame)

    def evaluate(self, model: Model) -> Iterable[Problem]:
        self._take_counters(model)
        memory, cpu = self._memory.all, self._cpu.all

        def module_of(spell: Spell) -> str | None:
            return None if _is_left_over(spell) or _is_told_better(spell, memory) else _module(spell)

        def is_of_the_cpu(spell: Spell) -> bool | None:
            # Old kernels give the same notice of any record: of memory, of a known erratum, or of heat.
            others = (*memory, *cpu) if spell.field("reporter") == "notice" else cpu
            is_error = spell.field("grade") in ("corrected", "uncorrected")
            return (is_error and not _is_left_over(spell) and not _is_told_better(spell, others)) or None

        for module, spells in self._memory.grouped(model, module_of).items():
            yield from _ecc_errors(model, module, spells, _board_label(spells, memory))
        for spells in self._cpu.grouped(model, is_of_the_cpu).values():
            yield from _machine_check(model, spells)

    def _take_counters(self, model: Model) -> None:
        counters = model.facts.get(MemoryErrors)
        if counters is None or counters is self._counters:
            return
        self._counters = counters
        for module in counters.modules:
            # A few errors in a year of uptime are normal.
            periods = (model.time - (module.since or model.time)) / max(1.0, fading_time(model, ECC_ERRORS))
            usual = max(1.0, ECC_ERRORS.limit(model, "corrected") * int(periods))
            self._memory.take_counter(model, module.label, module.corrected, usual, grade="corrected")
            self._memory.take_counter(model, module.label, module.uncorrected, 1, grade="uncorrected")


def _is_left_over(spell: Spell) -> bool:
    """Say whether it is what firmware commonly leaves in the banks at boot."""
    harmless = spell.field("grade") == "corrected" or spell.field("signalled") == "no"
    return spell.is_of_boot and harmless and spell.field("reporter") != "edac"


def _names_a_module(spell: Spell) -> bool:
    return bool(spell.line.part) and not re.fullmatch(r"MC\d+", spell.line.part)


def _rank(spell: Spell) -> tuple[bool, int]:
    return not _names_a_module(spell), _REPORTER_RANKS.get(spell.field("reporter"), 0)


def _is_told_better(spell: Spell, others: Iterable[Spell]) -> bool:
    rank, is_notice = _rank(spell), spell.field("reporter") == "notice"
    if spell.field("reporter") == "counter" or rank == (False, 0):
        return False
    return any(
        _rank(other) < rank
        and (is_notice or other.field("grade") == spell.field("grade"))
        and (not other.line.dated or other.first - _SAME_ERROR_S <= spell.last <= other.last + _SAME_ERROR_S)
        for other in others
    )


def _module(spell: Spell) -> str:
    return spell.line.part or (f"bank {spell.field('bank')}" if spell.field("bank") else "memory")


def _board_label(spells: Sequence[Spell], everything: Sequence[Spell]) -> str | None:
    """Return what the firmware calls a module, which is what the board's print says, if that is certain."""
    first, last = min(spell.first for spell in spells), max(spell.last for spell in spells)
    near = (
        other
        for other in everything
        if other.first <= last + _SAME_ERROR_S and other.last >= first - _SAME_ERROR_S
    )
    labels = values(near, "unit")
    return labels[0] if len(labels) == 1 else None


def _counts(corrected: int, uncorrected: int, limit: float) -> Iterator[Evidence]:
    if uncorrected:
        yield Evidence(counted(uncorrected, "uncorrected error"), "uncorrected", uncorrected, "errors", 1)
    if corrected:
        yield Evidence(counted(corrected, "corrected error"), "corrected", corrected, "errors", limit)


def _by_grade(spells: Sequence[Spell]) -> tuple[int, int]:
    return count_of(having(spells, grade="corrected")), count_of(having(spells, grade="uncorrected"))


def _ecc_errors(model: Model, module: str, spells: Sequence[Spell], label: str | None) -> Iterator[Problem]:
    (corrected, uncorrected), limit = _by_grade(spells), ECC_ERRORS.limit(model, "corrected")
    if corrected < limit and not uncorrected:
        return
    is_named = _names_a_module(spells[0])
    where = module if module == "memory" else f"memory ({module})"
    count = (
        counted(uncorrected, "uncorrected ECC error")
        if uncorrected
        else counted(corrected, "corrected ECC error")
    )
    places = [
        *map(str.strip, values(spells, "location")),
        *(f"channel {n}" for n in values(spells, "channel")),
    ]
    name = f"{module} ({label} on the board)" if label and label not in module else module
    find = "" if is_named else "Find the module in the BMC's event log, or with a memory test. "
    problem = Problem(
        ECC_ERRORS,
        Subject("memory", module),
        "critical" if uncorrected else "warning",
        f"{f'memory module {name}' if is_named else where} has had {count}",
        evidence=(
            *_counts(corrected, uncorrected, limit),
            *([f"the kernel places it at {listed(places)}"] if places else []),
            *quoted(spells),
        ),
        remedy=Remedy(
            f"{find}Replace the DIMM now, and scrub only after that: data may have been damaged in memory."
            if uncorrected
            else f"{find}Reseat the DIMM, and replace it if the errors go on. It may soon fail for good.",
            "ras-mc-ctl --error-count" if values(spells, "location") else "",
        ),
        covers=ids(model.disks),
    )
    # What bad memory has written is found only when it is read, however much later.
    yield replace(timed(model, problem, incident_of(spells)), explains_until=None)


def _machine_check(model: Model, spells: Sequence[Spell]) -> Iterator[Problem]:
    (corrected, uncorrected), limit = _by_grade(spells), MACHINE_CHECK.limit(model, "corrected")
    if corrected < limit and not uncorrected:
        return
    cpus, banks = values(spells, "cpu"), values(spells, "bank")
    before_boot = all(spell.is_of_boot for spell in spells)
    decoded = values(spells, "reporter") != ["notice"]
    noun = "uncorrected machine check" if uncorrected else "corrected machine check"
    problem = Problem(
        MACHINE_CHECK,
        _CPU_ERRORS,
        "critical" if uncorrected and not before_boot else "warning",
        f"{f'CPU {listed(cpus)}' if cpus else 'the CPU'} reported {counted(uncorrected or corrected, noun)}"
        + (" from before this boot" if before_boot else ""),
        evidence=(
            *_counts(corrected, uncorrected, limit),
            *([f"in bank {listed(banks)}"] if banks else []),
            *quoted(spells),
        ),
        remedy=Remedy(
            "Undo any overclock or undervolt, update the firmware and microcode, and check the cooling and the "
            "supply. If it goes on, suspect the CPU or the board."
            if decoded
            else "The log does not say whether memory or the CPU is at fault. Ask rasdaemon or mcelog, "
            "or read the BMC's event log.",
            "" if decoded else "ras-mc-ctl --errors",
        ),
    )
    yield timed(model, problem, incident_of(spells))
