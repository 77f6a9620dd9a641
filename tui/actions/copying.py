"""Actions that copy a command, a finding or a serial."""

from __future__ import annotations

from baytop.engine.findings.finding import Finding
from baytop.engine.state import State
from baytop.engine.text.pool_cards import cards_for
from baytop.engine.times import format_moment
from baytop.engine.units import printable
from baytop.tui.actions.action import Refused
from baytop.tui.actions.hosts import on_host
from baytop.tui.ui import Ui


def _selected_disk(ui: Ui) -> str:
    line = ui.line
    return line.disk if line else ui.scene.disk


def _has_chosen(ui: Ui) -> bool:
    """Say whether the user has chosen a line.

    The first screen always has a line marked, which counts as a choice only once the user has moved.
    """
    return bool(ui.navigation.zoomed or ui.scene.disk or (ui.line and ui.line.pool))


def _findings_meant(ui: Ui, state: State) -> list[Finding]:
    """Return the findings about what is selected, or with nothing chosen the one of the headline."""
    line, disk, active = ui.line, _selected_disk(ui), state.findings.active
    if line and line.finding:
        return [found for found in active if found.id == line.finding.id]
    if line and line.pool:
        return [found for found in active if found.subject == line.pool]
    return [found for found in active if disk in found.disks] or ([] if _has_chosen(ui) else list(active[:1]))


def selected_command(ui: Ui) -> str | None:
    """Return the command for what is selected. A live machine's is always the one that is right now."""
    state = ui.feed.newest if ui.feed.playback.live else ui.feed.state
    if not state.findings.active:
        return None
    line, findings = ui.line, _findings_meant(ui, state)
    commands = [found.command for found in findings]
    if line and line.pool:
        pools = [pool for pool in state.pools.all if pool.name == line.pool]
        commands += [card.command for pool in pools for card in cards_for(state, pool, 1)]
    elif line and line.finding:
        if findings and len(line.finding.disks) == 1:
            commands += _card_commands(state, line.disk)
    else:  # a disk's card knows when it must stay in, whatever else is said of it
        commands = _card_commands(state, _selected_disk(ui)) or commands
    return next(filter(None, commands), None)


def _card_commands(state: State, disk_id: str) -> list[str]:
    pools = [pool for pool in state.pools.all if disk_id in pool.disks]
    return [card.command for pool in pools for card in cards_for(state, pool) if card.disk == disk_id]


def copy_command(ui: Ui) -> None:
    command = selected_command(ui)
    if command is None:
        raise Refused("baytop has no command to suggest for what is selected")
    where = on_host(ui)
    steps = [printable(step) for step in command.split("\n")]
    what = steps[0] if len(steps) == 1 else f"{len(steps)} steps"
    ui.shell.copy("\n".join(steps), f"{what}{where and f', to run{where}'}")


def copy_serial(ui: Ui) -> None:
    disk = ui.feed.state.disks.get(_selected_disk(ui))
    if disk is None:
        raise Refused("select a disk first")
    if not disk.info.serial:
        raise Refused(f"{disk.title} tells no serial")
    ui.shell.copy(printable(disk.info.serial), f"{disk.info.serial}, the serial of {disk.title}")


def copy_finding(ui: Ui) -> None:
    line = ui.line
    found = (line and line.finding) or next(iter(_findings_meant(ui, ui.feed.state)), None)
    if found is None:
        raise Refused("there is no finding about what is selected")
    ui.shell.copy(_as_text(ui, found), f"with its evidence: {found.summary}")


def _as_text(ui: Ui, found: Finding) -> str:
    state = ui.feed.state
    ends = [format_moment(ui.feed.wall(time)) for time in (found.start, found.end) if time is not None]
    lines = [
        f"{found.severity}: {found.summary}",
        f"host: {state.host.name}",
        f"from: {' until '.join(ends)}",
    ]
    for disk in state.disks.all_of(found.disks):
        identity = (disk.title, disk.info.model, disk.info.serial and f"serial {disk.info.serial}")
        lines.append(f"disk: {', '.join(filter(None, identity))}")
    lines += [f"evidence: {line}" for line in found.evidence]
    lines += [f"try next: {found.dated_advice}"] if found.advice else []
    lines += f"command: {found.command}".split("\n") if found.command else []
    return "\n".join(map(printable, lines))
