import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from baytop.stream.history.archive import open_archive
from baytop.stream.history.database import HistoryError, reading, writing
from baytop.stream.history.records import Batch
from baytop.stream.history.storing import store
from baytop.stream.history.tally import percentile_ms
from tests.support.long_life import BEGINNING, DAY, HOUR, stretch, write

_KILLED_WRITER = """
import os, signal
from baytop.stream.history.database import history_path, writing
with writing(history_path()) as database:
    database.execute("PRAGMA cache_size = 1")  # so that half of the change reaches the file
    database.execute("UPDATE hours SET seconds = 0")
    database.executemany("INSERT INTO findings (summary) VALUES (?)", [("x" * 3000,)] * 100)
    os.kill(os.getpid(), signal.SIGKILL)
"""


def watched_hours(path):
    with reading(path) as database:
        assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        return database.execute("SELECT total(seconds) / 3600 FROM hours").fetchone()[0]


@contextmanager
def file_size_limit(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_reading_makes_no_file_and_writing_a_private_one(path):
    assert watched_hours(path) == 0
    assert not path.parent.exists()
    write(path, stretch(0, BEGINNING))
    assert path.stat().st_mode & 0o777 == 0o600
    assert os.listdir(path.parent) == [path.name]


def test_a_writer_that_is_killed_halfway_loses_only_its_own_change(path):
    write(path, *(stretch(number, BEGINNING) for number in range(50)))
    size = path.stat().st_size
    assert subprocess.run([sys.executable, "-c", _KILLED_WRITER]).returncode == -signal.SIGKILL
    assert path.stat().st_size > size
    assert watched_hours(path) == 50
    write(path, stretch(0, BEGINNING + HOUR))
    assert watched_hours(path) == 51


def test_a_full_disk_is_named_and_loses_nothing(path):
    write(path, stretch(0, BEGINNING))
    many = [stretch(number, BEGINNING + HOUR) for number in range(200)]
    with pytest.raises(HistoryError, match=r"cannot write .*disk is full"), writing(path) as database:
        database.execute("PRAGMA max_page_count = 1")
        store(database, Batch(many))
    with pytest.raises(HistoryError, match="cannot write"), file_size_limit(path.stat().st_size):
        write(path, *many)
    assert watched_hours(path) == 1
    write(path, *many)
    assert watched_hours(path) == 201


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("PRAGMA user_version = 2", r"newer baytop \(schema 2"),
        ("PRAGMA application_id = 7", "not baytop's history"),
    ],
)
def test_a_database_that_is_not_understood_is_left_as_it_is(path, change, message):
    write(path, stretch(0, BEGINNING))
    with closing(sqlite3.connect(path)) as database:
        database.execute(change)
    before = path.read_bytes()
    with pytest.raises(HistoryError, match=message):
        write(path, stretch(0, BEGINNING + HOUR))
    with pytest.raises(HistoryError, match=message):
        watched_hours(path)
    assert path.read_bytes() == before


def test_root_leaves_nothing_in_another_users_home(path, private_home, monkeypatch):
    if os.geteuid() == 0:
        os.chown(private_home, 1234, -1)
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    with pytest.raises(HistoryError, match="which is another user's"):
        write(path, stretch(0, BEGINNING))
    assert not path.parent.exists()


def test_a_damaged_file_is_left_as_it_is(path):
    path.parent.mkdir(parents=True)
    path.write_text("no database" * 100)
    with pytest.raises(HistoryError, match=r"is damaged .* move it away"):
        write(path, stretch(0, BEGINNING))
    assert path.read_text() == "no database" * 100


def test_a_database_of_schema_1_is_read_and_added_to(path):
    """Never make schema-1.sqlite anew: users have such files. It holds made-up data."""
    path.parent.mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("schema-1.sqlite"), path)
    write(path, stretch(0, BEGINNING + 3 * DAY, 20.0, counts={"reallocated": 9}))
    with open_archive(path, BEGINNING + 4 * DAY) as archive:
        (life,) = archive.disks_named("SERIAL0000")
        assert [stay.title for stay in life.stays] == ["Slot 07", "Slot 00"]
        assert life.grown() == {"reallocated": 9}
        assert [round(percentile_ms(day.tally.latencies, 50)) for day in archive.days(life)] == [
            10,
            10,
            10,
            21,
        ]
        assert [found.summary for found in life.findings] == ["sda shows damage"]
        (pool,) = archive.pools
        assert (pool.name, pool.space[0].allocated_bytes, pool.scans[0].size_bytes) == ("tank", 400, 400)
