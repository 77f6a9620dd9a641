"""The walk of the datasets, its pace, and the search for scrub jobs."""

import pytest

from baytop.collectors.machine import Machine
from baytop.collectors.zfs.dataset_list import with_status, with_vdevs
from baytop.collectors.zfs.events import ZfsEvents
from baytop.collectors.zfs.properties import Pace, ZfsPropertiesSource
from baytop.collectors.zfs.scrub_jobs import ScrubJobSource, cron_jobs
from baytop.collectors.zfs.status_json import parse_json
from baytop.engine.protocol.settings import Settings
from baytop.engine.samples.disks import DiskPower
from baytop.engine.samples.pools import PoolSpace
from baytop.engine.samples.zfs_properties import ClassSpace, DatasetGroup, ZfsProperties
from baytop.engine.samples.zfs_setup import ScrubJob
from tests.support.pools import disks, tell
from tests.support.simulation import Second
from tests.support.zfs_lists import GIB, dataset, vdev_list, walked
from tests.support.zpool_text import status


def test_thousands_of_datasets_are_summed_and_capped():
    homes = (
        dataset(f"tank/home/{n}", used=n, quota=5000, usedbysnapshots=1, sync="disabled") for n in range(5000)
    )
    found = walked(
        dataset("tank"),
        dataset("tank/home", sync="disabled"),
        *homes,
        dataset("tank/kept", used=2, reservation=10),
        dataset("tank/vol", type="volume", quota="-", refreservation=5, usedbyrefreservation=4),
        "cannot open 'tank/gone': dataset does not exist\n",
    )
    assert (found.dataset_count, found.limited_count) == (5004, 5002)
    assert (found.snapshot_bytes, found.reserved_bytes) == (5000 * GIB, 12 * GIB)
    names = [each.name for each in found.limited]
    assert (len(names), names[0], names[-2:]) == (12, "tank/home/4999", ["tank/kept", "tank/vol"])
    assert found.sync_disabled == DatasetGroup(5001, ("tank/home",), 1)


def test_classes_are_those_of_the_one_pool():
    found = with_vdevs(ZfsProperties("tank"), vdev_list(ratio="1.25"))
    assert found.classes == (
        ClassSpace("data", 1000 * GIB, 500 * GIB),
        ClassSpace("special", 100 * GIB, 80 * GIB),
    )
    assert found.dedup_ratio == 1.25


@pytest.mark.parametrize("sizes", ["900 on disk, 200", "900000000 on disk, 200000000"])
def test_the_dedup_table_by_entry_and_in_all(sizes):
    found = with_status(ZfsProperties("tank"), f" dedup: DDT entries 1000000, size {sizes} in core\n")
    assert found.dedup_table.memory_bytes == 200_000_000


def test_json_tells_of_a_small_ashift_as_the_text_does():
    leaf = {"name": "sda", "state": "ONLINE", "configured_ashift": 9, "physical_ashift": 12}
    root = {"tank": {"name": "tank", "state": "ONLINE", "vdevs": {"sda": leaf}}}
    (pool,), _ = parse_json({"pools": {"tank": {"state": "ONLINE", "vdevs": root}}}, None, 0)
    assert pool.root.children[0].note == "block size: 512B configured, 4096B native"


@pytest.mark.parametrize(("moment", "share"), [("usual_at", 0.00025), ("urgent_at", 0.0005)])
def test_dear_walks_keep_to_their_share_of_a_core(moment, share):
    pace, now = Pace(), 0.0
    for _ in range(100):
        pace.spend(now, 2.0)
        now = getattr(pace, moment)
    assert share / 2 < 200 / now < share


@pytest.mark.parametrize(
    ("state", "power", "unread"),
    [("ONLINE", "active", ""), ("ONLINE", "asleep", "asleep"), ("SUSPENDED", "active", "stopped")],
)
def test_only_a_pool_that_works_and_is_awake_is_walked(programs, state, power, unread):
    programs.printing("zfs", dataset("tank"))
    programs.printing("zpool", vdev_list())
    simulated, machine = disks(2), Machine(Settings(platform="linux"))
    machine.emit = machine.latest_facts.put
    tell(simulated, status(state=state))
    simulated.run(1, None, *(DiskPower(disk=f"id{n}", state=power, at=simulated.time) for n in (0, 1)))
    source = ZfsPropertiesSource(machine)
    for _ in range(20):
        source.observe(simulated.run(1, {"id0": Second(writes=9 * (not unread))}))
        for sample in source.read():
            machine.emit(sample)
    assert machine.latest_facts.get(ZfsProperties, "tank").unread == unread
    assert len(programs.calls("zfs")) == (not unread)
    assert any("-D" in call for call in programs.calls("zpool")) == bool(programs.calls("zfs"))


def test_a_changed_use_brings_the_next_walk_forward_and_a_failure_keeps_the_last(programs):
    programs.printing("zfs", dataset("tank"))
    programs.printing("zpool", vdev_list())
    simulated, machine = disks(2), Machine(Settings(platform="linux", always_probe=True))
    machine.emit, machine.clock.now = machine.latest_facts.put, lambda: simulated.time
    tell(simulated, status())
    source = ZfsPropertiesSource(machine)

    def walks_after(seconds, used_gib):
        simulated.run(1, None, PoolSpace("tank", 1000 * GIB, used_gib * GIB))
        for _ in range(seconds):
            source.observe(simulated.run())
            for sample in source.read():
                machine.emit(sample)
        return len(programs.calls("zfs"))

    assert (walks_after(5, 500), walks_after(20, 510)) == (1, 1)
    programs.add("zfs", "exit 1")
    assert walks_after(10, 700) == 2
    assert machine.latest_facts.get(ZfsProperties, "tank").root


@pytest.mark.parametrize(
    ("setting", "used_gib", "walks"), [("quota=5", 500, 2), ("my:note=5", 501, 1), ("my:note=5", 503, 2)]
)
def test_a_quota_that_is_set_or_may_have_filled_brings_the_walk_forward(programs, setting, used_gib, walks):
    programs.printing("zfs", dataset("tank") + dataset("tank/home", used=8, quota=10))
    programs.printing("zpool", vdev_list())
    simulated, machine = disks(2), Machine(Settings(platform="linux", always_probe=True))
    machine.emit, machine.clock.now = machine.latest_facts.put, lambda: simulated.time
    machine.clock.from_wall = lambda wall: simulated.time
    tell(simulated, status())
    source, events = ZfsPropertiesSource(machine), ZfsEvents(machine)

    def run(used):
        simulated.run(1, None, PoolSpace("tank", 1000 * GIB, used * GIB))
        for _ in range(20):
            source.observe(simulated.run())
            for sample in source.read():
                machine.emit(sample)

    run(500)
    fields = {"pool": "tank", "history_internal_str": setting, "history_internal_name": "set"}
    events._take("Jan  2 2024 03:04:05.123456789 sysevent.fs.zfs.history_event")
    for line in (*(f'        {name} = "{value}"' for name, value in fields.items()), ""):
        events._take(line)
    run(used_gib)
    assert len(programs.calls("zfs")) == walks


@pytest.mark.parametrize(
    ("line", "pools"),
    [
        ("0 2 * * 0 root /sbin/zpool scrub -w tank vault >/dev/null", [("tank", "vault")]),
        ("0 2 * * 0 root zpool list -Ho name | xargs -n1 zpool scrub", [()]),
        ('zpool scrub "$pool"', [()]),
        ("0 2 * * 0 /root/scrub.sh", [()]),
        ("0 8 * * * root zpool scrub -p tank", []),
        ("10 3 * * * root /sbin/e2scrub_all -A -r", []),
    ],
)
def test_cron_lines(line, pools):
    assert [job.pools for job in cron_jobs([line])] == pools


def test_periodics_last_setting_counts(tree, programs):
    programs.printing("zpool", "")
    source = ScrubJobSource(Machine(Settings(root=str(tree.root), platform="freebsd")))
    tree.write("/etc/periodic.conf", 'daily_scrub_zfs_enable="YES"\ndaily_scrub_zfs_pools="a b"')
    assert next(source.read()).jobs == (ScrubJob("periodic", ("a", "b")),)
    tree.write("/etc/periodic.conf.local", "daily_scrub_zfs_enable=NO")
    assert not next(source.read()).jobs


def test_debians_job_counts_only_with_cron_installed(tree, programs):
    programs.printing("zpool", "")
    tree.write("/etc/cron.d/zfsutils-linux", "0 0 8 * * root /usr/lib/zfs-linux/scrub")
    for timer in ("e2scrub_all", "zfs-scrub-weekly@vault"):
        tree.write(f"/etc/systemd/system/timers.target.wants/{timer}.timer", "")
    source = ScrubJobSource(Machine(Settings(root=str(tree.root), platform="linux")))
    assert next(source.read()).jobs == (ScrubJob("a systemd timer", ("vault",)),)
    tree.write("/usr/sbin/cron", "")
    assert next(source.read()).jobs[1:] == (ScrubJob("Debian's cron job"),)
