"""The detectors for slow and hung disks, and what they stall."""

from baytop.engine.findings.finding import Detector


def create() -> list[Detector]:
    return []
