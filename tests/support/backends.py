"""Debian's carbon, InfluxDB and Prometheus, each private to a test and listening on loopback."""

import json
import socket
import subprocess
import sys
import urllib.parse
import urllib.request

from support import PATIENCE, SOURCE, wait_for
from support.examples import example

_given_ports = set()


def free_port(kind=socket.SOCK_STREAM):
    while True:
        with socket.socket(type=kind) as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        if port not in _given_ports:
            _given_ports.add(port)
            return port


def http_get(port, path):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://127.0.0.1:{port}{path}", timeout=PATIENCE) as response:
        return response.read().decode()


class Server:
    """Runs from when `port` accepts connections until the end of a `with` block."""

    def __init__(self, folder, command, port):
        self.folder = folder
        self.port = port
        self._command = command

    def __enter__(self):
        with open(self.folder / "log", "wb") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log)
        try:
            wait_for(self._listens, f"{self._command[0]} to listen")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def _listens(self):
        assert self._process.poll() is None, self.log
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")


class Carbon(Server):
    """Keeps a point a second. `settings` are more lines for carbon.conf's [cache] section."""

    def __init__(self, folder, settings="MAX_CREATES_PER_MINUTE = inf"):
        port = free_port()
        self.storage = folder / "whisper"
        (folder / "storage-schemas.conf").write_text("[all]\npattern = .*\nretentions = 1s:10m\n")
        (folder / "carbon.conf").write_text(
            f"[cache]\nSTORAGE_DIR = {folder}\nLOCAL_DATA_DIR = {self.storage}\n"
            f"CONF_DIR = {folder}\nLOG_DIR = {folder}\nPID_DIR = {folder}\n"
            f"LINE_RECEIVER_INTERFACE = 127.0.0.1\nLINE_RECEIVER_PORT = {port}\n"
            f"PICKLE_RECEIVER_PORT = 0\n"
            f"CACHE_QUERY_INTERFACE = 127.0.0.1\nCACHE_QUERY_PORT = {free_port()}\n"
            f"ENABLE_TAGS = False\nCARBON_METRIC_INTERVAL = 0\n{settings}\n"
        )
        command = ["/usr/bin/carbon-cache", f"--config={folder}/carbon.conf", "--debug", "start"]
        super().__init__(folder, command, port)

    def write_graphite(self, settings=""):
        """That plugin's text for collectd.conf, with more lines for its node."""
        return (
            f"<LoadPlugin write_graphite>\n  FlushInterval 0.2\n</LoadPlugin>\n"
            f'<Plugin write_graphite>\n  <Node "carbon">\n    Host "127.0.0.1"\n'
            f'    Port "{self.port}"\n    {settings}\n  </Node>\n</Plugin>\n'
        )

    def render(self, **parameters):
        """The bytes of graphite-web's answer to /render with those parameters."""
        query = urllib.parse.urlencode(parameters, doseq=True)
        command = [sys.executable, "-P", SOURCE / "tests/support/render.py", self.folder, query]
        return subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout

    def values(self, metric):
        """What is stored under a dotted name, oldest first."""
        path = self.storage / (metric.replace(".", "/") + ".wsp")
        # The file is missing or short until carbon has made it.
        dump = subprocess.run(["/usr/bin/whisper-fetch", "--json", path], capture_output=True)
        stored = json.loads(dump.stdout)["values"] if dump.returncode == 0 else []
        return [value for value in stored if value is not None]


class InfluxDB(Server):
    """Has a database for each of collectd's two routes, named after the writing plugin.

    The attributes `network` and `write_influxdb_udp` are those plugins' text for collectd.conf.
    `settings` are more lines for both listeners, whose buffers are otherwise the default.
    """

    def __init__(self, folder, settings=""):
        port = free_port()
        self.network_port = free_port(socket.SOCK_DGRAM)
        self.udp_port = free_port(socket.SOCK_DGRAM)
        listener = f'enabled = true\nbatch-timeout = "200ms"\n{settings}\n'
        (folder / "influxdb.conf").write_text(
            f"reporting-enabled = false\nreporting-disabled = true\n"
            f'bind-address = "127.0.0.1:{free_port()}"\n'
            f'[meta]\ndir = "{folder}/meta"\n'
            f'[data]\ndir = "{folder}/data"\nwal-dir = "{folder}/wal"\nquery-log-enabled = false\n'
            f"[monitor]\nstore-enabled = false\n"
            f'[http]\nbind-address = "127.0.0.1:{port}"\nlog-enabled = false\n'
            f'[[collectd]]\n{listener}bind-address = "127.0.0.1:{self.network_port}"\n'
            f'database = "network"\ntypesdb = "/usr/share/collectd/types.db"\n'
            f'[[udp]]\n{listener}bind-address = "127.0.0.1:{self.udp_port}"\n'
            f'database = "write_influxdb_udp"\nprecision = "ms"\n'
        )
        super().__init__(folder, ["influxd", "-config", folder / "influxdb.conf"], port)
        self.network = self._writer("network", self.network_port)
        self.write_influxdb_udp = self._writer("write_influxdb_udp", self.udp_port)

    @staticmethod
    def _writer(plugin, port):
        return (
            f"<LoadPlugin {plugin}>\n  FlushInterval 0.5\n</LoadPlugin>\n"
            f'<Plugin {plugin}>\n  Server "127.0.0.1" "{port}"\n</Plugin>\n'
        )

    def _listens(self):
        return super()._listens() and "Started listening on UDP" in self.log

    def dropped_packets(self):
        """How many found a listener's buffer full."""
        ours = [f"0100007F:{port:04X}" for port in (self.network_port, self.udp_port)]
        with open("/proc/net/udp") as sockets:
            return sum(int(row[-1]) for row in map(str.split, sockets) if row[1] in ours)

    def query(self, database, text):
        """The rows of an InfluxQL query, as dicts that include the tags it groups by."""
        arguments = urllib.parse.urlencode({"db": database, "q": text, "epoch": "ms"})
        result = json.loads(http_get(self.port, f"/query?{arguments}"))["results"][0]
        # A listener makes its database when the first points come.
        assert result.get("error", "database not found").startswith("database not found"), result
        return [
            dict(zip(series["columns"], row), measurement=series["name"], **series.get("tags", {}))
            for series in result.get("series", [])
            for row in series["values"]
        ]


class ExampleInfluxDB(Server):
    """Runs conf/influxdb/influxdb.conf."""

    query = InfluxDB.query

    def __init__(self, folder):
        port, self.network_port = free_port(), free_port(socket.SOCK_DGRAM)
        self.tsdb_port = free_port()
        changes = {
            ":8086": f":{port}",
            ":8088": f":{free_port()}",
            ":25826": f":{self.network_port}",
            ":4242": f":{self.tsdb_port}",
            "/var/lib/influxdb": folder,
        }
        (folder / "influxdb.conf").write_text(example("influxdb/influxdb.conf", changes))
        super().__init__(folder, ["influxd", "-config", folder / "influxdb.conf"], port)

    def _listens(self):
        return super()._listens() and "Listening on UDP" in self.log

    def conf(self, name, interval):
        """One of the set-up's files for collectd, pointed at this server."""
        text = example(f"influxdb/{name}", {"Interval 10": f"Interval {interval}"})
        text = text.replace("LoadPlugin syslog", "").replace('"25826"', f'"{self.network_port}"')
        return text.replace('4242"', f'{self.tsdb_port}"')


class Prometheus(Server):
    """Runs conf/prometheus, with seconds for its minutes. `conf` is that set-up's collectd.conf."""

    def __init__(self, folder, interval=0.5, window="3s", pending="1s", recent=None):
        port, self.exporter_port = free_port(), free_port()
        self.conf = example(
            "prometheus/collectd.conf",
            {
                "Interval 30": f"Interval {interval}\nTimeout 2",
                "MinAge 30": "",
                "LoadPlugin syslog": "",
                "9103": self.exporter_port,
            },
        )
        half = f"{interval * 500:.0f}ms"
        changes = {"9103": self.exporter_port, "15s": half, "30s": half}
        (folder / "prometheus.yml").write_text(example("prometheus/prometheus.yml", changes))
        changes = {
            "[5m]": f"[{window}]",
            "[2m]": f"[{recent or window}]",
            "for: 10m": f"for: {pending}",
        }
        (folder / "rules.yml").write_text(example("prometheus/rules.yml", changes))
        flags = f"--storage.tsdb.path={folder}/data", f"--web.listen-address=127.0.0.1:{port}"
        command = ["prometheus", f"--config.file={folder}/prometheus.yml", *flags]
        super().__init__(folder, command, port)

    def _listens(self):
        return super()._listens() and "Server is ready" in self.log

    def api(self, path, **arguments):
        text = http_get(self.port, f"/api/v1/{path}?{urllib.parse.urlencode(arguments)}")
        return json.loads(text)["data"]

    def query(self, text, **arguments):
        """The labels and value of each series that a PromQL query gives."""
        rows = self.api("query", query=text, **arguments)["result"]
        return [(row["metric"], float(row["value"][1])) for row in rows]
