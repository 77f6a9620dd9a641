"""Commands beside the least that Python takes for their job: sudo python -m benchmarks.floors [RECORDING ...]

A floor does only what no design could leave out, in the standard library, with no engine and no checks.
The CSV is of loop devices under load, which baytop and sysstat record side by side.
"""

import argparse
import csv
import io
import json
import os
import resource
import shutil
import struct
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

from baytop.stream.format.chunks import FRAME, HEADER_BYTES, KEYFRAME, SUMMARY, TOTALS
from benchmarks.cost import disk_options, wait_for_load
from benchmarks.loop_devices import fio_load, loop_devices
from tests.support.command import BAYTOP

_HEAD = struct.Struct(">4sIcId")
_ROUNDS = 3


def _seconds_of(work, *arguments):
    """The least CPU time of a few rounds, with that of children."""

    def used():
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    def once():
        before = used()
        work(*arguments)
        return used() - before

    return min(once() for _ in range(_ROUNDS))


def _output_of(*command):
    return subprocess.run(command, check=True, capture_output=True).stdout


def _checked_chunks(path):
    with open(path, "rb", buffering=1 << 20) as file:
        file.seek(HEADER_BYTES)
        while head := file.read(_HEAD.size):
            _, checksum, kind, length, _ = _HEAD.unpack(head)
            payload = file.read(length)
            assert zlib.crc32(payload, zlib.crc32(head[8:])) == checksum
            yield kind, payload


def _frame_texts(path):
    for kind, payload in _checked_chunks(path):
        if kind == KEYFRAME:
            stream = zlib.decompressobj(wbits=-15)
        if kind in (KEYFRAME, FRAME):
            yield stream.decompress(payload + b"\x00\x00\xff\xff")


def _unpack_minutes(path):
    for kind, payload in _checked_chunks(path):
        if kind == TOTALS:
            json.loads(zlib.decompress(payload).partition(b"\n")[0])
        elif kind == SUMMARY:
            zlib.decompress(payload)


def _unpack_frames(path):
    for _ in _frame_texts(path):
        pass


def _write_bare_rows(path):
    """Rates from the counters as they are stored, with no probes, resets or states."""
    for text in _frame_texts(path):
        for table in (table for kind, table in json.loads(text)["samples"] if kind == "disk_counters"):
            names = ("read_sectors", "write_sectors", "reads", "writes", "read_ms", "queue_ms", "busy_ms")
            count = len(table["reads"] or ())
            seconds = 1 + table["age_ms"] / 1e4
            columns = [[round(cell / seconds, 4) for cell in table[name] or [0] * count] for name in names]
            texts = [["2027-01-01T00:00:00.000+00:00", "loop10-0123abcd", "loop10", "", "", "ok"]] * count
            csv.writer(io.StringIO()).writerows(map(list.__add__, texts, map(list, zip(*columns))))


def _time_reports(path):
    start = _seconds_of(_output_of, sys.executable, "-c", "import baytop.engine.state")
    minutes, frames = _seconds_of(_unpack_minutes, path), _seconds_of(_unpack_frames, path)
    for flags, floor in ((), start + minutes), (("--short", "--redact"), start + minutes + frames):
        taken = _seconds_of(_output_of, *BAYTOP, "report", path, *flags)
        print(f"report {Path(path).name} {' '.join(flags)}: {taken:.2f} s; floor {floor:.2f} s", flush=True)


def _time_csv(disks, seconds):
    sadc = shutil.which("sadc", path="/usr/lib/sysstat:/usr/lib64/sa") or sys.exit("sysstat is not installed")
    with (
        loop_devices(disks, 1 << 30) as paths,
        fio_load(paths, "--rw=randrw", "--bs=4k", "--rate_iops=10", threads=True),
        tempfile.TemporaryDirectory() as folder,
    ):
        wait_for_load(paths)
        ours, theirs, os.environ["XDG_STATE_HOME"] = f"{folder}/ours", f"{folder}/theirs", folder
        with subprocess.Popen([sadc, "-S", "XDISK", "1", str(seconds), theirs]):
            _output_of(*BAYTOP, "record", ours, "--seconds", str(seconds), *disk_options(paths))
        export = (*BAYTOP, "export", ours, "--format", "csv")
        sadf = ("sadf", "-d", theirs, "--", "-d")
        rows, their_rows = (_output_of(*command).count(b"\n") for command in (export, sadf))
        start = _seconds_of(_output_of, *export, "--to", "+1s")
        for name, rate in (
            ("sadf", their_rows / _seconds_of(_output_of, *sadf)),
            ("export, less its start", rows / (_seconds_of(_output_of, *export) - start)),
            ("floor", rows / _seconds_of(_write_bare_rows, ours)),
        ):
            print(f"CSV, {name}: {rate:,.0f} rows a second", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", nargs="*", help="to report on, such as those of `commands --keep`")
    parser.add_argument("--disks", type=int, default=90)
    parser.add_argument("--seconds", type=int, default=300, help="to record for the CSV; 0 leaves it out")
    options = parser.parse_args()
    for path in options.recordings:
        _time_reports(path)
    if options.seconds:
        _time_csv(options.disks, options.seconds)


if __name__ == "__main__":
    main()
