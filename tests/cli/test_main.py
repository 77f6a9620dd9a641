"""What every command shares: warnings about flags, and standard streams that do not work."""

import os
import re
import signal
import subprocess

import pytest

from tests.support.command import BAYTOP, baytop
from tests.support.recordings import night, read_frames, write_recording

QUICK = ("--seconds", "0.2", "--interval", "0.1")


@pytest.fixture
def recording(tmp_path):
    return write_recording(tmp_path / "night", night(10))


def redirected(redirection, *arguments):
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", *BAYTOP, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=120)


@pytest.mark.parametrize(
    ("line", "status", "warnings"),
    [
        ("--ascii --interval 2 report {}", 0, ["--ascii", "--interval"]),
        ("--config /none compare {0} {0}", 0, ["--config"]),
        ("--no-probe --theme light replay {}", 1, ["--no-probe"]),
        ("locate sda on --read-only --always-probe", 1, ["--always-probe"]),
        ("stress read --read-only --remote-python python3.9", 1, ["--remote-python"]),
        ("report {} --redact", 0, []),
    ],
)
def test_a_flag_with_no_effect_is_warned_of(command, recording, line, status, warnings):
    printed = command(*line.format(recording).split(), status=status)
    assert re.findall(r"^warning: (\S+) has no effect", printed.err, re.M) == warnings
    assert "no effect" not in printed.out


@pytest.mark.parametrize(
    "words", [["snapshot"], ["record", "new"], ["record", "new", "--detach"]], ids=" ".join
)
def test_a_mistyped_disk_among_good_ones_is_warned_of(tree, tmp_path, words):
    tree.add_disk("sda", "SERIAL-A")
    result = baytop(*words, "--disk", "sda", "--disk", "sdz", *QUICK, cwd=tmp_path)
    assert result.stderr.count("warning: no disk matches sdz;") == 1


@pytest.mark.parametrize(
    ("name", "flags", "form"),
    [
        ("x.html", [], "html"),
        ("X.HTM", [], "html"),
        ("x.json", [], "json"),
        ("x.md", [], "markdown"),
        ("x.txt", [], "text"),
        ("json", [], "text"),
        ("x.html", ["--format", "json"], "json"),
    ],
)
def test_the_ending_of_a_report_s_name_chooses_its_format(command, recording, tmp_path, name, flags, form):
    command("report", recording, "-o", tmp_path / name, *flags)
    assert (tmp_path / name).read_text() == command("report", recording, "--format", form).out


@pytest.mark.parametrize(
    "line", ["--version", "completion bash", "report {}", "export {} --format csv", "--interval 0.1 doctor"]
)
def test_a_closed_output_is_a_failure_in_one_line(tree, recording, line):
    result = redirected(">&-", *line.format(recording).split())
    assert (result.returncode, result.stderr) == (1, "baytop: cannot write the output: Bad file descriptor\n")


def test_a_command_that_needs_no_stream_works_with_none(recording, tmp_path):
    assert redirected("<&- >&- 2>&-", "--ascii", "report", recording, "-o", tmp_path / "x.md").returncode == 0
    assert (tmp_path / "x.md").read_text().startswith("#")


def test_help_for_a_reader_that_has_gone_is_quiet():
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as gone:
        assert subprocess.run([*BAYTOP, "--help"], stdout=gone, stderr=subprocess.PIPE).stderr == b""


@pytest.mark.parametrize("redirection", [">/dev/full 2>&1", "<&- >&- 2>&-"])
def test_record_goes_on_if_it_cannot_print(tree, tmp_path, redirection):
    tree.add_disk("sda", "SERIAL-A")
    order = ("--ascii", "record", tmp_path / "new", "--seconds", "0.6", "--interval", "0.1")
    assert redirected(redirection, *order).returncode == 0
    frames = read_frames(tmp_path / "new")
    assert frames[-1].time - frames[0].time > 0.5


def test_a_detached_recorder_is_no_failure_for_a_full_output(tree, tmp_path):
    result = redirected(
        ">/dev/full", "record", tmp_path / "new", "--detach", "--seconds", "60", "--interval", "0.1"
    )
    os.kill(int(re.search(r"kill (\d+)", result.stderr)[1]), signal.SIGTERM)
    assert result.returncode == 0
