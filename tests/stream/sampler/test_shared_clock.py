import pytest

from baytop.engine.protocol.commands import TellTime
from baytop.stream.sampler.shared_clock import ClockFollower


class Line:
    """A follower, and a viewer whose clock is `ahead` of the follower's monotonic one."""

    def __init__(self, there=0.002, back=0.002):
        self.now, self.ahead, self.delays, self.questions = 100.0, 1_800_000_000.0, (there, back), []
        self.follower = ClockFollower(self.questions.append, lambda: self.now)
        self.follower.ask()
        self.answer()
        self.clock = self.follower.start_clock()

    def answer(self):
        while self.questions:
            asked = self.questions.pop().time
            told = self.now + self.delays[0] + self.ahead
            self.now += sum(self.delays)
            self.follower.take(TellTime(asked, told, "laptop"))

    def frame(self):
        self.now += 1
        before, fact = self.clock.offset, self.follower.steer(self.clock, 1.0)
        self.answer()
        return self.clock.offset - before, fact

    @property
    def wrong_by_ms(self):
        return abs(self.clock.offset - self.ahead) * 1000


@pytest.mark.parametrize("delays", [(0.002, 0.002), (0.150, 0.001), (0.001, 0.150)])
def test_the_stated_error_covers_a_line_that_is_slow_one_way(delays):
    line = Line(*delays)
    fact = line.frame()[1]
    assert fact.keeper == "laptop"
    assert line.wrong_by_ms <= fact.error_ms <= sum(delays) * 500 + 4


def test_a_clock_that_drifts_is_kept_in_line():
    line = Line()
    for _ in range(20_000):
        line.ahead -= 80e-6
        step, fact = line.frame()
        assert abs(step) <= 0.0101
        assert line.wrong_by_ms <= fact.error_ms < 12


def test_a_congested_spell_does_not_move_the_clock():
    line = Line()
    line.delays = (0.8, 0.002)
    assert {line.frame()[0] for _ in range(60)} == {0.0}


def test_a_paused_guest_catches_up_at_once_and_time_never_runs_back():
    line = Line()
    line.ahead += 30
    assert max(line.frame()[0] for _ in range(25)) == pytest.approx(30, abs=0.01)
    line.ahead -= 5
    steps, facts = zip(*(line.frame() for _ in range(30)))
    assert min(steps) == pytest.approx(-0.01, abs=1e-5)
    assert facts[-1].error_ms >= line.wrong_by_ms > 4000
