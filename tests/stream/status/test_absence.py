"""A fresh start takes no finding for cured before it could have found it again."""

import pytest

from baytop.engine.findings.finding import Finding
from baytop.engine.protocol.settings import Settings
from baytop.engine.samples.session import SourceStatus
from baytop.stream.status.absence import Absences, Visibility
from tests.support.simulation import Simulation, make_disk

ANSWERING = [SourceStatus(name, "ok") for name in ("disks", "disk counters", "zpool")]


def is_cured_after(seconds, kind, *sources):
    found, settings = Finding(kind, "tank", "warning", ""), Settings()
    viewpoint = Visibility.of(Simulation([make_disk(0)], *ANSWERING).run(), settings, found)
    restarted, absences = Simulation([make_disk(0)], *ANSWERING, *sources), Absences(settings)
    list(absences.review(restarted.run(), [(found, viewpoint)]))
    restarted.time += seconds
    return any(is_over for _, is_over in absences.review(restarted.run(), [(found, viewpoint)]))


@pytest.mark.parametrize("kind", ["recurring_stall", "resilver_restarts"])
def test_what_is_counted_over_a_long_time_is_not_cured_by_a_restart(kind):
    assert (is_cured_after(900, kind), is_cured_after(4000, kind)) == (False, True)


@pytest.mark.parametrize("kind", ["rebuild_stalled", "rebuild_limited"])
def test_a_rebuild_is_not_cured_while_zpool_has_yet_to_answer(kind):
    blocked = SourceStatus("zpool", "stale")
    assert (is_cured_after(900, kind, blocked), is_cured_after(900, kind)) == (False, True)
