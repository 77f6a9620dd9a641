"""`baytop report`."""

import os

from baytop.cli.arguments import Options
from baytop.cli.recorded import choose, output_to
from baytop.cli.reports.digest import digest_recording
from baytop.cli.reports.document import build_document, to_json
from baytop.cli.reports.gaps import gaps_json
from baytop.cli.reports.html import as_html
from baytop.cli.reports.layout import as_markdown, as_text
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
        digest = digest_recording(
            choose(options), bool(options.redact), bool(options.from_frames), for_charts=form == "html"
        )
        if form == "json":
            extras = {
                "duration_s": round(digest.seconds, 3),
                "gaps": gaps_json(digest),
                "warnings": [digest.warning] if digest.warning else [],
            }
            text = to_json(build_document(digest.state) | extras)
        elif form == "html":
            text = as_html(digest)
        else:
            text = (as_markdown if form == "markdown" else as_text)(report_sections(digest))
        output.write(f"{text}\n".encode(errors="replace"))
    return 0
