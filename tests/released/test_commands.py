"""The config, exit statuses, alert variables and state files of commit 3b6ab38. These tests pass on it."""

import json
import shutil
import subprocess
from dataclasses import asdict

import pytest

from baytop.cli.arguments import parse_arguments
from baytop.cli.config import load_config
from baytop.cli.live.ping_memory import PingMemory
from baytop.cli.main import run
from tests.released.observe import FOLDER, flatten, recording_path
from tests.released.pins import assert_kept
from tests.support.command import BAYTOP, baytop
from tests.support.waiting import wait_for
from tests.support.zpool_text import MIRROR, install_zpool, status

STATUSES = {
    "--version": 0,
    "--help": 0,
    "completion bash": 0,
    "report {recording}": 0,
    "report {recording} --redact --format markdown -o {new}": 0,
    "--interval 2 --ascii --read-only report {recording}": 0,
    "compare {recording} {recording}": 0,
    "export {recording} --format csv --table events --from +0s --to -0s": 0,
    "report {new}": 1,
    "report {config}": 1,
    "report {recording} -o {config}": 1,
    "replay {recording}": 1,
    "export {recording} --format csv --from +9h": 1,
    "locate sda on --read-only": 1,
    "stress read --yes --read-only": 1,
    "--nonsense": 2,
    "demo nonsense": 2,
    "--disk sda report {recording}": 2,
    "--record {new} doctor": 2,
    "export {recording}": 2,
    "export {recording} --format jsonl --table ping": 2,
    "snapshot --config {new}": 2,
    "snapshot --config {recording}": 2,
    "snapshot --sudo": 2,
    "snapshot --no-probe --always-probe": 2,
    "record {new} --max-size 1K": 2,
    "locate all on": 2,
}


@pytest.fixture
def state_folder(private_home):
    return shutil.copytree(FOLDER / "state", private_home / "state/baytop")


@pytest.mark.parametrize("line", STATUSES)
def test_exit_statuses(line, tmp_path, capsys):
    files = {
        "recording": recording_path("stand-in"),
        "new": tmp_path / "new",
        "config": FOLDER / "config.toml",
    }
    try:
        result = run([word.format(**files) for word in line.split()])
    except SystemExit as exit:
        result = exit.code
    assert result == STATUSES[line], capsys.readouterr().err


@pytest.mark.parametrize(("name", "flags"), [("defaults", []), ("given", [f"--config={FOLDER}/config.toml"])])
def test_config_keys_keep_their_meaning(name, flags):
    config = json.loads(json.dumps(asdict(load_config(parse_arguments(flags)))))
    assert_kept(f"config/{name}", dict(flatten(config, f"config/{name}")))


def test_the_alert_command_gets_its_variables(tree, programs, tmp_path):
    tree.add_disk("sda", "SERIAL-A")
    tree.add_disk("sdb", "SERIAL-B")
    tree.add_enclosure(["sda", "sdb"])
    tree.hang("sdb")
    install_zpool(programs, status(MIRROR))
    told = tmp_path / "told"
    programs.add("notify", f'[ "$BAYTOP_KIND" != hung_disk ] || {{ env >{told}.new; mv {told}.new {told}; }}')
    (config := tmp_path / "config.toml").write_text('alert_command = "notify"\ninterval = 0.2')
    with subprocess.Popen([*BAYTOP, "record", tmp_path / "night", "--config", config]) as recorder:
        try:
            wait_for(told.exists)
        finally:
            recorder.terminate()
    variables = dict(line.partition("=")[::2] for line in told.read_text().splitlines())
    assert recorder.returncode == 0
    assert [variables[f"BAYTOP_{name}"] for name in ("SEVERITY", "DISKS")] == ["critical", "sdb"]
    assert "Slot 02" in variables["BAYTOP_BAYS"]
    assert "sdb" in variables["BAYTOP_SUMMARY"]
    assert variables["BAYTOP_HOST"] and variables["BAYTOP_EVIDENCE"]


def test_the_remembered_ping_targets_are_used(state_folder):
    options = parse_arguments([])
    settings = load_config(options).settings
    assert PingMemory(options, settings).apply(settings).ping == ("127.0.0.2",)


def test_the_remembered_bay_of_a_vanished_disk_is_lit(state_folder, tree):
    tree.add_disk("sda", "SERIAL-A")
    tree.add_enclosure(["sda", None, None])
    baytop("locate", "SERIAL-B", "on")
    assert tree.lit_bays() == ["Slot 02"]


def test_stress_sweeps_a_noted_scratch_folder_and_keeps_its_json_keys(state_folder, tree, tmp_path):
    (left := tmp_path / "baytop-scratch-left").mkdir()
    for name in ("lock", "stream-1"):
        (left / name).touch()
    (state_folder / "scratch").mkdir()
    (state_folder / "scratch" / left.name).symlink_to(left)
    tree.add_disk("sda", "SERIAL-A")
    order = ("stress", "seek", "sda", "--seconds", "0.5", "--interval", "0.1", "--yes", "--json")
    result = json.loads(baytop(*order).stdout)
    assert not left.exists()
    assert (result["schema"], result["kind"], result["state"]) == (1, "seek", "finished")
    assert_kept("stress", dict.fromkeys(stress_keys(result), "key"))


def stress_keys(result):
    return [*(f"stress/{key}" for key in result), *(f"stress/results/{key}" for key in result["results"][0])]
