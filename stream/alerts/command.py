"""Runs the user's alert command."""

from __future__ import annotations

import os
from collections.abc import Sequence

from baytop.collectors.errors import Unavailable
from baytop.collectors.programs.running import Programs
from baytop.stream.alerts.dispatcher import DeliveryError

TIME_LIMIT_S = 30.0


def run_alert_command(programs: Programs, command: Sequence[str], variables: dict[str, str]) -> None:
    """Hand a message over in the environment, where it cannot become part of a command. Raises `DeliveryError`."""
    program, *arguments = command
    try:
        output = programs.run(
            os.path.expanduser(program), *arguments, timeout=TIME_LIMIT_S, env=variables, may_detach=True
        )
    except Unavailable as error:
        raise DeliveryError(f"the alert command failed: {error}") from error
    if output.status:
        raise DeliveryError(f"the alert command failed: {output.stderr_tail}")
