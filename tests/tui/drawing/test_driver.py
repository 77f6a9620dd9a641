import ast
import inspect
import re
from pathlib import Path

from textual.app import App
from textual.drivers.linux_driver import LinuxDriver
from textual.widget import Widget

from baytop.tui.drawing import driver


def test_no_other_module_uses_textual_s_private_parts():
    source = inspect.getsource(App) + inspect.getsource(Widget)
    private = {*re.findall(r"self\.(_[a-z]\w+)", source), "render_lines"}
    found = []
    for path in set(Path(driver.__file__).parent.rglob("*.py")) - {Path(driver.__file__)}:
        nodes = list(ast.walk(ast.parse(text := path.read_text())))
        attributes = [
            node for node in nodes if isinstance(node, ast.Attribute) and ast.unparse(node.value) != "os"
        ]
        own = {node.attr for node in attributes if isinstance(node.ctx, ast.Store)}
        own |= {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
        found += [(path.name, node.attr) for node in attributes if node.attr in private - own]
        found += [
            (path.name, use)
            for use in re.findall(r"(?:from|import) textual\S*\.(?:_|drivers)\w*|def render_lines", text)
        ]
    assert found == []


def test_a_forced_exit_turns_off_every_mode_of_the_mouse():
    modes = re.findall(r"\[\?\d+l", inspect.getsource(LinuxDriver._disable_mouse_support))
    assert modes
    assert [mode for mode in modes if mode.encode() not in driver.RESTORE_TERMINAL] == []
