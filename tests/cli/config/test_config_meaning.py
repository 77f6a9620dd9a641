"""A config does what it plainly means, or is refused with the line to write instead."""

import json
import subprocess

import pytest

from baytop.cli.arguments import parse_arguments
from baytop.cli.config import load_config
from baytop.cli.errors import UsageError


@pytest.fixture
def load(tmp_path):
    def load(text):
        (path := tmp_path / "config.toml").write_text(text)
        return load_config(parse_arguments(["--config", str(path)])).settings

    return load


@pytest.mark.parametrize(
    ("command", "written"),
    [
        ("echo $BAYTOP_TITLE | tee -a got", "sda failed"),
        ("echo hello>got", "hello"),
        ("true && touch got", ""),
        ("true; touch got", ""),
        ("true\ntouch got", ""),
        ("touch ~/got", ""),
        ('touch "$HOME/got"', ""),
        ("touch `echo got`", ""),
        ("touch $(echo got)", ""),
        ("NAME=got sh -c 'touch $NAME'", ""),
        ("sh -c 'echo $BAYTOP_TITLE' >> got", "sda failed"),
        ("sed -n -e '1i ${BAYTOP_TITLE}' -e 'w got' /dev/null", ""),
        (["echo", 'a "b" $5: $BAYTOP_TITLE', ">", "got"], 'a "b" $5: sda failed'),
        (["echo $BAYTOP_TITLE | tee got"], "sda failed"),
    ],
)
def test_shell_syntax_is_refused_with_a_line_that_works(load, tmp_path, command, written):
    with pytest.raises(UsageError, match="is run without a shell") as refusal:
        load(f"alert_command = {json.dumps(command)}")
    words = load(str(refusal.value).partition("; write: ")[2]).alert_command
    variables = {"BAYTOP_TITLE": "sda failed", "HOME": str(tmp_path), "PATH": "/usr/bin:/bin"}
    subprocess.run(words, cwd=tmp_path, env=variables, check=True)
    assert (tmp_path / "got").read_text().strip() == written


@pytest.mark.parametrize(
    ("command", "last_word"),
    [
        ("sh -c 'echo $BAYTOP_TITLE | mail root'", "echo $BAYTOP_TITLE | mail root"),
        ('sudo -u me /bin/bash -ec "echo $BAYTOP_TITLE > a"', "echo $BAYTOP_TITLE > a"),
        (
            "curl -H Content-Type:text/plain;charset=utf-8 http://localhost/?a=1&b=2",
            "http://localhost/?a=1&b=2",
        ),
        ('mail -r "NAS <nas@example.org>"', "NAS <nas@example.org>"),
        ("page --token 'a$B|c'", "a$B|c"),
        ("page\n  --to\n  #storage\n", "#storage"),
        (["ssh", "localhost", "cat", ">>", "alerts"], "alerts"),
        (["page", "--token", "a$B|c"], "a$B|c"),
    ],
)
def test_a_command_that_works_without_a_shell_is_taken(load, command, last_word):
    assert load(f"alert_command = {json.dumps(command)}").alert_command[-1] == last_word


@pytest.mark.parametrize(
    "section",
    ["groups", "Groups", "labels", "mute", "keys", "limits", "enclosures.front", "limits.slow_disk"],
)
@pytest.mark.parametrize("line", ['alert_command = ["/bin/page-me"]', 'ping = ["gateway"]', 'disks = "sda"'])
def test_a_plain_key_under_any_section_is_refused(load, section, line):
    with pytest.raises(UsageError, match="move it above the first") as refusal:
        load(f"[{section}]\n{line}")
    assert str(refusal.value).endswith(line)


@pytest.mark.parametrize("spelling", ["45", "45.0", '"45"', '"45s"', '"0.75 min"', '"44 Seconds 1000ms"'])
def test_every_duration_takes_the_same_spellings(load, spelling):
    keys = ("interval", "rest_after", "smart_interval", "heartbeat_interval")
    lines = [f"{key} = {spelling}" for key in (*keys, "limits.pool_slow.sync_s")]
    settings = load("\n".join(['alert_on = "heartbeat"', *lines]))
    assert [*(getattr(settings, key) for key in keys), *settings.limits.values()] == [45] * 5


def test_a_limit_is_converted_to_its_own_unit(load):
    limits = load('[limits]\npool_slow.log_ms = "0.5s"\nbad_bay.days = "2w"\ndisk_missing.hours = "3"').limits
    assert limits == {"pool_slow.log_ms": 500, "bad_bay.days": 14, "disk_missing.hours": 3}


@pytest.mark.parametrize("value", ['"2m"', '"soon"', "true", "nan", '"-5s"', "[1]"])
def test_a_wrong_duration_is_refused(load, value):
    with pytest.raises(UsageError, match=r"`interval` must be a time from 0\.1 to 60 s"):
        load(f"interval = {value}")


def test_flags_take_those_spellings():
    options = parse_arguments(["check", "--seconds", "1m30s", "--timeout", "2 min", "--interval", "500ms"])
    assert (options.seconds, options.timeout, options.interval) == (90, 120, 0.5)


def test_a_pasted_non_breaking_space_is_refused(load):
    with pytest.raises(UsageError, match=r'non-breaking space.*alert_command = "mail -s disk root"'):
        load('alert_command = "mail -s disk\xa0root"')
