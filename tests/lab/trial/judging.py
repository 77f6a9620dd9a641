"""Runs one trial, and compares what baytop says with the truth."""

import random as randomness

from baytop.engine.model.pull import judge_pull
from tests.lab.trial.bench import Bench
from tests.lab.trial.stacks import random_stack

CALM_S, SETTLING_S, MOST_TO_NAME_S, MOST_TO_END_S = 25, 14, 120, 420
DELAY_KINDS = ("slow_disk", "hung_disk", "slow_layer", "shared_path")


class Trial:
    def __init__(self, lab, service, seed, faults, serials):
        self.random, self.service = randomness.Random(seed), service
        self.fault = self.random.choice(faults)
        while not (places := self.fault.places(stack := random_stack(self.random, seed, serials))):
            pass
        self.place, self.bench = self.random.choice(places), Bench(lab, stack, serials)
        self.result = {"seed": seed, "fault": self.fault.__name__, "stack": str(stack), "wrong": []}
        self.raised, self.truth, self._alerts_before = {}, None, len(service.alerts)

    def serials_in(self, found):
        return {disk.info.serial for disk in self.service.state.disks.all_of(found.disks)}

    def blamed_by(self, found):
        """A file system's finding lists the one disk that it lies on, and does not mark it."""
        return set() if found.kind == "fs_errors" else self.serials_in(found)

    def is_about_it(self, found):
        words = " ".join([found.subject, found.summary, *found.at_risk])
        is_its_cache = found.subject == self.bench.stack.family == "bcache"  # the kernel gives no name
        is_named = self.bench.stack.name in words or is_its_cache
        return is_named or not self.serials_in(found).isdisjoint(self.bench.serials)

    def expect(self, holds, what, detail=""):
        self.result["wrong"] += [] if holds else [f"{what}: {detail}"]

    @property
    def warnings(self):
        active = self.service.state.findings.active
        return [found for found in active if found.severity != "info" and found.episode in self.raised]

    @property
    def alerts(self):
        ours = {found.id for found in self.raised.values()}
        return [alert for alert in self.service.alerts[self._alerts_before :] if alert.id in ours]

    @property
    def open_alerts(self):
        last = {alert.id: alert.change for alert in self.alerts}
        return [key for key, change in last.items() if change not in ("resolved", "ended")]

    def judge_verdicts(self, unsound=""):
        state, stack = self.service.state, self.bench.stack
        for disk in state.disks:
            if disk.gone_since is None and disk.info.serial in (leg.serial for leg in stack.legs):
                pull = judge_pull(state, disk)
                is_safe = stack.is_redundant and unsound in ("", disk.info.serial)
                self.expect(
                    is_safe or (pull and pull.verdict != "can_go"), "unsafe verdict", disk.info.serial
                )

    def judge_finding(self):
        self.judge_verdicts(self.truth.unsound)
        self.raised |= {found.episode: found for found in self.warnings}  # it may know more by now
        self.expect(self.warnings, "part", "no warning")
        for top in self.warnings[:1]:
            self.result |= {"top": f"{top.id}: {top.summary}", "others": [it.id for it in self.warnings[1:]]}
            is_named = any(name in top.subject or name in top.summary for name in self.truth.names)
            self.expect(
                is_named and self.blamed_by(top) == set(self.truth.serials), "part", self.blamed_by(top)
            )
            name = self.bench.stack.name
            is_ours = [name in words for words in top.at_risk or [top.summary]]
            may_be_detached = self.bench.stack.family == "bcache" and not top.at_risk
            self.expect(all(is_ours) or may_be_detached, "impact", top.at_risk)

    def judge_alerts(self):
        """A warning is false if there was no fault, if it blames another disk, or if it is not about this stack.

        So is one of a delay, unless that was the fault.
        """
        alerts = self.alerts
        self.result["alerts"] = [f"{alert.change} {alert.id}" for alert in alerts]
        for found in (found for found in self.raised.values() if found.severity != "info"):
            is_true = (
                self.truth and self.blamed_by(found) <= set(self.truth.serials) and self.is_about_it(found)
            )
            is_true = is_true and (self.fault.delays or found.kind not in DELAY_KINDS)
            self.expect(is_true, "false warning", found.summary)
        top = self.result.get("top", "")
        self.expect(
            not self.truth or any(top.startswith(f"{alert.id}: ") for alert in alerts), "missing alert"
        )

    def prepare(self):
        self.bench.build()
        self.bench.start_load(self.random)
        self.service.wait(CALM_S)

    def cause_and_cure(self):
        service, fault = self.service, self.fault(self.bench, self.place)
        with service.lock:
            self.judge_verdicts()
            self.expect(not self.warnings, "false warning", [found.summary for found in self.warnings])
        self.result["caused_at"] = round(service.state.time)
        self.truth = fault.cause()
        self.result["named_s"] = service.wait(MOST_TO_NAME_S if self.truth else 0, lambda: self.warnings)
        service.wait(SETTLING_S)
        if self.truth:
            with service.lock:
                self.judge_finding()
        fault.cure()

    def finish(self):
        if self.truth:
            self.result["cured_at"] = round(self.service.state.time)
            # After a burst, alerts go once a minute.
            took = self.service.wait(
                MOST_TO_END_S, lambda: self.alerts and not (self.warnings or self.open_alerts)
            )
            self.result["ended_s"] = took
            self.expect(took, "not ended", [*self.open_alerts, *(found.summary for found in self.warnings)])
        else:
            self.service.wait(60)
        self.bench.remove()
        self.service.wait(6)
        with self.service.lock:
            self.judge_alerts()
