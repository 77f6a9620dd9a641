"""The two lines at the top of the screen and the one at the bottom."""

from baytop.engine.feed import Feed
from baytop.engine.model.pools.time_left import format_range
from baytop.engine.text.headline import headline
from baytop.engine.text.scans import format_progress
from baytop.engine.times import format_clock, format_moment
from baytop.engine.units import format_duration
from baytop.tui.rows import LEVEL_MARKS, LEVEL_STYLES, Row, Span, fit, joined, spread, width_of, wrapped

POOL_STYLES = {
    "ONLINE": "good",
    "DEGRADED": "bold warning",
    "AVAIL": "dim",
    "INUSE": "accent",
    "OFFLINE": "warning",
}


def pool_style(state: str) -> str:
    return POOL_STYLES.get(state, "bold critical")


def _mode(feed: Feed, width: int) -> list[Span]:
    playback, state = feed.playback, feed.state
    behind = format_duration(playback.end - playback.playhead)
    on_its_way = "…" if playback.playhead != state.time else ""
    if not playback.live:
        where = f"{format_duration(playback.playhead - playback.start)} of {format_duration(playback.end - playback.start)}"
        end = "at the end" if playback.finished else "following"
        how = "paused" if playback.paused else end if playback.following else f"{playback.speed:g}x"
        return [
            (" REPLAY ", "bold reverse accent"),
            (how + (f", {where}" if width >= 72 else "") + on_its_way, "accent"),
            (playback.title, "dim"),
        ]
    spans = []
    if not playback.following:
        spans += [
            (" PAUSED " if playback.paused else f" {playback.speed:g}x ", "bold reverse warning"),
            (f"{behind} ago{on_its_way}", "warning"),
        ]
    recording, now = feed.recording, feed.newest
    if recording.path:
        text = (
            "● rec FAILING"
            if recording.problem
            else f"● rec {format_duration(max(0.0, now.time - recording.started))}"
        )
        spans.append((text, "bold critical" if recording.problem else "critical"))
    if now.stress.state == "running":
        spans.append((" STRESS ", "bold reverse warning"))
    if lit := sum(place.lit for place in now.bays.places):
        spans.append((f"◉ {lit} lit", "bold led"))
    return [*spans, ("read-only" * state.host.read_only, "dim")]


def top_rows(feed: Feed, width: int, most_lines: int) -> list[Row]:
    state, playback = feed.state, feed.playback
    wall = state.wall if playback.playhead == state.time else feed.wall(playback.playhead)
    clock = format_clock(wall) if playback.live or width < 110 else format_moment(wall)
    left = joined(
        [
            (" baytop", "bold accent"),
            (state.host.name, "bold text"),
            (clock * bool(state.frames), "text"),
            *_mode(feed, width),
        ],
        width,
    )
    right: Row = []
    for pool in sorted(state.pools.all, key=lambda pool: (pool.state == "ONLINE", not pool.active_scans))[:1]:
        if pool.state != "ONLINE" or pool.active_scans:
            parts = [(f"{pool.name} {pool.state}", pool_style(pool.state))]
            for progress in pool.active_scans[:1]:
                parts.append((f"{progress.title} {format_progress(progress.percent)}", "text"))
                if seconds := progress.eta_range:
                    parts.append((f"{format_range(seconds)} left", "text"))
            right = [*joined(parts, width - width_of(left) - 3), (" ", "text")]
    level, text = headline(state)
    if level == "ok" and playback.live and not playback.following and (active := feed.newest.findings.active):
        level, text = "info", f"all was well at this moment. Now (End): {active[0].summary}"
    if playback.problem and (playback.live or level == "ok"):
        level, text = "critical" if playback.live else "warning", playback.problem
    style = LEVEL_STYLES[level]
    lines = wrapped(
        text, f"bold {style}" if level != "ok" else style, width, (f" {LEVEL_MARKS[level]} ", style)
    )
    if len(lines) > most_lines:
        lines[most_lines - 1].append((" " + lines[most_lines][1][0], lines[0][1][1]))
    return [fit(row, width) for row in (spread(left, right, width), *lines[:most_lines])]


def hint_row(hints: str, width: int) -> Row:
    """`key what, key what`. The last two always stay, and the others give way from the right."""
    pairs = [hint.partition(" ")[::2] for hint in hints.split(", ")]
    while len(pairs) > 2 and sum(len(key) + len(what) + 3 for key, what in pairs) > width + 1:
        del pairs[-3]
    return fit([span for key, what in pairs for span in ((f" {key}", "accent"), (f" {what} ", "dim"))], width)
