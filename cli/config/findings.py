"""Checks the config's keys for alerts, mutes and limits."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from baytop.cli.config.checks import (
    BadKey,
    Check,
    as_key,
    checked,
    checked_table,
    duration,
    number,
    suggestion,
    texts,
)
from baytop.engine.samples.mutes import ConfigMutes
from baytop.engine.times import seconds_in_unit
from baytop.engine.units import listed

if TYPE_CHECKING:
    from baytop.engine.findings.kind import Kind

_ALERT_CHANGES = ("raised", "escalated", "resolved", "unknown", "rebuild_ended", "heartbeat")
_RANGES_BY_UNIT = {"%": (0, 100), "°C": (0, 150), "s": (0.1, 604800), "ms": (0.1, 3600000)}
_ANY_RANGE = (0, 1e12)


def all_kinds() -> Mapping[str, Kind]:
    """Load the rules only for a config that names them, since the first screen waits for the config."""
    from baytop.engine.findings.catalog import KINDS
    from baytop.engine.findings.fleet_kinds import FLEET_KINDS

    return KINDS | FLEET_KINDS


def alert_changes(value: Any) -> tuple[str, ...]:
    changes = tuple(map(as_key, texts(value)))
    if not set(changes) <= set(_ALERT_CHANGES):
        raise ValueError(f"must be a list from {listed(_ALERT_CHANGES, len(_ALERT_CHANGES))}")
    return changes


def kind_name(written: str) -> str:
    if as_key(written) not in all_kinds():
        raise BadKey(f"`{written}` is not a kind of finding{suggestion(as_key(written), all_kinds())}")
    return as_key(written)


def _finding_id(written: str) -> str:
    kind, _, subject = written.partition(":")
    if not subject:
        raise BadKey(f"`{written}` is not an id; `baytop mute` lists them, as KIND:SUBJECT")
    return f"{kind_name(kind)}:{subject}"


def mutes(table: Any) -> ConfigMutes:
    values = checked_table(table, dict.fromkeys(("kinds", "subjects", "findings"), texts))
    return ConfigMutes(
        tuple(map(kind_name, values.get("kinds", ()))),
        values.get("subjects", ()),
        tuple(map(_finding_id, values.get("findings", ()))),
    )


def is_limit(*keys: str) -> bool:
    """Say whether a dotted key names a limit, which may be called as a plain key is."""
    path = list(map(as_key, keys))
    return (
        len(path) == 3
        and path[0] == "limits"
        and path[1] in all_kinds()
        and path[2] in all_kinds()[path[1]].limits
    )


def limits(table: Any) -> dict[str, float]:
    """Return the limits of `[limits.KIND]` sections, by `kind.name`."""
    if not isinstance(table, dict):
        raise ValueError("must be a [section]")
    values: dict[str, float] = {}
    for written, section in table.items():
        kind = all_kinds()[kind_name(written)]
        chosen = checked(written, partial(_limits_of, kind), section)
        values |= {f"{kind.name}.{name}": value for name, value in chosen.items()}
    return values


def _limits_of(kind: Kind, table: Any) -> dict[str, Any]:
    if isinstance(table, dict) and (strange := [name for name in table if as_key(name) not in kind.limits]):
        known = f"; it has {', '.join(kind.limits) or 'none'}"
        raise BadKey(f"`{strange[0]}` is not one of its limits{suggestion(strange[0], kind.limits) or known}")
    return checked_table(table, {name: _limit(limit.unit) for name, limit in kind.limits.items()})


def _limit(unit: str) -> Check:
    low, high = _RANGES_BY_UNIT.get(unit, _ANY_RANGE)
    return duration(low, high, unit) if seconds_in_unit(unit) else number(low, high)
