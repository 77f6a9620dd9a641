"""A recording of format 1, made in the lab during a dRAID rebuild. Every later version must open it whole."""

from pathlib import Path

from baytop.stream.playback.recorded_host import ReplayFeed
from baytop.stream.recording.reader import Recording
from tests.support.recordings import state_after

PATH = str(Path(__file__).with_name("format-1.baytop"))


def test_every_sample_is_read():
    with Recording(PATH) as recording:
        frames = list(recording.frames())
        assert recording.warning is None
    assert (len(frames), sum(len(frame.samples) for frame in frames)) == (148, 1539)
    state = state_after(frames)
    disk = state.disks.get("0x5000c50041593035")
    assert (len(state.disks), disk.info.serial, disk.bay, disk.pool) == (21, "BAY05", "Slot 06", "tank")
    assert (disk.probe_histogram.count, disk.probe_histogram.maximum) == (66, 6920.0)
    assert disk.io_totals.write_bytes == 129695744
    assert ("rebuild_limited", (disk.id,)) in [(found.kind, found.disks) for found in state.findings.all]


def test_it_can_be_replayed_from_its_summaries():
    feed = ReplayFeed(PATH)
    feed.seek(feed.playback.start + 130)
    assert feed.state.pools.get("tank").active_scans[0].scan.kind == "rebuild"
    assert feed.findings()[0].disks == ("0x5000c50041593035",)
    assert feed.playback.problem == ""
    feed.close()
