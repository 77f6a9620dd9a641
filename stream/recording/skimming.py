"""Finds the few frames of a recording that bring a new string, without parsing the others."""

import contextlib
from collections.abc import Callable, Iterator

from baytop.engine.samples.base import Frame
from baytop.stream.format.chunks import Damage
from baytop.stream.format.codec import SegmentDecoder
from baytop.stream.recording.reader import Recording

_MOST_REMEMBERED = 200_000


def frames_with_new_strings(recording: Recording, on_progress: Callable[[float], None]) -> Iterator[Frame]:
    """The figures in their tables mean nothing, since those are differences from frames that were skipped."""
    seen: set[tuple[bytes, bytes, bytes]] = set()
    wholes: set[int] = set()  # most frames have just the strings of an earlier one, which is quicker to see
    for done, segment in enumerate(recording.segments):
        on_progress(done / len(recording.segments))
        decoder = SegmentDecoder()
        if len(seen) + len(wholes) > _MOST_REMEMBERED:
            seen, wholes = set(), set()
        with contextlib.suppress(Damage):
            for chunk in segment.chunks():
                text = decoder.inflate(chunk.payload)
                strings = _strings_in(text)
                if (whole := hash(b'"'.join(strings))) in wholes:
                    continue
                wholes.add(whole)
                # A string is taken with its key and what came before that: a program's `name` is not a guest's.
                if not seen.issuperset(zip(strings, strings[1:], strings[2:])):
                    frame = decoder.parse(chunk.time, text)
                    seen.update(zip(strings, strings[1:], strings[2:]))
                    yield frame


def _strings_in(text: bytes) -> list[bytes]:
    if b"\\" in text:
        text = text.replace(b"\\\\", b"\\u005c").replace(b'\\"', b"\\u0022")
    return text.split(b'"')[1::2]
