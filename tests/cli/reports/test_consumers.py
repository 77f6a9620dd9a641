import json

from baytop.cli.recordings.digests import digest_recording
from baytop.cli.reports.document import build_document, to_json
from tests.support.busy_nas import LOAD, MIB, VOLUME, nas
from tests.support.recordings import write_recording


def report(tmp_path, redact):
    machine = nas()
    frames = [machine.frame(None, *(LOAD if second == 5 else ())) for second in range(15)]
    path = write_recording(tmp_path / "busy.baytop", frames)
    return to_json(build_document(digest_recording(path, redact).state))


def test_a_report_lists_consumers_busiest_first(tmp_path):
    consumers = json.loads(report(tmp_path, False))["consumers"]
    assert list(consumers[0].items())[:5] == [
        ("kind", "zvol"),
        ("name", VOLUME),
        ("pool", "tank"),
        ("read_bytes_per_s", 0),
        ("write_bytes_per_s", 40 * MIB),
    ]
    rates = [it["read_bytes_per_s"] + it["write_bytes_per_s"] for it in consumers]
    assert rates == sorted(rates, reverse=True)


def test_redaction_hides_who_they_are_and_keeps_what_they_did(tmp_path):
    plain, redacted = report(tmp_path, False), report(tmp_path, True)
    for name in ("alice", "bob", "webshop", "192.0.2.", "films", "nightly"):
        assert name in plain and name not in redacted

    def figures(text):
        return [
            (it["kind"], it["pool"], it["write_bytes"], len(it["on"])) for it in json.loads(text)["consumers"]
        ]

    assert figures(plain) == figures(redacted)
