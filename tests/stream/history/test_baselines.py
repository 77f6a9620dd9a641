from dataclasses import replace

from baytop.engine.samples.base import Frame
from baytop.stream.history.records import Identity
from baytop.stream.recording.redact import Redactor
from tests.support.long_life import BEGINNING, DAY, baselines_in, stretch, write


def test_a_disk_that_is_only_in_the_history_is_redacted(path):
    write(path, replace(stretch(0, BEGINNING), disk=Identity("ZR5A1B2C", serial="ZR5A1B2C")))
    frames = [Frame(BEGINNING, BEGINNING, [baselines_in(path, BEGINNING + DAY)])]
    (redacted,) = Redactor(frames).redact(frames)
    assert redacted.samples[0].disks[0].disk == "SERIAL001"
    assert "ZR5A1B2C" not in repr(redacted)
