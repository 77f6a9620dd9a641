"""How much a resilver slows while baytop watches, in a lab VM that is up: python -m benchmarks.resilver"""

import argparse
from statistics import median

from tests.lab.machine import Lab, Watch

# Held still rather than restarted, so that its start-up is not timed.
_SIGNAL = "pid={pid}; kill -{name} $pid $(pgrep -P $pid)"
_RESILVER = (
    "old=$(disk CMR1) new=$(disk SATA0); began=$(date +%s%N); zpool attach -f -w vault $old $new; "
    "echo $(($(date +%s%N) - began)); zpool detach vault $new"
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--mib", type=int, default=300)
    parser.add_argument("--bps", type=int, default=22_000_000, help="what the new disk takes; 0 for no limit")
    options = parser.parse_args()
    lab, seconds = Lab("benchmark"), {"STOP": [], "CONT": []}
    lab.install()
    lab.run(f"head -c {options.mib}M /dev/zero >/vault/filler; zpool sync vault")
    lab.control("throttle", "SATA0", "--bps", options.bps)
    with Watch(lab, "resilver") as watch:
        watch.settle(2)
        for name in ("STOP", "CONT") * options.rounds:
            lab.run(_SIGNAL.format(pid=watch.pid, name=name))
            seconds[name].append(int(lab.run(_RESILVER)) / 1e9)
    lab.control("throttle", "SATA0")
    lab.run("rm /vault/filler")
    for name, words in (("STOP", "alone"), ("CONT", "watched")):
        print(
            f"{words:8} median {median(seconds[name]):.1f} s of {', '.join(f'{it:.1f}' for it in seconds[name])}"
        )


if __name__ == "__main__":
    main()
