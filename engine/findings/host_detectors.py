"""The detectors for memory, bonds and NFS."""

from baytop.engine.findings.finding import Detector


def create() -> list[Detector]:
    return []
