"""Disk health, links and the kernel's events."""

from typing import TYPE_CHECKING

from baytop.engine.samples.base import Frame

if TYPE_CHECKING:
    from baytop.engine.state import State


class Hardware:
    def update(self, state: "State", frame: Frame) -> None:
        pass
