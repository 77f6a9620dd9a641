import random

import pytest

from baytop.engine.findings.analysis.period import confirm_period, find_period


@pytest.mark.parametrize(
    ("moments", "seconds"),
    [
        ([0, 45, 90], 45),
        ([0, 45.4, 134.8], 45),
        ([0, 60, 180, 240, 420, 480], 60),
        ([0, 17, 45, 90, 101, 135, 180, 225], 45),
        ([3, 20, 65, 110, 155], 45),
        ([0, 1801, 3605, 5402], 1800),
        ([0, 60.5, 121.2, 182, 243, 304.2], 61),
    ],
    ids=["three", "one missed", "many missed", "extra ones", "an extra first", "half-hourly", "drifting"],
)
def test_a_period_survives(moments, seconds):
    assert find_period(moments, 1.1).seconds == pytest.approx(seconds, rel=0.01)


@pytest.mark.parametrize("moments", [[], [5, 50], [7, 7, 7], [0, 31, 100, 263]])
def test_no_period(moments):
    assert find_period(moments, 1.1) is None


def test_random_moments_seldom_have_a_period():
    rng = random.Random(1)
    trials = ([rng.uniform(0, 3600) for _ in range(6)] for _ in range(200))
    assert sum(find_period(moments, 1.1) is not None for moments in trials) <= 10


def test_glimpses_confirm_a_period_only_while_they_are_rare():
    assert confirm_period(100, 235, [145.4, 189.6], 1.1).seconds == 45
    assert confirm_period(100, 235, [145.4], 1.1) is None
    assert confirm_period(100, 235, range(0, 300, 2), 1.1) is None
