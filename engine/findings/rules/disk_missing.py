"""Disks that vanish while they are in a pool or a bay."""

from collections.abc import Iterable

from baytop.engine.findings.evidence import identities
from baytop.engine.findings.kind import Kind, Layer
from baytop.engine.findings.rule import Problem, Remedy, Rule, Subject
from baytop.engine.model.model import Model

DISK_MISSING = Kind(
    "disk_missing", Layer.DISK, explains=("pool_degraded",), explained_by=("usb_dropout",), needs=("disks",)
)


class DiskMissing(Rule):
    kinds = (DISK_MISSING,)
    every = 1

    def evaluate(self, model: Model) -> Iterable[Problem]:
        for disk in model.disks:
            if disk.gone_since is not None and disk.pool:
                yield Problem(
                    DISK_MISSING,
                    Subject("disk", disk.id),
                    "warning",
                    f"{disk.title} has vanished",
                    evidence=list(identities([disk])),
                    remedy=Remedy("Check its power and cable.", action="events"),
                    disks=(disk.id,),
                    start=disk.gone_since,
                )
