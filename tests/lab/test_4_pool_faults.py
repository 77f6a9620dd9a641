"""Real damage to small pools and an md array, each of which must make exactly one finding."""

import pytest

from tests.lab.machine import Watch
from tests.lab.scratch_pools import IMAGES, create, disk_options, loop, loops, scratch_disks

pytestmark = [pytest.mark.lab, pytest.mark.long]

POOLS = {
    "onebad": f"mirror {loops(0, 1)}",
    "allbad": f"mirror {loops(2, 3)}",
    "filled": loop(4),
    "faulted": f"mirror {loops(5, 6)}",
}
DISKS = 9
OVERWRITE = b"""
import mmap, sys
for path in sys.argv[1:]:
    with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0) as image:
        at = 0
        while (at := image.find(b"precious", at + 65536)) > 0:
            image[at : at + 8] = b"spoiled!"
"""


def test_each_fault_is_named(lab):
    def seen(state):
        return {
            (
                found.kind,
                found.severity,
                *(f"/dev/{state.disks.get(disk).name}" for disk in found.disks),
            ): found
            for found in state.findings.active
            if any(name in found.summary for name in (*POOLS, "md9"))
        }

    expected = {
        ("vdev_errors", "warning", loop(1)),
        ("checksum_spread", "critical"),
        ("pool_full", "critical"),
        ("pool_degraded", "critical", loop(6)),
        ("pool_degraded", "critical", loop(8)),
    }
    with scratch_disks(lab, DISKS, POOLS):
        try:
            lab.run("set -e; " + "; ".join(create(name, layout) for name, layout in POOLS.items()))
            lab.run("yes precious | head -c 384K | tee /onebad/file >/allbad/file; zpool sync onebad allbad")
            lab.run(f"python3 - {IMAGES}/1 {IMAGES}/2 {IMAGES}/3", data=OVERWRITE)
            lab.run("zpool scrub -w onebad; zpool scrub -w allbad")
            lab.run("dd if=/dev/zero of=/filled/file bs=1M; zpool sync filled")
            lab.run(f"zpool offline -f faulted {loop(6)}")
            lab.run(
                f"mdadm --create /dev/md9 --run --quiet --assume-clean --level=1 --raid-devices=2 {loops(7, 8)}"
            )
            lab.run(f"mdadm --quiet /dev/md9 --fail {loop(8)}")
            with Watch(lab, "pool-faults", f"--no-probe {disk_options(DISKS)}") as watch:
                watch.until(lambda state: seen(state).keys() == expected, 45)
                watch.until(
                    lambda state: (
                        "damaged: /allbad/file" in seen(state)["checksum_spread", "critical"].evidence
                    ),
                    30,
                )
        finally:
            lab.run("mdadm --stop /dev/md9", None)
