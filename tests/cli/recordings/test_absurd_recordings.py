"""Chunks with sound checksums can still say anything."""

import json
import os
import random
import zlib
from dataclasses import fields, is_dataclass
from typing import Literal, Union, get_args, get_origin, get_type_hints

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from baytop.cli.main import run
from baytop.engine.model.counters import columns_of
from baytop.engine.samples.base import Table
from baytop.engine.samples.kinds import SAMPLE_KINDS
from baytop.engine.series.metrics import HOST, LATENCY_MS
from baytop.engine.text.prometheus import render_metrics
from baytop.engine.times import format_moment
from baytop.stream.format.chunks import SUMMARY, Chunk, StreamError
from baytop.stream.format.summary import Summary
from baytop.stream.playback.recorded_host import ReplayFeed
from tests.support.recordings import segment_of, write_chunks
from tests.support.simulation import START

EXAMPLES = int(os.environ.get("BAYTOP_FUZZ_EXAMPLES", "20"))
NAMES = ["a", "b", "0", ""]
WORDS = [
    *NAMES * 8,
    "ONLINE",
    "DEGRADED",
    "FAULTED",
    "raidz2-0",
    "draid2:0d:0c:0s-0",
    "spare-1",
    "replacing-0",
]
WORDS += [
    "READ a",
    "a b",
    "zfs",
    "usb",
    "note",
    "usb_disconnect",
    "io_error",
    "9" * 5000,
    "²",
    "\ud800",
    "\x1b[2J",
]
NUMBERS = [0, 0, 1, 1, 2, 3, -1, -7, 60, 1000, 10**6, 2**32, 2**62, -(2**62)]
REALS = [*NUMBERS, 1e-320, -1e-9, 0.5, 1e23, -1e23, *(START + n for n in (-5, 0, 3, 9, 20))]


def absurd(hint, chance, depth=0):
    """JSON of the right shape for a type, with values that no collector would give."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Union:
        return absurd(chance.choice([*arguments, arguments[0], arguments[0]]), chance, depth)
    if origin is Literal:
        return chance.choice([*arguments * 4, "unheard of"])
    if origin is dict:
        return {chance.choice([*NAMES, LATENCY_MS]): absurd(arguments[1], chance) for _ in range(2)}
    if origin is tuple and arguments[-1] is Ellipsis:
        return [
            absurd(arguments[0], chance, depth + 1) for _ in range(chance.randrange(4) if depth < 4 else 0)
        ]
    if origin is tuple:
        return [absurd(argument, chance) for argument in arguments]
    if is_dataclass(hint) and issubclass(hint, Table):
        keys = chance.choice([NAMES, NAMES, NAMES, ["a", "a"], [], ["READ a", "a b"]])
        cells = {name: chance.choices(NUMBERS, k=len(keys)) for name in columns_of(hint)}
        return {"age_ms": chance.choice([0, 0, 0, *NUMBERS]), "keys": keys, **cells}
    if is_dataclass(hint):
        hints = get_type_hints(hint)
        return {field.name: absurd(hints[field.name], chance, depth) for field in fields(hint)}
    return chance.choice(
        {str: WORDS, int: NUMBERS, float: REALS, bool: [True, True, False], type(None): [None]}[hint]
    )


def absurd_chunks(seed):
    chance = random.Random(seed)
    kinds = chance.sample(sorted(SAMPLE_KINDS), chance.randrange(3, len(SAMPLE_KINDS)))
    chunks = []
    for start in (START, START + chance.choice([12, 12, 500, 1e9])):
        frames = [
            {
                "wall": chance.choice([0] * 9 + [-START, 9e10]),
                "samples": [[it, absurd(SAMPLE_KINDS[it], chance)] for it in kinds if chance.random() < 0.3],
            }
            for _ in range(12)
        ]
        summary = zlib.compress(json.dumps(absurd(Summary, chance)).encode())
        chunks += [
            *segment_of(frames, start),
            Chunk(SUMMARY, chance.choice([start + 11, START, 0.0]), summary),
        ]
    return chunks


def use_in_every_way(path):
    for form in ("text", "html", "json"):
        assert run(["report", path, "--format", form, *(["--redact"] if form == "json" else [])]) in (0, 1)
    assert run(["compare", path, path, "--format", "markdown"]) in (0, 1)
    for form in ("jsonl", "recording"):
        assert run(["export", path, "--format", form, "--from", "+2s"]) in (0, 1)
    try:
        feed = ReplayFeed(path)
    except StreamError:
        return
    for time in (START + 5, START + 1e10, START + 14):
        feed.seek(time)
        feed.poll()
        feed.series(LATENCY_MS, HOST, time - 100, time, 9)
        feed.start_seek(time + 2)
        while feed.playback.busy:
            feed.poll()
        feed.series(LATENCY_MS, "a", feed.playback.start, feed.playback.end, 9)
        format_moment(feed.wall(time))
        render_metrics(feed.state)
    feed.close()


@settings(max_examples=EXAMPLES)
@given(st.integers(0, 2**32))
def test_absurd_values_give_no_traceback(tmp_path, capsysbinary, seed):
    use_in_every_way(write_chunks(tmp_path / "absurd", absurd_chunks(seed)))
    capsysbinary.readouterr()


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["host", "probes", ""]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["wall", "samples", "keys", "name", "start", "peaks"]), inner)
    ),
    max_leaves=8,
)


@settings(max_examples=EXAMPLES)
@given(JSON, JSON)
def test_json_of_any_shape_gives_no_traceback(tmp_path, capsysbinary, whole, part):
    frames = [
        {"wall": 0, "samples": [[kind, part] for kind in SAMPLE_KINDS]},
        {"wall": 0, "samples": part},
        whole,
    ]
    summary = Chunk(SUMMARY, START + 2, zlib.compress(json.dumps(whole).encode()))
    use_in_every_way(write_chunks(tmp_path / "absurd", [*segment_of(frames), summary]))
    capsysbinary.readouterr()


@pytest.mark.parametrize("depth", [15, 300])
def test_an_absurdly_deep_pool_gives_no_traceback(tmp_path, capsysbinary, depth):
    vdev = {"name": "leaf"}
    for _ in range(depth):
        vdev = {"name": "mirror-0", "children": [vdev]}
    pools = {"family": "zfs", "pools": [{"name": "a", "state": "ONLINE", "source": "json", "root": vdev}]}
    use_in_every_way(
        write_chunks(tmp_path / "deep", segment_of([{"wall": 0, "samples": [["pools", pools]]}] * 4))
    )
