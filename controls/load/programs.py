"""Loads that fio and iperf3 make."""

from __future__ import annotations

import re
import sys
from dataclasses import replace
from typing import Any

from baytop.collectors.errors import Unavailable
from baytop.collectors.programs.loose_json import integer, items, load_object
from baytop.collectors.programs.running import Programs
from baytop.controls.load.job import Job, Load, LoadError, Phase
from baytop.controls.load.scratch import Scratch
from baytop.engine.samples.stress import StressRow

_FIO_OPTIONS = {
    "randread": ("--rw=randread", "--bs=4k"),
    "randwrite": ("--rw=randwrite", "--bs=4k"),
    "syncwrite": ("--rw=write", "--bs=4k", "--sync=1"),
    "read": ("--rw=read", "--bs=4M"),
    "write": ("--rw=write", "--bs=4M"),
    "mixed": ("--rw=randrw", "--rwmixread=70", "--bs=4k"),
}
_IPERF_INTERVAL = re.compile(
    r"\[( *\d+|SUM)\] +([0-9]{1,9}\.[0-9]+)-([0-9]{1,9}\.[0-9]+) +sec .*? ([0-9]{1,15}) Kbits/sec(.*)"
)


class _ProgramLoad(Load):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._programs = Programs()
        self._rows: tuple[StressRow, ...] = ()
        self._error_line: str | None = None

    def rows(self) -> tuple[StressRow, ...]:
        return self._rows

    def clean_up(self) -> None:
        self._programs.stop_all()

    def _run_program(self, program: str, *arguments: str) -> None:
        try:
            status = self._programs.follow(program, *arguments, on_line=self._take).wait()
        except Unavailable as lack:
            raise LoadError(str(lack)) from lack
        if status or not self._rows:
            raise LoadError(f"{program} failed: {self._error_line or f'exit status {status}'}")

    def _take(self, line: str) -> None:
        raise NotImplementedError


class Fio(_ProgramLoad):
    phase = Phase("making_files", "making the files")
    _scratch: Scratch | None = None
    _document: list[str] | None = None

    def run(self) -> None:
        plan = self.job.plan
        self._scratch = scratch = Scratch(self.job)
        queued = sys.platform == "linux" and plan.preset not in ("read", "write", "syncwrite")
        self._run_program(
            "fio",
            "--name=baytop",
            "--thread",  # its forked workers would outlive a kill
            "--directory=" + scratch.path.replace("\\", "\\\\").replace(":", "\\:"),
            "--filename_format=stream-$jobnum",
            *_FIO_OPTIONS[plan.preset],
            *(("--ioengine=libaio", "--iodepth=16") if queued else ("--ioengine=psync",)),
            f"--direct={int(scratch.allows_direct_io())}",
            f"--numjobs={plan.streams}",
            f"--size={plan.size_bytes // plan.streams >> 22 << 22}",
            f"--runtime={round(plan.seconds * 1000)}ms",
            "--time_based",
            "--refill_buffers",
            "--group_reporting",
            "--output-format=json",
            "--status-interval=1",
        )

    def clean_up(self) -> None:
        super().clean_up()
        self._programs.survivors(0.5)
        if self._scratch:
            self._scratch.remove()

    def _take(self, line: str) -> None:
        if line == "{":
            self._document = []
        if self._document is None:
            if not self._error_line and not line.startswith("note:"):
                self._error_line = line.strip()
            return
        self._document.append(line)
        if line == "}":
            rows, self._document = parse_fio(load_object("".join(self._document))), None
            self._rows = tuple(_with_recent_rate(row, self._rows) for row in rows)
            self.phase = Phase() if rows else self.phase


def parse_fio(document: Any) -> list[StressRow]:
    job = next(iter(items(document, "jobs")), None)  # they are reported as one group
    return [_fio_row(job, side) for side in ("read", "write") if integer(job, side, "io_bytes")]


def _fio_row(job: Any, side: str) -> StressRow:
    def latency_ms(*keys: str) -> float | None:
        nanoseconds = integer(job, side, "clat_ns", *keys)
        return nanoseconds / 1e6 if nanoseconds else None

    return StressRow(
        f"fio {side}s",
        transferred_bytes=integer(job, side, "io_bytes") or 0,
        operations=integer(job, side, "total_ios") or 0,
        seconds=(integer(job, side, "runtime") or 0) / 1000,
        errors=1 if integer(job, "error") else 0,
        p50_ms=latency_ms("percentile", "50.000000"),
        p99_ms=latency_ms("percentile", "99.000000"),
        max_ms=latency_ms("max"),
    )


def _with_recent_rate(row: StressRow, earlier: tuple[StressRow, ...]) -> StressRow:
    last = next((before for before in earlier if before.name == row.name), StressRow(""))
    seconds = row.seconds - last.seconds
    return replace(
        row,
        bytes_per_s_now=(row.transferred_bytes - last.transferred_bytes) / seconds if seconds > 0 else None,
    )


class Iperf(_ProgramLoad):
    def run(self) -> None:
        plan = self.job.plan
        self._run_program(
            "iperf3",
            *("--client", plan.server, "--port", str(plan.port), "--parallel", str(plan.streams)),
            *("--time", str(max(1, round(plan.seconds))), "--connect-timeout", "5000"),
            *("--format", "k", "--forceflush"),
        )

    def _take(self, line: str) -> None:
        match = _IPERF_INTERVAL.match(line)
        if match is None:
            self._error_line = line.removeprefix("iperf3: ") if "error" in line else self._error_line
            if "Connection refused" in line:
                self._error_line = f"{self._error_line}; start `iperf3 -s` on the server"
        elif (match[1] == "SUM") == (self.job.plan.streams > 1) and "sender" not in match[5]:
            seconds, rate = float(match[3]) - float(match[2]), int(match[4]) * 125
            last = StressRow("") if "receiver" in match[5] or not self._rows else self._rows[0]
            transferred = last.transferred_bytes + round(rate * seconds)
            self._rows = (
                StressRow(f"to {self.job.plan.server}", "", transferred, 0, last.seconds + seconds, 0, rate),
            )
