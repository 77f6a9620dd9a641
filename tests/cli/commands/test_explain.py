"""`baytop explain`, on pastes as people send them."""

import html
import json
import random
import re
import tarfile
import zipfile

import pytest

BAD_SECTOR = """\
[ 9001.100000] ata2.00: exception Emask 0x0 SAct 0x4 SErr 0x0 action 0x0
[ 9001.100100] ata2.00: failed command: READ FPDMA QUEUED
[ 9001.100200] ata2.00: error: { UNC }
[ 9001.100300] sd 1:0:0:0: [sdb] tag#2 FAILED Result: hostbyte=DID_OK driverbyte=DRIVER_OK cmd_age=3s
[ 9001.100400] sd 1:0:0:0: [sdb] tag#2 Sense Key : Medium Error [current]
[ 9001.100500] sd 1:0:0:0: [sdb] tag#2 Add. Sense: Unrecovered read error - auto reallocate failed
[ 9001.100600] I/O error, dev sdb, sector 77001 op 0x0:(READ) flags 0x700 phys_seg 1 prio class 2
"""
STATUS = """\
  pool: tank
 state: DEGRADED
status: One or more devices are faulted in response to persistent errors.
\tSufficient replicas exist for the pool to continue functioning in a
\tdegraded state.
config:

\tNAME        STATE     READ WRITE CKSUM
\ttank        DEGRADED     0     0     0
\t  raidz2-0  DEGRADED     0     0     0
\t    sda     ONLINE       0     0     0
\t    sdb     FAULTED     31     0     0  too many errors
\t    sdc     ONLINE       0     0     0
\t    sdd     ONLINE       0     0     0
\tlogs
\t  sdg       ONLINE       0     0     0

errors: No known data errors
"""
MDSTAT = """\
Personalities : [raid1]
md0 : active raid1 sdf1[1](F) sde1[0]
      976630464 blocks super 1.2 [2/1] [U_]

unused devices: <none>
"""
SMART = """\
smartctl 7.3 2022-02-28 r5338 [x86_64-linux-6.1.0-18-amd64] (local build)
=== START OF INFORMATION SECTION ===
Device Model:     WDC WD40EFRX-68N32N0
Serial Number:    WD-WCC7K0SECRET
User Capacity:    4,000,787,030,016 bytes [4.00 TB]
Rotation Rate:    5400 rpm

=== START OF READ SMART DATA SECTION ===
SMART overall-health self-assessment test result: PASSED

ID# ATTRIBUTE_NAME          FLAG     VALUE WORST THRESH TYPE      UPDATED  WHEN_FAILED RAW_VALUE
  5 Reallocated_Sector_Ct   0x0033   200   200   140    Pre-fail  Always       -       0
197 Current_Pending_Sector  0x0032   200   200   000    Old_age   Always       -       57
"""
COMMANDS = {
    "dmesg": BAD_SECTOR,
    "zpool status": STATUS,
    "cat /proc/mdstat": MDSTAT,
    "smartctl -a /dev/sdb": SMART,
}
CLEAN = "".join(f"root@nas:~# {command}\n{output}" for command, output in COMMANDS.items())


@pytest.fixture
def explain(command, tmp_path):
    def explain(content, *options):
        path = tmp_path / "paste.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return json.loads(command("explain", path, "--json", *options).out)

    return explain


def told(document):
    return [
        (found["id"], found["severity"], found["summary"], found["advice"]) for found in document["findings"]
    ]


def each_line(change):
    return lambda text: "".join(f"{change(line)}\n" for line in text.splitlines())


def test_mixed_outputs_name_each_disk_with_the_lines_that_show_it(explain):
    document = explain(CLEAN)
    by_disk = {found["disks"][0]: found for found in document["findings"] if not found["note"]}
    assert by_disk.keys() == {"sdb", "sdf"}
    cited = " ".join(line["text"] for line in by_disk["sdb"]["lines"])
    assert all(words in cited for words in ("sector 77001", "FAULTED", "Current_Pending_Sector"))
    assert "sdf1[1](F)" in " ".join(line["text"] for line in by_disk["sdf"]["lines"])
    lines = CLEAN.expandtabs().splitlines()
    assert all(lines[line["line"] - 1].strip() == line["text"] for line in by_disk["sdb"]["lines"])
    assert [output["type"] for output in document["recognised"]] == [
        "kernel log",
        "zpool status",
        "mdstat",
        "smartctl",
    ]
    assert document["next"]["command"] == "smartctl -x /dev/sdf"


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\t", "    "),
        lambda text: text.replace("  ", "\xa0 "),
        lambda text: text.replace("\n", "\n\n"),
        lambda text: f"<pre>{html.escape(text)}</pre>",
        lambda text: re.sub(r"(root@.*\n)", r"```\nAny ideas? It was fine until Tuesday.\n```text\n\1", text),
        lambda text: f"[CODE]{text}[/CODE]",
        lambda text: text.replace("FAULTED", "\x1b[0;31mFAULTED\x1b[0m"),
        each_line(lambda line: f"> > {line}"),
        each_line(lambda line: f"    {line}"),
        each_line(lambda line: " ".join(line.split())),
        lambda text: re.sub(r"\[ 9001\.\d+\]", "[Tue Mar  5 03:00:01 2024]", text),
        lambda text: re.sub(r"\[ 9001\.\d+\]", "Mar 05 03:00:01 nas kernel:", text),
        lambda text: re.sub(r"\[ 9001\.\d+\] ", "", text),
    ],
)
def test_a_paste_as_it_is_saved_gives_what_a_clean_one_does(explain, saved):
    assert told(explain(saved(CLEAN))) == told(explain(CLEAN))


@pytest.mark.parametrize(
    "text", ["", "My NAS is slow.", "[ 1.0] ata1: SATA link up 6.0 Gbps", SMART.replace("57", "0")]
)
def test_part_of_a_machine_is_never_well(explain, text):
    document = explain(text)
    assert document["level"] == "unknown" and "all is well" not in document["summary"]


@pytest.mark.parametrize("text", [CLEAN, STATUS, STATUS.replace("FAULTED", "OFFLINE"), MDSTAT])
def test_no_disk_is_cleared_for_pulling(explain, text):
    findings = explain(text)["findings"]
    assert findings
    for found in findings:
        assert not re.search(r"(?i)can be pulled|(?<!not )pull it", found["advice"])
        assert not re.search("replace|--add|--remove|sgdisk", found["command"] or "")


def test_an_earlier_boots_name_is_not_tied_to_the_pool(explain):
    boot = "[    0.000000] Linux version 6.1.0\n"
    document = explain(boot + BAD_SECTOR + boot + STATUS)
    assert [(found["kind"], found["earlier_boot"]) for found in document["findings"]] == [
        ("pool_degraded", False),
        ("disk_health", True),
    ]
    assert document["findings"][1]["command"] is None and document["findings"][1]["at_risk"] == []


def test_a_fault_early_in_a_long_log_is_found(explain):
    (found,) = explain(f"{BAD_SECTOR}[9000000.000000] eth0: link is up\n")["findings"]
    assert found["disks"] == ["sdb"]


def test_links_that_fail_together_are_one_fault_though_no_disk_is_named(explain):
    lines = (
        "ata{}.00: exception Emask 0x10 SAct 0x3 SErr 0x4090000 action 0xe frozen",
        "ata{}: SError: {{ PHYRdyChg DevExch }}",
        "ata{}.00: failed command: WRITE FPDMA QUEUED",
        "ata{}: hard resetting link",
    )
    text = "".join(f"[ 70.1] {line.format(port)}\n" for port in (1, 2, 3) for line in lines)
    (found,) = explain(text)["findings"]
    assert (found["kind"], sorted(found["disks"])) == ("power_loss", ["ata1.00", "ata2.00", "ata3.00"])


def test_redaction_leaves_no_serial_host_or_file_name(command, tmp_path):
    path = tmp_path / "nas.example.txt"
    text = re.sub(r"\[ 9001\.\d+\]", "Mar 05 03:00:01 nas.example kernel:", CLEAN)
    path.write_text(text.replace("sdb     FAULTED", "ata-WDC_WD40EFRX-68N32N0_WD-WCC7K0SECRET FAULTED"))
    assert "SECRET" in command("explain", path, "--json").out
    for options in ((), ("--json",)):
        printed = command("explain", path, "--redact", *options).out
        assert "sdb" in printed and "SECRET" not in printed and "nas.example" not in printed


def test_a_folder_a_tar_and_a_zip_are_read_as_their_files(command, explain, tmp_path):
    folder = tmp_path / "debug"
    folder.mkdir()
    for name, output in COMMANDS.items():
        (folder / re.sub(r"\W", "_", name)).write_text(output)
    with tarfile.open(tmp_path / "debug.txz", "w:xz") as archive:
        archive.add(folder, "debug")
    with zipfile.ZipFile(tmp_path / "debug.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for file in folder.iterdir():
            archive.write(file, file.name)
    for name in ("debug", "debug.txz", "debug.zip"):
        assert told(json.loads(command("explain", tmp_path / name, "--json").out)) == told(explain(CLEAN))


def as_syslog(host, text):
    return each_line(lambda line: f"Mar  3 10:00:00 {host} kernel: {line}")(text)


@pytest.mark.parametrize(
    ("parts", "is_refused"),
    [
        ([("nas1", BAD_SECTOR), ("nas2", BAD_SECTOR)], True),
        ([("nas1", BAD_SECTOR), ("nas2", "eth0: link up"), ("nas1", "eth0: link up")], True),
        ([("debian", "eth0: link up"), ("nas", BAD_SECTOR)], False),
        ([("localhost", BAD_SECTOR), ("NAS.example.org", BAD_SECTOR), ("nas kern.err", BAD_SECTOR)], False),
    ],
)
def test_the_logs_of_several_hosts_are_not_taken_for_one(command, tmp_path, parts, is_refused):
    (path := tmp_path / "syslog").write_text("".join(as_syslog(*part) for part in parts))
    result = command("explain", path, status=int(is_refused))
    assert "several hosts, nas1 and nas2" in result.err if is_refused else "sdb shows damage" in result.out


def test_a_missing_file_is_named(command, tmp_path):
    assert "nothing.txt: No such file" in command("explain", tmp_path / "nothing.txt", status=1).err


@pytest.mark.parametrize("seed", range(8))
def test_a_damaged_paste_is_answered(command, tmp_path, seed):
    chance, path = random.Random(seed), tmp_path / "paste.txt"
    for _ in range(10):
        words = re.split(r"(\s+)", CLEAN)
        for _ in range(chance.randint(1, 40)):
            words[chance.randrange(len(words))] = chance.choice(
                [*words, "", "\n", "9" * 400, "-1", "{", "\x1b]0;x\a", "²"]
            )
        path.write_text("".join(words))
        printed = command("explain", path, *["--redact"] * (seed % 2)).out
        assert "To settle it" in printed and "\x1b" not in printed


def pool(state, *rows, end=""):
    table = "".join(f"\t{row}\n" for row in (f"tank {state} 0 0 0", *rows))
    return f"  pool: tank\n state: {state}\nconfig:\n\n\tNAME STATE READ WRITE CKSUM\n{table}{end}"


def summaries(document):
    return [found["summary"] for found in document["findings"]]


MIRROR = ("  mirror-0 ONLINE 0 0 0", "    sda ONLINE 0 0 0", "    sdb ONLINE 0 0 0")
BY_GUID = re.sub(r"\b(?:sd.|raidz2-0)", lambda name: str(10**18 + ord(name[0][-1])), STATUS)
LISTED = "NAME SIZE ALLOC FREE CAP HEALTH ALTROOT\ntank 8T 2T 6T 25% DEGRADED -\n"
IMPORTABLE = "  pool: tank\n    id: 81\n state: UNAVAIL\nconfig:\n\n\ttank UNAVAIL  {}\n\t  mirror-0 {}\n"
SIX = "md3 : active raid6 sda[0] sdb[1] sdc[2] sdd[3] sde[4] sdf[5]\n   800 blocks super 1.2 level 6, 512k chunk [6/6] [UUUUUU]\n"
DETAIL = "/dev/md3:\nRaid Level : raid6\nRaid Devices : 6\nState : clean, degraded\nActive Devices : 5\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (pool("ONLINE", *MIRROR, "  mirror-1 ONLINE 0 0 0", "    sdc ONLINE 0 0 0"), []),
        (pool("ONLINE", *MIRROR, "  mirror-1 ONLINE 0 0 0"), []),
        (pool("ONLINE", *MIRROR, end="\nOn Monday sdb was FAULTED\n"), []),
        (
            pool("DEGRADED", "  mirror-0 DEGRADED 0 0 0", "    sda FAULTED 9 0 0"),
            ["sda has failed in tank: no redundancy left"],
        ),
        ("  pool: tank\n state: DEGRADED\n", ["tank is DEGRADED"]),
        (LISTED, ["tank is DEGRADED"]),
        (STATUS + LISTED, ["sdb has failed in tank: can lose 1 more disk"]),
        (BY_GUID, ["tank is DEGRADED"]),
        (STATUS + BY_GUID, ["sdb has failed in tank: can lose 1 more disk"]),
        (
            IMPORTABLE.format("insufficient replicas", "UNAVAIL")
            + "\t    sda UNAVAIL\n\t    sdb UNAVAIL  cannot open\n",
            ["tank has lost 2 members (sda and sdb): it has stopped"],
        ),
        (IMPORTABLE.format("currently in use", "ONLINE") + "\t    sda ONLINE\n\t    sdb ONLINE\n", []),
        (SIX.replace(" sdd", "\nsdd"), []),
        (SIX.replace(" sdd[3] sde[4] sdf[5]", " sd"), []),
        (
            SIX.replace(" sdf[5]", "").replace(" [6/6] [UUUUUU]", "\n[6/5] [UUUUU_]"),
            ["a member is missing in md3: can lose 1 more disk"],
        ),
        (" ".join(MDSTAT.split()), ["sdf has failed in md0: no redundancy left"]),
        (MDSTAT.splitlines()[1], ["sdf has failed in md0: no redundancy left"]),
        (SIX + DETAIL, ["a member is missing in md3: can lose 1 more disk"]),
    ],
)
def test_an_array_that_is_wrapped_cut_off_or_shown_twice_keeps_its_state(explain, text, expected):
    assert summaries(explain(text)) == expected


def test_a_fault_that_a_later_output_hides_is_told(explain):
    document = explain(f"{STATUS}Last week it was:\n{pool('ONLINE', *MIRROR)}")
    assert "one output shows tank DEGRADED" in document["summary"]
    assert document["contradictions"][0] in document["summary"]


def test_only_an_arrays_own_lines_are_cited(explain):
    other = "md1 : active raid1 sdg1[0]\n   80 blocks [2/1] [U_]\n"
    document = explain(MDSTAT.replace("\nunused", f"\n{other}\nunused"))
    assert sorted([line["line"] for line in found["lines"]] for found in document["findings"]) == [
        [2, 3],
        [5, 6],
    ]


@pytest.mark.parametrize(
    ("before", "name"),
    [
        (f"{DETAIL}\nsmartctl -x /dev/sdk", "sdk"),
        ("====\n  Block Device: /dev/sdk\n====", "sdk"),
        ("# for disk in /dev/sdj /dev/sdk; do smartctl -a $disk; done", "WD-WCC7K0SECRET"),
        ("# for disk in /dev/sda[a-c]; do smartctl -a $disk; done", "WD-WCC7K0SECRET"),
    ],
)
def test_smart_data_takes_a_name_only_if_one_disk_was_asked(explain, before, name):
    document = explain(
        f"{before}\n{SMART}\nSMART Self-test log structure revision number 1\nNo self-tests have been logged.\n"
    )
    assert [found["disks"] for found in document["findings"] if found["kind"] == "disk_health"] == [[name]]
    assert "/dev/WD-" not in json.dumps(document)


def test_smartctls_json_is_found_among_other_json(explain):
    answer = {
        "json_format_version": [1, 0],
        "smartctl": {"exit_status": 8},
        "device": {"name": "/dev/sdk", "protocol": "ATA"},
        "smart_status": {"passed": False},
    }
    document = explain(json.dumps({"users": [{"uid": 0}], "sdk": answer, "sdl": ""}, indent=4))
    assert [found["disks"] for found in document["findings"]] == [["sdk"]]
    assert document["not_recognised"]["outputs"] == []


@pytest.mark.parametrize(
    "text",
    [
        SMART,
        STATUS.replace("sdb", "ata-WDC_WD40EFRX_WD-WCC7K0SECRET"),
        STATUS.replace("sdb", "ZSECRET7"),
        STATUS.replace("sdb     FAULTED", "ZSECRET7 UNAVAIL"),
        DETAIL.replace("md3", "md/SECRETHOST:3"),
    ],
)
def test_redaction_hides_what_stands_for_a_kernels_name(explain, text):
    assert "SECRET" in json.dumps(explain(text))
    assert "SECRET" not in json.dumps(explain(text, "--redact"))


@pytest.mark.parametrize("unit", [" ", "1", "1,", "[code", "<p ", "a@"])
def test_a_very_long_line_changes_nothing(explain, unit):
    line = f"x{unit * (200_000 // len(unit))}x\n"
    assert told(explain(CLEAN.replace("\tlogs", f"{line}\tlogs") + line)) == told(explain(CLEAN))


def test_a_degraded_group_that_is_cut_off_promises_no_redundancy(explain):
    assert summaries(explain(STATUS.partition("\t    sdd")[0])) == [
        "sdb has failed in tank: redundancy unknown"
    ]


def test_a_file_system_of_unknown_type_is_described_without_one(explain):
    (found,) = explain("Filesystem Size Used Avail Use% Mounted on\n/dev/sda1 9G 9G 0 100% /\n")["findings"]
    assert "is used (on /dev/sda1)" in found["evidence"][0]


def test_a_row_of_lsblk_is_no_kernel_message(explain):
    document = explain("NAME MAJ:MIN RM SIZE RO TYPE MOUNTPOINT\nnvme0n1 259:0 0 2G 0 disk\n")
    assert [output["type"] for output in document["recognised"]] == ["lsblk"]
    assert [disk["name"] for disk in document["disks"]] == ["nvme0n1"]


def test_each_disk_is_named_by_the_command_before_it(explain):
    outputs = (
        f"# smartctl -x /dev/{name}\n{SMART.replace('WD-WCC7K0SECRET', name + '0')}"
        for name in ("sda", "sdb")
    )
    disks = explain("".join(outputs))["disks"]
    assert [(disk["name"], disk["serial"]) for disk in disks] == [("sda", "sda0"), ("sdb", "sdb0")]
