"""The detectors for links, USB and disk health."""

from baytop.engine.findings.finding import Detector


def create() -> list[Detector]:
    return []
