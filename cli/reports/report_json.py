"""A report as JSON: the usual object, with what only a whole recording has."""

from baytop.cli.reports.digest import Digest
from baytop.cli.reports.document import Json, build_document
from baytop.cli.reports.gaps import gaps_json


def report_document(digest: Digest) -> Json:
    extras = {
        "duration_s": round(digest.seconds, 3),
        "gaps": gaps_json(digest),
        "warnings": [digest.warning] if digest.warning else [],
    }
    return build_document(digest.state) | extras
