"""Pools on loop devices in the VM's memory, or on its free disks, which leave its other pools alone."""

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


@contextmanager
def one_disk_pool(lab, mib, *properties, most_seconds=70):
    """Makes the pool `limit` on BAY10, with that much data or what it takes in that time. CMR2 is left free for it."""
    options = " ".join(f"-O {setting}" for setting in ("compression=off", "atime=off", *properties))
    try:
        lab.run(
            f"set -e; zpool create -f -o cachefile=none {options} limit $(disk BAY10); "
            "head -c 4M /dev/urandom >/dev/shm/block; "
            f"for i in $(seq {mib // 40}); do [ $SECONDS -lt {most_seconds} ] || break; "
            "for j in $(seq 10); do cat /dev/shm/block; done >>/limit/data; zpool sync limit; done"
        )
        yield
    finally:
        lab.control("throttle", "BAY10")
        lab.control("throttle", "CMR2")
        lab.run(
            "zpool destroy -f limit; rm /dev/shm/block; "
            "for d in $(disk BAY10 CMR2); do zpool labelclear -f ${d}1; wipefs -aq $d; done",
            None,
        )
