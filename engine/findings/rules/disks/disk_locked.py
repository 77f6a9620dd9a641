"""Self-encrypting disks that deny access, since nothing has unlocked them."""

from __future__ import annotations

from collections.abc import Iterable

from baytop.engine.findings.analysis.incidents import Incident, shown_for, timed
from baytop.engine.findings.kind import Harm, Kind, Tier
from baytop.engine.findings.log_rule import LogCache
from baytop.engine.findings.rule import Problem, Remedy, Rule, Subject
from baytop.engine.findings.wording.evidence import identities, ids, titles
from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.model.kernel_log import KernelLog
from baytop.engine.model.model import Model
from baytop.engine.model.parts.losses import is_in_use
from baytop.engine.samples.kernel import KernelLine

DISK_LOCKED = Kind(
    "disk_locked",
    Tier.DISK,
    does=Harm.FAILS,
    supersedes=("disk_health",),
    needs=("kernel log",),
    limits=shown_for(24),
)
_DENIALS = ("Access denied - no access rights", "Logical unit access not authorized")
_ADVICE = (
    "Unlock with the password or key, by sedutil-cli or whatever set the lock. No part needs replacing. "
    "A PSID revert also lifts the lock, but erases all data."
)


class DiskLocked(Rule):
    kinds = (DISK_LOCKED,)

    def __init__(self) -> None:
        self._denials = LogCache(_denials)

    def evaluate(self, model: Model) -> Iterable[Problem]:
        incident = Incident(
            [
                line
                for line in self._denials(model)
                if any(_is_still_locked(model, disk, line) for disk in Incident([line]).disks(model))
            ]
        )
        if disks := incident.disks(model):
            problem = Problem(
                DISK_LOCKED,
                Subject("host", "disks"),
                "warning",
                f"{titles(disks)} {'is' if len(disks) == 1 else 'are'} locked: access is denied",
                (f"the kernel logged: {incident.lines[-1].text}", *identities(disks)),
                Remedy(_ADVICE, action="events"),
                ids(disks),
            )
            yield timed(model, problem, incident, lasting=any(disk.probe_error for disk in disks))


def _denials(model: Model, log: KernelLog) -> Iterable[KernelLine]:
    return (line for line in log.of("scsi_error") if line.fields.get("reason") in _DENIALS)


def _is_still_locked(model: Model, disk: DiskState, denial: KernelLine) -> bool:
    """The kernel reads each disk at boot, before anything can unlock it."""
    if disk.gone_since is not None:
        return False
    if disk.probe_error or disk.recent_probes:
        return bool(disk.probe_error)
    is_old = not denial.dated or denial.last_time < model.started
    return not (is_old and is_in_use(model.parts, disk.id) and not disk.failed_as)
