import threading

import pytest

from baytop.collectors.machine import Machine
from baytop.collectors.source import Source
from baytop.engine.protocol.settings import Settings
from baytop.stream.sampler.thread_pool import ThreadPool
from baytop.stream.sampler.worker import Worker
from tests.support.waiting import wait_for


def test_quick_jobs_share_a_thread_and_keep_their_order():
    done = []
    ThreadPool().run_in_turn([lambda n=n: done.append((n, threading.get_ident())) for n in range(5)], 60)
    assert done == [(n, done[0][1]) for n in range(5)]
    assert done[0][1] != threading.get_ident()


def test_jobs_that_hang_hold_up_no_other_and_their_threads_end_afterwards():
    release, hung, done = threading.Event(), [], []

    def hang():
        hung.append(threading.current_thread())
        release.wait()

    ThreadPool().run_in_turn([*[hang] * 20, lambda: done.append(1)], 0.01)
    wait_for(lambda: done and len(hung) == 20)
    release.set()
    wait_for(lambda: sum(thread.is_alive() for thread in hung) <= 3)


def test_a_job_waits_its_turn_when_the_system_refuses_a_thread(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    threads, release, done = ThreadPool(), threading.Event(), []
    threads.start(release.wait)
    monkeypatch.setattr(threading.Thread, "start", refuse)
    threads.start(lambda: done.append(1))
    release.set()
    wait_for(lambda: done)


def test_wakes_during_a_read_bring_one_more_read_after_it():
    release, reads = threading.Event(), []

    class Slow(Source):
        name, period = "slow", 3600.0

        def read(self):
            reads.append(release.is_set())
            release.wait()
            return ()

    worker = Worker(Slow(Machine(Settings())), ThreadPool())
    worker.wake()
    wait_for(lambda: reads)
    worker.wake()
    worker.wake()
    release.set()
    worker.wait(60)
    assert reads == [False, True]


@pytest.mark.parametrize(("is_sparing", "due"), [(False, [True, True]), (True, [False, True])])
def test_a_costly_source_is_read_less_often_while_a_scan_is_short_of_cpu_time(is_sparing, due):
    class Costly(Source):
        name, period, sparing_period = "costly", 2.0, 10.0

        def read(self):
            return ()

    machine = Machine(Settings())
    machine.cpu_backoff.is_on = is_sparing

    def is_due_after(seconds):
        worker = Worker(Costly(machine), ThreadPool())
        worker.claim_if_due(0)
        worker.run()
        return worker.claim_if_due(seconds)

    assert [is_due_after(2), is_due_after(10)] == due
