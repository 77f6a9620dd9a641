import mmap

from baytop.collectors import stack
from baytop.collectors.freebsd.devstat import Devstat
from baytop.collectors.freebsd.disks import FreebsdDisks
from baytop.collectors.freebsd.stack import FreebsdStack
from baytop.engine.samples.stack import Dataset, Export, LayerLoad
from tests.support.freebsd_box import BoxDisk, DevstatEntry


def test_datasets_zvols_and_exports(box, machine, read, monkeypatch):
    files = {
        "dev/zvol/tank/lun": "",
        "etc/exports": "# /old\nV4: /\n/tank/a /tank/b/inner -ro client\n",
        "etc/ctl.conf": 'target iqn.2020-01.example:vms {\n# path /gone\n lun 0 { path "/dev/zvol/tank/lun" }\n}',
        "usr/local/etc/smb4.conf": "[homes]\n path = /tank/a/%U\n",
    }
    for name, text in files.items():
        (box.root / name).parent.mkdir(parents=True, exist_ok=True)
        (box.root / name).write_text(text)
    table = [
        ("tank/a", "/tank/a", "zfs"),
        ("tank/b", "/tank/b", "zfs"),
        ("/dev/zvol/tank/lun", "/ufs", "ufs"),
    ]
    monkeypatch.setattr(stack, "mount_table", lambda machine: table)
    machine.disks_changed()
    (found,) = read(FreebsdStack(machine))
    assert found.datasets[1:] == (Dataset("tank/b", "/tank/b"), Dataset("tank/lun", device="zvol/tank/lun"))
    assert found.layers[0].mounts == ("/ufs",)
    assert found.exports == (
        Export("NFS export /tank/a", "tank/a"),
        Export("NFS export /tank/b/inner", "tank/b"),
        Export("iSCSI export vms", "tank/lun"),
        Export("SMB share homes", "tank/a"),
    )


def test_a_geom_layer_is_counted_from_the_second_page_of_devstat(box, machine, read):
    box.plug(BoxDisk("da0", "mpr0", 1, "SERIAL0", member="eli"))
    read(FreebsdDisks(machine))
    (identity,) = (identity for identity, name in machine.geom_ids.items() if name.endswith(".eli"))
    entry, source, path = (
        DevstatEntry(id=identity, unit_number=-1),
        Devstat(machine),
        box.root / "dev/devstat",
    )
    path.write_bytes(bytes(2 * mmap.PAGESIZE))
    for _ in range(2):
        entry.operations[2] += 4
        entry.bytes[2] += 4096
        entry.duration[2].seconds += 1
        with path.open("r+b") as pages:
            pages.seek(mmap.PAGESIZE + len(bytes(entry)))
            pages.write(entry)
        samples = read(source)
    (load,) = (sample for sample in samples if isinstance(sample, LayerLoad))
    assert (load.keys, load.requests, load.write_sectors, load.wait_ms) == (("da0p1.eli",), [4], [8], [1000])
