"""Has a disk run one of its own self-tests, and follows it to its end."""

from __future__ import annotations

import contextlib
import time
from dataclasses import replace

from baytop.collectors.programs.loose_json import load_object
from baytop.collectors.smart.self_tests import SelfTestStatus, parse_self_test_status
from baytop.controls.burn_in.bench import Bench, Stopped, failure_of
from baytop.controls.load.job import LoadError
from baytop.engine.burn_in.sheet import SelfTest
from baytop.engine.samples.smart_details import LoggedSelfTest
from baytop.engine.units import format_duration

_COMMAND_FAILED = 0b111  # of smartctl's exit status; the other bits are about the disk's health
_NOT_OPENED = 0b011
_TRIES = 2
_SHORTEST_PAUSE_S = 0.2
_LONGEST_PAUSE_S = 30.0
_TIME_TO_SHOW_S = 3.0
_LONGEST_SILENCE_S = 300.0
_OVERRUN_TIMES = 3.0
_OVERRUN_GRACE_S = 3600.0
_LONGEST_EXPECTED_S = {"short": 120.0, "long": 2 * 86400.0}


class SelfTestRun:
    """`name` is `short` or `long`."""

    def __init__(self, bench: Bench, name: str) -> None:
        self._bench, self._sheet, self._name = bench, bench.sheet, name

    def run(self) -> None:
        """Takes up a test that an earlier run has started. One that is interrupted is started again."""
        tests, name = self._sheet.self_tests, self._name
        try:
            if name in tests and tests[name].state == "running":
                tests[name] = self._follow(tests[name])
            for _ in range(_TRIES):
                if name in tests and tests[name].state in ("passed", "failed"):
                    return
                tests[name] = self._start()
                if tests[name].state == "running":
                    tests[name] = self._follow(tests[name])
                if tests[name].state == "unavailable" or self._has_overrun(tests[name].started):
                    return
        except Stopped as stopped:
            if name in tests and tests[name].state == "running" and stopped.stop.cause in ("asked", "guard"):
                self._abort()  # or it would go on heating the disk, with nothing to guard it
            raise

    def _start(self) -> SelfTest:
        began = time.time()
        while (status := self._status()).running:  # someone else's, which is not ours to abort
            if self._has_overrun(began, "long"):
                return SelfTest("interrupted", "an earlier one never ends", started=began)
            self._pause(began)
        if status.offered is False:
            nvme = self._sheet.disk.transport == "nvme"
            return SelfTest("unavailable", "it has none" + (", or smartctl is before 7.4" if nvme else ""))
        self._bench.pause()
        output = self._bench.smartctl("-t", self._name)
        if failure_of(output):
            return SelfTest("interrupted", "smartctl could not start it", started=time.time())
        if output.status & _COMMAND_FAILED:
            return SelfTest("unavailable", "it refused the command")
        return SelfTest("running", started=time.time(), log_before=status.log)

    def _follow(self, test: SelfTest) -> SelfTest:
        was_running, idle_since = False, time.monotonic()
        while True:
            status = self._status()
            if status.running:
                was_running, idle_since = True, time.monotonic()
                self._sheet.self_tests[self._name] = replace(test, done_percent=status.done_percent)
                if self._has_overrun(test.started):
                    self._abort()
                    words = f"it was still running after {format_duration(time.time() - test.started)}"
                    return SelfTest("interrupted", words, started=test.started)
            elif entry := self._entry_of(test, status) or (status.last if was_running else None):
                state = "interrupted" if entry.outcome == "running" else entry.outcome
                return SelfTest(state, entry.words, entry.sector, test.started)
            elif time.monotonic() - idle_since > _TIME_TO_SHOW_S:
                if was_running:
                    return SelfTest("interrupted", "it ended without a result", started=test.started)
                self._abort()  # in case it runs unseen
                return SelfTest("unavailable", "it tells neither progress nor a result")
            self._pause(test.started)

    def _entry_of(self, test: SelfTest, status: SelfTestStatus) -> LoggedSelfTest | None:
        """Finds the test in the log. smartd may have run another since, which is then above it."""
        log, before = status.log, test.log_before
        # Old entries fall off the end of a full log.
        added = next(count for count in range(len(log) + 1) if log[count:] == before[: len(log) - count])
        return next((entry for entry in log[:added] if entry.test == self._name), None)

    def _status(self) -> SelfTestStatus:
        began = time.time()
        while True:
            output = self._bench.smartctl("-i", "-c", "-l", "selftest", "-l", "xselftest")
            answer = load_object(output.stdout)
            if answer is not None and not output.status & _NOT_OPENED:
                status = parse_self_test_status(answer)
                self._sheet.expected_s = self._sheet.expected_s | status.expected_s
                return status
            if time.time() - began > _LONGEST_SILENCE_S:
                raise LoadError("it has stopped answering smartctl")
            self._pause(began)

    def _has_overrun(self, started: float, name: str | None = None) -> bool:
        name = name or self._name
        expected_s = self._sheet.expected_s.get(name, _LONGEST_EXPECTED_S[name])
        return time.time() - started > _OVERRUN_TIMES * expected_s + _OVERRUN_GRACE_S

    def _pause(self, started: float) -> None:
        self._bench.pause(min(_LONGEST_PAUSE_S, max(_SHORTEST_PAUSE_S, (time.time() - started) / 10)))

    def _abort(self) -> None:
        with contextlib.suppress(OSError, LoadError, Stopped):
            self._bench.smartctl("-X")
