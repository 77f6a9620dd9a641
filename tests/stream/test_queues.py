import contextlib
import threading
from queue import Empty, SimpleQueue

from baytop.stream.queues import get_within


def test_a_wait_whose_time_is_up_at_once_ends():
    """Without `get_within`, one of these hangs on Python 3.9."""

    def wait_often():
        for seconds in (0.0, -1.0) * 20_000:
            with contextlib.suppress(Empty):
                get_within(SimpleQueue(), seconds)
        ended.set()

    ended = threading.Event()
    threading.Thread(target=wait_often, daemon=True).start()
    assert ended.wait(60)


def test_items_come_whether_they_were_there_or_arrive_in_time():
    queue = SimpleQueue()
    queue.put(1)
    threading.Timer(0.01, queue.put, (2,)).start()
    assert [get_within(queue, 0), get_within(queue, 60)] == [1, 2]
