import pytest

from baytop.collectors.linux.bcache import BcacheSource
from tests.support.cases import examine
from tests.support.host_cases import later, only


def look(rig, tree, state, running):
    tree.add_disk("sda", "A")
    tree.write("/sys/fs/bcache/register", "")
    tree.write("/sys/class/block/sda/bcache/state", state)
    tree.write("/sys/class/block/sda/bcache/running", str(running))
    if running:
        tree.link("/sys/class/block/bcache0/bcache", "/sys/class/block/sda/bcache")
    seen = examine(rig, BcacheSource)
    later(seen, 10)
    return seen


@pytest.mark.parametrize("state", ["clean", "dirty", "no cache"])
def test_a_running_device_is_well_with_a_cache_or_detached_from_it(rig, tree, state):
    assert not look(rig, tree, state, 1).findings.active


@pytest.mark.parametrize(("state", "may_be_forced"), [("clean", True), ("dirty", False)])
def test_a_device_that_waits_for_its_cache_is_forced_only_if_nothing_is_lost(rig, tree, state, may_be_forced):
    found = only(look(rig, tree, state, 0))
    assert (found.kind, found.severity, found.disks) == ("cache_missing", "critical", ())
    assert ("bcache/running" in found.advice) == may_be_forced


def test_a_device_that_was_forced_to_run(rig, tree):
    found = only(look(rig, tree, "inconsistent", 1))
    assert found.summary == "the bcache device on sda was forced to run without its cache"
