"""Runs baytop as a user would."""

import json
import subprocess
import sys

BAYTOP = [sys.executable, "-m", "baytop.cli.main"]


def baytop(*arguments, status=0, **options):
    options = {"stdin": subprocess.DEVNULL, "text": True, "timeout": 120} | options
    result = subprocess.run([*BAYTOP, *map(str, arguments)], capture_output=True, **options)
    assert result.returncode == status, result.stderr
    assert "Traceback" not in str(result.stderr)
    return result


def snapshot(*arguments):
    quick = ("--seconds", "0.5", "--interval", "0.2")
    return json.loads(baytop("snapshot", "--json", *quick, *arguments).stdout)
