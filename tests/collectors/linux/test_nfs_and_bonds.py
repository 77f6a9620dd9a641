import pytest
from hypothesis import given, settings

from baytop.collectors.linux.bonds import BondSource, parse_bond
from baytop.collectors.linux.nfs import NfsClientSource, NfsServerSource, parse_mountstats, parse_nfsd
from baytop.engine.samples.network import BondMember, Bonds
from baytop.engine.samples.system import NfsMount, NfsMounts, NfsServer
from tests.support.damage import damaged_text

NFSD = "rc 0 0 0\nio {} 2000\nth 8 0 0.000\nrpc {} 0 0 0 0\n"
LACP_HEAD = """Bonding Mode: IEEE 802.3ad Dynamic link aggregation
MII Status: up
Active Aggregator Info:
\tAggregator ID: 2
\tPartner Mac Address: 00:00:00:00:00:00
"""


def mountstats(reads="10 10 0 100 900 5 50 60", writes="0 0 0 0 0 0 0 0 0"):
    return (
        "device /dev/sda1 mounted on / with fstype ext4\n"
        "device [2001:db8::5]:/vm\\040store mounted on /mnt/vm\\040store with fstype nfs4 statvers=1.1\n"
        f"\txprt:\ttcp 0 1 1\n\tper-op statistics\n\t        READ: {reads}\n\t       WRITE: {writes}\n"
        "\t    READLINK: 9 9 0 9 9 9 9 9\n"
        "device nfsd mounted on /proc/fs/nfsd with fstype nfsd\n"
    )


def member(name, status, speed, aggregator):
    return (
        f"\nSlave Interface: {name}\nMII Status: {status}\nSpeed: {speed}\n"
        + f"Link Failure Count: 3\nAggregator ID: {aggregator}\n"
    )


MEMBERS = member("eth0", "down", "Unknown", 1) + member("eth1", "up", "10000 Mbps", 2)


def test_an_nfs_clients_figures_are_nfsiostats(rig, tree):
    tree.write("/proc/self/mountstats", mountstats())
    watch = rig(NfsClientSource)
    assert watch.step().facts.get(NfsMounts).mounts == (
        NfsMount("/mnt/vm store", "2001:db8::5", "/vm store"),
    )
    tree.write("/proc/self/mountstats", mountstats(f"30 32 1 300 9000 {(1 << 64) - 1} 850 1060"))
    reads, writes = watch.step().system.nfs.client
    assert (reads.operation, reads.round_trip_ms, reads.execute_ms, reads.retransmissions) == (
        "read",
        40,
        50,
        2,
    )
    assert (writes.per_s, writes.round_trip_ms) == (0, None)


def test_an_nfs_servers_rates(rig, tree):
    watch = rig(NfsServerSource)
    for read, calls in ((1000, 10), (5000, 30)):
        tree.write("/proc/net/rpc/nfsd", NFSD.format(read, calls))
        watch.step()
    first, second = watch.of(NfsServer)
    seconds = second.at - first.at
    assert watch.state.system.nfs.server == pytest.approx((20 / seconds, 4000 / seconds, 0))
    assert parse_nfsd(NFSD.format(0, 0).replace("th 8", "th 0")) is None


def test_a_bond_whose_lacp_has_failed(rig, tree):
    tree.write("/proc/net/bonding/bond0", LACP_HEAD + MEMBERS)
    (bond,) = rig(BondSource).step().facts.get(Bonds).bonds
    assert bond.members == (
        BondMember("eth0", False, None, 3, False),
        BondMember("eth1", True, 10000, 3, True),
    )
    assert not bond.has_partner


def test_without_privilege_the_working_member_counts_as_aggregated():
    bond = parse_bond("bond0", "Bonding Mode: IEEE 802.3ad\n" + MEMBERS)
    assert ([it.aggregated for it in bond.members], bond.has_partner) == ([False, True], True)


@settings(max_examples=300)
@given(damaged_text(mountstats(), NFSD.format(1, 2), LACP_HEAD + MEMBERS))
def test_damaged_files(text):
    assert all(0 <= cell < 1 << 63 for row in parse_mountstats(text)[1].values() for cell in row)
    assert len(parse_nfsd(text) or "123") == 3
    assert len(parse_bond("bond0", text).members) == text.count("Slave Interface: ")
