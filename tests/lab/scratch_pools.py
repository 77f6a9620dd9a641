"""Small pools on loop devices in the VM's memory, which leave its other pools alone."""

from contextlib import contextmanager

IMAGES = "/dev/shm/scratch"
SUSPEND_SCANS = "/sys/module/zfs/parameters/zfs_scan_suspend_progress"
_FIRST = 20


def loop(number):
    return f"/dev/loop{_FIRST + number}"


def loops(*numbers):
    return " ".join(map(loop, numbers))


def plug(number):
    return f"losetup {loop(number)} {IMAGES}/{number}"


def disk_options(count):
    return " ".join(f"--disk {loop(number)}" for number in range(count))


def create(name, layout):
    return f"zpool create -f -o cachefile=none -o failmode=continue -O compression=off {name} {layout}"


@contextmanager
def scratch_disks(lab, count, pools):
    """Makes that many disks of 80 MiB. Afterwards it removes them, and the pools of those names."""
    plugs = "; ".join(f"truncate -s 80M {IMAGES}/{number}; {plug(number)}" for number in range(count))
    try:
        lab.run(f"set -e; mkdir {IMAGES}; {plugs}; udevadm settle")
        yield
    finally:
        destroy = f"for pool in {' '.join(pools)}; do zpool destroy -f $pool; done"
        lab.run(
            f"echo 0 >{SUSPEND_SCANS}; {destroy}; losetup -d {loops(*range(count))}; rm -r {IMAGES}", None
        )
