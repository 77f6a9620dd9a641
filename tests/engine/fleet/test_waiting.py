import random

import pytest

from baytop.engine.fleet.alignment import Lineup
from baytop.engine.fleet.member import FleetHost
from baytop.engine.samples.host_relations import HostLink, Identity, Servers, VirtualMachine, VirtualMachines
from baytop.engine.samples.network import Pings, PingTarget, PingTargets
from baytop.engine.series import metrics
from baytop.engine.state import State
from tests.support.hosts import (
    LOG,
    NAS_ADDRESS,
    SPINNING,
    Host,
    Site,
    nas,
    nfs_client,
    own_disk,
    serve_nfs,
    taking,
)
from tests.support.simulation import Second

MAC = "52:54:00:00:00:07"


def kinds(findings):
    return [each.finding.kind for each in findings]


def test_a_slow_log_device_is_one_finding_for_all_its_clients():
    site = Site(nas(), nfs_client("web"), nfs_client("db"))
    assert serve_nfs(site, 30) == []
    (each,) = serve_nfs(site, 24, ms=210, log_ms=200, tcp_ms=40)
    assert each.finding.summary == (
        "web's NFS writes on /mnt/vms take 210 ms (and 1 more symptom): the cause is nas's log device nvme0n1 in tank"
    )
    assert (each.finding.id, each.finding.disks) == ("server_slow:nas/tank", (LOG,))
    assert each.hosts == ("nas", "web", "db")
    assert [row.member.name for row in site.overview.rows] == ["nas", "web", "db"]
    assert serve_nfs(site, 130) == []
    assert [found.status for found in site.fleet.findings.all] == ["resolved"]


@pytest.mark.parametrize("tcp_ms", [200, None], ids=["by TCP", "by the quick server"])
def test_delay_on_the_way_blames_the_network(tcp_ms):
    site = Site(nas(), nfs_client())
    serve_nfs(site, 30, tcp_ms=tcp_ms and 0.3)
    (each,) = serve_nfs(site, 20, ms=205, tcp_ms=tcp_ms)
    assert each.finding.summary.endswith("take 205 ms: the cause is the network to nas")
    assert (each.finding.kind, each.finding.disks) == ("network_slow", ())


def test_a_slow_disk_outside_the_export_is_not_blamed():
    site = Site(nas(), nfs_client())
    serve_nfs(site, 30)
    findings = serve_nfs(site, 24, ms=210, others={"nas-id5": taking(400, 2)})
    assert sorted(kinds(findings)) == ["server_slow", "slow_disk"]
    assert site.fleet.findings.active[0].summary.endswith("the time is spent in nas, and not on its disks")


def test_a_disk_that_was_slow_while_the_client_was_quick_is_not_blamed():
    site, slow = Site(nas(), nfs_client()), {SPINNING: taking(400, 2)}
    serve_nfs(site, 50, others=slow)
    assert sorted(kinds(serve_nfs(site, 20, ms=210, others=slow))) == ["nfs_slow", "slow_disk"]


def test_all_disks_of_a_busy_pool_blame_the_pool_and_name_no_disk():
    site = Site(nas(), nfs_client())
    serve_nfs(site, 30)
    busy = {f"nas-id{number}": Second(90, 0, 110, 1 << 20, 90, 1000) for number in range(4)}
    (each,) = serve_nfs(site, 20, ms=120, others=busy)
    assert (each.finding.summary.rpartition(": ")[2], each.finding.disks) == (
        "the cause is nas's pool tank",
        (),
    )
    assert "may only be busy" in each.finding.advice


def test_a_mount_of_a_server_that_is_not_watched_stays_the_clients_own():
    site = Site(nas(), nfs_client(address="192.0.2.99"))
    serve_nfs(site, 30)
    assert sorted(kinds(serve_nfs(site, 24, ms=210, log_ms=200))) == ["nfs_slow", "slow_disk"]


def test_losing_the_server_leaves_the_tie_unknown_and_not_cured():
    site = Site(nas(), nfs_client())
    serve_nfs(site, 30)
    serve_nfs(site, 24, ms=210, log_ms=200)
    site.links["nas"] = HostLink("nas", "lost", site.fleet.time, "Broken pipe")
    findings = site.run(90, lambda _: site.hosts[1].write_to_nfs(210))
    assert [(each.finding.kind, each.finding.status) for each in findings] == [
        ("host_unreachable", "active"),
        ("server_slow", "unknown"),
    ]


def test_an_iscsi_disk_is_tied_to_the_servers_slow_disk():
    initiator = Host("db", [own_disk("db", 0, rotating=None)], Servers((), (("db-id0", NAS_ADDRESS),)))
    site = Site(server := nas(), initiator)
    site.run(30, lambda _: (server.step(), initiator.step({"db-id0": taking(3)})))
    (each,) = site.run(
        30, lambda _: (server.step({SPINNING: taking(300, 3)}), initiator.step({"db-id0": taking(320, 3)}))
    )
    assert each.finding.summary == "db's iSCSI disk sda takes 320 ms: the cause is nas's disk sdb in tank"


def hypervisor_and_guest(*guests_samples, devices=("/dev/sda", "/dev/sdb")):
    machines = VirtualMachines((VirtualMachine("vm1", None, (MAC,), devices=devices),))
    pinged = PingTargets((PingTarget("192.0.2.7", "192.0.2.7"),))
    hypervisor = Host("hv", [own_disk("hv", number) for number in range(3)], machines, pinged, phase=0.3)
    disk = own_disk("guest", 0, name="vda", rotating=None, transport="virtio")
    return hypervisor, Host("guest", [disk], Identity(("192.0.2.7",), (MAC,)), *guests_samples)


def spells(seed, count=90, share=0.3):
    """The seconds, after a calm start, that are in stalls of two seconds."""
    chance = random.Random(seed)
    starts = [second for second in range(20, count, 3) if chance.random() < share * 1.5]
    return {second + more for second in starts for more in (0, 1)}


@pytest.mark.parametrize(("disk", "theirs", "tied"), [(1, 1, True), (1, 2, False), (2, 1, False)],
                         ids=["together", "at other times", "not under the guest"])  # fmt: skip
def test_a_guests_stalls_are_tied_only_to_a_disk_under_it_that_stalls_with_it(disk, theirs, tied):
    site = Site(*hypervisor_and_guest())

    def step(second):
        site.hosts[0].step({f"hv-id{disk}": taking(700, 1)} if second in spells(theirs) else None)
        site.hosts[1].step({"guest-id0": taking(720, 1) if second in spells(1) else taking(3)})

    findings = site.run(90, step)
    assert site.hosts[1].state.findings.active
    summaries = ["guest's disk vda takes 720 ms: the cause is hv's disk sdb"] if tied else []
    assert [found.summary for found in site.fleet.findings.all] == summaries
    assert (kinds(findings) == ["hypervisor_slow"]) == tied


def test_ping_stalls_of_a_guest_are_tied_to_the_hypervisors_disk():
    site = Site(
        *hypervisor_and_guest(), desk := Host("desk", [], PingTargets((PingTarget("web", "192.0.2.7"),)))
    )

    def step(second):
        stalled = second in spells(1)
        site.hosts[0].step({"hv-id0": taking(700, 1)} if stalled else None)
        site.hosts[1].step()
        desk.step(None, Pings("web", desk.time + 1, (900,), (800_000 if stalled else 300,)))

    (each,) = site.run(90, step)
    assert each.finding.summary == "pings from desk to guest spike to 800 ms: the cause is hv's disk sda"
    assert each.hosts == ("hv", "guest", "desk")


def test_a_guest_on_an_nfs_store_is_followed_to_the_log_device():
    machine = VirtualMachine("guest", devices=("storage.example:/tank/vms",))
    site = Site(
        server := nas(),
        hv := nfs_client("hv", VirtualMachines((machine,))),
        guest := hypervisor_and_guest()[1],
    )
    for count, ms in ((30, 1), (30, 200)):
        findings = site.run(
            count,
            lambda _, ms=ms: (
                server.step({LOG: taking(ms)}),
                hv.write_to_nfs(ms + 1),
                guest.step({"guest-id0": taking(ms + 2)}),
            ),
        )
    assert [(each.finding.disks, each.hosts) for each in findings] == [((LOG,), ("nas", "hv", "guest"))]


def bursts(chance, frames=120):
    """A state whose series stalls in spells of up to 12 frames, a quarter of the time."""
    state, left = State(detecting=False), 0
    for frame in range(frames):
        left = left - 1 if left else chance.randint(1, 12) * (chance.random() < 0.05)
        state.history.begin(frame, frame + 1)
        state.history.put(metrics.AWAIT_MS, {"disk": 500.0 if left else 2.0})
    state.time = frames
    return FleetHost("host", state)


def test_unrelated_stalls_are_seldom_taken_for_related():
    chance, proven = random.Random(1), 0
    for _ in range(200):
        lineup = Lineup(bursts(chance), [metrics.AWAIT_MS], "disk", 0.0, 20.0)
        proven += lineup.match(lineup.series(bursts(chance), [metrics.AWAIT_MS], "disk"), 100.0).proven
    assert proven <= 2
