"""Bays on FreeBSD, through sesutil."""

from baytop.controls.leds import BaySource


class SesutilBays(BaySource):
    pass
