"""`baytop report`."""

import os

from baytop.cli.arguments import Options
from baytop.cli.errors import UsageError
from baytop.cli.recordings.choice import choose, output_to
from baytop.cli.recordings.digests import digest_hosts, digest_recording
from baytop.cli.recordings.disk_report import disk_report
from baytop.cli.recordings.hosts import choose_hosts
from baytop.cli.reports.report import render_report
from baytop.stream.digest.digest import Digest

_FORMAT_BY_ENDING = {
    ".html": "html",
    ".htm": "html",
    ".json": "json",
    ".md": "markdown",
    ".markdown": "markdown",
}


def run(options: Options) -> int:
    ending = os.path.splitext(options.output or "")[1].lower()
    form = options.format or _FORMAT_BY_ENDING.get(ending, "text")
    from_frames = bool(options.from_frames)
    if options.short and (options.about or form not in ("text", "markdown")):
        raise UsageError(
            "--short is the whole report as text or markdown; it takes no --disk or other format"
        )

    def digest(redact: bool) -> Digest:
        return digest_recording(choose(options), redact, from_frames, for_charts=form == "html")

    with output_to(options.output) as output:
        if options.about:
            text = disk_report(
                options, form, digest if options.files or options.start or options.end else None
            )
        else:
            redact, hosts = bool(options.redact), choose_hosts(options)
            whole = digest_hosts(hosts, redact, from_frames, form == "html") if hosts else digest(redact)
            text = render_report(whole, form, bool(options.short))
        output.write(f"{text}\n".encode(errors="replace"))
    return 0
