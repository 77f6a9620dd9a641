from dataclasses import replace
from types import SimpleNamespace

from baytop.collectors.host import Cpu, NetworkInterfaces, parse_cpu_list
from baytop.collectors.linux.hotplug import Hotplug
from baytop.collectors.linux.numa import IoPressure, Numa
from baytop.collectors.linux.processes import LinuxProcesses
from baytop.engine.samples.system import CpuTimes, NumaNode, Pressure, Process, Processes


def test_numa_nodes(rig, tree):
    for node, cpus in ((0, "0-1,4"), (1, "2-3")):
        folder = f"/sys/devices/system/node/node{node}"
        tree.write(f"{folder}/cpulist", cpus)
        tree.write(f"{folder}/meminfo", f"Node {node} MemTotal:  4096 kB\nNode {node} MemFree:   2048 kB")
    nodes = rig(Numa).step().system.nodes
    assert [it.info for it in nodes.values()] == [
        NumaNode(0, (0, 1, 4), 4 << 20),
        NumaNode(1, (2, 3), 4 << 20),
    ]
    assert (nodes[1].free_bytes, nodes[1].misses_per_s) == (2 << 20, None)
    assert parse_cpu_list("0, 1, 2") == (0, 1, 2)


def test_this_machines_cpus_make_one_node_where_numa_is_not_told(rig):
    watch = rig(Numa, Cpu, NetworkInterfaces)
    state = watch.step_until(lambda state: state.system.load and state)
    assert list(state.system.nodes) == [0] and 0 <= state.system.load.busy <= 100.001
    assert len(watch.of(CpuTimes)[0].keys) == len(state.system.nodes[0].info.cpus)
    assert "lo" not in state.network.interfaces


def test_pressure(rig, tree):
    watch = rig(IoPressure)
    watch.step()
    assert "psi=1" in watch.lacks["pressure"]
    tree.write("/proc/pressure/io", "some avg10=1.00 total=5000\nfull avg10=0.00 total=2000")
    watch.step()
    assert [(it.some_ms, it.full_ms) for it in watch.of(Pressure)] == [([5], [2])]
    tree.write("/proc/pressure/cpu", "some avg10=1.00 total=9000")
    watch.step()
    assert (watch.of(Pressure)[-1].keys, watch.of(Pressure)[-1].some_ms) == (("io", "cpu"), [5, 9])


def test_processes_that_write_and_that_are_stuck(rig, tree):
    def process(pid, name, state, written, started=1):
        tree.write(f"/proc/{pid}/stat", f"{pid} ({name}) {state} 1 1 1 0 0 0 {'0 ' * 12}{started} 0 0")
        tree.write(f"/proc/{pid}/io", f"rchar: 1\nread_bytes: 0\nwrite_bytes: {written}")
        tree.write(f"/proc/{pid}/wchan", "io_schedule")

    watch = rig(LinuxProcesses)
    for written in (100, 900):
        process(10, "odd) name", "S", written)
        process(11, "sync", "D", 0)
        process(12, "idle", "S", 5)
        process(13, "reborn", "S", 50, started=written)
        state = watch.step()
    assert tuple(replace(it, seconds=None) for it in state.facts.get(Processes).processes) == (
        Process(10, "odd) name", 0, 800),
        Process(13, "reborn", 0, 50),
        Process(11, "sync", 0, 0, True, "io_schedule"),
    )


def test_hot_plug_events_wake_their_sources(rig):
    watch = rig()
    for subsystem in ("usb", "block"):
        device = SimpleNamespace(
            subsystem=subsystem, action="add", sys_name="2-1", properties={"ID_MODEL": "My_Dock"}
        )
        Hotplug(watch.machine)._take(device)
    watch.step()
    assert (watch.woken, watch.messages) == (["usb", "disks"], ["usb 2-1 My Dock plugged in"])
