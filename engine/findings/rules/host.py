"""Memory that is badly spread, and bonds that have lost a link."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from baytop.engine.findings.finding import Detector, Finding
from baytop.engine.model.dimm_layout import Socket
from baytop.engine.samples.network import Bond, Bonds
from baytop.engine.samples.system import Dimms
from baytop.engine.units import counted, format_bytes, format_link_speed, listed

if TYPE_CHECKING:
    from baytop.engine.state import State


class MemoryPopulation(Detector):
    def detect(self, state: "State") -> Iterable[Finding]:
        dimms, sockets = state.facts.get(Dimms), state.hardware.sockets
        if dimms is None or dimms.virtual or not sockets:
            return
        starved = [socket for socket in sockets if _uses_one_channel(socket, dimms, len(sockets))]
        if starved:
            which = (
                "each CPU has"
                if len(starved) > 1
                else f"CPU {starved[0].number} has"
                if len(sockets) > 1
                else "the CPU has"
            )
            summary = f"{which} memory on only one channel, which can halve a rebuild's speed"
        elif len({(len(socket.modules), socket.size_bytes) for socket in sockets}) > 1:
            summary = f"the CPUs have unequal memory: {listed([format_bytes(socket.size_bytes) for socket in sockets])}"
        else:
            return
        advice = (
            "Fit equal modules in more channels, the same for each CPU; then `baytop compare` two recordings."
        )
        yield Finding(
            "memory_population", "memory", "warning", summary, tuple(map(describe_socket, sockets)), advice
        )


def _uses_one_channel(socket: Socket, dimms: Dimms, known_sockets: int) -> bool:
    if known_sockets < (dimms.fitted_cpus or 1):  # the slots' names do not tell the sockets apart
        return len(socket.modules) <= (dimms.fitted_cpus or 1) < socket.slots
    used = len(socket.modules if socket.channels is None else socket.channels)
    return used == 1 and socket.has_more_channels


def describe_socket(socket: Socket) -> str:
    channels = (
        f", channel{'s' * (len(socket.channels) > 1)} {listed(socket.channels, 12)}"
        if socket.channels
        else ""
    )
    speed = f", {socket.speed_mts} MT/s" if socket.speed_mts else ""
    filled = f"{len(socket.modules)} of {socket.slots} slots filled"
    return f"CPU {socket.number}: {filled}, {format_bytes(socket.size_bytes)}{channels}{speed}"


class BondDegraded(Detector):
    def detect(self, state: "State") -> Iterable[Finding]:
        for bond in (state.facts.get(Bonds) or Bonds()).bonds:
            if faults := list(bond_faults(bond)):
                yield Finding(
                    "bond_degraded",
                    bond.name,
                    "warning" if any(member.up for member in bond.members) else "critical",
                    f"{bond.name} is degraded: {faults[0]}",
                    (*faults, f"{bond.mode or 'a bond'} of {counted(len(bond.members), 'link')}"),
                    "Check the cable and the switch port, and that the switch has all ports in one LACP group.",
                )


def bond_faults(bond: Bond) -> Iterator[str]:
    fastest = max((member.speed_mbit or 0 for member in bond.members if member.up), default=0)
    for member in bond.members:
        if not member.up:
            yield f"{member.name} is down"
        elif not member.aggregated:
            yield f"{member.name} is up, but LACP has left it out"
        elif (
            member.speed_mbit
            and member.speed_mbit < fastest
            and "backup" not in bond.mode
            and bond.mode != "failover"
        ):
            yield f"{member.name} runs at {format_link_speed(member.speed_mbit)}, not {format_link_speed(fastest)}"
    if bond.members and not bond.has_partner:
        yield "the switch does not answer LACP"
