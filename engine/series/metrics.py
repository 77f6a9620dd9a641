"""The names of the series in `History`. Summaries in recordings use them, so they never change.

The key `HOST` gives the figure for the whole machine: the sum of rates, the worst of latencies.
"""

HOST = ""

# By disk id, and HOST.
LATENCY_MS = "latency_ms"  # the probe, or the age of an unanswered read
AWAIT_MS = "await_ms"
READ_BYTES = "read_bytes_per_s"
WRITE_BYTES = "write_bytes_per_s"
TEMPERATURE_C = "temperature_c"

# By controller name.
CONTROLLER_BYTES = "controller_bytes_per_s"

# By pool name, and HOST.
SCAN_BYTES = "scan_bytes_per_s"

# By target, and HOST.
PING_MS = "ping_ms"
PING_LOSS = "ping_loss_percent"

# By interface name.
RECEIVED_BYTES = "received_bytes_per_s"
SENT_BYTES = "sent_bytes_per_s"

# By NUMA node number, and HOST.
CPU_PERCENT = "cpu_percent"
SYSTEM_PERCENT = "system_percent"
IO_PRESSURE_PERCENT = "io_pressure_percent"

# By `read MOUNTPOINT` and `write MOUNTPOINT`, and HOST.
NFS_MS = "nfs_ms"
NFS_ROUND_TRIP_MS = "nfs_round_trip_ms"

# HOST, on a server.
NFS_CALLS = "nfs_calls_per_s"

# By the address of an NFS or iSCSI server, as TCP measures them.
SERVER_ROUND_TRIP_MS = "server_round_trip_ms"
SERVER_RESENT = "server_resent"
