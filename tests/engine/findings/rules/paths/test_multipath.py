import pytest

from baytop.collectors.linux.kernel_log import KernelLog
from tests.engine.findings.rules.paths.logs import add_sas_disk, io_error, log
from tests.support.cases import examine, warnings
from tests.support.watcher import Watcher


class TestMultipath:
    FAIL, BACK = (
        "device-mapper: multipath: 253:0: Failing path 8:16.",
        "device-mapper: multipath: Reinstating path 8:16.",
    )

    @pytest.fixture
    def shelf(self, tree):
        for name, card, host in (("sda", "0000:01:00.0", 1), ("sdb", "0000:03:00.0", 2)):
            add_sas_disk(tree, name, f"{host}:0:0:0", card, serial="DUAL", wwn="5000c50000000001")
        tree.log()
        return tree

    def test_a_failed_path_explains_its_errors(self, rig, shelf):
        log(shelf, [io_error("sdb"), self.FAIL])
        (found,) = examine(rig).findings.active
        assert found.summary == "multipath has lost 1 path through controller 0000:03:00.0: sdb"

    @pytest.mark.parametrize(("failures", "expected"), [(1, []), (3, [("path_lost", "sda")])])
    def test_a_path_that_comes_back_counts_only_if_it_keeps_failing(self, rig, shelf, failures, expected):
        log(shelf, *[[self.FAIL, self.BACK]] * failures)
        assert warnings(examine(rig)) == expected

    @pytest.mark.parametrize(("paths", "expected"), [("sdb", []), ("sdb sda", [("disk_health", "sda")])])
    def test_requests_that_another_path_carried_do_not_count_against_the_disk(
        self, rig, shelf, paths, expected
    ):
        shelf.log(*map(io_error, paths.split()), self.FAIL, self.BACK, ago=20)
        assert warnings(examine(rig)) == expected

    def test_a_path_that_left_before_the_start_is_no_missing_disk(self, rig, shelf):
        log(shelf, [io_error("sdq"), self.FAIL.replace("8:16", "65:0")])
        assert warnings(examine(rig)) == [("path_lost",)]

    def test_the_loss_of_every_path_is_critical(self, rig, shelf):
        log(shelf, [self.FAIL, self.FAIL.replace("8:16", "8:0")])
        assert [(found.kind, found.severity) for found in examine(rig).findings.active] == [
            ("path_lost", "critical")
        ]

    def test_a_path_that_vanishes_is_lost_until_it_returns_under_any_name(self, shelf):
        watcher = Watcher(shelf, KernelLog)
        watcher.step()
        shelf.remove_disk("sdb")
        assert warnings(watcher.run(24)) == [("path_lost", "sda")]
        add_sas_disk(shelf, "sdc", "2:0:1:0", "0000:03:00.0", serial="DUAL", wwn="5000c50000000001")
        assert warnings(watcher.run()) == []

    @pytest.mark.parametrize(("below", "expected"), [("sda sdb", []), ("sda", [("path_lost", "sda")])])
    def test_a_path_that_is_plugged_in_again_is_back_once_multipath_has_it(self, rig, shelf, below, expected):
        shelf.add_mapping("dm-0", "mpatha", "mpath-35000c50000000001", *below.split())
        log(shelf, [self.FAIL], ["sd 2:0:0:0: [sdb] Attached SCSI disk"])
        assert warnings(examine(rig)) == expected

    def test_a_disk_that_is_pulled_loses_no_path(self, shelf):
        watcher = Watcher(shelf, KernelLog)
        for name in ("sda", "sdb"):
            watcher.run(6)
            shelf.remove_disk(name)
        assert watcher.run(24).findings.all == []

    def test_a_path_that_was_added_anew_is_not_lost_again_when_its_map_is_removed(self, shelf):
        shelf.add_mapping("dm-0", "mpatha", "mpath-35000c50000000001", "sda", "sdb")
        log(shelf, [self.FAIL], ["sd 2:0:0:0: [sdb] Attached SCSI disk"])
        watcher = Watcher(shelf, KernelLog)
        assert warnings(watcher.run()) == []
        for name in ("sda", "sdb"):
            shelf.path(f"/sys/block/{name}/holders/dm-0").unlink()
        assert warnings(watcher.run(24)) == []
