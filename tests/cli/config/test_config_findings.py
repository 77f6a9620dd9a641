import pytest

from baytop.cli.arguments import parse_arguments
from baytop.cli.config import load_config
from baytop.cli.errors import UsageError
from baytop.engine.findings.catalog import KINDS
from baytop.engine.samples.mutes import ConfigMutes


@pytest.fixture
def settings_of(tmp_path):
    def load(text):
        (path := tmp_path / "config.toml").write_text(text)
        return load_config(parse_arguments(["--config", str(path)])).settings

    return load


def test_alerts_and_mutes_are_read(settings_of):
    settings = settings_of(
        'alert_on = ["Resolved", "heartbeat"]\nheartbeat_interval = "5m"\n'
        '[mute]\nkinds = ["hot-disk"]\nsubjects = "tank"\nfindings = ["smr:a:b"]'
    )
    assert (settings.alert_on, settings.heartbeat_interval) == (("resolved", "heartbeat"), 300)
    assert settings.mute == ConfigMutes(("hot_disk",), ("tank",), ("smr:a:b",))


def test_every_limit_can_be_set_to_its_default(settings_of):
    defaults = {
        f"{kind.name}.{name}": limit.default for kind in KINDS.values() for name, limit in kind.limits.items()
    }
    assert (
        settings_of("\n".join(f"limits.{key} = {value}" for key, value in defaults.items())).limits
        == defaults
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('alert_on = ["cured"]', "`alert_on` must be a list from raised, escalated, resolved"),
        ("heartbeat_interval = 60", 'needs "heartbeat" in `alert_on`'),
        ('heartbeat_interval = "often"', "`heartbeat_interval` must be a time"),
        ('[mute]\nkinds = ["hot_disks"]', "did you mean `hot_disk`?"),
        ('[mute]\nfindings = ["hot_disk"]', "is not an id"),
        ('[mute]\nsubject = "a"', "did you mean `subjects`?"),
        ("limits = 3", "`limits` must be a [section]"),
        ("[limits]\nhot_disk = 50", "`hot_disk` must be a [section]"),
        ("[limits.hotdisk]\nflash = 50", "did you mean `hot_disk`?"),
        ("[limits.hot_disk]\nrotateing = 50", "did you mean `rotating`?"),
        ("[limits.hot_disk]\nzzz = 50", "it has rotating, flash"),
        ("[limits.hot_disk]\nflash = 500", "`flash` must be a number from 0 to 150, not 500"),
        ("[limits.hung_disk]\nseconds = nan", "`seconds` must be a time"),
    ],
)
def test_a_mistake_is_named(settings_of, text, message):
    with pytest.raises(UsageError) as refusal:
        settings_of(text)
    assert message in str(refusal.value)
