"""Words for a CPU's memory."""

from baytop.engine.model.host.dimm_layout import Socket
from baytop.engine.units import format_bytes, listed


def describe_socket(socket: Socket) -> str:
    channels = (
        f", {'channels' if len(socket.channels) > 1 else 'channel'} {listed(socket.channels, 12)}"
        if socket.channels
        else ""
    )
    speed = f", {socket.speed_mts} MT/s" if socket.speed_mts else ""
    filled = f"{len(socket.modules)} of {socket.slots} slots filled"
    return f"CPU {socket.number}: {filled}, {format_bytes(socket.size_bytes)}{channels}{speed}"
