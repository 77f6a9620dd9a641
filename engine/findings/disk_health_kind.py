"""The kind `disk_health`, whose limits also hold for the drives behind a RAID card."""

from baytop.engine.findings.kind import Harm, Kind, Limit, Tier

_SMART_LAG_S = 900.0
DISK_HEALTH = Kind(
    "disk_health",
    Tier.DISK,
    does=Harm.FAILS | Harm.CORRUPTS | Harm.HANGS,
    shows=Harm.FAILS,
    supersedes=("disk_missing", "disk_drift"),
    noticed_within=_SMART_LAG_S,
    needs=("smart", "kernel log"),
    marks={"warning": "suspect", "critical": "failed"},
    limits={
        "reallocated": Limit(100, "sectors", "reallocated or unreadable long ago; any new one counts"),
        "pending_failing": Limit(100, "sectors", "pending, at which it is critical"),
        "wear": Limit(95, "%", "of the rated writes"),
        "medium_days": Limit(7, "days", "for which a medium error in the kernel's log counts"),
    },
)
