"""How soon the screen comes up and answers its keys. `cost` runs it under its load."""

import subprocess
import time
from statistics import median

from tests.support.command import BAYTOP
from tests.support.terminal import Terminal
from tests.support.waiting import wait_for

_VIEW_KEYS = {
    "2": "Throughput",
    "5": "CPU",
    "7": "Bays",
    "8": "Timeline",
    "9": "Findings",
    "1": "Latency",
    "?": "Help",
    " ": "PAUSED",
}
_END = "\x1b[F"
_LEFT = "\x1b[D"
_TRAVEL_KEYS = [*"[[]{}[", "8", _LEFT, _LEFT, "8"]
_LONGEST_WARM_UP = 119
"""Seconds into a recording at which a seek has most to replay."""


def _seconds_until(terminal, words, since):
    began = time.perf_counter()
    while words.encode() not in terminal.output[since:]:
        assert time.perf_counter() - began < 30, f"{words} never appeared"
        time.sleep(0.001)
    return time.perf_counter() - began


def _first_and_last_output(terminal, key, quiet):
    """A paused replay sends nothing of its own accord."""
    began, size, moments = time.perf_counter(), len(terminal.output), []
    terminal.type(key)
    while not moments or time.perf_counter() - began < moments[-1] + quiet:
        assert time.perf_counter() - began < 30, f"{key!r} was never answered"
        if len(terminal.output) > size:
            size = len(terminal.output)
            moments.append(time.perf_counter() - began)
        time.sleep(0.001)
    return moments[0], moments[-1]


def _milliseconds(seconds):
    return f"{1000 * median(seconds):.0f} ms, at worst {1000 * max(seconds):.0f} ms"


def first_screen(command, environment):
    starts = []
    for _ in range(7):
        with Terminal(command, env=environment, emulate=False) as terminal:
            starts.append(_seconds_until(terminal, "loop", 0))
    return f"first screen {_milliseconds(starts)}"


def live_keys(command, environment):
    answers = []
    for _ in range(7):
        with Terminal(command, env=environment, emulate=False) as terminal:
            wait_for(lambda: b" ms" in terminal.output)
            for key, title in _VIEW_KEYS.items():
                time.sleep(0.3)
                since = len(terminal.output)
                terminal.type(key)
                answers.append(_seconds_until(terminal, title, since))
    return f"a key {_milliseconds(answers)}"


def travel_keys(disk_options, folder, environment):
    path, timings = f"{folder}/travel.baytop", []
    record = [*BAYTOP, "record", path, "--seconds", str(_LONGEST_WARM_UP), *disk_options]
    subprocess.run(record, check=True, capture_output=True)
    quiet = 0.5 + len(disk_options) / 1000
    with Terminal([*BAYTOP, "replay", path], env=environment, emulate=False) as terminal:
        _seconds_until(terminal, "loop", 0)
        for _ in range(5):
            _first_and_last_output(terminal, _END, quiet)
            timings += [_first_and_last_output(terminal, key, quiet) for key in _TRAVEL_KEYS]
    answers, figures = zip(*timings)
    return f"a key that moves in time {_milliseconds(answers)}; its figures {_milliseconds(figures)}"
