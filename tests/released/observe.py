"""Observes what users rely on, as flat tables of path and value.

expected.json.xz holds what these functions returned on commit 3b6ab38. It is never regenerated:
a result that was wrong gets a row in corrections.py.
"""

import argparse
import json
import re
import zlib
from collections import Counter
from dataclasses import MISSING, fields, is_dataclass
from pathlib import Path
from typing import get_args, get_type_hints

from baytop.cli.arguments import build_parser
from baytop.cli.main import run
from baytop.engine.samples.kinds import SAMPLE_KINDS
from baytop.engine.state import State
from baytop.engine.text.prometheus import render_metrics
from baytop.stream.format.chunks import FRAME, HEADER_BYTES, KEYFRAME, ChunkSplitter
from baytop.stream.format.codec import SegmentDecoder, SegmentEncoder
from baytop.stream.recording.reader import Recording

FOLDER = Path(__file__).parent
RECORDINGS = ("hang", "nfs", "rebuild", "smr", "usb-crash", "stand-in")
_NAMED_BY = {
    "findings": ("kind", "disks"),
    "events": ("source", "message"),
    "advice": ("text",),
    "disks": ("id",),
    "scans": ("kind",),
    "ping": ("target",),
    "bays": ("enclosure", "name"),
}
_MAY_GAIN_LINES = ("evidence", "verdict")


def recording_path(name):
    return str(FOLDER / "recordings" / f"{name}.baytop")


def flatten(value, path=""):
    """Yield each leaf with its path. Objects in a list go by name, so that new ones may come between them."""
    key = path.rpartition("/")[2]
    if isinstance(value, dict):
        yield path, "object"
        for name, item in value.items():
            yield from flatten(item, f"{path}/{name}")
    elif isinstance(value, list) and key in _MAY_GAIN_LINES:
        yield from ((f"{path}/{line}", "line") for line in value)
    elif isinstance(value, list) and all(isinstance(item, dict) for item in value):
        yield path, "list"
        seen = Counter()
        for item in value:
            parts = [item.get(part, "") for part in _NAMED_BY.get(key, ("name",))]
            name = " ".join(",".join(part) if isinstance(part, list) else str(part) for part in parts).strip()
            seen[name] += 1
            yield from flatten(item, f"{path}/{name}#{seen[name]}")
    else:
        yield path, value


def report(name, scratch):
    output = scratch / f"{name}.json"
    assert run(["report", recording_path(name), "--format", "json", "-o", str(output)]) == 0
    return dict(flatten(json.loads(output.read_text()), f"{name}/report"))


def metrics(name):
    return metrics_of(recording_path(name), name)


def metrics_of(path, name):
    """Return the metrics half way through a recording, when its scans run, and at its end."""
    with Recording(str(path)) as recording:
        frames = list(recording.frames())
    state, table = State(), {}
    moments = {len(frames) // 2: "middle", len(frames): "end"}
    for count, frame in enumerate(frames, 1):
        state.apply(frame)
        if count in moments:
            table |= parse_metrics(render_metrics(state), f"{name}/metrics/{moments[count]}")
    return table


def parse_metrics(text, path):
    types = {f"{path}/{name}/type": kind for name, kind in re.findall(r"^# TYPE (\S+) (\S+)$", text, re.M)}
    series = (line.rpartition(" ") for line in text.splitlines() if not line.startswith("#"))
    return types | {f"{path}/{name}": float(value) for name, _, value in series}


def stored_and_encoded_frames(name):
    """Yield each frame's JSON as the file has it, and as it is after being decoded and encoded again."""
    data = Path(recording_path(name)).read_bytes()[HEADER_BYTES:]
    for chunk, *_ in ChunkSplitter().feed(data, at_end=True):
        if chunk.type == KEYFRAME:
            decoder, encoder = SegmentDecoder(), SegmentEncoder()
            inflaters = [zlib.decompressobj(wbits=-15) for _ in range(2)]
        if chunk.type in (KEYFRAME, FRAME):
            payloads = (chunk.payload, encoder.encode(decoder.decode(chunk.time, chunk.payload)))
            yield [
                json.loads(inflater.decompress(payload + b"\0\0\xff\xff"))
                for inflater, payload in zip(inflaters, payloads)
            ]


def sample_fields():
    """Return each field's default. Recordings leave defaults out, so a changed one would change them."""
    return dict(row for name, kind in SAMPLE_KINDS.items() for row in _fields(kind, f"samples/{name}", ()))


def _fields(hint, path, above):
    if is_dataclass(hint) and hint not in above:
        hints = get_type_hints(hint)
        for field in fields(hint):
            default = field.default if field.default_factory is MISSING else field.default_factory()
            shown = "object" if is_dataclass(default) else repr(default)
            yield f"{path}/{field.name}", "required" if default is MISSING else shown
            yield from _fields(hints[field.name], f"{path}/{field.name}", (*above, hint))
    for argument in get_args(hint):
        yield from _fields(argument, path, above)


def flags(parser=None, path="flags"):
    """Return each command's flags and arguments, how many values they take, and their choices."""
    parser, table, position = parser or build_parser(), {}, 0
    for action in parser._actions:
        position += not action.option_strings
        for name in action.option_strings or [f"argument {position}"]:
            table[f"{path}/{name}"] = {None: "one value", 0: "switch"}.get(action.nargs, action.nargs)
            table |= {f"{path}/{name}/{choice}": "choice" for choice in action.choices or ()}
        if isinstance(action, argparse._SubParsersAction):
            for name, command in action.choices.items():
                table |= flags(command, f"{path}/{name}")
    return table
