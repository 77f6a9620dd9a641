from baytop.engine.samples.session import SourceStatus
from baytop.tui.panes.disk_past import past_rows
from tests.support.long_life import BEGINNING, DAY, judged, place, stretch, write
from tests.support.simulation import make_disk


def lines(state, disk_id):
    return ["".join(text for text, _ in row) for row in past_rows(state, state.disks.get(disk_id), 76)][1:]


def test_it_shows_where_a_disk_was_what_grew_and_how_it_compares(tmp_path):
    path = tmp_path / "history.sqlite"
    for month in range(6):
        at, where = BEGINNING + month * 28 * DAY, place(0 if month else 7)
        write(path, stretch(0, at, 8 + 2 * month, 0, {"reallocated": month}, where), stretch(1, at, 8))
    disks = [make_disk(0), make_disk(1), make_disk(2), make_disk(3, id="port-hba0-3")]
    state = judged(path, at + DAY, disks, SourceStatus("history", "ok"))
    assert lines(state, "id0") == [
        "since     2023-11-15",
        "was in    Slot 07 until 2023-11-15",
        "grown     reallocated +5",
        "latency   11 ms at first, and 18 ms lately under like load",
        "its model 8.0 ms lately on 1 other",
        "trend     ▄▄▅▅▆▆▇▇████ 8.0 ms to 18 ms in 24 weeks",
    ]
    assert lines(state, "id2") == ["none yet"]
    assert lines(state, "port-hba0-3") == ["none, for lack of a serial or WWN"]
