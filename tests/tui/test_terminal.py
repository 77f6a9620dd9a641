"""The real program on a pseudo-terminal."""

import os
import re
import signal
import termios
from pathlib import Path

import psutil
import pyte
import pytest

from baytop.themes.glyphs import to_ascii
from baytop.themes.palette import built_in
from baytop.tui.drawing.canvas import _difference
from baytop.tui.drawing.painter import Painter
from baytop.tui.drawing.rows import columns_of
from tests.support.command import BAYTOP
from tests.support.recordings import night, read_frames, write_recording
from tests.support.terminal import Terminal
from tests.support.waiting import wait_for


@pytest.fixture
def monitor(shelf):
    terminals = []

    def start(*flags, before=(), **options):
        terminals.append(terminal := Terminal([*before, *BAYTOP, "--interval", "0.2", *flags], **options))
        terminal.until("Slot 01")
        return terminal

    yield start
    for terminal in terminals:
        terminal.__exit__()


def all_ended(processes):
    def ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return wait_for(lambda: all(map(ended, processes)))


def family_with_prober(terminal):
    return wait_for(lambda: len(family := terminal.family()) >= 3 and family)


@pytest.mark.parametrize(
    "ending", ["q", "\x03", signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT]
)
def test_however_it_is_ended_the_terminal_is_restored_and_nothing_is_left(monitor, ending):
    terminal = monitor()
    family = family_with_prober(terminal)
    terminal.type(ending) if isinstance(ending, str) else terminal.process.send_signal(ending)
    assert all_ended(family)
    assert wait_for(lambda: terminal.is_restored)
    assert b"Traceback" not in terminal.output


@pytest.mark.parametrize("ending", [Terminal.hang_up, lambda terminal: terminal.process.kill()])
def test_nothing_is_left_when_the_terminal_vanishes_or_the_viewer_is_killed(monitor, ending):
    terminal = monitor()
    family = family_with_prober(terminal)
    ending(terminal)
    assert all_ended(family)


def test_behind_a_blocked_terminal_the_recording_goes_on_and_a_hang_up_still_ends_it(monitor, tmp_path):
    terminal = monitor("--record", path := tmp_path / "night.baytop")
    family = family_with_prober(terminal)
    termios.tcflow(terminal.slave, termios.TCOOFF)
    frames = len(read_frames(path))
    wait_for(lambda: len(read_frames(path)) > frames + 50)
    terminal.process.send_signal(signal.SIGHUP)
    assert all_ended(family)
    assert termios.tcgetattr(terminal.slave) == terminal.mode_before


def test_ctrl_z_gives_the_terminal_back_and_fg_resumes(shelf):
    with Terminal(["bash", "--norc", "--noediting", "-i"], env={"HISTFILE": "/dev/null"}) as terminal:
        terminal.type(" ".join(BAYTOP) + " --interval 0.2\n")
        terminal.until("Slot 01")
        terminal.type("\x1a")
        wait_for(lambda: b"Stopped" in terminal.output and terminal.is_restored)
        terminal.type("clear; fg\n")
        wait_for(
            lambda: not terminal.is_restored and b"Slot 01" in terminal.output.rpartition(b"\x1b[?1049h")[2]
        )
        terminal.type("?")
        terminal.until("Next theme")


def test_a_continue_signal_with_no_stop_before_it_changes_nothing(monitor):
    terminal = monitor()
    terminal.process.send_signal(signal.SIGCONT)
    terminal.type("?")
    terminal.until("Next theme")
    terminal.type("q")
    assert wait_for(lambda: terminal.process.poll() is not None) and wait_for(lambda: terminal.is_restored)


def test_a_resize_to_one_cell_and_back(monitor):
    terminal = monitor()
    sent = len(terminal.output)
    terminal.resize(1, 1)
    wait_for(lambda: len(terminal.output) > sent and terminal.text is not None)
    terminal.resize(100, 30)
    terminal.until("╰" + "─" * 53 + "╯╰")
    wait_for(lambda: terminal.text.count("╭") == terminal.text.count("╯") == 6)


def test_the_terminals_own_size_beats_an_exported_one(monitor):
    terminal = monitor(size=(100, 30), env={"COLUMNS": "80", "LINES": "24"})
    terminal.until("╰" + "─" * 53 + "╯╰")


def test_every_disk_hung_delays_no_key_and_no_quit(monitor, shelf):
    for name in ("sda", "sdb", "sdc", "sdd"):
        shelf.hang(name)
    terminal = monitor()
    terminal.until("sda (Slot 01), sdb (Slot 02), sdc (Slot 03) and sdd have stopped answering")
    family = terminal.family()
    terminal.type("9")
    terminal.until("hung_disk")
    terminal.type("q")
    assert all_ended(family) and terminal.process.wait() == 0


def test_the_bell_rings_for_a_new_finding_if_asked(monitor, shelf):
    config = Path(os.environ["XDG_CONFIG_HOME"], "baytop", "config.toml")
    config.parent.mkdir(parents=True)
    config.write_text("bell = true")
    shelf.hang("sdb")
    terminal = monitor()
    terminal.until("has stopped answering")
    wait_for(lambda: terminal.output.count(b"\a") > terminal.output.count(b"\x1b]"))


def test_a_killed_sampler_is_restarted_and_the_screen_says_so(monitor):
    terminal = monitor()
    psutil.Process(terminal.process.pid).children()[0].kill()
    terminal.until("the sampler ended and was restarted")


def test_quitting_names_the_leds_that_were_left_on(monitor):
    terminal = monitor()
    terminal.type("sl")
    terminal.until("locate LED on")
    terminal.type("q")
    wait_for(lambda: b"locate LED left on: Slot 01" in terminal.output)


def test_the_screen_does_not_load_openssl(monitor):
    maps = psutil.Process(monitor().process.pid).memory_maps()
    assert [each.path for each in maps if "libssl" in each.path] == []


def test_no_mouse_leaves_the_mouse_to_the_terminal(monitor):
    assert not re.search(rb"\?100[0-36]h", monitor("--no-mouse").output)


def test_without_utf8_it_draws_in_ascii(monitor):
    assert monitor(env={"LANG": "C"}).output.isascii()


def test_the_terminal_theme_uses_only_its_sixteen_colours(monitor):
    output = monitor("--theme", "terminal").output
    assert not re.search(rb"[34]8;[25];", output) and b"\x1b[90m" in output


def test_what_is_sent_piece_by_piece_adds_up_to_what_a_full_redraw_shows(tmp_path):
    path = write_recording(tmp_path / "night.baytop", night(200))
    with Terminal([*BAYTOP, "replay", path]) as terminal:
        terminal.until("REPLAY")
        terminal.type(">>>>>")
        terminal.until("at the end")
        terminal.type("G")
        terminal.until("from the start")
        terminal.type("+150s\r")
        terminal.until("paused")
        terminal.type(" ")
        terminal.until("at the end")
        terminal.type("X")  # its answer, above the hints, comes after every earlier piece
        terminal.until("▸")
        pieced = terminal.text.splitlines()[:-2]
        terminal.type("?")
        terminal.until("Next theme")
        terminal.type("?")
        assert wait_for(lambda: terminal.text.splitlines()[:-2] == pieced)


def test_a_dialog_cuts_a_wide_character_in_half_without_shifting_the_line():
    row = [("a硬盘b", "text"), ("cd", "dim")]
    assert columns_of(row, 0, 2) == [("a ", "text")]
    assert columns_of(row, 4) == [(" b", "text"), ("cd", "dim")]


def test_a_piece_holds_only_the_changed_spans_in_their_colours():
    old = [("name ", "text"), ("10 ms", "good"), (" end", "dim")]
    piece = _difference(3, 1, old, [old[0], ("9", "critical"), ("0 ms", "selected text"), old[2]])
    screen = pyte.Screen(20, 3)
    pyte.Stream(screen).feed(Painter(built_in("dark"), False, "truecolor").codes([piece]))
    assert screen.display[1] == " " * 8 + "90 ms" + " " * 7
    assert [(screen.buffer[1][x].fg, screen.buffer[1][x].bg) for x in (8, 9)] == [
        ("ff6b6b", "0f1219"),
        ("cdd6e4", "27344f"),
    ]


def test_in_ascii_a_wide_character_keeps_its_two_cells():
    assert to_ascii("硬盘 é│") == "???? e|"
