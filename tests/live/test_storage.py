"""`check` fails if, and only if, the real daemon stores no count with the same files."""

import subprocess
from contextlib import suppress

import pytest

from support import BUILD, PLUGIN, wait_for
from support.collectd import DAEMON
from support.examples import example, skip_under_sanitizer

PERF = (
    f'PluginDir "{BUILD}"\nLoadPlugin perf\nPluginDir "/usr/lib/collectd"\n'
    '<Plugin perf>\nCgroup "/"\nEngine "direct"\n</Plugin>\n'
)
CSV = 'LoadPlugin csv\n<Plugin csv>\nDataDir "stderr"\n</Plugin>\n'
GOOD = PERF + CSV
REGEX = GOOD + "LoadPlugin match_regex\n"
STOCK = '"/usr/share/collectd/types.db"'


def rule(chain, match, *targets, default=""):
    lines = "".join(f"{target}\n" for target in targets)
    return (
        f'<Chain "{chain}">\n<Rule>\n<Match "regex">\n{match}\n</Match>\n{lines}</Rule>\n'
        f"{default}\n</Chain>\n"
    )


def block(key, name, *lines):
    return f'<{key} "{name}">\n' + "".join(f"{line}\n" for line in lines) + f"</{key}>\n"


STOP, WRITE = 'Target "stop"', 'Target "write"'
RENAME = block("Target", "set", 'Plugin "mine"')

# Each configuration, and what `check` must say of it; None if it works.
CASES = {
    "plain": (GOOD, None),
    "foreign types": (GOOD + 'TypesDB "other.db"\n', "no TypesDB has"),
    "missing types": (GOOD + 'TypesDB "none.db"\n', "no TypesDB has"),
    "both types": (GOOD + f'TypesDB "other.db"\nTypesDB {STOCK}\n', None),
    "redefined type": (GOOD + f'TypesDB {STOCK} "clash.db"\n', 'type "perf"'),
    "mistyped plugin": (GOOD + "LoadPlugin write_promethus\n", "write_promethus.so"),
    "plugin in capitals": (GOOD + "LoadPlugin Uptime\n", None),
    "two plugins on a line": (GOOD + "LoadPlugin cpu memory\n", "takes one value"),
    "mistyped automatic plugin": (
        GOOD + "AutoLoadPlugin true\n" + block("Plugin", "cvs", "A 1"),
        "cvs.so",
    ),
    "block of an absent plugin": (GOOD + block("Plugin", "cvs", "A 1"), None),
    "linked plugin": (CSV + 'PluginDir "linked"\nLoadPlugin perf\n', "is a link"),
    "broken plugin": (GOOD + 'PluginDir "linked"\nLoadPlugin text\n', "text.so"),
    "plugin not loaded": (CSV + block("Plugin", "perf", "MinAge 1"), "does not load the plugin"),
    "no writer": (PERF, "no writer"),
    "only thresholds": (PERF + "LoadPlugin threshold\n", "no writer"),
    "writer with no block": (PERF + "LoadPlugin write_graphite\n", "needs a <Plugin> block"),
    "network with no server": (
        PERF + "LoadPlugin network\n" + block("Plugin", "network", "TimeToLive 1"),
        "with Server",
    ),
    "timeout": (GOOD + "Timeout 1\n", "Timeout"),
    "no read threads": (GOOD + "ReadThreads -1\n", "ReadThreads"),
    "base folder": (GOOD + 'BaseDir "none/at/all"\n', "none/at/all"),
    "match not loaded": (GOOD + rule("PreCache", 'Plugin "x"', STOP), 'Match "regex"'),
    "target not loaded": (REGEX + rule("PreCache", 'Plugin "x"', RENAME), 'Target "set"'),
    "bad pattern": (REGEX + rule("PreCache", 'Plugin "("', STOP), "regular expression"),
    "rule with no target": (REGEX + rule("PreCache", 'Plugin "x"'), "no Target"),
    "counts stopped": (REGEX + rule("PreCache", 'Plugin "^perf"', STOP), "chains"),
    "others stopped": (REGEX + rule("PreCache", 'Plugin "^cpu"', STOP), None),
    "some stopped": (REGEX + rule("PreCache", 'Type "perf"\nTypeInstance "faults"', STOP), None),
    "others allowed": (REGEX + rule("PreCache", 'Plugin "^cpu"\nInvert true', STOP), "chains"),
    "written early": (REGEX + rule("PreCache", 'Plugin "^perf"', WRITE, STOP), None),
    "unused chain": (REGEX + rule("spare", 'Plugin "^perf"', STOP), None),
    "chosen chain": (REGEX + rule("a", 'Type "perf"', STOP) + 'PreCacheChain "a"\n', "chains"),
    "jump": (
        REGEX
        + rule("a", 'Type "perf"', STOP)
        + block("Chain", "PostCache", block("Target", "jump", 'Chain "a"'), WRITE),
        "chains",
    ),
    "renamed first": (
        REGEX
        + "LoadPlugin target_set\n"
        + block("Chain", "PreCache", RENAME)
        + rule("PostCache", 'Plugin "^perf"', STOP, default=WRITE),
        None,
    ),
    "no write": (REGEX + rule("PostCache", 'Plugin "^cpu"', WRITE), "chains"),
    "absent writer": (
        GOOD + block("Chain", "PostCache", block("Target", "write", 'Plugin "rrdtool"')),
        "chains",
    ),
    "named writer": (
        GOOD + block("Chain", "PostCache", block("Target", "write", 'Plugin "rrdtool" "csv"')),
        None,
    ),
}


@pytest.fixture
def conf(root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.db").write_text("# Another plugin's.\nwidgets value:GAUGE:0:U\n")
    (tmp_path / "clash.db").write_text("perf rx:DERIVE:0:U, tx:DERIVE:0:U\n")
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked/perf.so").symlink_to(PLUGIN)
    (tmp_path / "linked/text.so").write_text("no library")

    def write(text):
        head = f'Hostname "h"\nBaseDir "{tmp_path}"\nPIDFile "{tmp_path}/pid"\nInterval 0.05\n'
        (tmp_path / "conf").write_text(head + text)
        return tmp_path / "conf"

    return write


def run_daemon(conf):
    """Its output up to a stop, which sends the counts if there are any."""
    skip_under_sanitizer("the daemon ends in many ways that leak")
    output = conf.with_name("output")
    with open(output, "w") as file:
        daemon = subprocess.Popen([DAEMON, "-f", "-C", conf], stderr=file)
    ready = "Initialization complete" if "ReadThreads" in conf.read_text() else "perf plugin"
    if "LoadPlugin perf" not in conf.read_text():
        ready = "Initialization complete"
    try:
        wait_for(lambda: daemon.poll() is not None or ready in output.read_text(), "the start")
    finally:
        with suppress(ProcessLookupError):
            daemon.terminate()
        daemon.wait()
    return output.read_text()


@pytest.mark.parametrize("text, cause", CASES.values(), ids=CASES)
def test_check_agrees_with_the_daemon(cli, conf, text, cause):
    path = conf(text)
    result = cli("check", "--collectd-conf", path, status=1 if cause else 0)
    assert cause in result.stderr if cause else "csv; other plugins'" in result.stdout
    assert ("/perf-cpu-clock " in run_daemon(path)) == (not cause)


def test_the_plugin_names_a_missing_type_once(conf):
    output = run_daemon(conf(CASES["foreign types"][0]))
    (line,) = [line for line in output.splitlines() if "perf plugin" in line]
    assert f"add TypesDB {STOCK}" in line and "Dataset not found" not in output


def test_check_says_what_it_cannot_know(cli, conf, tmp_path):
    (tmp_path / "part").write_text("LoadPlugin perf\n")
    for path in tmp_path / "part", conf(PERF + 'Include "$WRITERS"\n'):
        assert "Writers   not checked" in cli("check", "--collectd-conf", path).stdout


def test_other_commands_need_no_writer(cli, conf):
    assert cli("stat", "--json", "-n", 1, "-I", 0.01, "--collectd-conf", conf(PERF)).rows


@pytest.mark.parametrize(
    "names",
    [["graphite/collectd.conf"], ["influxdb/collectd.conf"], ["prometheus/collectd.conf"]]
    + [["alert.conf", "influxdb/collectd.conf", "influxdb/tags.conf", "prometheus/collectd.conf"]],
    ids=" ".join,
)
def test_the_shipped_setups_pass(cli, conf, names):
    path = conf(PERF + "".join(example(name, {}) for name in names))
    assert cli("check", "--strict", "--collectd-conf", path).stdout.endswith("\nOK.\n")


@pytest.mark.parametrize("events, warnings", [("page-faults", 1), ("wait-others", 0)])
def test_culprits_that_cannot_be_found_get_a_warning(cli, collectd, events, warnings):
    daemon = collectd(events=[events], Culprits=5, Cgroup="/")
    checked = cli("check", "--collectd-conf", daemon.conf).stderr
    assert daemon.log.count("Culprits has no") == checked.count("Culprits has no") == warnings
