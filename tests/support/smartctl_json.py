"""Answers of `smartctl --json`, written from smartmontools' source. None is a capture."""

PASSED = {"smart_status": {"passed": True}, "power_on_time": {"hours": 20000}}


def saying(message):
    return {"smartctl": {"messages": [{"string": message}]}}


def attribute(number, name, raw, **more):
    return {"id": number, "name": name, "value": 100, "raw": {"value": raw, "string": str(raw)}, **more}


def ata(*attributes, **more):
    return {**PASSED, "ata_smart_attributes": {"table": list(attributes)}, **more}


def ata_tests(*tests):
    """Each is a type, a status byte and an hour, newest first."""
    table = [
        {
            "type": {"value": kind},
            "status": {"value": status, "string": "Completed: read failure" if status >> 4 == 7 else "other"},
            "lifetime_hours": hours,
            "lba": 4711,
        }
        for kind, status, hours in tests
    ]
    return ata(ata_smart_self_test_log={"standard": {"table": table}})


def nvme(**log):
    health = {"critical_warning": 0, "available_spare": 100, "available_spare_threshold": 10, **log}
    return {
        "smart_status": {"passed": not health["critical_warning"]},
        "nvme_smart_health_information_log": {"percentage_used": 3, "media_errors": 0, **health},
    }
