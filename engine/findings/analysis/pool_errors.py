"""What several rules need to know of a pool's errors: their counts, whether they spread, and the damaged files."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from statistics import median

from baytop.engine.model.model import Model
from baytop.engine.model.pools.members import Member
from baytop.engine.model.pools.pool import PoolState
from baytop.engine.samples.pools import DamagedFiles, Vdev
from baytop.engine.units import counted, listed

_SPREAD_DISKS = 3
_OUTLIER_TIMES = 20
_FILES_TOLD = 8


def describe_errors(vdev: Vdev) -> str:
    """Word a member's errors, as in `14 read errors and 79 checksum errors`.

    It is empty if there are none.
    """
    counts = {"read": vdev.read_errors, "write": vdev.write_errors, "checksum": vdev.checksum_errors}
    return listed([counted(count, f"{sort} error") for sort, count in counts.items() if count])


def checksum_spread(pool: PoolState) -> list[Member]:
    """Return the members whose checksum errors are too alike to be their own.

    Disks do not spoil the same data together.
    """
    found = {
        leaf: top
        for top, leaf in pool.ailing
        if leaf.vdev.checksum_errors and not (leaf.failed or leaf.vdev.read_errors or leaf.vdev.write_errors)
    }
    if not found:
        return []
    usual = median(leaf.vdev.checksum_errors or 0 for leaf in found)
    if len(found) == 2:
        usual = min(leaf.vdev.checksum_errors or 0 for leaf in found)
    alike = [leaf for leaf in found if (leaf.vdev.checksum_errors or 0) <= _OUTLIER_TIMES * usual]
    disks = {leaf.disks or leaf.name for leaf in alike}
    members = sum(len(top.slots) for top in {found[leaf] for leaf in alike})
    is_most = len(disks) >= 2 and 2 * len(alike) > members
    return alike if is_most or (len(disks) >= _SPREAD_DISKS and usual > 1) else []


def list_command(pool: PoolState) -> str:
    return shlex.join(["zpool", "status", "-v", pool.name])


def damaged_files(model: Model, pool: PoolState) -> DamagedFiles:
    return model.facts.get(DamagedFiles, pool.name) or DamagedFiles(pool.name)


def damage_evidence(model: Model, pool: PoolState) -> Iterator[str]:
    files = damaged_files(model, pool)
    yield from (f"damaged: {path}" for path in files.paths[:_FILES_TOLD])
    if files.count > _FILES_TOLD or not files.count:
        yield f"`{list_command(pool)}`, as root, lists {f'all {files.count}' if files.count else 'the'} damaged files"
