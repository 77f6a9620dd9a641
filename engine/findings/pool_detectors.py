"""The detectors for pools and their rebuilds."""

from baytop.engine.findings.finding import Detector


def create() -> list[Detector]:
    return []
