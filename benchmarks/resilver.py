"""How much a resilver slows while baytop watches, in a lab VM that is up: python -m benchmarks.resilver"""

import argparse
from statistics import median

from tests.lab.machine import Lab, Watch
from tests.lab.scratch_pools import one_disk_pool

# Held still rather than restarted, so that its start-up is not timed.
_SIGNAL = (
    "tell() {{ kill -{name} $1; for child in $(pgrep -P $1); do tell $child; done; }}; tell {pid}; sleep 10"
)
_RESILVER = (
    "old=$(disk BAY10) new=$(disk CMR2); began=$(date +%s%N); zpool attach -f -w limit $old $new; "
    "echo $(($(date +%s%N) - began)); zpool detach limit $new"
)
# The disks hold only 2 GiB, so it takes a checksum for each 4 KiB to keep the CPUs busy for a minute.
_CPU_BOUND = ("recordsize=4k", "checksum=sha256")
_CPU_BOUND_MIB = 1520
_DISK_BOUND_MIB = 320
_MOST_FILLING_S = 520
_SHORTEST_CPU_BOUND_S = 60


def measure(lab, rounds):
    """Returns the seconds of each resilver alone, and of each that was watched."""
    seconds = {"STOP": [], "CONT": []}
    with Watch(lab, "resilver") as watch:
        watch.settle(2)
        for name in ("STOP", "CONT") * rounds:
            lab.run(_SIGNAL.format(pid=watch.pid, name=name))
            seconds[name].append(int(lab.run(_RESILVER)) / 1e9)
    return seconds["STOP"], seconds["CONT"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--mib", type=int, help="the data in the pool")
    parser.add_argument("--bps", type=int, default=22_000_000, help="what the new disk takes; 0 for no limit")
    parser.add_argument("--cpu-bound", action="store_true", help="small blocks, SHA-256 and no limit")
    options = parser.parse_args()
    lab = Lab("benchmark")
    lab.install()
    mib = options.mib or (_CPU_BOUND_MIB if options.cpu_bound else _DISK_BOUND_MIB)
    with one_disk_pool(lab, mib, *(_CPU_BOUND if options.cpu_bound else ()), most_seconds=_MOST_FILLING_S):
        lab.control("throttle", "CMR2", "--bps", 0 if options.cpu_bound else options.bps)
        alone, watched = measure(lab, options.rounds)
    for words, times in (("alone", alone), ("watched", watched)):
        print(f"{words:8} median {median(times):.1f} s of {', '.join(f'{each:.1f}' for each in times)}")
    print(f"watching adds {median(watched) / median(alone) - 1:.1%}")
    if options.cpu_bound and median(alone) < _SHORTEST_CPU_BOUND_S:
        print("it lasted under a minute, so the events at its start weigh more than they would")


if __name__ == "__main__":
    main()
