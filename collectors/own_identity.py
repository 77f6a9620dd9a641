"""The addresses and the UUID by which other machines may know this one."""

import ipaddress
import socket
from collections.abc import Iterable

from baytop.collectors.host import load_psutil
from baytop.collectors.source import Source
from baytop.engine.samples.base import Sample
from baytop.engine.samples.host_relations import Identity

_MOST_ADDRESSES = 64


class IdentitySource(Source):
    name = "identity"
    period = 60.0

    def read(self) -> Iterable[Sample]:
        psutil = load_psutil()
        addresses, hardware = set(), set()
        for entries in psutil.net_if_addrs().values():
            own = {
                entry.address
                for entry in entries
                if entry.family in (socket.AF_INET, socket.AF_INET6) and _is_routable(entry.address)
            }
            addresses |= own
            # A hypervisor's taps and a container host's veths have no address, and come and go.
            hardware |= {entry.address.lower() for entry in entries if own and entry.family == psutil.AF_LINK}
        yield Identity(
            tuple(sorted(addresses)[:_MOST_ADDRESSES]),
            tuple(sorted(hardware - {"00:00:00:00:00:00"})[:_MOST_ADDRESSES]),
            self.machine.attribute("/sys/class/dmi/id/product_uuid").lower() or None,
        )


def _is_routable(text: str) -> bool:
    address = ipaddress.ip_address(text.partition("%")[0])
    return not (address.is_loopback or address.is_link_local)
