"""Asks the ses devices, by the first program that gets through each."""

from collections.abc import Mapping

from baytop.collectors.freebsd.enclosures import SesDevice, parse_getencstat, parse_map, parse_show
from baytop.collectors.machine import Machine
from baytop.engine.model.inventory.disk_names import natural_key


def look_at_all(
    machine: Machine, disk_ids: Mapping[str, str], opening_disks: bool = True
) -> tuple[list[SesDevice], str]:
    """Return the devices in their order, and what to tell the user if there are none."""
    output = machine.programs.run("sesutil", "map")
    found, lack = parse_map(output.stdout, disk_ids), "no enclosure was found"
    if "denied" in output.stderr:
        lack = "sesutil needs root"
    elif output.status:  # it gives up at the first query that an enclosure refuses
        nodes = machine.path("/dev").glob("ses[0-9]*")
        found = [
            device
            for node in nodes
            for device in look_at(machine, f"/dev/{node.name}", disk_ids, opening_disks)
        ] or found
        lack += f" ({output.stderr_tail})"
    return sorted(found, key=lambda device: natural_key(device.name)), lack


def look_at(
    machine: Machine, node: str, disk_ids: Mapping[str, str], opening_disks: bool = True
) -> list[SesDevice]:
    """Return that one device, or none. `show` comes last, since it opens every disk."""
    partly: list[SesDevice] = []
    for parse, (program, *arguments) in (
        (parse_map, ("sesutil", "map", "-u", node)),
        (parse_getencstat, ("getencstat", "-V", node)),
        (parse_show, ("sesutil", "show", "-u", node)),
    ):
        if machine.programs.find(program) and (opening_disks or parse is not parse_show):
            output = machine.programs.run(program, *arguments)
            found = parse(output.stdout, disk_ids)
            if found and not output.status:
                return found
            partly = partly or found
    return partly
