"""Follows each finding through its life: raised, escalated, explained, unknown and resolved."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from baytop.engine.findings.audit import Audit
from baytop.engine.findings.catalog import kind_named, rank
from baytop.engine.findings.conversion import as_problem, make_finding
from baytop.engine.findings.explanation import Onset, find_causes
from baytop.engine.findings.finding import Change, ChangeType, Finding, Status
from baytop.engine.findings.index import Index
from baytop.engine.findings.muting import has_worsened, is_muted_by_config, mutes_in_force
from baytop.engine.findings.rule import Problem
from baytop.engine.findings.runner import Results
from baytop.engine.model.inventory.disk import MARK_ORDER, DiskMark
from baytop.engine.model.model import Model
from baytop.engine.samples.mutes import ConfigMutes, Mutes
from baytop.engine.samples.session import SEVERITY_RANK, Severity, worst_of

_FIRST_GUESS_S = 120.0
"""A finding that is explained sooner than this was only a first guess, and leaves no record."""
_STALE_TOO_LONG_S = 60.0
_TRACK_EVERY_FRAMES = 5
_FIRST_LOOK_S = 10.0
"""What is found this soon was there before, unless its rule knows better."""
_CHANGES_KEPT = 2000


@dataclass
class _Episode:
    """One finding from when it is first seen until it is resolved."""

    problem: Problem
    finding: Finding
    worst: Finding | None = None
    """The latest of its most severe showings; None if it has never been shown."""
    gone_since: float | None = None
    losses: set[str] = field(default_factory=set)
    """Those that it has told of."""

    @property
    def is_shown(self) -> bool:
        return self.gone_since is None and self.finding.status != "explained"


class Findings:
    def __init__(self, most_ended: int = 500) -> None:
        self.active: list[Finding] = []
        """Those that are shown, most important first and the muted last. Some may be unknown."""
        self.explained: list[Finding] = []
        self.suspected: list[Finding] = []
        self.audit = Audit()
        self.disk_marks: dict[str, DiskMark] = {}
        self.changes: list[Change] = []
        """Those of the latest frame, most important first."""
        self.change_count = 0
        self.forgotten = 0
        """How many ended findings have been dropped to bound the memory."""
        self._recent_changes: deque[Change] = deque(maxlen=_CHANGES_KEPT)
        self._episodes: dict[str, _Episode] = {}
        self._first_seen: dict[str, float] = {}
        self._most_ended = most_ended
        self._ended: dict[tuple[str, float | None], Finding] = {}
        self._newly_ended: dict[tuple[str, float | None], Finding] = {}
        self._last_ends: dict[str, float] = {}
        self._cured: deque[str] = deque(maxlen=most_ended)
        self._passed: dict[str, float] = {}
        """When the cause of each passing effect ended. Only a later sign brings it back."""
        self._carried: list[tuple[Problem, float]] = []
        self._results = Results()
        self._index: Index | None = None
        self._mutes_revision = 0

    @property
    def all(self) -> list[Finding]:
        """Active and ended, oldest first."""
        return sorted([*self._ended.values(), *self.active], key=lambda finding: finding.start or 0.0)

    @property
    def raised(self) -> list[Finding]:
        """Those that were raised or escalated by the latest frame."""
        return [change.finding for change in self.changes if change.type in ("raised", "escalated")]

    @property
    def muted(self) -> list[Finding]:
        return [found for found in self.active if found.muted]

    def holds(self, finding_id: str) -> bool:
        """Say whether a finding is shown or explained."""
        return finding_id in self._episodes and self._episodes[finding_id].gone_since is None

    def was_cured(self, finding_id: str) -> bool:
        """Say whether its rule saw the cure, when it last ended."""
        return finding_id in self._cured

    def is_undecided(self, finding_id: str, kind: str) -> bool:
        """Say whether its rule has failed, or has said that it cannot tell."""
        return self._results.is_undecided(finding_id, kind)

    def changes_since(self, count: int) -> list[Change]:
        """Return the changes since `change_count` had this value, for readers that do not see every frame."""
        missed = self.change_count - count
        return list(self._recent_changes)[-missed:] if missed > 0 else []

    def about(self, subject: str, *kinds: str) -> list[Finding]:
        """Return the findings that hold of a subject, shown or explained; only of these kinds, if any are given."""
        return [found for found in self.index.by_subject.get(subject, ()) if not kinds or found.kind in kinds]

    @property
    def index(self) -> Index:
        if self._index is None:
            self._index = Index([*self.active, *self.explained], self.suspected)
        return self._index

    def severity_of(self, subject: str, *kinds: str) -> Severity | None:
        """Return the worst severity among `about`, which is what colours a figure on the screen."""
        severities = [found.severity for found in self.about(subject, *kinds)]
        return worst_of(*severities) if severities else None

    def update(self, model: Model, results: Results) -> None:
        self.changes = []
        waiting = self._episodes or self._first_seen or self._carried
        mutes_revision = model.facts.revision_of(Mutes, ConfigMutes)
        if (
            results is not self._results
            or mutes_revision != self._mutes_revision
            or (waiting and model.frames % _TRACK_EVERY_FRAMES == 0)
            or self._carried
        ):
            self._results, self._mutes_revision = results, mutes_revision
            self._track(model, results)
            self.changes.sort(key=lambda change: rank(change.finding))
            self.change_count += len(self.changes)
            self._recent_changes.extend(self.changes)

    def take_changed(self) -> tuple[Finding, ...]:
        """Return the active findings, and those that have ended since the last call."""
        ended, self._newly_ended = self._newly_ended, {}
        return (*ended.values(), *self.active)

    def restore(self, model: Model, findings: Iterable[Finding], known_until: float) -> None:
        """Take over recorded findings. The rules have seen only a warm-up, so each is kept until its end."""
        self._ended, self._carried = {}, []
        # What the rules see now stays, since an older baytop may not have known that kind.
        self._episodes = {key: known for key, known in self._episodes.items() if known.gone_since is None}
        for found in (found for found in findings if (found.start or 0.0) <= model.time):
            if found.end is not None and found.end <= model.time:
                self._ended[found.episode], self._last_ends[found.id] = found, found.end
            else:
                holding = replace(found, end=None, status="active", explained_by=None)
                episode = self._episodes[found.id] = _Episode(
                    as_problem(found), holding, holding, losses={*found.losses}
                )
                self._carried.append((episode.problem, found.end or known_until))
        self._track(model, self._results)

    def adopt(self, findings: Iterable[Finding]) -> None:
        """Show these in place of its own, at the end of a stream of which it has seen only the last minutes."""
        findings = list(findings)
        self._ended = {found.episode: found for found in findings if found.end is not None}
        shown = (found for found in findings if found.end is None)
        self.active, self._index = sorted(shown, key=lambda found: (found.muted, rank(found))), None

    def _track(self, model: Model, results: Results) -> None:
        self.audit.update(model, results.audit)
        firm, suspected = self._sort_problems(model, results)
        firm = self._without_passed(firm, model.time)
        unknown = {key for key, problem in firm.items() if _lacks_data(model, problem, _STALE_TOO_LONG_S)}
        for key, episode in self._episodes.items():
            if (
                key not in firm
                and episode.gone_since is None
                and _cannot_tell(model, results, episode.problem)
            ):
                firm[key] = episode.problem
                unknown.add(key)
        silenced = {key for key, problem in firm.items() if _is_silenced(model, problem)}
        starts = {key: self._start_of(model, problem) for key, problem in firm.items()}
        causes, mutes = _find_audible_causes(model, firm, starts, silenced), mutes_in_force(model)
        carried = {problem.id for problem, _ in self._carried if firm[problem.id] is problem}
        effects: dict[str, list[Problem]] = {}
        for key, cause in causes.items():
            effects.setdefault(cause, []).append(firm[key])
        for key, problem in firm.items():
            start = starts[key]
            if key in causes:
                finding = make_finding(model, problem, start, "explained", explained_by=causes[key])
            else:
                status: Status = "unknown" if key in unknown else "active"
                told = problem if key in carried else self.audit.with_suspects(model, problem)
                finding = make_finding(model, told, start, status, effects.get(key, ()))
            if key in silenced or (key in mutes and not has_worsened(finding, mutes[key])):
                finding = replace(finding, muted=True)
            self._advance(
                self._episodes.setdefault(key, _Episode(problem, finding)), problem, finding, model.time
            )
        for key in self._episodes.keys() - firm.keys():
            if key in results.cured_ids and key not in self._cured:
                self._cured.append(key)
            self._wind_down(self._episodes[key], model.time)
        for key in firm.keys() & self._cured:
            self._cured.remove(key)
        self._record_past(model, results)
        self._publish(
            [
                make_finding(model, problem, model.time, "suspected")
                for problem in suspected
                if problem.id not in firm and not _is_silenced(model, problem)
            ]
        )

    def _without_passed(self, firm: dict[str, Problem], now: float) -> dict[str, Problem]:
        for key, episode in self._episodes.items():
            cause = self._episodes.get(episode.finding.explained_by or "")
            is_left = cause and cause.finding.id not in firm
            if is_left and episode.gone_since is None and episode.problem.kind.ends_with_cause:
                self._passed[key] = now
        self._passed = {
            key: at for key, at in self._passed.items() if key in firm and (firm[key].latest or now) <= at
        }
        return {key: problem for key, problem in firm.items() if key not in self._passed}

    def _start_of(self, model: Model, problem: Problem) -> float:
        known = self._episodes.get(problem.id)
        return (
            known.finding.start if known else problem.start or self._first_seen.get(problem.id)
        ) or model.time

    def _sort_problems(self, model: Model, results: Results) -> tuple[dict[str, Problem], list[Problem]]:
        """Split what holds into the problems that make findings, by id, and those that are only suspected."""
        self._carried = [(problem, until) for problem, until in self._carried if until > model.time]
        firm, suspected = {problem.id: problem for problem, _ in self._carried}, []
        seen_before, self._first_seen = self._first_seen, {}
        for problem in (problem for problem in results.problems if problem.end is None):
            key, episode = problem.id, self._episodes.get(problem.id)
            early = False
            if problem.kind.raise_after and not episode and not problem.suspected:
                first = self._first_seen[key] = seen_before.get(key, problem.start or model.time)
                early = model.time - first < problem.kind.raise_after
            if problem.suspected or early or (problem.lingering and not (episode and episode.is_shown)):
                suspected.append(problem)
            else:
                firm[key] = problem
        return firm, suspected

    def _advance(self, episode: _Episode, problem: Problem, finding: Finding, now: float) -> None:
        """Move an episode that holds on to its latest finding, and note what has changed."""
        was_shown, before, worst = episode.is_shown, episode.finding, episode.worst
        if worst and worst.severity != finding.severity:
            finding = replace(finding, worst_severity=worst_of(worst.severity, finding.severity))
        episode.problem, episode.finding, episode.gone_since = problem, finding, None
        if finding.status == "explained":
            if was_shown and worst:
                self._note("explained", finding)
                if now - (finding.start or now) >= _FIRST_GUESS_S:
                    self._record(
                        replace(worst, end=now, status="explained", explained_by=finding.explained_by)
                    )
            return
        self._ended.pop(finding.episode, None)
        self._newly_ended.pop(finding.episode, None)
        growth = SEVERITY_RANK.get(finding.severity, 0) - SEVERITY_RANK.get(worst.severity, 0) if worst else 0
        if worst is None or growth > 0 or not episode.losses.issuperset(finding.losses):
            self._note("escalated" if worst else "raised", finding)
        elif finding.status == "unknown" != before.status:
            self._note("unknown", finding)
        if worst and finding.muted != before.muted:
            self._note("muted" if finding.muted else "unmuted", finding)
        episode.losses.update(finding.losses)
        if growth >= 0:
            episode.worst = finding

    def _wind_down(self, episode: _Episode, now: float) -> None:
        """End an episode that no longer holds, and resolve it once it has stayed away."""
        if episode.gone_since is None:
            if episode.is_shown and episode.worst:
                self._record(replace(episode.worst, end=now, status="resolved"))
            episode.gone_since = now
        if now - episode.gone_since >= episode.problem.kind.clear_after:
            del self._episodes[episode.finding.id]
            if episode.worst:
                self._note("resolved", replace(episode.worst, end=episode.gone_since, status="resolved"))

    def _record_past(self, model: Model, results: Results) -> None:
        """Record, without announcing them, the problems that were over when they were first seen."""
        for problem in (problem for problem in results.problems if problem.end is not None):
            start = problem.start or model.time
            if problem.id not in self._episodes and self._last_ends.get(problem.id, float("-inf")) < start:
                self._record(replace(make_finding(model, problem, start, "resolved"), end=problem.end))

    def _record(self, finding: Finding) -> None:
        self._ended[finding.episode] = self._newly_ended[finding.episode] = finding
        self._last_ends[finding.id] = finding.end or 0.0
        if len(self._ended) > self._most_ended:
            oldest = self._ended.pop(next(iter(self._ended)))
            self._newly_ended.pop(oldest.episode, None)
            self.forgotten += 1
        if len(self._last_ends) > 4 * self._most_ended:
            del self._last_ends[next(iter(self._last_ends))]

    def _note(self, change: ChangeType, finding: Finding) -> None:
        self.changes.append(Change(change, finding))

    def _publish(self, suspected: list[Finding]) -> None:
        holding = [episode.finding for episode in self._episodes.values() if episode.gone_since is None]
        shown = (found for found in holding if found.status != "explained")
        self.active, self._index = sorted(shown, key=lambda found: (found.muted, rank(found))), None
        self.explained = [found for found in holding if found.status == "explained"]
        self.suspected = sorted(suspected, key=rank)
        marks = sorted(self._marks(), key=lambda item: -MARK_ORDER.index(item[1]))
        self.disk_marks = dict(marks)

    def _marks(self) -> Iterator[tuple[str, DiskMark]]:
        """Yield each disk that a finding marks. A cause marks by its own severity, not by that of its effects."""
        holding = [episode.problem for episode in self._episodes.values() if episode.gone_since is None]
        for problem in holding:
            if mark := problem.kind.marks.get(problem.severity):
                yield from ((disk, mark) for disk in problem.disks)
        for found in self.suspected:
            if mark := kind_named(found.kind).marks.get(found.severity):
                yield from ((disk, mark) for disk in found.disks)


def _is_silenced(model: Model, problem: Problem) -> bool:
    return is_muted_by_config(model, problem.kind.name, problem.subject.id)


def _onset(model: Model, problem: Problem, first_start: float) -> Onset:
    """A state that was there at the first look is dated no earlier than that, whatever its age."""
    start, interval = problem.start or first_start, model.host.interval
    is_from_before = -2 * interval < start - model.first_frame < max(_FIRST_LOOK_S, 3 * interval)
    was_seen_to_begin = problem.start is not None and (
        problem.explains_until is not None or start > model.first_frame + interval
    )
    return Onset(start, was_seen_to_begin or not is_from_before)


def _find_audible_causes(
    model: Model, problems: dict[str, Problem], starts: dict[str, float], silenced: set[str]
) -> dict[str, str]:
    """Find causes so that what the config mutes hides no effect that it does not mute."""
    if len(problems) < 2:
        return {}
    onsets = {key: _onset(model, problem, starts[key]) for key, problem in problems.items()}
    causes = find_causes(model.parts, problems, onsets)
    if not silenced:
        return causes
    audible = {key: problem for key, problem in problems.items() if key not in silenced}
    return {key: cause for key, cause in causes.items() if key in silenced} | find_causes(
        model.parts, audible, onsets
    )


def _cannot_tell(model: Model, results: Results, problem: Problem) -> bool:
    """Say whether a problem may have vanished only because its data did."""
    return results.is_undecided(problem.id, problem.kind.name) or _lacks_data(model, problem, 0.0)


def _lacks_data(model: Model, problem: Problem, stale_for: float) -> bool:
    """Say whether a source that a problem rests on is broken, or has been stale for so many seconds."""
    names = problem.kind.needs if problem.needs is None else problem.needs
    return any(
        source.broken
        or (source.state == "stale" and model.time - (source.last_answer or model.started) >= stale_for)
        for source in map(model.source, names)
        if source
    )
