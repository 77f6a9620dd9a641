"""Disks with several paths that have lost some."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from baytop.engine.findings.analysis.incidents import (
    AFTERMATH_S,
    Incident,
    about,
    fading_time,
    grouped,
    shown_for,
    split,
    times,
)
from baytop.engine.findings.finding import Evidence
from baytop.engine.findings.kind import Harm, Kind, Limit, Tier
from baytop.engine.findings.log_rule import LogCache
from baytop.engine.findings.rule import Cured, Problem, Remedy, Rule, Subject
from baytop.engine.findings.wording.evidence import describe_part, identities, ids, titles
from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.model.kernel_log import KernelLog
from baytop.engine.model.model import Model
from baytop.engine.model.parts.part import UNIDENTIFIED
from baytop.engine.samples.base import Frame
from baytop.engine.samples.disks import DiskPath
from baytop.engine.units import counted, listed

PATH_LOST = Kind(
    "path_lost",
    Tier.LINK,
    does=Harm.ANY_IO,
    shows=Harm.LINK,
    needs=("disks", "kernel log"),
    limits={"failures": Limit(3, "failures", "of a path that comes back each time"), **shown_for(24)},
)
_ONE_EPISODE_S = 3600.0
_PULLED_WITHIN_S = 10.0
"""The paths of a disk that is pulled go one after the other."""


class _Loss(NamedTuple):
    path: str
    disk: str | None
    start: float
    last: float
    failures: int = 1
    restored: bool = False


class LostPaths(Rule):
    kinds = (PATH_LOST,)

    def __init__(self) -> None:
        self._logged = LogCache(_logged)
        self._fullest: dict[str, tuple[DiskPath, ...]] = {}
        """Each disk's paths when it last had the most, if that is several."""
        self._vanished: dict[tuple[str, str], float] = {}
        self._revision = -1
        self._down: list[Problem] = []
        """Those of the last look whose paths were still lost."""

    def observe(self, model: Model, frame: Frame) -> None:
        if self._revision == model.disks.revision:
            return
        self._revision, earlier, self._vanished = model.disks.revision, self._vanished, {}
        for disk in model.disks:
            paths = disk.info.paths
            if disk.gone_since is not None:
                self._fullest.pop(disk.id, None)
            elif len(paths) >= max(2, len(self._fullest.get(disk.id, ()))):
                self._fullest[disk.id] = paths
            else:
                known = {path.name for path in self._fullest.get(disk.id, ())}
                for name in known - {path.name for path in paths}:
                    self._vanished[disk.id, name] = earlier.get((disk.id, name), model.time)

    def evaluate(self, model: Model) -> Iterable[Problem | Cured]:
        losses = {name: _Loss(name, disk, at, at) for (disk, name), at in self._vanished.items()}
        for loss in self._logged(model):
            if loss.path in losses:
                losses[loss.path] = loss._replace(disk=losses[loss.path].disk, restored=False)
            elif _holds(model, loss):
                losses[loss.path] = loss
        by_controller = grouped(losses.values(), lambda loss: self._controller(model, loss))
        down = {loss.path for loss in losses.values() if not loss.restored}
        stranded = [
            disk
            for disk_id in dict.fromkeys(loss.disk for loss in losses.values())
            if (disk := model.disks.get(disk_id)) and disk.id in self._fullest
            if down.issuperset(path.name for path in disk.info.paths)
        ]
        if stranded:  # the cause is then not on one controller's side
            by_controller = {"": list(losses.values())}
        for earlier in self._down:
            if earlier.disks and self._fullest.keys() >= set(earlier.disks):
                yield Cured(PATH_LOST, earlier.subject)  # this counts only if it no longer holds
        self._down = []
        for controller, group in by_controller.items():
            problem = _problem(model, controller, group, stranded)
            left = [self._vanished.get((loss.disk or "", loss.path), float("-inf")) for loss in group]
            yield replace(problem, suspected=model.time - min(left) < _PULLED_WITHIN_S)
            self._down += [] if all(loss.restored for loss in group) else [problem]

    def _controller(self, model: Model, loss: _Loss) -> str:
        disk = model.disks.get(loss.disk)
        paths = self._fullest.get(disk.id, disk.info.paths) if disk else ()
        return next((path.hops[0].name for path in paths if path.name == loss.path and path.hops), "")


def _logged(model: Model, log: KernelLog) -> Iterator[_Loss]:
    returns = grouped(log.of("path_restored"), lambda line: line.part)
    errors = grouped(log.of("io_error"), lambda line: line.part)
    for (part, _), lines in grouped(log.of("path_failed"), lambda line: (line.part, line.disks)).items():
        episode, back = split(lines, _ONE_EPISODE_S)[-1], returns.get(part, [])
        failures = episode.count("path_failed")
        back = [line for line in back if line.last_time >= episode.start]
        # Lines of one moment may have been folded, so their numbers decide.
        restored = bool(back) and (back[-1].last_time, sum(line.count for line in back)) >= (
            episode.last,
            failures,
        )
        name, disk_id = next(zip(lines[-1].names, lines[-1].disks), (part, ""))
        restored = restored or _is_added_anew(model, log, name, episode.last)
        last = Incident([*episode.lines, *about(errors.get(name, []), [name])]).last
        if not restored or failures >= PATH_LOST.limit(model, "failures"):
            yield _Loss(
                name, disk_id or None, episode.start, episode.last if restored else last, failures, restored
            )


def _is_added_anew(model: Model, log: KernelLog, name: str, failed_at: float) -> bool:
    """A path that was removed is not reinstated: multipathd loads a new table, of which the kernel says nothing."""
    attached = (line for line in about(log.of("disk_attached"), [name]) if line.last_time > failed_at)
    disks = (disk.info for disk in model.disks if disk.gone_since is None)
    own = (disk for disk in disks if any(path.name == name for path in disk.paths))
    maps = [layer for disk in own for layer in disk.layers if layer.role == "multipath"]
    return any(attached) and (not maps or any(name in layer.below for layer in maps))


def _holds(model: Model, loss: _Loss) -> bool:
    """Say whether a path that the log gave up is still to be reported."""
    disk = model.disks.get(loss.disk)
    if disk is None or loss.restored:
        return model.time - loss.last < fading_time(model, PATH_LOST)
    # A path may come back under another name; and a disk that has gone altogether is missing.
    return disk.gone_since is None and any(path.name == loss.path for path in disk.info.paths)


def _problem(model: Model, controller: str, losses: list[_Loss], stranded: list[DiskState]) -> Problem:
    disks = model.disks.all_of(loss.disk for loss in losses)
    names = listed([loss.path for loss in losses])
    through = f" through controller {controller}" if controller else ""
    if stranded:
        summary = f"every multipath path to {titles(stranded)} has failed"
    elif all(loss.restored for loss in losses):
        summary = (
            f"multipath keeps losing {names}{through}: {times(max(loss.failures for loss in losses))} so far"
        )
    else:
        summary = f"multipath has lost {counted(len(losses), 'path')}{through}: {names}"
    return Problem(
        PATH_LOST,
        Subject("controller", controller or "multipath"),
        "critical" if stranded else "warning",
        summary,
        (
            *([describe_part(model, controller)] if controller else []),
            *(
                Evidence(
                    f"path {loss.path} failed {times(loss.failures)}", "failures", loss.failures, "events"
                )
                for loss in losses[:4]
            ),
            *identities(disks),
        ),
        Remedy(
            "Check the cable, port and expander or switch on the side that failed. "
            "Leave the working side alone until this one is back.",
            "gmultipath status" if model.host.system == "freebsd" else "multipath -ll",
            "events",
            unplugs=False,
        ),
        ids(disks),
        covers=(UNIDENTIFIED,) if any(loss.disk is None for loss in losses) else (),
        start=min(loss.start for loss in losses),
        latest=max(loss.last for loss in losses),
        explains_until=None if stranded else max(loss.last for loss in losses) + AFTERMATH_S,
    )
