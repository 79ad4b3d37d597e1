"""collectd-perf check on the live kernel, beside the daemon that it must agree with."""

import re

import pytest

FAULTS = ["-e", "page-faults"]


def test_it_shows_the_engine_groups_names_and_series(cli, cgroup, engine):
    cgroup.make("web.service")
    flags = ["-e", "{cpu-clock,page-faults}", "--engine", engine, "--cgroup", cgroup.pattern]
    output = cli("check", "--strict", *flags).stdout
    series = len(cli("stat", "--json", "-n", 1, "-I", 0.01, *flags).rows)

    assert re.search(rf"Engine +{engine}, .*as configured", output)
    assert re.search(rf"Cgroups +3 with series, from cgroup v2 at {cgroup.mount}", output)
    assert re.search(rf"Series +{series} now", output)
    assert re.search(r"software +100 % +cpu-clock, page-faults", output)
    assert re.search(rf"{cgroup.path}/web.service +{cgroup.series}__web_service", output)
    assert output.endswith("\nOK.\n")


def test_it_says_why_bpf_was_not_taken(cli, cgroup):
    no_bpf = ["setpriv", "--bounding-set=-bpf,-sys_admin"]
    result = cli("check", *FAULTS, "--cgroup", cgroup.path, prefix=no_bpf, status=None)
    if result.returncode and "paranoid" in result.stderr:
        pytest.skip("this kernel lets nobody count without CAP_SYS_ADMIN")
    assert re.search(r"Engine +direct, .*CAP_BPF", result.stdout)


def test_many_cgroups_fit_one_screen(cli, cgroup):
    cgroup.make_many(100)
    flags = ["check", *FAULTS, "--cgroup", cgroup.pattern]
    assert len(cli(*flags).stdout.splitlines()) <= 24
    assert cli(*flags, "--all").stdout.count(cgroup.path) == 101
    assert "50 with series, 52 more skipped" in cli(*flags, "--max-cgroups", 50).stdout


@pytest.mark.parametrize(
    "flags, culprit",
    [(["-e", "no-such-event"], "no-such-event"), (["--cgroup", "nobody__*"], "nobody__*")],
)
def test_strict_fails_on_what_is_otherwise_a_warning(cli, cgroup, flags, culprit):
    flags = ["check", *FAULTS, "--cgroup", cgroup.path, *flags]
    lenient = cli(*flags)
    assert culprit in lenient.stderr and "Usable, with 1 warning." in lenient.stdout
    assert "Failed" in cli(*flags, "--strict", status=1).stdout


def test_the_default_set_is_sound_on_any_machine(cli, root):
    assert "cpus_used" in cli("check", "--strict").stdout


def test_it_reads_blocks_and_includes_as_the_daemon_does(cli, collectd, cgroup, tmp_path):
    for name in ("a", "b", "c", r"d\x2d"):
        cgroup.make(name)
    folder = tmp_path / "conf.d"
    folder.mkdir()
    for name, patterns in {"1.conf": "a", "2.conf": r"d\\x2d", "3.off": "c"}.items():
        (folder / name).write_text(
            f'<Plugin perf>\r\n Cgroup "{cgroup.path}/{patterns}"\r\n</Plugin>\r\n'
        )
    conf = f'<Include "{folder}">\n Filter "*.conf"\n</Include>\n'
    leaky = ["env", "ASAN_OPTIONS=detect_leaks=0"]  # collectd itself leaks at each Include
    daemon = collectd(events=["page-faults"], Cgroup=f"{cgroup.path}/b", conf=conf, prefix=leaky)
    daemon.settle()

    output = cli("check", "--strict", "--collectd-conf", daemon.conf).stdout
    names = set(re.findall(r"^/\S* +(\S+)", output, re.MULTILINE))
    assert names == daemon.cgroups() and len(names) == 4


@pytest.mark.parametrize(
    "line, cause",
    [
        ("Cgruop a", 'did you mean "Cgroup"'),
        ("CPUs 0-1", "double quotes"),
        ('Config "{"events": ["cs"]}"', "double quotes"),
        ("MaxCgroups 0.5", "whole number"),
        ("PerCPU maybe", "neither true nor false"),
        ('<Cgroup "a">\n  MinAge 1\n</Cgroup>', "no inner blocks"),
    ],
)
def test_a_mistake_in_the_block_stops_the_plugin_and_check_gives_its_line(
    cli, collectd, line, cause
):
    conf = f"<Plugin perf>\n{line}\n</Plugin>"
    assert collectd(conf=conf, start=False).test() == 1

    daemon = collectd(conf=conf)
    daemon.settle(3)
    assert daemon.health("up") == 0 and not daemon.cgroups()
    assert len(daemon.complaints) == 1 and cause in daemon.complaints[0]
    assert daemon.stop() == 0

    number = daemon.conf.read_text().splitlines().index(line.split("\n")[0]) + 1
    errors = cli("check", "--collectd-conf", daemon.conf, status=1).stderr
    assert f"{daemon.conf}:{number}: " in errors and cause in errors
