"""`baytop report`."""

import os

from baytop.cli.arguments import Options
from baytop.cli.recorded import choose, output_to
from baytop.cli.recorded_hosts import choose_hosts
from baytop.cli.reports.digest import digest_recording
from baytop.cli.reports.document import to_json
from baytop.cli.reports.hosts_report import report_hosts
from baytop.cli.reports.html import as_html
from baytop.cli.reports.layout import as_markdown, as_text
from baytop.cli.reports.report_json import report_document
from baytop.cli.reports.sections import report_sections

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
    with output_to(options.output) as output:
        if hosts := choose_hosts(options):
            text = report_hosts(hosts, form, bool(options.redact), bool(options.from_frames))
            output.write(f"{text}\n".encode(errors="replace"))
            return 0
        digest = digest_recording(
            choose(options), bool(options.redact), bool(options.from_frames), for_charts=form == "html"
        )
        if form == "json":
            text = to_json(report_document(digest))
        elif form == "html":
            text = as_html(digest)
        else:
            text = (as_markdown if form == "markdown" else as_text)(report_sections(digest))
        output.write(f"{text}\n".encode(errors="replace"))
    return 0
