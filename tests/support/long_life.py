"""A made-up machine's months, written to a history as the sampler would write them."""

from __future__ import annotations

import math
import random
from collections import Counter
from dataclasses import replace
from functools import cache
from statistics import NormalDist

from baytop.engine.samples.base import Frame
from baytop.engine.samples.disks import Inventory
from baytop.engine.samples.session import HostInfo
from baytop.engine.state import State
from baytop.stream.history.baselines import read_baselines
from baytop.stream.history.database import reading, writing
from baytop.stream.history.records import Batch, DiskPlace, DiskRecord, Identity
from baytop.stream.history.storing import store
from baytop.stream.history.tally import Load, Sums, Tally, latency_step, load_level
from tests.support.simulation import disk_name, make_disk

HOST = "testhost"
HOUR, DAY = 3600, 86400
BEGINNING = 1_700_006_400
"""A midnight in November 2023."""
_MODELS = (("MG07SCA14TA", 11.0), ("ST14000NM001G", 13.0), ("WUH721414AL5204", 9.5))


def identity(number, model="MG07SCA14TA"):
    return Identity(f"id{number}", model, f"SERIAL{number:04}", "", 14 << 40, True)


def place(number, **changes):
    bay = f"Slot {number:02}"
    usual = DiskPlace(HOST, disk_name(number), "hba0", bay, f"shelf/{bay}", "tank", f"raidz2-{number // 10}")
    return usual._replace(**changes)


@cache
def _spread(step, probes):
    """Seeks and turns of the platter scatter the probes of a disk, and one in fifty waits far longer."""
    usual, late = NormalDist(step, 4), NormalDist(step + 22, 9)
    shares = {at: 0.98 * usual.pdf(at) + 0.02 * late.pdf(at) for at in range(step - 20, step + 60)}
    return Counter({at: count for at, share in shares.items() if (count := round(share * probes))})


def tally(ms, requests_per_s=0.0, seconds=HOUR, celsius=35.0, written_per_s=0):
    requests = round(requests_per_s * seconds)
    sums = Sums(
        seconds, seconds, requests, requests // 3, requests * 65536, written_per_s * seconds + requests * 20000,
        requests + requests // 3 + seconds, round(ms * (requests + seconds)), min(1000 * seconds, requests * 5), 0,
        celsius * seconds, seconds,
    )  # fmt: skip
    load = Load(seconds, seconds * math.log2(ms), seconds * sums.effort)
    return Tally(sums, Counter(_spread(latency_step(ms), seconds)), celsius, {load_level(sums.effort): load})


def stretch(number, start, ms=10.0, requests_per_s=0.0, counts=None, where=None, seconds=HOUR):
    figures = tally(ms, requests_per_s, seconds)
    return DiskRecord(identity(number), where or place(number), start, start + seconds, figures, counts or {})


def write(path, *stretches, **others):
    with writing(path) as database:
        return store(database, Batch([*stretches], **others))


def baselines_in(path, now):
    with reading(path) as database:
        return read_baselines(database, HOST, now)


def judged(path, now, disks, *samples):
    """Return the state of a baytop that starts at that time, with those disks and that history."""
    state = State()
    facts = [HostInfo(HOST), Inventory(tuple(disks)), baselines_in(path, now), *samples]
    state.apply(Frame(now, now, facts))
    return state


class LongLife:
    """Disks of three models in vdevs of ten, with noise of every length.

    Each disk has a speed of its own, ages by up to 12% a year, wanders by 4% over weeks, and has a bad day now and
    then. Each vdev has its own load, with a daily cycle, random days and a monthly scrub, which grows by half in a year.
    """

    def __init__(self, disks, seed=1, slowing=lambda number, day: 1.0):
        self._random, self._slowing = random.Random(seed), slowing
        self._speeds = [self._random.lognormvariate(0, 0.06) for _ in range(disks)]
        self._ageing = [self._random.uniform(0, 0.12) for _ in range(disks)]
        self._wander = [0.0] * disks
        self.disks = [replace(make_disk(number), model=self._model(number)[0]) for number in range(disks)]

    @staticmethod
    def _model(number):
        return _MODELS[number // 30 % len(_MODELS)]

    def day(self, day, midnight, hours_each=1):
        """Return one day of every disk, in stretches of so many hours with one load each."""
        noise, stretches, loads = self._random, [], {}
        for number, speed in enumerate(self._speeds):
            if number // 10 not in loads:
                loads[number // 10] = self._loads(day, hours_each)
            self._wander[number] = 0.95 * self._wander[number] + noise.gauss(0, 0.0125)
            model, model_ms = self._model(number)
            ms = model_ms * speed * (1 + self._ageing[number] * day / 365) * math.exp(self._wander[number])
            ms *= self._slowing(number, day) * (2.5 if noise.random() < 0.005 else 1.0)
            counts = {"reallocated": 0, "pending": 0, "crc_errors": number % 3, "power_on_hours": 24 * day}
            counts |= {"uncorrectable": 0, "read_errors": 0, "write_errors": 0, "checksum_errors": 0}
            for index, load in enumerate(loads[number // 10]):
                requests, start = load * noise.uniform(0.9, 1.1), midnight + index * hours_each * HOUR
                celsius = round(35 + 4 * math.sin(day / 58) + requests / 40 + noise.gauss(0, 1))
                loaded_ms = ms * (1 + requests / 70) * noise.lognormvariate(0, 0.08)
                figures, end = (
                    tally(loaded_ms, requests, hours_each * HOUR, celsius),
                    start + hours_each * HOUR,
                )
                stretches.append(
                    DiskRecord(identity(number, model), place(number), start, end, figures, counts)
                )
        return stretches

    def _loads(self, day, hours_each):
        usual = 12 * (1 + day / 730) * self._random.lognormvariate(0, 0.5)
        return [
            150.0
            if day % 30 == 0
            else usual * max(0.03, math.sin((hour - 5) / 5.5)) * self._random.lognormvariate(0, 0.4)
            for hour in range(0, 24, hours_each)
        ]


def doubling(number, from_day, days=60):
    """Return a `slowing` by which one disk's latency doubles."""
    return lambda disk, day: 1 + min(1.0, max(0.0, (day - from_day) / days)) if disk == number else 1.0
