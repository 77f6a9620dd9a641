"""What one minute came to. Summaries are a cache: the frames alone give the same."""

import json
import zlib
from array import array
from dataclasses import dataclass

from baytop.engine.findings.finding import Finding
from baytop.engine.history import Peaks
from baytop.engine.log import LogEntry
from baytop.engine.plain import from_plain, to_plain
from baytop.stream.chunks import SUMMARY, Chunk, Damage, unpack
from baytop.stream.codec import to_json


@dataclass(frozen=True)
class Summary:
    start: float
    end: float
    wall: float
    """The machine's clock at `end`."""
    peaks: Peaks
    log: tuple[LogEntry, ...] = ()
    """The entries that began or grew."""
    findings: tuple[Finding, ...] = ()
    """Those that held at some time in this minute."""

    def to_chunk(self) -> Chunk:
        peaks = {
            metric: {key: _three_digits(value) for key, value in values.items()}
            for metric, values in self.peaks.items()
        }
        plain = {"start": self.start, "wall": self.wall, "peaks": peaks}
        plain |= {"log": to_plain(self.log), "findings": to_plain(self.findings)}
        return Chunk(SUMMARY, self.end, zlib.compress(to_json(plain).encode()))

    @classmethod
    def from_chunk(cls, chunk: Chunk) -> "Summary":
        text = unpack(zlib.decompressobj(), chunk.payload)
        try:
            plain = json.loads(text)
            for values in plain["peaks"].values():
                if not sum(array("f", values.values())) < 1e30:
                    raise ValueError("a peak is out of range")
            return cls(
                from_plain(float, plain["start"]),
                chunk.time,
                from_plain(float, plain["wall"]),
                plain["peaks"],
                from_plain(tuple[LogEntry, ...], plain["log"]),
                from_plain(tuple[Finding, ...], plain["findings"]),
            )
        except (ValueError, TypeError, LookupError, OverflowError, AttributeError, RecursionError) as error:
            raise Damage(str(error)) from error


def _three_digits(value: float) -> float:
    rounded = float(f"{value:.3g}")
    return int(rounded) if rounded.is_integer() else rounded
