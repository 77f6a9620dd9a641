import re

import pytest

from baytop.collectors.errors import Unavailable
from baytop.collectors.machine import Machine
from baytop.engine.protocol.settings import Settings
from baytop.engine.samples.bays import Labels
from baytop.engine.text.prometheus import render_metrics
from baytop.stream.sampler.metrics_file import MetricsFile, may_replace
from tests.support.recordings import night, state_after

STATE = state_after(night(170, None, Labels((("id0", 'top "left"\\\n'),))))
SERIES = re.compile(r'baytop_\w+(\{(\w+="([^"\\\n]|\\[n"\\])*",?)+\})? [0-9.e+-]+')


def test_figures_are_in_base_units_and_the_unknown_is_left_out():
    lines = render_metrics(STATE).splitlines()
    assert 'baytop_disk_probe_max_seconds{disk="id2"} 0.9' in lines
    assert 'baytop_ping_round_trip_seconds{target="gateway"} 0.0005' in lines
    assert 'baytop_findings{kind="slow_disk"} 1' in lines
    assert "# TYPE baytop_disk_read_bytes_total counter" in lines
    assert not [line for line in lines if "temperature" in line]
    assert [line for line in lines if not line.startswith("# ") and not SERIES.fullmatch(line)] == []


def test_control_characters_in_a_label_are_spelled_out():
    text = render_metrics(state_after(night(3, None, Labels((("id0", "a\x1b[2J\rb\nc"),)))))
    assert r'bay="a\\x1b[2J\\rb\nc"' in text
    assert text.replace("\n", "").isprintable()


def test_another_file_is_left_alone_and_the_user_is_told_once(tmp_path):
    (path := tmp_path / "keep").write_text("precious")
    machine, told = Machine(Settings(metrics_file=str(path))), []
    machine.emit, source = told.append, MetricsFile(machine)
    source.observe(STATE)
    for _ in range(2):
        with pytest.raises(Unavailable, match="does not hold baytop's metrics"):
            source.read()
    assert (path.read_text(), [notice.ok for notice in told]) == ("precious", [False])


def test_the_file_appears_whole_or_not_at_all(tmp_path):
    path = tmp_path / "folder/baytop.prom"
    source = MetricsFile(Machine(Settings(metrics_file=str(path))))
    source.read()
    source.observe(STATE)
    with pytest.raises(Unavailable, match=r"cannot write .* No such file"):
        source.read()
    path.parent.mkdir()
    source.read()
    assert (list(path.parent.iterdir()), path.read_text()) == ([path], render_metrics(STATE))
    assert may_replace(str(path))
