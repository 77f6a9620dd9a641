from dataclasses import fields, is_dataclass
from typing import Literal, Union, get_args, get_origin, get_type_hints

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from baytop.engine.protocol.serialize import ShapeError, from_plain, to_plain
from baytop.engine.samples.base import UNKNOWN, Frame, Table
from baytop.engine.samples.hardware import Smart
from baytop.engine.samples.kinds import SAMPLE_KINDS
from baytop.engine.samples.network import InterfaceCounters
from baytop.engine.samples.session import Event, HostInfo
from baytop.stream.format.chunks import FRAME, KEYFRAME, SUMMARY, TOTALS
from baytop.stream.format.codec import SegmentDecoder, SegmentEncoder
from tests.support.recordings import chunks_of, night, read_frames, segment_of, write_recording
from tests.support.simulation import START

RECORD_KINDS = [kind for kind in SAMPLE_KINDS.values() if not issubclass(kind, Table)]


def values_of(hint, scalars, depth=0):
    """Any value of a sample's field, made from a strategy for each scalar type."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Union:
        return st.one_of([values_of(argument, scalars, depth) for argument in arguments])
    if origin is Literal:
        return st.sampled_from(arguments)
    if origin is dict:
        return st.dictionaries(scalars[str], values_of(arguments[1], scalars), max_size=2)
    if origin is tuple and arguments[-1] is Ellipsis:
        if depth > 3:
            return st.just(())
        return st.lists(values_of(arguments[0], scalars, depth + 1), max_size=2).map(tuple)
    if origin is tuple:
        return st.tuples(*(values_of(argument, scalars) for argument in arguments))
    if is_dataclass(hint):
        hints = get_type_hints(hint)
        return st.builds(hint, **{it.name: values_of(hints[it.name], scalars, depth) for it in fields(hint)})
    return {type(None): st.none(), bool: st.booleans(), **scalars}[hint]


def round_trip(frames):
    encoder, decoder = SegmentEncoder(), SegmentDecoder()
    return [decoder.decode(frame.time, encoder.encode(frame)) for frame in frames]


def decode(*documents):
    decoder = SegmentDecoder()
    return [decoder.decode(chunk.time, chunk.payload).samples for chunk in segment_of(documents)], decoder


@pytest.mark.parametrize("kind", RECORD_KINDS, ids=lambda kind: kind.kind)
@settings(max_examples=8)
@given(data=st.data())
def test_every_kind_of_sample_comes_back_the_same(kind, data):
    scalars = {str: st.text(max_size=5), int: st.integers(-(2**64), 2**64), float: st.floats(-1e20, 1e20)}
    frame = Frame(START, START + 0.25, [data.draw(values_of(kind, scalars))])
    assert round_trip([frame]) == [frame]


@given(st.lists(st.dictionaries(st.sampled_from("abc"), st.tuples(*[st.integers(-1, 2**62)] * 3))))
def test_tables_come_back_through_resets_wraps_and_changing_keys(readings):
    frames = [
        Frame(START + n, START + n, [InterfaceCounters.from_rows(START + n - 0.004, rows)])
        for n, rows in enumerate(readings)
    ]
    assert round_trip(frames) == frames


def test_a_recording_gives_back_its_frames(tmp_path):
    frames = night(200)
    assert read_frames(write_recording(tmp_path / "night", frames)) == frames


def test_each_minute_is_a_keyframe_then_frames_then_totals_and_a_summary():
    kinds = b"".join(chunk.type for chunk in chunks_of(night(131)))
    assert kinds == (KEYFRAME + FRAME * 60 + TOTALS + SUMMARY) * 2 + KEYFRAME + FRAME * 10 + TOTALS + SUMMARY


def test_unknown_kinds_fields_and_columns_are_skipped():
    table = {"age_ms": 0, "keys": ["eth0"], "received_bytes": [7], "sent_bytes": 0, "photons": [1]}
    samples = [["tachyons", {"x": 1}], ["host", {"name": "nas", "mood": [{}]}], ["interface_counters", table]]
    (decoded,), decoder = decode({"wall": 0, "samples": samples, "weather": "fine"})
    assert decoded == [HostInfo("nas"), InterfaceCounters(START, ("eth0",), [7], [0], [UNKNOWN])]
    assert decoder.left_out == 0


def test_a_bad_fact_costs_only_itself_although_every_keyframe_restates_it(tmp_path):
    frames = night(130, None, Smart("id0", trip_c=float("nan")))
    read = read_frames(write_recording(tmp_path / "night", frames))
    assert read[1:] == frames[1:]
    assert read[0].samples == [sample for sample in frames[0].samples if not isinstance(sample, Smart)]


def test_differences_are_not_added_to_the_wrong_reading():
    def counters(**cells):
        return {"wall": 0, "samples": [["interface_counters", {"age_ms": 0, **cells}]]}

    decoded, decoder = decode(
        counters(keys=["a"], sent_bytes=[5]), counters(sent_bytes=[1, 2]), counters(sent_bytes=[1])
    )
    assert [len(samples) for samples in decoded] == [1, 0, 0]
    assert decoder.left_out == 2


def test_defaults_are_left_out():
    assert to_plain(Event(1.0, "note", "hello")) == {"time": 1.0, "source": "note", "message": "hello"}


@pytest.mark.parametrize(
    "data",
    [[], {}, {"name": 1}, {"name": None}, {"name": "a", "interval": "1"}, {"name": "a", "privileged": 1}],
)
def test_data_of_the_wrong_shape_is_refused(data):
    with pytest.raises(ShapeError):
        from_plain(HostInfo, data)
