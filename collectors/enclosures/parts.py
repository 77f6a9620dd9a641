"""The fans and power supplies of enclosures. Linux's sysfs has only the bays, so it takes sg_ses."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

from baytop.collectors.enclosures.sg_ses import enclosure_devices, parse_join, parse_parts
from baytop.collectors.errors import Broken, Unavailable
from baytop.collectors.freebsd.ses_devices import look_at_all
from baytop.collectors.machine import Machine
from baytop.collectors.source import Source
from baytop.engine.samples.base import Sample
from baytop.engine.samples.bays import EnclosureParts


class _PartsSource(Source):
    """Has a thread apart from the bays', so that lighting one never waits for it."""

    name = "fans and supplies"
    period = 120.0  # each read is several commands to a slow processor
    timeout = 30.0

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._last: dict[str, EnclosureParts] = {}

    def _report(
        self, answers: list[EnclosureParts], attached: Collection[str], lack: str
    ) -> Iterator[Sample]:
        """Yield the enclosures' parts.

        A device that has gone loses its parts, and one that has fallen silent keeps its last reading.
        """
        answered = {answer.device: answer for answer in answers}
        missing = sorted(self._last.keys() - answered.keys())
        silent = [device for device in missing if device in attached and self._last[device].parts]
        self._last |= {
            device: replace(self._last[device], parts=()) for device in missing if device not in silent
        }
        self._last |= answered
        yield from self._last.values()
        if silent:
            raise Broken(f"{silent[0]} no longer reports its fans and supplies", self.period)
        if not answers:
            raise Unavailable(lack, self.period)


class SgSesParts(_PartsSource):
    def read(self) -> Iterator[Sample]:
        machine, devices, answers = self.machine, enclosure_devices(self.machine), []
        lack = "no enclosure has an sg device; if there is one, try `modprobe sg`"
        for device in devices:
            if not machine.programs.find("sg_ses"):
                lack = "sg_ses is not installed: it is in sg3-utils"
                break
            output = machine.programs.run("sg_ses", "--join", str(machine.path(device)))
            if output.status:
                denied = "Permission denied" in output.stderr
                lack = "sg_ses needs root" if denied else f"sg_ses failed on {device}: {output.stderr_tail}"
            else:
                enclosure = parse_join(device, output.stdout, {})
                answers.append(
                    EnclosureParts(device, enclosure.id, enclosure.name, parse_parts(output.stdout))
                )
        self.detail = lack if len(answers) < len(devices) else "sg_ses"
        return self._report(answers, devices, lack)


class SesutilParts(_PartsSource):
    def read(self) -> Iterator[Sample]:
        devices, lack = look_at_all(self.machine, {}, opening_disks=False)
        answers = [
            EnclosureParts(device.name, device.enclosure.id, device.enclosure.name, device.parts)
            for device in devices
        ]
        return self._report(answers, self.machine.entries("/dev"), lack)
