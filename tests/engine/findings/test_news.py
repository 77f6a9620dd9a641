from dataclasses import replace

from baytop.engine.findings.finding import Finding
from baytop.engine.findings.news import News


def test_a_finding_is_news_when_it_begins_and_when_it_becomes_more_than_information():
    news, note = News(), Finding("ping_stall", "gateway", "info", "spikes", (), "", (), 5.0)
    warning = replace(note, severity="warning")
    seen = [news.among(active) for active in ([note], [note], [warning], [warning], [note])]
    assert seen == [[note], [], [warning], [], []]
