"""`replay --from` begins with what a seek in the whole recording shows."""

import pytest

from baytop.cli.arguments import Options
from baytop.cli.commands.replay import open_replay
from tests.cli.recordings.test_report_by_totals import sampler_run
from tests.support.recordings import chunks_of, write_chunks
from tests.support.simulation import START


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    return str(write_chunks(tmp_path_factory.mktemp("replay") / "night", chunks_of(sampler_run(0, 1300))))


def holding(state):
    return {found.id: found.start for found in state.findings.all if found.end is None}


@pytest.mark.parametrize(("seconds", "slow"), [(365, True), (415, True), (425, True), (1000, False)])
def test_it_begins_at_that_moment_with_the_findings_that_held(night, seconds, slow):
    with (
        open_replay(Options(files=[night])) as whole,
        open_replay(Options(files=[night], start=f"+{seconds}s", end="+1100s")) as chosen,
    ):
        whole.seek(START + seconds)
        assert chosen.state.time == START + seconds
        assert holding(chosen.state) == holding(whole.state)
        assert ("slow_disk:id2" in holding(chosen.state)) == slow
        assert [disk.slow for disk in chosen.state.disks] == [disk.slow for disk in whole.state.disks]
        assert chosen.newest.time == START + 1100
