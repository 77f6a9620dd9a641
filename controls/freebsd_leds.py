"""Bays on FreeBSD, through sesutil."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from baytop.collectors.freebsd.enclosures import parse_getencstat, parse_map, parse_show
from baytop.controls.leds import BaySource, LedError
from baytop.engine.model.disk_names import natural_key
from baytop.engine.samples.bays import Bay, Enclosure, Led
from baytop.engine.samples.disks import Disk


class SesutilBays(BaySource):
    """A bay is addressed by its element, never by its disk: to sesutil, `da1` also means `ada1`."""

    def list_enclosures(self, disks: list[Disk]) -> list[Enclosure]:
        output = self.machine.programs.run("sesutil", "map")
        disk_ids = {path.name: disk.id for disk in disks for path in disk.paths}
        found = parse_map(output.stdout, disk_ids)
        denied = "denied" in output.stderr
        if output.status and not denied:  # it gives up at the first query that an enclosure refuses
            found = [
                it
                for node in self.machine.path("/dev").glob("ses[0-9]*")
                for it in self._look_at(f"/dev/{node.name}", disk_ids)
            ] or found
        self.lack = "sesutil needs root" if denied else "no enclosure was found"
        if output.status and not denied:
            self.lack += f" ({output.stderr_tail})"
        merged: dict[str, Enclosure] = {}
        for enclosure in sorted((it for it in found if it.bays), key=lambda it: natural_key(it.name)):
            known = merged.get(enclosure.id)
            if known and _is_same_shelf(known, enclosure):
                pairs = zip(known.bays, enclosure.bays)
                enclosure = replace(known, bays=tuple(replace(a, disk=a.disk or b.disk) for a, b in pairs))
            elif known:
                enclosure = replace(enclosure, id=f"{enclosure.id}-{enclosure.name.partition(' ')[0]}")
            merged[enclosure.id] = enclosure
        return list(merged.values())

    def write_led(self, enclosure: Enclosure, bay: Bay, led: Led, on: bool) -> None:
        device, element = bay.handle.split()
        output = self.machine.programs.run("sesutil", led, "-u", device, element, "on" if on else "off")
        if output.status:
            raise LedError(f"{bay.name}: sesutil failed: {output.stderr_tail}")

    def read_led(self, enclosure: Enclosure, bay: Bay, led: Led) -> bool | None:
        found = self._look_at(bay.handle.split()[0], {})
        bays = (it for shelf in found for it in shelf.bays if it.handle == bay.handle)
        return next((it.locate if led == "locate" else it.fault for it in bays), None)

    def _look_at(self, device: str, disk_ids: Mapping[str, str]) -> list[Enclosure]:
        """By the first program that gets through it. `show` comes last, since it opens every disk."""
        programs, partly = self.machine.programs, list[Enclosure]()
        for parse, (program, *arguments) in (
            (parse_map, ("sesutil", "map", "-u", device)),
            (parse_getencstat, ("getencstat", "-V", device)),
            (parse_show, ("sesutil", "show", "-u", device)),
        ):
            if programs.find(program):
                output = programs.run(program, *arguments)
                found = parse(output.stdout, disk_ids)
                if found and not output.status:
                    return found
                partly = partly or found
        return partly


def _is_same_shelf(one: Enclosure, other: Enclosure) -> bool:
    """A shelf with two expanders shows twice. But separate shelves can also have been given one id."""
    return len(one.bays) == len(other.bays) and all(
        a.name == b.name and (a.disk == b.disk or not (a.disk and b.disk))
        for a, b in zip(one.bays, other.bays)
    )
