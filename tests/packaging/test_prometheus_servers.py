"""A stand-in machine's metrics through the real node_exporter, Prometheus and Alertmanager, on loopback."""

import contextlib
import itertools
import json
import socket
import subprocess
import threading
import urllib.parse
import urllib.request
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.collectors.linux.test_nfs_and_bonds import NFSD, mountstats
from tests.packaging.test_prometheus_files import FILES
from tests.support.command import BAYTOP
from tests.support.waiting import wait_for
from tests.support.zpool_text import MIRROR, status

pytestmark = pytest.mark.prometheus
SMART = {
    "smartctl": {"exit_status": 0},
    "smart_status": {"passed": True},
    "temperature": {"current": 34},
    "scsi_grown_defect_list": 0,
}
ZPOOL = """case "$*" in *-j*) exit 2 ;; status*) cat "{}" ;;
  list*) printf 'tank\\t1000000000000\\t250000000000\\n' ;; *) exit 2 ;; esac"""
MDSTAT = """md0 : active raid1 sdd[1] sdc[0]
      8192 blocks super 1.2 [2/2] [UU]
      [==>..................]  check = 12.5% (1024/8192) finish=1.0min speed=100K/sec
"""


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"127.0.0.1:{server.getsockname()[1]}"


@pytest.fixture
def start():
    started = []
    yield lambda *command: started.append(subprocess.Popen(list(map(str, command)), stdin=subprocess.DEVNULL))
    for process in started:
        process.terminate()
        process.wait(30)


@pytest.fixture
def webhook():
    """Its address, and the alerts that it has been sent."""
    alerts = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            alerts.extend(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["alerts"])
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", alerts
        server.shutdown()


def start_servers(start, folder, webhook_url):
    """Returns a function that asks Prometheus."""
    exporter, manager, prometheus = free_address(), free_address(), free_address()
    route = {"receiver": "test", "group_by": ["..."], "group_wait": "1s", "group_interval": "2s"}
    receivers = [{"name": "test", "webhook_configs": [{"url": webhook_url}]}]
    (folder / "manager.yml").write_text(json.dumps({"route": route, "receivers": receivers}))
    config = {
        "global": {"scrape_interval": "2s", "evaluation_interval": "2s"},
        "rule_files": [str(FILES / "rules.yml")],
        "alerting": {"alertmanagers": [{"static_configs": [{"targets": [manager]}]}]},
        "scrape_configs": [{"job_name": "node", "static_configs": [{"targets": [exporter]}]}],
    }
    (folder / "prometheus.yml").write_text(json.dumps(config))
    start("prometheus-node-exporter", f"--web.listen-address={exporter}", "--collector.disable-defaults",
          "--collector.textfile", f"--collector.textfile.directory={folder}")  # fmt: skip
    start("prometheus-alertmanager", f"--web.listen-address={manager}", "--cluster.listen-address=",
          f"--config.file={folder}/manager.yml", f"--storage.path={folder}/manager")  # fmt: skip
    start("prometheus", f"--web.listen-address={prometheus}", f"--config.file={folder}/prometheus.yml",
          f"--storage.tsdb.path={folder}/data")  # fmt: skip
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def query(expression):
        url = f"http://{prometheus}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
        with contextlib.suppress(OSError), opener.open(url) as answer:
            return json.load(answer)["data"]["result"]

    return query


def test_a_fault_is_one_alert_that_resolves_and_every_panel_has_data(
    tree, programs, start, webhook, tmp_path
):
    for name in ("sda", "sdb", "sdc", "sdd"):
        tree.add_disk(name, f"SERIAL-{name}")
    scrubbed = f"  scan: scrub repaired 0B in 00:10:00 with 0 errors on {(datetime.now() - timedelta(days=2)).ctime()}"
    tree.write("/zpool", status(scan=scrubbed))
    tree.write("/proc/mdstat", MDSTAT)
    programs.add("zpool", ZPOOL.format(tree.path("/zpool")))
    programs.printing("smartctl", json.dumps(SMART))
    ticks = itertools.count(1)

    def working():
        count = next(ticks)
        tree.count_io("sda", reads=1, writes=1)
        tree.write("/proc/net/rpc/nfsd", NFSD.format(count, count))
        tree.write(
            "/proc/self/mountstats", mountstats(f"{count} {count} 0 {count} {count} 0 {count} {count}")
        )
        return True

    working()
    url, alerts = webhook
    query = start_servers(start, tmp_path, url)
    start(*BAYTOP, "record", tmp_path / "night", "--metrics-file", tmp_path / "baytop.prom")
    wait_for(lambda: working() and query("baytop_pool_state"))
    assert not query("baytop_finding")

    tree.write("/zpool", status(MIRROR.replace("sdb     ONLINE", "sdb     FAULTED"), scrubbed, "DEGRADED"))
    wait_for(lambda: working() and alerts)
    for panel in json.loads((FILES / "dashboard.json").read_text())["panels"]:
        for target in panel["targets"]:
            expression = target["expr"].replace("$instance", ".+").replace("$__rate_interval", "1m")
            wait_for(lambda expression=expression: working() and query(expression), what=panel["title"])

    tree.write("/zpool", status(scan=scrubbed))
    wait_for(lambda: working() and alerts[-1]["status"] == "resolved", limit=240)
    assert [(alert["status"], alert["labels"]["kind"]) for alert in alerts] == [
        ("firing", "pool_degraded"),
        ("resolved", "pool_degraded"),
    ]
    assert alerts[0]["annotations"]["summary"].endswith("pool_degraded of sdb")
