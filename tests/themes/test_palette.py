from dataclasses import replace

import pytest

from baytop.cli.config import Config
from baytop.cli.errors import UsageError
from baytop.cli.screen import choose_palette
from baytop.engine.protocol.settings import Settings
from baytop.themes.palette import BUILT_IN, ROLES, built_in, palette_from


def luminance(colour):
    parts = (int(colour[at : at + 2], 16) / 255 for at in (1, 3, 5))
    red, green, blue = (it / 12.92 if it <= 0.04045 else ((it + 0.055) / 1.055) ** 2.4 for it in parts)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


@pytest.mark.parametrize("name", [name for name in BUILT_IN if name != "terminal"])
@pytest.mark.parametrize("role", ["text", "dim", "accent", "good", "warning", "critical"])
def test_text_stands_out_from_the_background(name, role):
    darker, lighter = sorted(luminance(getattr(built_in(name), it)) for it in (role, "background"))
    assert (lighter + 0.05) / (darker + 0.05) >= 3


def test_the_terminal_theme_has_only_the_terminals_colours():
    palette = built_in("terminal")
    assert "#" not in str([*(getattr(palette, role) for role in ROLES), palette.heat])


def test_a_theme_takes_the_rest_from_its_base():
    table = {"Base": "Light", "ACCENT": " #F80", "good": "Bright-Green", "heat": ["blue", "#FF0000"]}
    assert palette_from("mine", table) == replace(
        built_in("light"), name="mine", accent="#ff8800", good="bright_green", heat=("blue", "#ff0000")
    )


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"base": "plaid"}, "`base` must be one of"),
        ({"acent": "red"}, "`acent` is not a colour role"),
        ({"text": "mauve"}, "`text` must be a colour"),
        ({"text": 255}, "`text` must be a colour"),
        ({"heat": []}, "`heat` must be a list"),
        ({"heat": ["#12"]}, "`heat` must be a colour"),
    ],
)
def test_a_mistake_is_named(table, words):
    with pytest.raises(ValueError, match=words):
        palette_from("mine", table)


def test_a_theme_file_is_found_by_name_or_path_and_may_be_saved_on_windows(private_home):
    path = private_home / "config/baytop/themes/mine.toml"
    path.parent.mkdir(parents=True)
    path.write_bytes(b'\xef\xbb\xbfaccent = "red"\r\n')
    for theme in ("mine", str(path)):
        assert choose_palette(Config(Settings(), theme)) == replace(
            built_in("dark"), name="mine", accent="red"
        )
    path.write_text("accent = #ff0000")
    with pytest.raises(UsageError, match=r"mine\.toml is not valid TOML.*line 1, column 10"):
        choose_palette(Config(Settings(), "mine"))
