import os

import pytest

from tests.lab.machine import Lab


@pytest.fixture(scope="session")
def lab():
    """One VM for all tests, which run in order. With LAB_KEEP set, one that is running is used and left."""
    lab = Lab(os.environ.get("LAB_ZFS", "2.1"))
    keep = os.environ.get("LAB_KEEP")
    if not keep:
        lab.control("up", "--zfs", lab.zfs, "--extra-disks", os.environ.get("LAB_EXTRA_DISKS", "0"))
    try:
        lab.install()
        yield lab
    finally:
        if not keep:
            lab.control("down")
