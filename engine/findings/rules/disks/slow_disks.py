"""Blames slow and hung disks on the fewest causes: a shared part, SMR, or each disk by itself."""

from collections.abc import Iterable, Iterator

from baytop.engine.findings.finding import Evidence
from baytop.engine.findings.kind import Harm, Impact, Kind, Limit, Tier
from baytop.engine.findings.rule import Problem, Remedy, Rule, Subject
from baytop.engine.findings.wording.evidence import (
    describe_part,
    how_slow,
    identities,
    ids,
    slow_evidence,
    titles,
    top_writer,
    volumes,
)
from baytop.engine.model.inventory.disk import HUNG_AFTER, HUNG_THOUGH_SLOW, IDLE_STATUSES, DiskState
from baytop.engine.model.inventory.smr import smr_evidence
from baytop.engine.model.latency.readings import WINDOW
from baytop.engine.model.model import Model
from baytop.engine.model.parts.graph import MOST_BEHIND
from baytop.engine.model.parts.part import Part
from baytop.engine.samples.excerpt import BeforeCut
from baytop.engine.samples.session import Severity
from baytop.engine.samples.system import Processes
from baytop.engine.units import counted, format_duration, format_ms, listed
from baytop.engine.wording.redundancy import pull_advice

_NEEDS = ("disks", "disk counters")
SLOW_DISK = Kind(
    "slow_disk",
    Tier.DISK,
    Impact.SLOW,
    does=Harm.SLOWS,
    shows=Harm.SLOWS,
    supersedes=("recurring_stall", "disk_drift"),
    needs=_NEEDS,
    marks={"warning": "slow"},
)
HUNG_DISK = Kind(
    "hung_disk",
    Tier.DISK,
    Impact.STOPPED,
    does=Harm.HANGS | Harm.SLOWS,
    shows=Harm.HANGS,
    supersedes=("slow_disk", "recurring_stall", "disk_drift"),
    needs=_NEEDS,
    marks={"critical": "hung"},
    limits={"seconds": Limit(4, "s", "without an answer")},
)
SMR = Kind(
    "smr",
    Tier.DISK,
    Impact.SLOW,
    does=Harm.SLOWS,
    supersedes=("slow_disk", "recurring_stall", "disk_drift"),
    needs=_NEEDS,
    marks={"warning": "slow"},
)
SHARED_PATH = Kind(
    "shared_path",
    Tier.CONTROLLER,
    Impact.STOPPED,
    does=Harm.HANGS | Harm.SLOWS,
    shows=Harm.HANGS | Harm.SLOWS,
    needs=_NEEDS,
    marks={"warning": "slow"},
)
_SPIN_UP_S = 30.0
_WAIT_FOR_SIBLINGS_S = 22.0


class SlowDisks(Rule):
    kinds = (SLOW_DISK, HUNG_DISK, SMR, SHARED_PATH)
    every = 1

    def __init__(self) -> None:
        self._idle_at: dict[str, float] = {}
        self._blamed: set[str] = set()
        self._was_silent: set[str] = set()
        self._answered_late: set[str] = set()
        self._failing_in: dict[str, int] = {}
        """By disk with a verdict, the last frame in which its probes kept failing."""

    def evaluate(self, model: Model) -> Iterable[Problem]:
        verdicts, silent = model.slowness.verdicts, []
        for disk in model.disks:
            if disk.silent_for:
                silent.append(disk)
            elif disk.probe_mode in IDLE_STATUSES:
                self._idle_at[disk.id] = model.time
        if model.frames <= WINDOW:
            self._answered_late |= self._was_silent - {disk.id for disk in silent}
            self._was_silent = {disk.id for disk in silent if disk.is_silent}
        if not silent and not verdicts:
            self._blamed.clear()
            return
        hung = [disk for disk in silent if disk.silent_for >= self._time_to_hung(model, disk)]
        stopped = set(hung)
        slow = [disk for disk in self._slow_but_not_failing(model) if disk not in stopped]
        shingled = [disk for disk in slow if verdicts[disk.id].under_writes and smr_evidence(model, disk)]
        yield from self._smr(model, shingled)
        troubled = dict.fromkeys(hung + slow)
        for disk in shingled:
            del troubled[disk]
        suspects = model.slowness.suspects | {disk.id for disk in silent}
        watched = model.slowness.measured | suspects
        # The widest comes first, so that a controller is blamed before each of its expanders.
        shared = sorted(model.parts.shared_parts(watched), key=lambda item: -len(item[1]))
        for part, behind in shared:
            members = model.disks.all_of(behind)
            affected, explained = [disk for disk in members if disk in troubled], []
            needed = len(members) * (0.5 if part.name in self._blamed else MOST_BEHIND)
            if len(affected) >= max(2, needed):
                self._blamed.add(part.name)
                yield self._shared_path(model, part, affected, len(members))
                explained = affected
            elif sum(disk.id in suspects for disk in members) >= needed:
                explained = [disk for disk in affected if self._age(model, disk) <= _WAIT_FOR_SIBLINGS_S]
            for disk in explained:
                del troubled[disk]
        hung = [disk for disk in troubled if disk in stopped]
        if len(hung) > 1 and len(silent) >= MOST_BEHIND * len(watched):
            yield self._hung(model, hung, Subject("host", "all"))
        else:
            yield from (self._hung(model, [disk], Subject("disk", disk.id)) for disk in hung)
        yield from (self._slow(model, disk) for disk in troubled if disk not in stopped)
        # Whatever is blamed in the end, and however long that takes, each disk shows how it is.
        for disk in (disk for disk in silent if disk.is_silent):
            summary = f"{disk.title}: no answer for {format_duration(disk.silent_for)}"
            if disk not in stopped and self._may_be_slow(model, disk):
                yield _suspicion(SLOW_DISK, disk, "warning", summary)
            else:
                yield _suspicion(HUNG_DISK, disk, "critical", summary)
        yield from (_suspicion(SLOW_DISK, disk, "warning", f"{disk.title} has been slow") for disk in slow)

    def _slow_but_not_failing(self, model: Model) -> Iterable[DiskState]:
        """The time that a request takes to fail is not slowness, even once the failures have stopped."""
        verdicts = model.slowness.verdicts
        self._failing_in = {key: frame for key, frame in self._failing_in.items() if key in verdicts}
        for disk in (disk for disk in model.disks if disk.id in verdicts and disk.gone_since is None):
            if not disk.fails_probes:
                if verdicts[disk.id].confirmed_frame > self._failing_in.get(disk.id, -WINDOW) + WINDOW:
                    yield disk
            elif disk.probe_errors_in_a_row > 1:
                self._failing_in[disk.id] = model.frames

    def _time_to_hung(self, model: Model, disk: DiskState) -> float:
        if model.time - disk.silent_for - self._idle_at.get(disk.id, float("-inf")) < 3 * model.host.interval:
            return _SPIN_UP_S
        cut = model.facts.latest(BeforeCut)
        if disk.id in cut.waking and model.time - disk.silent_for - cut.at < 3 * model.host.interval:
            return _SPIN_UP_S
        if disk.slow or self._may_be_slow(model, disk):
            return HUNG_THOUGH_SLOW
        # With nothing in its queue, it is no backlog that keeps a disk from ever having answered.
        never_reached = not (disk.io_totals.completions or disk.in_flight or cut.at)
        return HUNG_AFTER if never_reached else HUNG_DISK.limit(model, "seconds")

    def _may_be_slow(self, model: Model, disk: DiskState) -> bool:
        """It takes a window of readings to call a disk slow, and it may have been so before they began."""
        return model.frames <= WINDOW and (
            disk.id in model.facts.latest(BeforeCut).slow or disk.id in self._answered_late
        )

    def _age(self, model: Model, disk: DiskState) -> float:
        verdict = model.slowness.verdicts.get(disk.id)
        return model.time - verdict.since if verdict else disk.silent_for * 3

    def _start(self, model: Model, disks: list[DiskState]) -> float:
        verdicts = model.slowness.verdicts
        return min(
            verdicts[disk.id].since if disk.id in verdicts else model.time - disk.silent_for for disk in disks
        )

    def _slow(self, model: Model, disk: DiskState) -> Problem:
        verdict = model.slowness.verdicts[disk.id]
        like_smr = verdict.only_under_writes and disk.info.rotating
        evidence: list[Evidence | str] = [slow_evidence(disk, verdict), *identities([disk]), *volumes([disk])]
        if like_smr:
            evidence += ["it answers normally while nothing is written", *top_writer(model)]
        advice = "Check its SMART data and cable, then compare it with `baytop stress survey`"
        advice += f"; {pull}." if (pull := pull_advice(model, disk)) else "."
        how = "slow only under writes, which is consistent with SMR" if like_smr else "slow"
        summary = f"{disk.title} is {how}: {how_slow(verdict)}"
        return Problem(
            SLOW_DISK,
            Subject("disk", disk.id),
            "warning",
            summary,
            evidence=evidence,
            remedy=Remedy(advice),
            disks=(disk.id,),
            start=verdict.since,
            latest=model.time,
            lingering=not verdict.is_fresh(model),
        )

    def _hung(self, model: Model, disks: list[DiskState], subject: Subject) -> Problem:
        evidence: list[Evidence | str] = [
            Evidence(
                f"{disk.name}: {counted(disk.in_flight, 'request') if disk.in_flight else 'a probe'} waiting, "
                f"and none completed for {format_duration(disk.silent_for)}",
                "silence",
                disk.silent_for,
                "s",
                HUNG_DISK.limit(model, "seconds"),
            )
            for disk in disks[:6]
        ]
        stuck = model.facts.latest(Processes).stuck
        if stuck:
            evidence.append(
                f"stuck waiting on I/O: {listed([f'{process.name} (pid {process.pid})' for process in stuck])}"
            )
        advice = "Look for resets in the events, then check power and cables"
        advice += f"; {pull}." if len(disks) == 1 and (pull := pull_advice(model, disks[0])) else "."
        summary = f"{titles(disks)} {'has' if len(disks) == 1 else 'have'} stopped answering"
        evidence += [*identities(disks), *volumes(disks)]
        if len(disks) == 1 and model.pools.all and not disks[0].pool:
            evidence.append("it is in no pool")
        return Problem(
            HUNG_DISK,
            subject,
            "critical",
            summary,
            evidence=evidence,
            remedy=Remedy(advice, action="events"),
            disks=ids(disks),
            start=self._start(model, disks),
            latest=model.time,
        )

    def _smr(self, model: Model, shingled: list[DiskState]) -> Iterator[Problem]:
        groups: dict[str, list[DiskState]] = {}
        for disk in shingled:
            groups.setdefault(disk.pool or disk.info.model, []).append(disk)
        for subject, disks in groups.items():
            verdicts = [model.slowness.verdicts[disk.id] for disk in disks]
            pool = model.pools.get(disks[0].pool)
            rebuilding = [
                progress.title
                for progress in (pool.active_scans if pool else ())
                if progress.scan.kind != "scrub"
                and (limit := model.paces.limit(progress))
                and any(disk.id in limit.disks for disk in disks)
            ]
            stall = "is an SMR disk that stalls" if len(disks) == 1 else "are SMR disks that stall"
            yield Problem(
                SMR,
                Subject("pool" if disks[0].pool else "model", subject),
                "warning",
                f"{titles(disks)} {stall} under writes{''.join(f', holding back the {scan}' for scan in rebuilding[:1])}: "
                + how_slow(max(verdicts, key=lambda verdict: verdict.latency_ms), len(disks)),
                (
                    *map(slow_evidence, disks[:6], verdicts),
                    *dict.fromkeys(smr_evidence(model, disk) for disk in disks),
                    *top_writer(model),
                    *volumes(disks),
                    *identities(disks),
                ),
                Remedy(
                    "Nothing is broken: shingled disks stall once their cache is full. Move the writes to other disks, "
                    "or replace these with conventional (CMR) ones."
                ),
                ids(disks),
                start=self._start(model, disks),
            )

    def _shared_path(self, model: Model, part: Part, affected: list[DiskState], total: int) -> Problem:
        verdicts = [verdict for disk in affected if (verdict := model.slowness.verdicts.get(disk.id))]
        hung = sum(disk.is_silent for disk in affected) > len(affected) / 2 or not verdicts
        others = len(model.slowness.measured - model.slowness.suspects - set(ids(affected)))
        how = (
            "have stopped answering"
            if hung
            else f"are slow ({format_ms(max(verdict.latency_ms for verdict in verdicts))})"
        )
        count = f"all {total}" if len(affected) == total else f"{len(affected)} of the {total}"
        return Problem(
            SHARED_PATH,
            Subject(part.type, part.name),
            "critical" if hung else "warning",
            f"{part.type} {part.name} is the likely fault: {count} disks behind it {how}",
            (
                f"affected: {listed([disk.title for disk in affected], 12)}",
                f"{counted(others, 'disk')} elsewhere answer normally",
                describe_part(model, part.name if part.type == "controller" else affected[0].controller),
            ),
            Remedy(f"Check the {part.type}'s cable, power and cooling before you replace any disk."),
            ids(affected),
            start=self._start(model, affected),
        )


def _suspicion(kind: Kind, disk: DiskState, severity: Severity, summary: str) -> Problem:
    return Problem(kind, Subject("disk", disk.id), severity, summary, disks=(disk.id,), suspected=True)
