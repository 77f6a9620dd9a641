import pytest

pytestmark = [pytest.mark.lab, pytest.mark.long]


def test_no_kind_of_run_changes_a_free_disk(lab):
    lab.run(
        "head -c 8M /dev/urandom | dd of=$(disk BAY10) bs=1M oflag=direct iflag=fullblock; mkdir -p /vault/scratch"
    )
    checksum = "cksum $(disk BAY10)"
    before = lab.run(checksum)
    on_files = "/vault/scratch --size 16M"
    for run in (
        "read BAY10",
        "seek BAY10",
        "survey BAY10",
        "blink BAY10",
        f"write {on_files}",
        f"fio mixed {on_files}",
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
