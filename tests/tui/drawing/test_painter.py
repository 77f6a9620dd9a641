import pytest

from baytop.themes.palette import built_in
from baytop.tui.drawing.painter import Painter
from baytop.tui.drawing.rows import fit


@pytest.mark.parametrize(
    ("label", "spelled"),
    [
        ("👨\u200d👩\u200d👧", "??"),
        ("👍🏽", "??"),
        ("❤\ufe0f", "??"),
        ("🇩🇪", "??"),
        ("倉庫", "????"),
        ("한", "??"),
        ("étage\u0300re", "etagere"),
        ("a\u200bb", "ab"),
    ],
    ids=ascii,
)
def test_in_ascii_a_border_stays_in_its_column(label, spelled):
    row = [("│", "border"), *fit([(f"{label} 1", "text")], 10), ("│", "border"), ("next", "text")]
    assert Painter(built_in("dark"), True, None).strip(row).text == f"|{spelled + ' 1':10}|next"
