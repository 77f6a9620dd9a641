from baytop.collectors.zfs.datasets import LinuxDatasets
from baytop.engine.samples.consumers import BusyDatasets
from baytop.engine.samples.system import Process, Processes
from tests.support.storage_users import KSTATS, write_objset

MIB = 1 << 20


def sent(watch):
    return watch.step().facts.get(BusyDatasets).datasets


def test_only_busy_datasets_are_sent_and_a_zvol_is_told_by_its_device(rig, tree):
    tree.path("/dev/zvol/tank").mkdir(parents=True)
    tree.path("/dev/zvol/tank/vol").symlink_to("../../zd16")
    watch = rig(LinuxDatasets)
    for turn in (1, 2):
        write_objset(tree, 1, "tank/idle", MIB)
        write_objset(tree, 2, "tank/my files", turn * MIB, zil_commit_count=turn * 7)
        write_objset(tree, 3, "tank/vol", read=turn * 2 * MIB)
        write_objset(tree, 4, "tank/mounted-again", (3 - turn) * MIB)
        uses = sent(watch)
    assert [(it.name, it.read_bytes, it.write_bytes, it.commits, it.volume) for it in uses] == [
        ("tank/vol", 2 * MIB, 0, None, "zd16"),
        ("tank/my files", 0, MIB, 7, None),
    ]
    assert sent(watch) == ()


def test_a_release_without_the_counters_says_so(rig, tree):
    tree.write(f"{KSTATS}/tank/state", "ONLINE")
    watch = rig(LinuxDatasets)
    assert sent(watch) == () and "0.8 or later" in watch.lacks["datasets"]


def test_among_many_few_are_read_and_one_that_a_process_has_open_is_read_at_once(rig, tree, monkeypatch):
    for number in range(400):
        write_objset(tree, number, f"tank/d{number}")
    watch, read = rig(LinuxDatasets), []
    watch.step()
    source = watch.sources[LinuxDatasets]
    real = source.read_objset
    monkeypatch.setattr(source, "read_objset", lambda objset: read.append(objset) or real(objset))
    watch.step()
    assert len(read) == 64
    for _ in range(6):
        watch.step()
    assert len(set(read)) == 400
    number = int(read[-1][1].removeprefix("objset-"), 16)  # the last whose turn would come again
    write_objset(tree, number, f"tank/d{number}", MIB)
    watch.emit(Processes(1, (Process(5, "cp", 0, MIB, datasets=(f"tank/d{number}",)),)))
    assert [use.name for use in sent(watch)] == [f"tank/d{number}"]


def test_a_fast_pool_does_not_crowd_out_a_slow_one(rig, tree):
    watch = rig(LinuxDatasets)
    for turn in (1, 2):
        write_objset(tree, 1, "slow/a", turn * MIB)
        for number in range(40):
            write_objset(tree, number, f"fast/d{number}", turn * 100 * MIB)
        uses = sent(watch)
    assert len(uses) == 9 and "slow/a" in {use.name for use in uses}
