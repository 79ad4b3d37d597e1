"""The examples in the README, the manual pages, the pages on tasks and --help.

Commands run on this kernel if they count, and otherwise on a mock machine, where each document and
plugin block is checked too. Other shell commands are only parsed, and their scripts must exist.
A fenced block with no language, or marked "text", is output.
The page on tracing is run as it stands, over containers that are staged for it.
"""

import os
import re
import shlex
import subprocess
import tarfile
import textwrap

import pytest

from support import COMMAND, SOURCE, WORKLOAD, wait_for
from support.manual import fenced
from support.terminal import Terminal

PAGES = ["docs/collectd-perf.1.pod", "docs/collectd-perf.5.pod", "docs/migrating.md", "docs/why.md"]
PAGES += ["docs/first-graph.md", "docs/troubleshooting.md"]

# What the files that examples name hold.
FILES = {
    "perf.json": '{"core": {"events": ["page-faults"]}}',
    "Makefile": "all:",
    "collectd.conf": "LoadPlugin perf\n",
    "mine.metrics": "mine = page-faults / duration_time;",
    "totals.json": '{"page-faults": 10, "duration_time": 2}',
}


def blocks_of(page):
    if page.endswith(".pod"):
        text = (SOURCE / page).read_text()
        return [textwrap.dedent(block) for block in re.findall(r"\n\n((?: .*\n)+)", text)]
    return [block for language, block in fenced(page) if language not in ("", "text", "graphite")]


def examples(*pages):
    for block in (block for page in pages for block in blocks_of(page)):
        if block.startswith(("{", "LoadPlugin", "<")):
            yield block
        else:
            yield from filter(None, block.replace("\\\n", "").splitlines())


@pytest.fixture
def try_example(cli, cgroup, machine, tables, tracefs, tmp_path, monkeypatch):
    mock = ["--host-root", machine("skylakex"), "--event-tables", tables]
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)

    def check_file(flag, text):
        (tmp_path / "example").write_text(text)
        assert not cli("check", "--strict", flag, "example", *mock).stderr

    def run_command(words):
        if words[0] == "top":
            with Terminal(tmp_path, COMMAND, *words) as terminal:
                terminal.wait("q quit")
        elif words[0] == "why":
            log = SOURCE / "tests/cli/samples/incidents-1.jsonl"
            flags = ["--incident-log", log] if "--since" in words else ["--interval", 0.01]
            result = cli(*words, *flags, status=None)
            assert result.returncode == 0 or "no cgroup that is watched" in result.stderr
        elif words[0] == "capture":
            cli(*words)
            assert tarfile.is_tarfile(words[-1])
        elif words[0] == "stat" and "--" in words:
            assert "seconds time elapsed" in cli(*words).stderr
        elif words[0] == "stat":
            assert cli(*words, "--count", 1, "--interval", 0.01).stdout
        else:
            on_mock = words[0] != "check" and "--save" not in words
            assert cli(*words, *(mock if on_mock else [])).stdout or "--save" in words

    def run(example):
        example = example.replace("/etc/collectd/", f"{tmp_path}/")
        example = example.replace("/usr/share/collectd-perf/presets", f"{SOURCE}/conf/presets")
        if example.startswith("{"):
            return check_file("--config-file", example)
        if "\n" in example:
            return check_file("--collectd-conf", example)
        subprocess.run(["bash", "-n", "-c", example], check=True)
        if "tar -xf host.tar.gz" in example:
            cli("capture", "host.tar.gz")
            script = example.replace("collectd-perf", str(COMMAND))
            subprocess.run(["bash", "-c", script], check=True)
        words = shlex.split(example.removeprefix("sudo "), comments=True)
        if words and os.path.basename(words[0]) == "collectd-perf":
            run_command(words[1:])
        assert all(
            os.access(SOURCE / word, os.X_OK) for word in words if word.startswith("scripts/")
        )

    return run


@pytest.mark.parametrize("example", examples(*PAGES), ids=lambda text: " ".join(text.split())[:60])
def test_an_example_in_the_manual_works(try_example, example):
    try_example(example)


def test_the_examples_in_the_readme_work(try_example):
    found = list(examples("README.md"))
    assert any("collectd-perf" in example for example in found)
    for example in found:
        try_example(example)


@pytest.mark.parametrize(
    "command", ["list", "resolve", "explain", "check", "stat", "top", "why", "capture"]
)
def test_the_examples_in_the_help_work(cli, try_example, command):
    lines = cli(command, "--help").stdout.split("Examples:\n")[1].splitlines()
    assert lines
    for line in lines:
        try_example(line.strip())


@pytest.fixture
def shop(cgroup, tracefs, tmp_path):
    """The containers of docs/tracing.md: two of one image, and a neighbour that never sleeps."""
    if not os.path.exists("/sys/bus/event_source/devices/uprobe"):
        pytest.skip("this kernel has no uprobe PMU")
    for folder in "image/app", "empty":
        (tmp_path / folder).mkdir(parents=True)
    rename = "--redefine-sym=workload_probe=handle_request"
    subprocess.run(["objcopy", rename, WORKLOAD, tmp_path / "image/app/server"], check=True)
    overlay = f"mount -t overlay -o lowerdir={tmp_path}/image:{tmp_path}/empty none /opt"
    serve = "repeat 1000000 call 1 mark sleep 5"
    servers = []
    for name, steps in ("api", serve), ("worker", serve), ("batch", "spin 1000000"):
        place = cgroup.make(name)
        start = f"/opt/app/server pin {max(os.sched_getaffinity(0))} join {place} {steps}"
        command = ["unshare", "--mount", "sh", "-c", f"{overlay} && exec {start}"]
        servers.append(subprocess.Popen(command, stdout=subprocess.DEVNULL))
        wait_for((place.folder / "cgroup.procs").read_text, f"{name} to start")
    yield cgroup
    for server in servers:
        server.kill()
        server.wait()


def test_the_page_on_tracing_counts_in_containers(cli, shop):
    def run(script):
        script = script.replace("/sys/fs/cgroup/shop", str(shop)).replace("/shop", shop.path)
        script = script.replace("collectd-perf", str(COMMAND))
        done = subprocess.run(["bash", "-ec", script], capture_output=True, text=True)
        assert done.returncode == 0 and "warning" not in done.stderr, done.stderr
        return done.stdout + done.stderr

    def rates(output):
        """The last column of each cgroup's row."""
        rows = re.findall(rf"(?m)^{shop.path}/(\w+) .* ([\d.]+)(k?)$", output)
        return {name: float(number) * (1000 if kilo else 1) for name, number, kilo in rows}

    blocks = fenced("docs/tracing.md")
    writes, command, calls, wakeups = [run(text) for kind, text in blocks if kind == "sh"]
    for counted in rates(writes), rates(calls):
        assert counted["api"] > 0 and counted["worker"] > 0 and counted["batch"] == 0
    assert re.search(r" 1,000 +syscalls:sys_enter_write", command)
    # It wakes nobody and never sleeps, so these are from interrupts.
    assert rates(wakeups)["batch"] > 0
    (document,) = [text for kind, text in blocks if kind == "json"]
    assert ",writes," in cli("stat", "--config", document, "--csv", "-n", 1, "-I", 0.01).stdout


def test_the_first_graphs_queries_find_a_busy_cgroup(collectd, carbon, cgroup):
    naming = 'Prefix "collectd."\n    SeparateInstances true'
    busy = cgroup.start("repeat", 1000000, "spin", 1, "sleep", 5)
    collectd(Cgroup=cgroup.path, interval=1, conf=carbon.write_graphite(naming))
    queries = [text.strip() for kind, text in fenced("docs/first-graph.md") if kind == "graphite"]
    assert len(queries) == 2
    for query in queries:
        answer = {"target": query, "format": "csv", "from": "-1min"}
        value = rf"(?m)^{cgroup.series},.*,\d".encode()
        wait_for(lambda: re.search(value, carbon.render(**answer)), query)
    busy.kill()
    busy.wait()
