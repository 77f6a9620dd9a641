"""The keys, and how to read the screen."""

from collections.abc import Iterator

from baytop.tui.charts import heat_legend
from baytop.tui.rows import Row, fit, heading, wrapped
from baytop.tui.view import Line, View

KEYS = {
    "Look": {
        "1 to 6": "fill the screen with a pane",
        "7 8 9 0": "bays, timeline, findings, stress run",
        "Esc": "go back",
        "Tab ↑ ↓": "move between panes and rows (also j k, PgUp PgDn)",
        "Enter": "open the disk, pool, event or finding",
        "d": "details of the selected disk",
        "u": "who is using the selected disk or pool",
        "/ s g": "filter, sort, group",
        "+ -": "more or less time in the graphs",
        "h": "in 1: heat map of all disks",
        "t ? q": "theme, help, quit",
    },
    "Act": {
        "l L": "toggle this bay's locate LED; all off",
        "f": "in a disk's details: its fault LED",
        "x X": "start a stress run; stop it",
        "p": "choose what to ping",
        "r": "record, the last hour included; stop",
        "M": "in 9: mute this finding, or unmute it",
        "m": "mark this moment with a note",
    },
    "Travel": {
        "Space": "pause or play",
        "[ ] { }": "step by a sample, by a minute",
        "< >": "play slower, faster",
        "n N": "next, previous finding",
        "G Home End": "go to a time, the start, the latest",
    },
    "Read": {
        "top line": "what matters most; 9 has its evidence",
        "latency": "one uncached 4 KiB read a second; p50, p99 and max are of the last 60",
        "--": "not known, which is never shown as 0",
        "■ ▲ ✖ □ ◉": "ok, slow, hung or failed, gone, LED lit",
        "resting": "idle, so not probed: it may spin down",
    },
}


def _section(name: str, width: int) -> Iterator[Row]:
    yield heading(name, width)
    for keys, what in KEYS[name].items():
        yield from wrapped(what, "text", width, (f"{keys:12}", "accent"))
    yield []


class HelpView(View):
    title = "Help"

    def draw(self, width: int, height: int) -> list[Row]:
        if width < 104:
            rows = [row for name in KEYS for row in _section(name, width)]
        else:
            half = min(64, width // 2 - 2)
            left, right = (
                [row for name in names for row in _section(name, half)]
                for names in (("Look", "Act"), ("Travel", "Read"))
            )
            right += [Row()] * (len(left) - len(right))
            rows = [
                [*fit(one, half + 3), *other]
                for one, other in zip(left + [Row()] * (len(right) - len(left)), right)
            ]
        return self.scrolled_rows(map(Line, [*rows, heat_legend()]), width, height)
