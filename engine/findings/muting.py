"""Decides which findings are muted."""

from __future__ import annotations

from collections.abc import Collection

from baytop.engine.findings.finding import Finding, finding_id
from baytop.engine.model.model import Model
from baytop.engine.samples.mutes import ConfigMutes, Mute, Mutes
from baytop.engine.samples.session import SEVERITY_RANK
from baytop.engine.times import format_moment


def mute_for(found: Finding, until: float | None = None) -> Mute:
    return Mute(found.id, found.severity, found.disks, found.explains, until)


def has_worsened(found: Finding, mute: Mute) -> bool:
    """Say whether a finding is more severe than when it was muted, names another disk or has a new effect."""
    return (
        SEVERITY_RANK.get(found.severity, 0) > SEVERITY_RANK.get(mute.severity, 0)
        or not set(found.disks) <= set(mute.disks)
        or not set(found.explains) <= set(mute.explains)
    )


def has_expired(mute: Mute, wall: float) -> bool:
    return mute.until is not None and wall >= mute.until


def mutes_in_force(model: Model) -> dict[str, Mute]:
    chosen = model.facts.get(Mutes) or Mutes()
    return {mute.id: mute for mute in chosen.mutes if not has_expired(mute, model.wall)}


def subject_names(model: Model, subject: str) -> tuple[str, ...]:
    """Return what the config may call a subject: for a disk also its name, serial and bay."""
    disk = model.disks.get(subject)
    return tuple(filter(None, (subject, disk.name, disk.info.serial, disk.bay))) if disk else (subject,)


def config_covers(config: ConfigMutes, kind: str, names: Collection[str]) -> bool:
    return kind in config.kinds or any(
        name in config.subjects or finding_id(kind, name) in config.findings for name in names
    )


def is_muted_by_config(model: Model, kind: str, subject: str) -> bool:
    config = model.facts.get(ConfigMutes)
    return config is not None and config_covers(config, kind, subject_names(model, subject))


def describe_term(mute: Mute, wall: float) -> str:
    if mute.until is None:
        return "until it gets worse or ends"
    return f"until {format_moment(mute.until, wall, seconds=False)}, unless it gets worse"


def describe_mute(model: Model, found: Finding) -> str:
    """Say why a finding that is muted is so."""
    if is_muted_by_config(model, found.kind, found.subject):
        return "by the config"
    mute = mutes_in_force(model).get(found.id)
    return describe_term(mute, model.wall) if mute else "at the time"
