"""Enclosures, and the bay of each disk."""

from typing import TYPE_CHECKING

from baytop.engine.samples.base import Frame

if TYPE_CHECKING:
    from baytop.engine.state import State


class Bays:
    def update(self, state: "State", frame: Frame) -> None:
        pass
