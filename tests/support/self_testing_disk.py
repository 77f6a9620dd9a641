"""A stand-in for smartctl whose disk runs self-tests. Written from smartmontools' source; not a capture."""

import json

from baytop.collectors.programs.running import Output
from tests.support.smartctl_json import ata, attribute, nvme

RESULTS = {"passed": 0, "interrupted": 2, "failed": 7}
BAD_SECTOR = 4711


class SelfTestingDisk:
    """Each test is seen running once. `outcomes` says how they end, in turn; then they pass."""

    def __init__(self, protocol="ata", outcomes=(), offered=True):
        self.protocol, self.outcomes, self.offered = protocol, list(outcomes), offered
        self.serial, self.reallocated, self.celsius = "OWN1", 0, 30
        self.log, self.running, self.commands = [], None, []
        self.while_running = lambda: None

    def command(self, disk, *arguments, timeout):
        if arguments[0] in ("-t", "-X"):
            self.commands.append(arguments[-1])
            self.running = {"short": 1, "long": 2}.get(arguments[-1])
            return Output(0, "{}", "")
        answer = getattr(self, f"_{self.protocol}")()
        answer |= {"serial_number": self.serial, "temperature": {"current": self.celsius}}
        if self.running and "-c" in arguments and not self.while_running():
            self.log.insert(0, (self.running, RESULTS[self.outcomes.pop(0) if self.outcomes else "passed"]))
            self.running = None
        return Output(0, json.dumps(answer), "")

    def _ata(self):
        table = [
            {"type": {"value": code}, "status": {"value": result << 4}, "lba": BAD_SECTOR}
            for code, result in self.log
        ]
        status = {"value": 0xF4 if self.running else 0}
        return ata(
            attribute(5, "Reallocated_Sector_Ct", self.reallocated),
            ata_smart_data={
                "self_test": {"status": status, "polling_minutes": {"short": 2, "extended": 600}},
                "capabilities": {"self_tests_supported": self.offered},
            },
            ata_smart_self_test_log={"standard": {"table": table}},
        )

    def _scsi(self):
        rows = [*([(self.running, 0xF)] if self.running else []), *self.log]
        return {"smart_status": {"passed": True}} | {
            f"scsi_self_test_{number}": {
                "code": {"value": code},
                "result": {"value": result},
                "lba_first_failure": {"value": BAD_SECTOR},
            }
            for number, (code, result) in enumerate(rows)
        }

    def _nvme(self):
        table = [
            {"self_test_code": {"value": code}, "self_test_result": {"value": result}, "lba": BAD_SECTOR}
            for code, result in self.log
        ]
        log = {"current_self_test_operation": {"value": self.running or 0}, "table": table}
        return (
            nvme() | {"device": {"protocol": "NVMe"}} | ({"nvme_self_test_log": log} if self.offered else {})
        )
