"""The margin never exceeds the true one, and no disk that can go is needed, in generated pools and arrays.

BAYTOP_LAYOUTS sets the number of seeds for a longer run.
"""

import os
import re
from collections import Counter
from dataclasses import replace
from random import Random

import pytest

from baytop.collectors.linux.disks import LinuxDisks
from baytop.collectors.linux.error_counters import FileSystemSource
from baytop.collectors.linux.lvm import parse_dm_status
from baytop.collectors.linux.mdraid import MdSource, parse_mdstat
from baytop.collectors.zfs.events import EventReader
from baytop.collectors.zfs.libzfs_config import parse_configs
from baytop.collectors.zfs.status_json import parse_json
from baytop.collectors.zfs.status_text import parse_status
from baytop.engine.model.pull import judge_pull
from baytop.engine.samples.base import Frame
from baytop.engine.samples.disks import Inventory, Layer
from baytop.engine.samples.pools import Pools, Scans
from baytop.engine.samples.session import HostInfo
from baytop.engine.state import State
from tests.engine.model.pools.array_model import ArrayModel
from tests.engine.model.pools.zfs_model import START, ZfsModel
from tests.engine.model.pools.zfs_printers import as_config, as_events, as_json, as_text
from tests.support.disk_uses import HARMLESS, HOLDING
from tests.support.simulation import make_disk

SEEDS = range(int(os.environ.get("BAYTOP_LAYOUTS", "15")))
STEPS = 10
READERS = {
    "text": lambda model: parse_status(as_text(model)),
    "json": lambda model: parse_json(as_json(model), None, model.now),
    "libzfs": lambda model: parse_configs(as_config(model), model.now),
}


def check(state, model, story):
    """Returns whether the stated margin is the true one."""
    (pool,) = state.pools.all
    truth = model.margin()
    assert (pool.can_lose or 0) <= truth, story
    for disk in state.disks:
        pull = judge_pull(state, disk)
        if pull and pull.verdict == "can_go":
            assert model.margin(without=disk.name) >= 0, f"{disk.name} cannot go: {story}"
    return pool.can_lose == truth


def show(state, now, disks, *samples):
    state = state or State(detecting=False)
    state.apply(Frame(now, now, [HostInfo("nas", "linux", interval=60.0), Inventory(tuple(disks)), *samples]))
    return state


def zfs_disks(model):
    return [
        make_disk(number, name=name, layers=(Layer(f"{name}1", "partition"),))
        for number, name in enumerate(model.disks)
    ]


def history(events):
    reader = EventReader()
    for line in as_events(events):
        reader.take(line)
    return reader.history.news()


@pytest.mark.parametrize("reader", READERS)
def test_zfs(reader):
    exact = Counter()
    for seed in SEEDS:
        random = Random(f"{reader} {seed}")
        model, watcher, joins_at = ZfsModel(random), None, random.choice((0, 0, 3, 6))
        for step in range(2 * STEPS):
            if step % 2:
                model.act()
            else:
                model.start_what_is_due()
            pools, scans = READERS[reader](model)
            reading = (model.now, zfs_disks(model), Pools("zfs", tuple(pools)), Scans("zfs", tuple(scans)))
            story = f"seed {seed}, {' '.join(model.story)}\n{as_text(model)}"
            views = {}
            # In the seconds before a due resilver starts, zpool shows nothing of it to one who has just come.
            if step >= joins_at and (watcher or not model.due):
                views["watching"] = watcher = show(watcher, *reading)
            if not step % 2:
                views["one reading"] = show(None, *reading)
                views["some events"] = show(None, *reading, *history(model.events[-random.randint(1, 6) :]))
            views["all events"] = show(None, *reading, *history(model.events))
            for name, state in views.items():
                right = check(state, model, f"{name}, {story}")
                if model.scanning and model.margin() > 0:
                    exact[name, right] += 1
            model.now += 3 if model.due else random.choice((5, 5, 100))
    for name in ("watching", "all events"):
        assert exact[name, True] > exact[name, False] / 3, exact


@pytest.mark.parametrize("source", ["mdstat", "mdstat and sysfs", "dmsetup"])
def test_arrays(source):
    exact = 0
    for seed in range(5 * len(SEEDS)):
        family = "lvm" if source == "dmsetup" else "md"
        model = ArrayModel(Random(seed), family)
        disks = [make_disk(number, name=name) for number, name in enumerate(model.disks)]
        if family == "lvm":
            text, image = model.as_dm_status(), "mimage" if model.level == "mirror" else "rimage"
            pools, scans, _ = parse_dm_status(text)
            disks = [
                replace(disk, aliases=(f"mapper/vg-lv_{image}_{slot}",)) for slot, disk in enumerate(disks)
            ]
        else:
            text, files = model.as_mdstat()
            readable = files if "sysfs" in source else {}
            pools, scans, _ = parse_mdstat(text, lambda _, file, readable=readable: readable.get(file, ""))
        state = show(None, START, disks, Pools(family, tuple(pools)), Scans(family, tuple(scans)))
        assert len(state.pools.all[0].disks) == len(disks) - model.slots.count("absent")
        exact += check(state, model, f"seed {seed}\n{text}")
    assert exact > 2.5 * len(SEEDS)


@pytest.mark.parametrize("family", ["zfs", "md"])
@pytest.mark.parametrize("seed", SEEDS)
def test_disks_with_other_uses(rig, tree, family, seed):
    """Each member is a disk's first partition, and its second holds something else, or nothing."""
    random = Random(f"uses {seed}")
    model = ZfsModel(random) if family == "zfs" else ArrayModel(random, family)
    uses = {disk: random.choice([*HOLDING, *HARMLESS, *HARMLESS]) for disk in model.disks}
    for disk, use in uses.items():
        tree.add_disk(disk, disk.upper())
        tree.add_partition(disk, f"{disk}1")
        (HOLDING | HARMLESS)[use](tree, disk)
    watch = rig(LinuxDisks, MdSource, FileSystemSource)
    if family == "zfs":
        pools, scans = READERS["text"](model)
        watch.emit(Pools("zfs", tuple(pools)))
        watch.emit(Scans("zfs", tuple(scans)))
    else:
        tree.write("/proc/mdstat", re.sub(r"(sd[a-z])\[", r"\g<1>1[", model.as_mdstat()[0]))
    state = watch.step()
    check(state, model, uses)
    for disk in state.disks:
        pull = judge_pull(state, disk)
        assert (uses[disk.name] in HOLDING) == bool(pull and pull.verdict == "keep" and pull.losses), uses
