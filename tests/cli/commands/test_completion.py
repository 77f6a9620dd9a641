import shlex
import shutil
import subprocess

import pytest

from baytop.cli.commands.completion import script_for


def offers(shell, line):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    words = line.split(" ")
    ask = {
        "bash": f"COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}; _baytop; printf '%s\\n' ${{COMPREPLY[@]}}",
        "fish": f"complete -C {shlex.quote(line)}",
    }[shell]
    result = subprocess.run([shell, "-c", f"{script_for(shell)}\n{ask}"], capture_output=True, text=True)
    assert result.stderr == ""
    return sorted(offer.partition("\t")[0] for offer in result.stdout.splitlines() if offer)


@pytest.mark.parametrize("shell", ["bash", "fish"])
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("baytop rep", ["replay", "report"]),
        ("baytop --host nas sn", ["snapshot"]),
        ("baytop --theme l", ["light"]),
        ("baytop stress su", ["survey"]),
        ("baytop stress read --region ", ["end", "middle", "start"]),
        ("baytop stress write --str", ["--streams"]),
        ("baytop locate sda o", ["off", "on"]),
        ("baytop report night --format ht", ["html"]),
        ("baytop export night --format ht", []),
    ],
)
def test_a_line_is_completed(shell, line, expected, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert offers(shell, line) == expected


def test_zsh_takes_the_script():
    if not shutil.which("zsh"):
        pytest.skip("zsh is not installed")
    script = f"{script_for('zsh')}\nprint $_comps[baytop]"
    result = subprocess.run(["zsh", "-fc", script], capture_output=True, text=True)
    assert (result.stderr, "_baytop" in result.stdout) == ("", True)
