"""Sorts the lines of some files into kernel logs, other tools' outputs, and the rest."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable
from itertools import groupby

from baytop.collectors.kernel_lines.log_text import Logged, begins_boot, parse_logged_before
from baytop.collectors.pasted.blocks import Block, Location, cleaned, is_prompt, sort_begun_by
from baytop.collectors.pasted.boots import BARE_MESSAGE, PastedBoot, is_known_message
from baytop.collectors.pasted.files import Unreadable
from baytop.engine.units import listed, printable

MOST_BOOTS = 12
"""Of one file; the latest are kept."""
_MOST_LOGS = 100
_MOST_ROWS = 500_000
_MOST_EXAMPLES = 3
_LONGEST_QUOTE = 300
_PROSE = re.compile(r"\s*[A-Z][^:<(]*[.?!:]")


def _may_be_logged(text: str) -> bool:
    """Without stamps, a log goes on up to prose, a prompt or another output."""
    return not (_PROSE.fullmatch(text) or is_prompt(text) or sort_begun_by(text))


class Paste:
    def __init__(self, now: float) -> None:
        """`now` is for the dates that give no year."""
        self._now = now
        self.logs: deque[deque[PastedBoot]] = deque(maxlen=_MOST_LOGS)
        """The boots of each file that has any."""
        self.blocks: list[Block] = []
        self.strange: list[Location] = []
        """The first few lines that were not recognised."""
        self.strange_count = self.programs_count = self.left_out = 0
        self._rows = 0

    def read(self, file: str, lines: Iterable[str]) -> None:
        boots: deque[PastedBoot] = deque(maxlen=MOST_BOOTS)
        block, before, is_in_bare_log = None, "", False
        for number, raw in enumerate(lines, 1):
            text = cleaned(raw)
            logged = self._as_logged(text.lstrip(), block)
            if not logged and is_in_bare_log and text and (is_in_bare_log := _may_be_logged(text)):
                logged = Logged(text.lstrip())
            if logged:
                is_in_bare_log = block is None and logged.since_boot is None and logged.wall is None
                self._take_logged(boots, logged, Location(file, number, text.strip()[:_LONGEST_QUOTE]))
                continue
            if is_prompt(text):
                block, before = None, text
                continue
            begins, row = sort_begun_by(text), Location(file, number, text)
            if not (block and block.takes(text, begins)):
                block = Block(begins, before) if begins else None
                self.blocks += [block] if block and self._rows < _MOST_ROWS else []
                before = "" if block else before
            if block and self._rows < _MOST_ROWS:
                block.add(row)
                self._rows += 1
            elif block:
                self.left_out += 1
            elif text.strip():
                self.strange_count += 1
                self.strange += [row] * (len(self.strange) < _MOST_EXAMPLES)
            before = text if "/dev/" in text and not (block and block.sort != "smartctl") else before
        if boots:
            self.logs.append(boots)
            self._refuse_several_hosts(file, boots)

    def _refuse_several_hosts(self, file: str, boots: Iterable[PastedBoot]) -> None:
        """One machine may have been renamed. But each has an sdb, and advice must not go to the wrong one."""
        names = [name for name, _ in groupby(boot.host for boot in boots if boot.host)]
        faulty = [boot.host for log in self.logs for boot in log if boot.host and boot.has_faults]
        hosts = sorted(set(names if len(names) > len(set(names)) else faulty))
        if len(hosts) > 1:
            raise Unreadable(
                f"{file}: the kernel's lines are of several hosts, {printable(listed(hosts))}; "
                "give those of one, as in `grep -iw HOST FILE | baytop explain`"
            )

    def _as_logged(self, text: str, block: Block | None) -> Logged | None:
        if logged := parse_logged_before(text, self._now):
            return logged
        # A table's rows also begin with the names of devices.
        is_row = block is not None and block.sort in ("zpool status", "lsblk") and ":" not in text
        is_bare = (BARE_MESSAGE.match(text) and not is_row) or (block is None and is_known_message(text))
        return Logged(text) if is_bare or begins_boot(text) else None

    def _take_logged(self, boots: deque[PastedBoot], logged: Logged, where: Location) -> None:
        if not logged.is_kernels:
            self.programs_count += 1
            return
        if not boots or boots[-1].has_ended_before(logged):
            boots.append(PastedBoot(where))
        boots[-1].take(logged, where)
