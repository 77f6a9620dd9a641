from dataclasses import replace

import pytest

from baytop.engine.findings.finding import Finding
from baytop.stream.alerts.alert import ChangeFilter

FOUND = Finding("server_slow", "nas", "warning", "nas is slow")


@pytest.mark.parametrize(
    "change",
    [
        {"severity": "critical"},
        {"status": "unknown"},
        {"explains": ("a:b",)},
        {"losses": ("pool_degraded:id1",)},
    ],
)
def test_a_finding_passes_once_for_each_change_that_may_be_news(change):
    changes, later = ChangeFilter(), replace(FOUND, **change)
    passed = [
        list(changes.changed([found])) for found in (FOUND, replace(FOUND, summary="still"), later, later)
    ]
    assert passed == [[FOUND], [], [later], []]
