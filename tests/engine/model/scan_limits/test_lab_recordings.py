"""The recordings that tests/lab/test_4_limits.py and the scenario `rebuild` made, on OpenZFS 2.1."""

from pathlib import Path

import pytest

from baytop.engine.state import State
from baytop.stream.recording.reader import Recording


def test_no_member_is_the_new_disk_while_a_distributed_spare_is_filled():
    state, kinds = State(), set()
    with Recording(str(Path(__file__).with_name("recordings") / "distributed-spare.baytop")) as recording:
        for frame in recording.frames():
            state.apply(frame)
            limits = (state.paces.limit(scan) for pool in state.pools.all for scan in pool.scans)
            kinds |= {limit.kind for limit in limits if limit}
    assert "slow_disk" in kinds and "target_disk" not in kinds


@pytest.mark.parametrize("kind", ["target_disk", "small_blocks", "other_load", "throttle", "cpu"])
def test_each_cause_gets_its_own_answer_and_never_another(kind):
    state, kinds = State(), []
    with Recording(
        str(Path(__file__).with_name("recordings") / f"{kind.replace('_', '-')}.baytop")
    ) as recording:
        for frame in recording.frames():
            state.apply(frame)
            limits = (state.paces.limit(scan) for pool in state.pools.all for scan in pool.scans)
            kinds += [limit.kind for limit in limits if limit]
    assert kind in kinds[:8] and set(kinds[kinds.index(kind) :]) == {kind}
    assert set(kinds) == {"unknown", kind}
