"""What is said of the LEDs when baytop ends."""

from collections.abc import Iterable

from baytop.engine.samples.bays import Enclosure
from baytop.engine.units import listed


def describe_lit_leds(enclosures: Iterable[Enclosure]) -> list[str]:
    lit = [bay.name for enclosure in enclosures for bay in enclosure.bays if bay.locate]
    return [f"locate LED left on: {listed(lit, 12)} (`baytop locate all off` clears it)"] if lit else []
