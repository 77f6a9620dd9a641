import pytest

from baytop.engine.samples.stress import FIO_PRESETS

pytestmark = [pytest.mark.lab, pytest.mark.long]


def test_no_kind_of_run_changes_a_free_disk(lab):
    lab.run(
        "head -c 8M /dev/urandom | dd of=$(disk BAY10) bs=1M oflag=direct iflag=fullblock; mkdir -p /vault/scratch"
    )
    checksum = "cksum $(disk BAY10)"
    before = lab.run(checksum)
    lab.run("iperf3 --server --one-off --daemon --bind 127.0.0.1")
    on_files = "/vault/scratch --size 16M"
    for run in (
        "read BAY10",
        "seek BAY10",
        "survey BAY10",
        "blink BAY10",
        f"write {on_files}",
        *(f"fio {preset} {on_files}" for preset in FIO_PRESETS),
        "iperf3 127.0.0.1",
    ):
        result = lab.json(f"stress {run} --seconds 2 --yes --no-probe")
        assert result["state"] == "finished" and result["bytes_per_s"] > 0, result
    assert lab.run(f"echo 3 >/proc/sys/vm/drop_caches; {checksum}") == before
    assert lab.run("ls -A /vault/scratch") == ""


def test_a_survey_passes_a_healthy_set_and_names_a_throttled_disk(lab):
    survey = "stress survey 'BAY0[0-4]' --yes"
    assert lab.json(survey)["suspects"] == []
    lab.control("throttle", "BAY03", "--bps", 5_000_000)
    try:
        result = lab.json(survey)
    finally:
        lab.control("throttle", "BAY03")
    assert result["suspects"] == ["0x5000c50041593033"]
    assert "(Slot 04) is slow" in result["verdict"][0]
