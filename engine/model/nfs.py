"""NFS rates on a server, and nfsiostat's figures on a client."""

from __future__ import annotations

from typing import NamedTuple

from baytop.engine.model.context import Context
from baytop.engine.model.counters import CounterDeltas
from baytop.engine.samples.base import Frame
from baytop.engine.samples.system import NfsClient, NfsServer

_GOOD_FOR = 6.0


class ServerRates(NamedTuple):
    calls_per_s: float
    read_bytes_per_s: float | None
    written_bytes_per_s: float | None


class Operations(NamedTuple):
    """The reads, or the writes, of one mount."""

    mountpoint: str
    operation: str
    per_s: float
    bytes_per_s: float
    round_trip_ms: float | None
    execute_ms: float | None
    retransmissions: int


def client_figures(seconds: float, step: NfsClient) -> list[Operations]:
    columns = (
        step.operations,
        step.transmissions,
        step.transferred_bytes,
        step.round_trip_ms,
        step.execute_ms,
    )
    return [
        Operations(
            key.partition(" ")[2],
            key.partition(" ")[0].lower(),
            count / seconds,
            size / seconds,
            round_trip / count if count > 0 else None,
            execute / count if count > 0 else None,
            max(0, sends - count),
        )
        for key, count, sends, size, round_trip, execute in zip(step.keys, *columns)
    ]


class Nfs:
    def __init__(self) -> None:
        self.server: ServerRates | None = None
        self.client: list[Operations] = []
        self._server = CounterDeltas[NfsServer]()
        self._client = CounterDeltas[NfsClient]()
        self._server_at = self._client_at = 0.0

    def update(self, context: Context, frame: Frame) -> None:
        for server in frame.of(NfsServer):
            if (served := self._server.step(server)) and served[1].keys:
                seconds, step = served
                read, written = (
                    None if it[0] < 0 else it[0] / seconds for it in (step.read_bytes, step.written_bytes)
                )
                self.server, self._server_at = (
                    ServerRates(step.calls[0] / seconds, read, written),
                    context.time,
                )
        for client in frame.of(NfsClient):
            if asked := self._client.step(client):
                self.client, self._client_at = client_figures(*asked), context.time
        good_for = _GOOD_FOR + context.host.interval
        if context.time - self._server_at > good_for:
            self.server = None
        if context.time - self._client_at > good_for:
            self.client = []
