import pytest

from baytop.collectors.errors import Unavailable
from baytop.collectors.programs import Output, Programs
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
