"""How well slow disks are found on simulated machines: python -m benchmarks.detection"""

import argparse
import random
from collections import Counter, defaultdict
from statistics import median

from benchmarks.generated_machines import MEDIA, Machine

WARM_UP = 120
PATIENCE = 120
DAY = 86400 * 90


class Baytop:
    name = "baytop"

    def __init__(self, machine):
        self._simulation = machine.simulation

    def blames(self, seconds):
        state = self._simulation.run(1, seconds)
        return {disk for found in state.findings.active for disk in found.disks}


class FixedThreshold:
    """A probe or an await over 100 ms for five seconds running."""

    name = "fixed threshold"

    def __init__(self, machine):
        self._runs = Counter()

    def blames(self, seconds):
        for disk, it in seconds.items():
            over = max(it.probe_ms, it.await_ms if it.reads + it.writes else 0) > 100
            self._runs[disk] = self._runs[disk] + 1 if over else 0
        return {disk for disk, run in self._runs.items() if run >= 5}


class SitOut:
    """OpenZFS 2.4's test for a slow member of a raidz or dRAID, on each second's mean read latency."""

    name = "OpenZFS sit-out"

    def __init__(self, machine):
        self._vdevs = [[drive.id for drive in drives] for drives in machine.vdevs if len(drives) >= 5]
        self._scores = Counter()

    def blames(self, seconds):
        for members in self._vdevs:
            if not all(seconds[disk].reads for disk in members):
                continue
            ordered = sorted(seconds[disk].await_ms for disk in members)
            half = len(ordered) // 2
            lower, upper = median(ordered[:half]), median(ordered[-half:])
            if ordered[-1] > upper + 50 * max(upper - lower, lower / 4):
                worst = max(members, key=lambda disk: seconds[disk].await_ms)
                self._scores[worst] += 2
            else:
                self._scores.update({disk: -1 for disk in members if self._scores[disk] > 0})
        return {disk for disk, score in self._scores.items() if score > 20}


RULES = (Baytop, FixedThreshold, SitOut)


def time_to_detect(seed, slowdown):
    """The faulty disk's media, and the seconds that each rule took, or None."""
    machine = Machine(seed, random.Random(seed).randint(2, 100))
    rules, faulty, took = [rule(machine) for rule in RULES], machine.random.choice(machine.drives), {}
    for second in range(-WARM_UP, PATIENCE):
        faulty.slowdown = slowdown if second >= 0 else 1.0
        seconds = machine.second()
        for rule in rules:
            if rule.name not in took and faulty.id in rule.blames(seconds) and second >= 0:
                took[rule.name] = second + 1
    return faulty.media, took


def false_findings(seed, seconds):
    """Per rule, how often a sound disk was newly blamed; and the disk-seconds that were watched."""
    machine = Machine(seed, random.Random(seed).randint(2, 100))
    rules, counts, last_blamed = [rule(machine) for rule in RULES], Counter(), defaultdict(lambda: -999)
    for second in range(seconds):
        work = machine.second()
        for rule in rules:
            for disk in rule.blames(work):
                counts[rule.name] += second - last_blamed[rule.name, disk] > 60
                last_blamed[rule.name, disk] = second
    return counts, seconds * len(machine.drives)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--machines", type=int, default=200, help="with a fault, for each slowdown")
    parser.add_argument("--days", type=float, default=3.0, help="of 90 disks with no fault")
    parser.add_argument("--slowdowns", type=float, nargs="+", default=[3, 5, 10])
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    base = options.seed * 1_000_000
    for slowdown in options.slowdowns:
        trials = [time_to_detect(base + number, slowdown) for number in range(options.machines)]
        for rule in RULES:
            times = [took[rule.name] for _, took in trials if rule.name in took]
            by_media = ", ".join(
                f"{media} {sum(rule.name in took for it, took in trials if it == media)}/{sum(it == media for it, _ in trials)}"
                for media in MEDIA
            )
            delay = f"{median(times):.0f} s" if times else "--"
            print(
                f"{slowdown:g}x {rule.name:16} recall {len(times) / len(trials):6.1%}, median {delay} ({by_media})",
                flush=True,
            )
    counts, watched, seed = Counter(), 0, base + 500_000
    while watched < options.days * DAY:
        found, seconds = false_findings(seed := seed + 1, 3600)
        counts, watched = counts + found, watched + seconds
    for rule in RULES if watched else ():
        print(
            f"{rule.name:16} {counts[rule.name] * DAY / watched:.2f} false findings per 90-disk day", end=" "
        )
        print(f"({counts[rule.name]} in {watched / DAY:.1f})")


if __name__ == "__main__":
    main()
