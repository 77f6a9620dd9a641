import json

import pytest

from baytop.cli.commands.demo import demo_path
from baytop.engine.samples.base import Frame
from tests.support import stacks
from tests.support.command import baytop
from tests.support.recordings import write_recording


def parts_of(*arguments):
    document = json.loads(baytop("tree", "--json", *arguments).stdout)
    parts = {part["id"]: part for part in document["parts"]}
    assert document["schema"] == 1 and len(parts) == len(document["parts"])
    assert all(lower in parts for part in parts.values() for lower in part["rests_on"])
    return parts


@pytest.fixture
def recorded(rig, tree, programs, tmp_path):
    """The arguments for a recording in which the layer `slow` is slow."""
    stacks.build(tree, programs)
    watching, frames = rig(*stacks.SOURCES), []
    for _ in range(8):
        stacks.write_through(tree, "dm-1")
        watching.machine.clock.offset += 1
        state = watching.step()
        frames.append(Frame(state.time, state.time, watching.samples))
        watching.samples = []
    return "--recording", write_recording(tmp_path / "deep.baytop", frames)


def test_the_machine_now(tree, programs):
    stacks.build(tree, programs)
    parts = parts_of("--seconds", "0")
    disk = parts["SERIAL-A"]
    assert (disk["type"], disk["name"], disk["serial"]) == ("disk", "sda", "SERIAL-A")
    assert [parts[lower]["type"] for lower in disk["rests_on"]] == ["controller"]
    assert {part["mount"] for part in parts.values()} == {None, "/srv/data", "/tank", "/tank/photos"}


@pytest.mark.parametrize(
    ("name", "disks"),
    [
        ("/srv/data/a/b", "sda sdb"),
        ("/dev/mapper/secret", "sda sdb"),
        ("vm 101", "sdc sdd"),
        ("serial-c", "sdc"),
    ],
)
def test_a_name_leads_to_its_disks(recorded, name, disks):
    found = [part["name"] for part in parts_of(name, *recorded).values() if part["type"] == "disk"]
    assert sorted(found) == disks.split()


def test_the_text_says_where_the_time_goes(recorded):
    lines = baytop("tree", "/srv/data", *recorded).stdout.splitlines()
    assert "  The time goes in dm slow: 100 ms, against 1.0 ms beneath it" in lines
    (marked,) = (line for line in lines if "the time goes here" in line)
    assert " slow " in marked


@pytest.mark.parametrize("name", ["nothing", "/dev/sdz", "/elsewhere", "tank/nothing", ""])
def test_an_unknown_name_is_an_error(recorded, name):
    result = baytop("tree", name, *recorded, status=2)
    assert f"is called {name!r}" in result.stderr and not result.stdout


@pytest.mark.parametrize("demo", ["rebuild", "usb-crash"])
def test_an_old_recording_gives_what_it_can(demo):
    with demo_path(demo) as path:
        parts = parts_of("--recording", path)
    assert parts["pool:tank"]["mount"] == "/tank" and parts["md:md0"]["read_bytes_per_s"] is None
