import random
from dataclasses import replace

import pytest

from baytop.engine.model.pools.progress import Progress
from baytop.engine.samples.pools import Scan, Vdev
from baytop.engine.text.scans import describe_ended, describe_finish, describe_reported, format_progress

M, G, T = 1 << 20, 1 << 30, 1 << 40
RESILVER = Scan("tank", "resilver", "running", started=1.0, total=100 * G, issued=0)


class Run:
    """A scan that is read every two seconds."""

    def __init__(self, scan=RESILVER, shown=None, vdev=None):
        self.scan, self.time, self.done, self.vdev = scan, 0.0, 0.0, vdev
        self.progress = Progress(scan)
        self._shown = shown or (lambda done: {"issued": int(done)})

    def go(self, seconds, rate, noise=0.0):
        chance = random.Random(1)
        for _ in range(seconds // 2):
            self.time += 2
            self.done += 2 * rate * chance.uniform(1 - noise, 1 + noise)
            self.progress.take(replace(self.scan, **self._shown(self.done)), self.vdev, self.time)
        return self.progress

    @property
    def outlook(self):
        return self.progress.outlook(self.time)


def printed(total):
    """As the text has it: three digits, and a percentage with two decimals."""
    return lambda done: {
        "issued": int(float(f"{done / T:.3g}") * T),
        "reported_percent": round(100 * done / total, 2),
    }


def test_it_estimates_before_it_promises():
    run = Run()
    assert (run.go(4, 100 * M).eta_s, run.outlook) == (None, "estimating")
    progress = run.go(20, 100 * M)
    assert (progress.bytes_per_s, progress.eta_s) == pytest.approx((100 * M, 1000))
    assert run.outlook == "12 min to 23 min left"


def test_the_rate_is_steady_through_noise_and_follows_a_lasting_change():
    run = Run()
    assert run.go(120, 100 * M, noise=0.9).bytes_per_s == pytest.approx(100 * M, rel=0.2)
    progress = run.go(60, 50 * M)
    assert progress.eta_s == pytest.approx((100 * G - run.done) / (50 * M), rel=0.01)
    assert progress.eta_range[0] < progress.eta_s < progress.eta_range[1]


def test_it_stays_under_100_until_it_ends():
    run = Run()
    assert (run.go(30, 5 * G).percent, run.outlook, run.progress.eta_s) == (99.9, "finishing", None)
    run.progress.take(replace(RESILVER, state="finished"), None, 40)
    assert run.progress.percent == 100


def test_a_stall_has_a_length_and_no_eta():
    run = Run()
    run.go(60, 100 * M)
    progress = run.go(240, 0)
    assert (run.outlook, progress.eta_s, progress.bytes_per_s) == ("stalled for 4 min", None, 0)
    assert run.go(60, 100 * M).bytes_per_s == pytest.approx(100 * M)


def test_scanning_metadata_is_no_stall():
    run = Run(shown=lambda done: {"scanned": int(done)})
    assert (run.go(120, G // 2).percent, run.outlook) == (0, "estimating")


def test_a_new_starting_time_is_a_restart():
    run = Run()
    run.go(60, 100 * M)
    run.scan, run.done = replace(RESILVER, started=2.0), 0
    assert run.go(2, 100 * M).percent < 1 and run.outlook == "restarted, estimating"
    run.go(200, 100 * M)
    assert "restarted" not in run.outlook


@pytest.mark.parametrize("counter", ["issued", "scanned"], ids=["md", "zfs"])
def test_a_rebuild_starts_over_without_a_new_starting_time(counter):
    run = Run(replace(RESILVER, kind="rebuild"), lambda done: {counter: int(done)})
    run.go(60, G)
    run.done = 0
    assert run.go(20, G).percent == 20 and run.outlook.startswith("restarted, ")


def test_coarse_counters_give_a_rate_and_no_false_stall():
    run = Run(replace(RESILVER, total=90 * T, rounded=True, reported_bytes_per_s=100 * M), printed(90 * T))
    run.done = 40 * T
    assert not any(run.go(2, 100 * M).stalled_for for _ in range(900))
    assert run.progress.bytes_per_s == pytest.approx(100 * M, rel=0.1)
    assert run.go(400, 0).bytes_per_s == 0 and run.outlook.startswith("stalled for")


def test_a_draid_rebuild_goes_by_what_it_has_written():
    pair = Vdev("spare-0", children=(Vdev("a", "FAULTED"), Vdev("draid1-0-0", "ONLINE", resilvering=True)))
    draid = Vdev("draid1:4d:10c:1s-0", children=(pair, *(Vdev(str(n)) for n in range(9))))
    scan = replace(
        RESILVER, kind="rebuild", total=4 * G, scanned=4 * G, reported_percent=100.0, reported_eta_s=0
    )
    run = Run(scan, lambda done: {"processed": int(done / 10)}, draid)
    progress = run.go(64, 32 * M)
    assert (progress.percent, progress.eta_s) == pytest.approx((50, 64), rel=0.001)
    assert describe_reported(progress, "zpool") == "zpool says 100.00%, 0 s left"


def test_a_paused_scrub_that_reads_zero_keeps_its_place():
    run = Run()
    run.go(20, G)
    run.progress.take(replace(RESILVER, state="paused"), None, 30)
    assert (run.progress.percent, run.progress.eta_s, run.outlook) == (20, None, "paused")


def test_a_suspended_pool_has_no_eta():
    run = Run(replace(RESILVER, reported_eta_s=5))
    run.go(30, G).suspend(True)
    assert (run.progress.eta_s, run.outlook) == (None, "no end in sight: the pool is suspended")
    assert describe_reported(run.progress, "zpool") == describe_finish(run.progress, 0) == ""


def test_words():
    assert [*map(format_progress, (99.99, 100, None))] == ["99.9%", "100.0%", "--"]
    assert describe_finish(Run().go(40, G), 10 * 86400) == "done at 00:00 to 00:02"
    ended = Progress(Scan("tank", "scrub", "finished", started=100, ended=700, processed=G, errors=2))
    assert (
        describe_ended(ended, 4300, in_full=True) == "scrubbed 1h00m ago in 10 min, 1.0 GiB written, 2 errors"
    )


def test_the_range_narrows_as_more_is_watched():
    run = Run(replace(RESILVER, total=4 * T))
    widths = [(shown := run.go(seconds, 100 * M).eta_range).high / shown.low for seconds in (60, 7200)]
    assert widths[0] > 1.9 and widths[1] < 1.5


def test_a_scan_that_goes_by_fits_and_starts_has_no_time_left():
    run = Run()
    run.go(4, 10 * G)
    assert (run.go(20, M).eta_s, run.outlook) == (None, "too uneven to estimate")


def test_the_range_counts_down_between_readings_and_ends_when_it_is_overrun():
    run = Run()
    progress = run.go(38, 2.5 * G)
    low, high = progress.eta_range
    progress.age(run.time + 5, 1.0)
    assert progress.eta_range == (max(0, low - 5), high - 5)
    progress.age(run.time + high + 1, 1.0)
    assert progress.eta_range is None


def test_while_a_disk_keeps_falling_silent_only_the_longest_time_is_given():
    run = Run()
    run.go(40, G).age(run.time, 1.0, disk_is_silent=True)
    assert (run.outlook, describe_finish(run.progress, 10 * 86400)) == ("up to 77 s left", "done by 00:02")
    assert run.go(46, G).eta_range.low > 0
