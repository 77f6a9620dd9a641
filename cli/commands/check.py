"""`baytop check`: a plugin for Nagios, Icinga, Zabbix and their like."""

from __future__ import annotations

import signal

from baytop.cli.arguments import Options
from baytop.cli.config import Config, load_config
from baytop.cli.errors import Failure
from baytop.cli.look import look
from baytop.cli.reports.plugin import Verdict, failure_output
from baytop.engine.protocol.settings import Settings
from baytop.stream.format.chunks import StreamError
from baytop.stream.sampler.status import Status, running_statuses

_TIMEOUT_S = 30.0


def run(options: Options) -> int:
    timeout = options.timeout or _TIMEOUT_S + (options.seconds or 0.0)

    def give_up(*_: object) -> None:
        raise Failure(f"no result after {timeout:g} s")

    handler = signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, timeout)
    try:
        if (config := load_config(options)).targets:
            from baytop.cli.several import check_hosts

            status, output = check_hosts(options, config, timeout)
        else:
            verdict = _examine(options, config)
            status, output = verdict.exit_status, verdict.as_json() if options.json else verdict.as_line()
    except (Failure, StreamError) as error:
        status, output = failure_output(str(error), bool(options.json))
    except Exception as error:  # Python would exit with 1, which means a warning
        status, output = failure_output(f"failed: {type(error).__name__}: {error}", bool(options.json))
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
    print(output)
    return status


def _examine(options: Options, config: Config) -> Verdict:
    """Ask the recorders, and look as well unless one of them watches the disks that were asked about."""
    settings = config.settings
    running = [] if options.host else running_statuses(settings.root)
    recorders = [status for status in running if status.role == "recorder"]
    fresh = [status for status in recorders if status.is_fresh]
    remarks = [
        f"the recorder (pid {status.pid}) does not answer" for status in recorders if status not in fresh
    ]
    if matching := [status for status in fresh if set(status.selection) == set(settings.disks)]:
        return Verdict.of(matching if settings.disks else fresh, settings.mute, remarks)
    own = Status.of(look(options, config, options.seconds), settings)
    return Verdict.of(_combined(own, fresh, settings), settings.mute, remarks)


def _combined(own: Status, recorders: list[Status], settings: Settings) -> list[Status]:
    if settings.disks:
        return [*(status.narrowed_to(own.disks) for status in recorders), own]
    return [*recorders, own] if own.disks or own.findings or not recorders else recorders
