import re
from pathlib import Path

from baytop.engine.findings.catalog import KINDS, RULES

ROOT = Path(__file__).parents[3]


def test_each_kind_is_declared_once():
    assert sorted(kind.name for rule in RULES for kind in rule.kinds) == sorted(KINDS)


def test_the_table_in_the_docs_has_each_kind_with_its_layer_and_limits():
    rows = re.findall(
        r"^\| `(\w+)` \| ([\w ]+) \| .+ \|(.*)\|$", (ROOT / "docs/findings.md").read_text(), re.M
    )
    documented = {
        name: (layer, {limit: float(value) for limit, value in re.findall(r"`(\w+)` ([\d.]+)", limits)})
        for name, layer, limits in rows
    }
    assert documented == {
        name: (
            kind.layer.name.lower().replace("_", " "),
            {key: limit.default for key, limit in kind.limits.items()},
        )
        for name, kind in KINDS.items()
    }


def test_no_rule_reads_what_the_findings_say_of_a_disk():
    for path in (ROOT / "engine/findings/rules").glob("*.py"):
        assert not re.search(r"disk\.(health|mark)\b|\.findings\.(active|all|about)", path.read_text()), path
