import os
import subprocess
import sys
import time

import psutil
import pytest

from baytop.collectors.errors import Broken, Unavailable
from baytop.collectors.programs.running import Output, Programs
from tests.support.waiting import wait_for


def test_any_status_and_any_bytes_come_back(programs):
    programs.add("rubbish", r"printf 'a\377'; echo why >&2; exit 7")
    output = Programs().run("rubbish")
    assert (output, output.stderr_tail) == (Output(7, "a\ufffd", "why\n"), "why")


def test_programs_get_a_plain_environment_and_no_terminal(programs, monkeypatch):
    monkeypatch.setenv("ZPOOL_VDEV_NAME_GUID", "1")
    programs.add("look", 'echo "$LC_ALL,$ZPOOL_VDEV_NAME_GUID"; test -t 0 -o -t 1')
    assert Programs().run("look") == Output(1, "C,\n", "")


def test_a_program_that_is_missing_or_cannot_start(programs):
    with pytest.raises(Unavailable, match="absent-program is not installed"):
        Programs().run("absent-program")
    programs.add("broken", "")
    (programs.folder / "broken").write_text("#!/no/such/interpreter\n")
    with pytest.raises(Unavailable, match="broken could not be started"):
        Programs().run("broken")


def test_stop_all_ends_children_and_starts_no_more(programs):
    programs.add("chatty", "echo one; echo two >&2; exec sleep 600")
    runner, lines = Programs(), []
    runner.follow("chatty", on_line=lines.append)
    wait_for(lambda: lines == ["one", "two"])
    runner.stop_all()
    assert runner.survivors(30) == []
    with pytest.raises(Unavailable):
        runner.run("chatty")


def has_ended(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("script", ["exec yes", "yes >&2", "cat /dev/zero"])
def test_endless_output_is_cut_off(programs, script):
    programs.add("flood", script)
    runner = Programs()
    with pytest.raises(Broken, match="flood printed more than 16 MiB") as raised:
        runner.run("flood")
    assert (raised.value.retry_after, runner.survivors(0)) == (60, [])


@pytest.mark.parametrize(("then", "status"), [("wait", -9), ("exit 0", 0), ("exec >&- 2>&-; wait", -9)])
def test_grandchildren_end_with_the_program(programs, tmp_path, then, status):
    hidden = ">/dev/null 2>&1" if "exec" in then else ""
    programs.add("parent", f"sleep 600 {hidden} & echo $! >{tmp_path}/pid; {then}")
    assert Programs().run("parent", timeout=0.5 if status else None).status == status
    wait_for(lambda: has_ended((tmp_path / "pid").read_text()))


def test_a_mailer_may_finish_in_the_background(programs, tmp_path):
    os.mkfifo(tmp_path / "go")
    programs.add("mailer", f"(read go <{tmp_path}/go; touch {tmp_path}/sent) >/dev/null 2>&1 &")
    Programs().run("mailer", may_detach=True)
    (tmp_path / "go").write_text("\n")
    wait_for((tmp_path / "sent").exists)


@pytest.mark.parametrize("then", ["wait", "exit 0"])
def test_grandchildren_end_with_a_followed_program(programs, then):
    programs.add("parent", f"sleep 600 & echo $!; {then}")
    runner, lines = Programs(), []
    runner.follow("parent", on_line=lines.append)
    wait_for(lambda: lines)
    if then == "wait":
        runner.stop_all()
    wait_for(lambda: has_ended(lines[0]))


def test_nothing_is_left_when_baytop_is_killed(programs):
    programs.add("parent", "sleep 600 & echo $$ $!; wait")
    script = (
        "from baytop.collectors.programs.running import Programs\n"
        "Programs().follow('parent', on_line=lambda line: print(line, flush=True)).wait()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as baytop:
        parent, grandchild = baytop.stdout.readline().split()
        baytop.kill()
    wait_for(lambda: has_ended(parent) and has_ended(grandchild))


@pytest.mark.parametrize(("script", "most_lines"), [("exec yes", 20_000), ("cat /dev/zero", 128)])
def test_a_followed_flood_is_slowed_and_then_stopped(programs, monkeypatch, script, most_lines):
    monkeypatch.setattr("baytop.collectors.programs.followed._LONGEST_FLOOD_S", 2)
    programs.add("flood", script)
    lines, began = [], time.monotonic()
    child = Programs().follow("flood", on_line=lines.append)
    child.wait()
    assert time.monotonic() - began >= 1
    assert (len(lines), lines[-1]) == (most_lines + 1, "flood prints without end, and was stopped")
    assert isinstance(child.ending(Unavailable("it needs root")), Broken)
