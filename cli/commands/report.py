"""`baytop report`."""

from baytop.cli.arguments import Options
from baytop.cli.recorded import output_to
from baytop.cli.reports.digest import digest_recording
from baytop.cli.reports.document import build_document, to_json
from baytop.cli.reports.html import as_html
from baytop.cli.reports.layout import as_markdown, as_text
from baytop.cli.reports.sections import report_sections


def run(options: Options) -> int:
    with output_to(options.output) as output:
        digest = digest_recording(options.file, bool(options.redact))
        if options.format == "json":
            extras = {
                "duration_s": round(digest.seconds, 3),
                "warnings": [digest.warning] if digest.warning else [],
            }
            text = to_json(build_document(digest.state) | extras)
        elif options.format == "html":
            text = as_html(digest)
        else:
            text = (as_markdown if options.format == "markdown" else as_text)(report_sections(digest))
        output.write(f"{text}\n".encode(errors="replace"))
    return 0
