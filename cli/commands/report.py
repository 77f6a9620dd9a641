"""`baytop report`."""

import os

from baytop.cli.arguments import Options
from baytop.cli.disk_report import disk_report
from baytop.cli.errors import UsageError
from baytop.cli.recorded import choose, output_to
from baytop.cli.recorded_hosts import choose_hosts
from baytop.cli.reports.digest import Digest, digest_recording
from baytop.cli.reports.document import to_json
from baytop.cli.reports.hosts_report import report_hosts
from baytop.cli.reports.html import as_html
from baytop.cli.reports.layout import as_markdown, as_text
from baytop.cli.reports.report_json import report_document
from baytop.cli.reports.sections import report_sections
from baytop.cli.reports.short import short_sections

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
    if options.short and (options.about or form not in ("text", "markdown")):
        raise UsageError(
            "--short is the whole report as text or markdown; it takes no --disk or other format"
        )

    def digest(redact: bool) -> Digest:
        return digest_recording(choose(options), redact, bool(options.from_frames), for_charts=form == "html")

    with output_to(options.output) as output:
        if options.about:
            text = disk_report(
                options, form, digest if options.files or options.start or options.end else None
            )
        elif hosts := choose_hosts(options):
            text = report_hosts(
                hosts, form, bool(options.redact), bool(options.from_frames), bool(options.short)
            )
        else:
            text = _whole_report(digest(bool(options.redact)), form, bool(options.short))
        output.write(f"{text}\n".encode(errors="replace"))
    return 0


def _whole_report(digest: Digest, form: str, short: bool) -> str:
    if form == "json":
        return to_json(report_document(digest))
    if form == "html":
        return as_html(digest)
    sections = short_sections(digest) if short else report_sections(digest)
    return (as_markdown if form == "markdown" else as_text)(sections)
