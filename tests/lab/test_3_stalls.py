import pytest

from tests.lab.machine import Watch

pytestmark = [pytest.mark.lab, pytest.mark.long]
NAMES = ("idle", "loaded", "sound")
# Each is a loop device on a device-mapper target, whose suspension holds up its requests.
MAKE = """size=65536; number=0
for name in idle loaded sound; do
  dmsetup create stall-$name --noudevsync --table "0 $size linear $(disk BAY10) $((number * size))"
  dmsetup mknodes stall-$name; losetup --direct-io=on --find --show /dev/mapper/stall-$name
  number=$((number + 1))
done"""
FREEZE = """import subprocess, sys, time
name, first = sys.argv[1], time.monotonic() + float(sys.argv[2])
for number in range(4):
    time.sleep(max(0, first + 45 * number - time.monotonic()))
    subprocess.run(["dmsetup", "suspend", "--nolockfs", "--noudevsync", name], check=True)
    time.sleep(1.5)
    subprocess.run(["dmsetup", "resume", "--noudevsync", name], check=True)
"""


def test_a_disk_that_freezes_every_45_s_is_named_by_its_fourth_stall(lab):
    loops = dict(zip(NAMES, lab.run(MAKE).split()))
    try:
        lab.run("cat >/tmp/freeze.py", data=FREEZE.encode())
        load = f"--filename={loops['loaded']} --rw=randread --direct=1 --rate_iops=100 --time_based --runtime=240"
        lab.run(f"setsid -f fio --thread --name=stall-load {load} >/dev/null 2>&1")
        with Watch(lab, "stalls", " ".join(f"--disk {path}" for path in loops.values())) as watch:
            watch.until(lambda state: state.frames > 8)
            lab.run(
                "python3 /tmp/freeze.py stall-idle 0 & python3 /tmp/freeze.py stall-loaded 10; wait; sleep 4"
            )
    finally:
        lab.run(
            "kill $(pgrep -f '^fio --thread --name=stall-load'); sleep 1;"
            f"losetup --detach {' '.join(loops.values())};"
            f"dmsetup remove --retry {' '.join(f'stall-{name}' for name in NAMES)}",
            None,
        )
    found = [finding for finding in watch.state.findings.all if finding.disks]
    named = {f"/dev/{watch.state.disks.get(finding.disks[0]).name}": finding for finding in found}
    assert named.keys() == {loops["idle"], loops["loaded"]}
    for finding in found:
        periods = [line.value for line in finding.measurements if line.name == "period"]
        assert (finding.kind, periods) == ("recurring_stall", [pytest.approx(45, abs=1)])
