import pytest

from baytop.engine.samples.hardware import Smart
from baytop.engine.samples.host_relations import HostLink
from baytop.engine.samples.mutes import ConfigMutes
from baytop.engine.samples.pools import Pool, Pools, Vdev
from tests.support.hosts import Host, Site, nas, own_disk, taking


def run(site, count, seconds=None):
    return site.run(count, lambda _: [host.step(seconds) for host in site.hosts])


def test_a_passed_through_disk_is_one_disk_and_its_guests_pool_is_told():
    under = own_disk("hv", 7, serial="NAS00001")
    site = Site(nas(), Host("hv", [under, own_disk("hv", 8)], Smart("hv-id7", passed=False)))
    (each,) = run(site, 10)
    assert (each.finding.kind, each.finding.severity, each.hosts) == (
        "shared_disk",
        "critical",
        ("hv", "nas"),
    )
    assert each.finding.summary.endswith("; it is also sdb on nas")
    assert each.finding.advice.startswith("It is also part of tank on nas: look there before you pull it.")


@pytest.mark.parametrize(
    ("details", "count"),
    [
        ({"serial": "ZA100001", "wwn": "0x5000c500a1"}, 1),
        ({"serial": "drive-scsi0"}, 2),
        ({"serial": "ZA100001", "model": "QEMU HARDDISK"}, 2),
        ({"serial": "ZA100001", "transport": "usb"}, 2),
    ],
)
def test_a_disk_that_two_hosts_find_slow_is_one_finding_unless_such_serials_repeat(details, count):
    site = Site(*(Host(name, [own_disk(name, 0, id="shelf", **details), own_disk(name, 1)]) for name in "ab"))
    run(site, 20)
    assert len(run(site, 30, {"shelf": taking(900, 1)})) == count


def test_a_short_loss_is_only_a_doubt_and_a_long_one_is_critical_until_the_host_is_back():
    site = Site(*(Host(name, [own_disk(name, 0)]) for name in "ab"))
    run(site, 10)
    assert site.overview.headline == ("ok", "all is well: 2 hosts, 2 disks")
    site.links["b"] = HostLink("b", "lost", site.fleet.time, "Broken pipe")
    assert site.run(10, lambda _: site.hosts[0].step()) == []
    assert site.overview.headline == ("unknown", "b cannot be reached: Broken pipe")
    site.run(10, lambda _: site.hosts[0].step())
    assert site.overview.headline == ("critical", "b cannot be reached: Broken pipe, for 20 s")
    site.hosts[1].time, site.links["b"] = site.hosts[0].time, HostLink("b", "up", site.fleet.time)
    assert run(site, 4) == []


def test_a_slow_host_has_a_minute_to_start():
    site = Site(Host("a", [own_disk("a", 0)]), Host("b", []))
    site.links["b"] = HostLink("b", "connecting", site.hosts[0].time)
    assert site.run(50, lambda _: site.hosts[0].step()) == []
    assert site.overview.headline == ("unknown", "connecting to b")
    (each,) = site.run(20, lambda _: site.hosts[0].step())
    assert each.finding.kind == "host_unreachable"


def test_a_host_that_is_muted_while_down_is_still_not_called_well():
    site = Site(Host("a", [own_disk("a", 0)], ConfigMutes(findings=("host_unreachable:b",))), Host("b", []))
    site.links["b"] = HostLink("b", "failed", site.hosts[0].time, "No route to host")
    (each,) = site.run(10, lambda _: site.hosts[0].step())
    assert each.finding.muted
    assert site.overview.headline.level == "unknown"


def test_the_top_line_names_a_loss_of_redundancy_on_another_host():
    mirror = Vdev(
        "mirror-0", children=(Vdev("x", state="ONLINE"), Vdev("y", state="FAULTED")), state="DEGRADED"
    )
    pools = Pools("zfs", (Pool("tank", "DEGRADED", "zfs", Vdev("tank", children=(mirror,))),))
    failing = own_disk("a", 0)
    site = Site(Host("a", [failing], Smart(failing.id, passed=False)), Host("b", [own_disk("b", 0)], pools))
    run(site, 20)
    assert site.overview.headline.text.endswith("(+1 more: b: tank is DEGRADED)")
