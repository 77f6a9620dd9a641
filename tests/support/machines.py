"""Simulated storage servers of any size, calm or in trouble, for looking at the screen."""

import random
from dataclasses import replace

from baytop.engine.samples.bays import Bay, Enclosure, Enclosures
from baytop.engine.samples.network import Pings, PingTarget, PingTargets
from baytop.engine.samples.pools import Pool, Pools, PoolSpace, Scan, Scans, Vdev
from baytop.engine.samples.session import Event
from baytop.engine.samples.system import CpuTimes, NumaLayout, NumaMemory, NumaNode, Pressure
from tests.support.simulation import START, Second, Simulation, make_disk

_VDEV_WIDTH = 15
_TIB = 1 << 40


def pool_of(name, disks, state="ONLINE", faulted=()):
    leaves = [
        Vdev(disk.name, "FAULTED" if disk in faulted else "ONLINE", "data", 0, 0, 0, f"/dev/{disk.name}")
        for disk in disks
    ]
    tops = []
    for number, first in enumerate(range(0, len(leaves), _VDEV_WIDTH)):
        members = tuple(leaves[first : first + _VDEV_WIDTH])
        health = "DEGRADED" if any(leaf.state != "ONLINE" for leaf in members) else "ONLINE"
        kind = "mirror" if len(members) == 2 else "raidz2"
        tops.append(Vdev(f"{kind}-{number}", health, "data", 0, 0, 0, children=members))
    return Pool(name, state, "text", Vdev(name, state, "data", 0, 0, 0, children=tuple(tops)), data_errors=0)


def server(count, troubled=False, seconds=40):
    """Return its frames. In trouble, its second disk is FAULTED; with more than two, one is slow during a scrub."""
    chance = random.Random(count)
    disks = [make_disk(number, f"hba{number // 45}") for number in range(count)]
    bays = tuple(
        Bay(f"Slot {number:02}", number, disk.id, locate=False, fault=False)
        for number, disk in enumerate(disks, 1)
    )
    pool = pool_of("tank", disks)
    simulation = Simulation(
        disks,
        PingTargets((PingTarget("gateway", "192.0.2.1"),)),
        Enclosures((Enclosure("shelf", "front", "sysfs", bays),)),
        Pools("zfs", (pool,)),
        PoolSpace("tank", count * 12 * _TIB, count * 7 * _TIB),
        NumaLayout((NumaNode(0, (0,), 64 << 30),)),
    )
    frames, user, system = [], 0, 0
    for second in range(1, seconds + 1):
        now, extras = START + second, []
        load = {
            disk.id: Second(
                chance.lognormvariate(2, 0.4), chance.randint(20, 90), chance.randint(0, 40), 1 << 18, 6, 300
            )
            for disk in disks
        }
        if troubled and second == 10:
            extras += [Pools("zfs", (pool_of("tank", disks, "DEGRADED", disks[1:2]),))]
            extras += [Event(now, "zfs", "tank: sdb is now FAULTED", "warning", (disks[1].id,))]
        if troubled and second >= 10:
            load[disks[1].id] = replace(load[disks[1].id], reads=0, writes=0)
        if troubled and second >= 10 and count > 2:
            load[disks[7].id] = Second(chance.uniform(500, 1100), 2, await_ms=800, busy_ms=1000)
            done = _TIB + second * (200 << 20)
            extras += [
                Scans("zfs", (Scan("tank", "scrub", "running", "", START, None, 3 * _TIB, done, done),), now)
            ]
        user, system = user + chance.randint(50, 400), system + chance.randint(50, 200)
        extras += [
            Pings("gateway", now, (600, 100), (chance.randint(250, 600), chance.randint(250, 900))),
            CpuTimes.from_rows(now, {"0": (user, system, 0, 1000 * second - user - system)}),
            NumaMemory.from_rows(now, {"0": (9000, 0)}),
            Pressure.from_rows(now, {"io": (30 * second, 10 * second)}),
        ]
        frames.append(simulation.frame(load, *extras))
    return frames
