import random

from baytop.engine.samples.pools import Tunables
from baytop.engine.text.limits import describe_rate_change
from tests.engine.model.scan_limits.scanning import MIB, Scanning, dataset, load, reading, writing
from tests.support.simulation import START

PACED = load(reading(150, 0.5), writing(150, 0.99))


def changes(run):
    return run.state.paces.changes(run.pool.scans[0])


def test_a_fall_is_dated_and_put_beside_the_load_that_began():
    run = Scanning().run(60, PACED, mib=450)
    run.run(60, load(reading(40, 0.9, writes=40), writing(80, 0.95)), mib=120, use=dataset(write_mib=120))
    (change,) = changes(run)
    assert abs(change.time - (START + 60)) <= 2 and abs(change.after_bytes_per_s / MIB - 120) < 20
    assert describe_rate_change(run.state, change).endswith(
        "dataset tank/vms got busy; the limit became other load"
    )


def test_a_rise_is_put_beside_the_tunable_that_changed():
    run = Scanning(Tunables({"zfs_scan_vdev_limit": 4096})).run(60, PACED, mib=100)
    (change,) = changes(run.run(60, PACED, Tunables({"zfs_scan_vdev_limit": 1 << 24}), mib=400))
    words = describe_rate_change(run.state, change)
    assert "the rate rose" in words and "zfs_scan_vdev_limit went from 4096 to 16777216" in words


def test_noise_and_the_bursts_of_transaction_groups_are_no_change():
    run, chance = Scanning(), random.Random(1)
    for second in range(300):
        run.run(1, PACED, mib=0 if second % 6 == 0 else chance.uniform(50, 150))
    assert changes(run) == []
