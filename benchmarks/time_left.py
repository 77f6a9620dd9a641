"""How often the time left of a scan holds the truth: python -m benchmarks.time_left RECORDING...

Only scans whose end was recorded are scored.
"""

import argparse
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from baytop.engine.state import State
from baytop.stream.playback.player import Player
from baytop.stream.recording.reader import Recording


class Score(NamedTuple):
    moments: int
    answered: float
    """The share of the moments at which there was a range."""
    held: float
    """The share of the ranges that held the true time left."""
    width: float
    """The median of a range's width over the true time left."""

    def __str__(self):
        return f"{self.moments:4} {self.answered:8.0%} {self.held:5.0%} {self.width:6.2f}"


@dataclass
class Watched:
    """One scan, and the range that was shown, or None, at each moment."""

    pool: str
    kind: str
    read_at: float = 0.0
    end: float = 0.0
    straight: dict = field(default_factory=dict)
    sought: dict = field(default_factory=dict)


def _running(state):
    return {
        (pool.name, progress.scan.kind): progress
        for pool in state.pools.all
        for progress in pool.scans
        if progress.scan.state == "running"
    }


def _true_end(state, scan):
    """ZFS notes the second. md notes nothing, so its end is put midway between two readings."""
    pool = state.pools.get(scan.pool)
    for progress in pool.scans if pool else ():
        if progress.scan.kind == scan.kind and progress.scan.ended:
            finished = progress.scan.state == "finished"
            return progress.scan.ended + 0.5 - state.wall + state.time if finished else None
    return (scan.read_at + state.time) / 2


def watch(path, seek_every=5):
    """Plays a recording straight through, and then seeks back to every few frames. Returns its scans."""
    state, going, scans = State(), {}, []
    with Recording(str(path)) as recording:
        for frame in recording.frames():
            state.apply(frame)
            running = _running(state)
            for key in going.keys() - running.keys():
                scan = going.pop(key)
                if end := _true_end(state, scan):
                    scan.end = end
                    scan.straight = {time: shown for time, shown in scan.straight.items() if time < end}
                    scans.append(scan)
            for key, progress in running.items():
                scan = going.setdefault(key, Watched(*key))
                scan.straight[state.time], scan.read_at = progress.eta_range, progress.read_at
        player = Player(recording)
        # Backwards, since a short step forwards would only play on.
        for time in sorted({time for scan in scans for time in scan.straight}, reverse=True)[::seek_every]:
            player.seek(time)
            running = _running(player.state)
            for scan in scans:
                if time in scan.straight:
                    progress = running.get((scan.pool, scan.kind))
                    scan.sought[time] = progress.eta_range if progress else None
    return scans


def score(scans, way):
    """Scores the ranges of `straight` play, or those that were `sought`."""
    moments = [(scan.end - time, shown) for scan in scans for time, shown in getattr(scan, way).items()]
    answers = [(truth, *shown) for truth, shown in moments if shown]
    if not answers:
        return Score(len(moments), 0.0, float("nan"), float("nan"))
    return Score(
        len(moments),
        len(answers) / len(moments),
        sum(low <= truth <= high for truth, low, high in answers) / len(answers),
        median((high - low) / truth for truth, low, high in answers),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", nargs="+")
    parser.add_argument("--seek-every", type=int, default=5, metavar="FRAMES")
    options = parser.parse_args()
    heads = "   n answered  held  width"
    print(f"{'':28}{'straight play':>26}  {'after a seek':>26}\n{'':28}{heads}  {heads}")
    everything = []
    for path in options.recordings:
        print(path)
        for scan in watch(path, options.seek_every):
            everything.append(scan)
            title = f"  {scan.pool} {scan.kind}, {scan.end - min(scan.straight, default=scan.end):.0f} s"
            print(f"{title:28}{score([scan], 'straight')}  {score([scan], 'sought')}")
    print(f"{'all':28}{score(everything, 'straight')}  {score(everything, 'sought')}")


if __name__ == "__main__":
    main()
