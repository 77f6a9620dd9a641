"""Finds each RAID card's own tool, and asks it seldom: some cards stall while they answer."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from baytop.collectors.errors import Broken, NeedsRoot, Unavailable
from baytop.collectors.raid_cards.ssacli import ask_ssacli
from baytop.collectors.raid_cards.storcli import ask_storcli
from baytop.collectors.source import Source
from baytop.engine.model.inventory.disk_kinds import volumes_by_card
from baytop.engine.samples.base import Sample
from baytop.engine.samples.raid_cards import NO_VOLUMES, RaidCard
from baytop.engine.units import listed

_LOOK_PERIOD_S = 10.0
_ASK_PERIOD_S = 300.0
_TIME_LIMIT_S = 120.0
_FOLDERS = (
    "/opt/MegaRAID/storcli",
    "/opt/MegaRAID/storcli2",
    "/opt/MegaRAID/perccli",
    "/opt/MegaRAID/perccli2",
    "/opt/lsi/storcli",
    "/opt/hpe/storcli",
    "/opt/smartstorageadmin/ssacli/bin",
)


class _Tool(NamedTuple):
    drivers: tuple[str, ...]
    programs: tuple[str, ...]
    ask: Callable[..., Iterator[RaidCard]]
    to_install: str


_TOOLS = (
    _Tool(
        ("megaraid_sas", "mrsas"),
        ("storcli64", "storcli", "perccli64", "perccli"),
        ask_storcli,
        "storcli, or perccli for a Dell",
    ),
    _Tool(("mpi3mr",), ("storcli2", "perccli2"), ask_storcli, "storcli2, or perccli2 for a Dell"),
    _Tool(("hpsa", "smartpqi"), ("ssacli", "hpssacli", "hpacucli"), ask_ssacli, "ssacli"),
)


class RaidCardSource(Source):
    name = "raid cards"
    period = _LOOK_PERIOD_S
    timeout = 60.0

    def read(self) -> Iterable[Sample]:
        volumes = volumes_by_card(self.machine.wait_for_disks())
        unasked = {card.name: card.driver for card in volumes}
        self.period, asked = _LOOK_PERIOD_S, False
        lacks: list[Unavailable] = []
        for tool in _TOOLS:
            wanted = [name for name, driver in unasked.items() if driver in tool.drivers]
            for name in wanted:
                del unasked[name]
            try:
                for card in self._ask(tool, wanted):
                    asked = True
                    yield card
            except Unavailable as lack:
                lacks.append(lack)
        if unasked:
            lacks.append(Unavailable("baytop has no reader for this make; watch it with its own tool"))
        if failure := next((lack for lack in lacks if isinstance(lack, (Broken, NeedsRoot))), None):
            raise failure
        self.detail = "; ".join(map(str, lacks))  # what one card lacks does not make another's answer old
        if not asked:
            raise Unavailable(self.detail or NO_VOLUMES)

    def _ask(self, tool: _Tool, with_volumes: list[str]) -> Iterator[RaidCard]:
        """Ask until each card with volumes has answered: a Dell card answers only Dell's copy of the tool."""
        machine, missing = self.machine, list(with_volumes)
        # A volume that is offline is no disk, so a card is asked even if it shows none.
        bound = (
            entry for driver in tool.drivers for entry in machine.entries(f"/sys/bus/pci/drivers/{driver}")
        )
        if not missing and not any(":" in entry for entry in bound):
            return
        programs, failure = list(filter(None, map(self._find, tool.programs))), None
        if not programs or (os.geteuid() and machine.is_real):
            if missing:
                raise (
                    NeedsRoot("the card needs root: run with sudo")
                    if programs
                    else Unavailable(f"install {tool.to_install}")
                )
            return
        self.period = _ASK_PERIOD_S
        for program in programs:
            began, run = machine.clock.now(), partial(machine.programs.run, program, timeout=_TIME_LIMIT_S)
            try:
                cards = list(tool.ask(program, run))
            except Unavailable as error:
                cards, failure = [], error
            if len(cards) == len(with_volumes) == 1 and not (":" in cards[0].name and ":" in with_volumes[0]):
                cards = [replace(cards[0], name=with_volumes[0])]  # FreeBSD and old tools give no PCI address
            yield from (replace(card, at=began) for card in cards)
            missing = [
                name for name in missing if not any(card.name == name and card.volumes for card in cards)
            ]
            if cards and not missing:
                return
        if missing or failure:
            names = listed([os.path.basename(program) for program in programs])
            raise Broken(
                str(failure or f"{names} shows no volume of {listed(missing)}; it needs {tool.to_install}")
            )

    def _find(self, program: str) -> str | None:
        paths = (program, *(str(self.machine.path(f"{folder}/{program}")) for folder in _FOLDERS))
        return next((path for path in paths if self.machine.programs.find(path)), None)
