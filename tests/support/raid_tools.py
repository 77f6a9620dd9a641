"""Stand-ins for RAID cards' tools. Their answers are written from the formats, and none is a capture."""

import json

CARD = "0000:03:00.0"


def add_volume(tree, driver="megaraid_sas", model="PERC H730", name="sda", address="0:2:0:0", card=CARD):
    device = tree.add_disk(name, f"VOLUME-{name}", model, parent=f"pci0000:00/{card}", address=address)
    tree.link(f"/sys/devices/pci0000:00/{card}/driver", f"/sys/bus/pci/drivers/{driver}")
    return device


def _reply(data):
    status = {"Controller": 0, "Status": "Success"}
    return json.dumps({"Controllers": [{"Command Status": status, "Response Data": data}]})


def storcli(
    volume="Optl", members=("Onln", "Onln"), cache="RWBD", wanted="WriteBack", battery="Optimal", **more
):
    """Returns shell code. `predicted` is a slot whose failure the card predicts, and `status` the card's own."""
    row = {"DG/VD": "0/0", "TYPE": "RAID1", "State": volume, "Cache": cache}
    card = {
        "Basics": {"PCI Address": "00:03:00:00"},
        "Status": {"Controller Status": more.get("status", "Optimal")},
        "VD LIST": [row],
        "PD LIST": [
            {"EID:Slt": f"32:{slot}", "DID": 10 + slot, "State": state, "Model": "DRIVE "}
            for slot, state in enumerate(members)
        ],
        "Cachevault_Info": [{"State": battery}],
    }
    drives = {
        f"Drive /c0/e32/s{slot} - Detailed Information": {
            f"Drive /c0/e32/s{slot} State": {"Predictive Failure Count": int(slot == more.get("predicted"))},
            f"Drive /c0/e32/s{slot} Device attributes": {"SN": f"  SER{slot}"},
        }
        for slot in range(len(members))
    }
    properties = {"Write Cache(initial setting)": wanted, "OS Drive Name": "/dev/sda"}
    rebuilds = [{"Drive-ID": "/c0/e32/s0", "Progress%": "-"}, {"Drive-ID": "/c0/e32/s1", "Progress%": 37}]
    return _script(card, {"/c0/v0": [row], "VD0 Properties": properties}, drives, rebuilds)


def storcli2():
    """Returns shell code for a degraded volume that writes through."""
    row = {"DG/VD": "0/1", "TYPE": "RAID1", "State": "Dgrd", "CurrentCache": "NR,WT", "DefaultCache": "NR,WB"}
    drive = {"EID:Slt": "322:2", "PID": 312, "State": "Conf", "Status": "Failed"}
    card = {
        "Basics": {"PCI Address": "00:03:00:0"},
        "VD LIST": [row],
        "PD LIST": [drive],
        "Energy Pack Info": [{"Type": "Supercap", "Status": "Critical"}],
    }
    volumes = {"Virtual Drives": [{"VD Info": row, "VD Properties": {"OS Drive Name": "/dev/sda"}}]}
    details = {"Drive Information": drive, "Drive Detailed Information": {"Serial Number": "SER2"}}
    return _script(card, volumes, {"Drives List": [details]}, [])


def _script(card, volumes, drives, rebuilds):
    answers = {"/call*": card, "*/vall*": volumes, "*rebuild*": rebuilds, "*/eall/sall*": drives}
    return (
        'case "$*" in '
        + "".join(f"{key}) echo '{_reply(data)}';; " for key, data in answers.items())
        + "esac"
    )


def ssacli(volume="OK", member="OK", cache="OK", battery="OK"):
    return f"""
Smart Array P420 in Slot 2
   Controller Status: OK
   Cache Status: {cache}
   Battery/Capacitor Status: {battery}
   PCI Address (Domain:Bus:Device.Function): {CARD}

   Array: A
      Status: OK

      Logical Drive: 1
         Fault Tolerance: 1
         Status: {volume}
         Disk Name: /dev/sda
         Mirror Group 1:
            physicaldrive 1I:1:1 (port 1I:box 1:bay 1, SAS HDD, 300 GB, {member})

      physicaldrive 1I:1:1
         Status: {member}
         Serial Number:    SER0
         Model: HP      DRIVE
"""


def smartctl_through(family, answers):
    """Returns shell code for a smartctl that gives these answers, by the drives' numbers."""
    devices = [{"name": "/dev/bus/0", "type": f"{family},{number}"} for number in answers]
    cases = {"*--scan*": {"devices": devices}}
    cases |= {f"*{family},{number}\\ *": answer for number, answer in answers.items()}
    cases["*"] = {"smartctl": {"exit_status": 2}}
    return (
        'case "$*" in ' + "".join(f"{key}) echo '{json.dumps(it)}';; " for key, it in cases.items()) + "esac"
    )
