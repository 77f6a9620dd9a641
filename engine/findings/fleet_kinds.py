"""The kinds of findings across hosts. Their rules are in `engine/fleet/`, and no single host raises them."""

from baytop.engine.findings.kind import Impact, Kind, Limit, Tier

HOST_UNREACHABLE = Kind(
    "host_unreachable",
    Tier.HOST,
    Impact.STOPPED,
    limits={"seconds": Limit(15, "s", "without a sample")},
    clear_after=15.0,
)
NETWORK_SLOW = Kind("network_slow", Tier.LINK, Impact.SLOW)
SERVER_SLOW = Kind("server_slow", Tier.DISK, Impact.SLOW)
HYPERVISOR_SLOW = Kind("hypervisor_slow", Tier.DISK, Impact.SLOW)
SHARED_DISK = Kind("shared_disk", Tier.DISK, age="timeless")

FLEET_KINDS = {
    kind.name: kind for kind in (HOST_UNREACHABLE, NETWORK_SLOW, SERVER_SLOW, HYPERVISOR_SLOW, SHARED_DISK)
}
