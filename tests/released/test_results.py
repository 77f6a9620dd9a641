"""What commit 3b6ab38 made of its five demos, and of a recording that it made of a stand-in machine."""

import pytest

from tests.released import observe
from tests.released.corrections import CORRECTED, GONE, Like
from tests.released.pins import (
    as_regex,
    assert_kept,
    assert_new_fields_have_defaults,
    differences,
    fits,
    holds,
    released,
)

each_recording = pytest.mark.parametrize("name", observe.RECORDINGS)


@each_recording
def test_the_report_keeps_its_findings_keys_and_values(name, tmp_path):
    assert_kept(f"{name}/report", observe.report(name, tmp_path))


@each_recording
def test_the_metrics_keep_their_names_labels_and_values(name):
    assert_kept(f"{name}/metrics", observe.metrics(name))


@each_recording
def test_frames_are_encoded_as_they_were(name):
    frames = list(observe.stored_and_encoded_frames(name))
    assert_kept(f"{name}/frames", {f"{name}/frames": len(frames)})
    assert [number for number, (stored, today) in enumerate(frames) if not holds(today, stored)] == []


def test_samples_keep_their_fields_and_defaults():
    today = observe.sample_fields()
    assert_kept("samples", today)
    assert_new_fields_have_defaults("samples", today)


def test_commands_keep_their_flags():
    assert_kept("flags", observe.flags())


def test_every_correction_corrects_something():
    for pattern, right in CORRECTED.items():
        matches = as_regex(pattern).fullmatch
        assert any(matches(path) and not fits(value, right) for path, value in released().items()), pattern


def test_a_pin_allows_additions_and_corrections_and_nothing_else():
    def table(*findings):
        return dict(observe.flatten({"findings": list(findings)}))

    old = {"kind": "slow_disk", "disks": ["a"], "summary": "slow", "evidence": ["one"]}
    richer = old | {"id": 1, "evidence": ["zero", "one"]}
    assert not list(differences(table(old), table({"kind": "new", "disks": []}, richer), {}))
    for change in ({"summary": "very slow"}, {"evidence": ["two"]}, {"disks": ["b"]}):
        assert list(differences(table(old), table(old | change), {}))
    assert not list(
        differences(table(old), table(old | {"summary": "very slow"}), {"*/summary": Like("very")})
    )
    assert not list(differences(table(old), table(), {"/findings/slow_disk*": GONE}))
    assert list(differences(table(old), table(old), {"/findings/slow_disk*": GONE}))
