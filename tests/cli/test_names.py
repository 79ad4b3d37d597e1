"""Each source of names, their order, and what a wrong name is told."""

import json
import subprocess

import pytest

from cli.mocks import FORMATS, Mock, encodings, refusal, resolve
from support import WORKLOAD

EXCLUSIONS = ["exclude_user", "exclude_kernel", "exclude_hv", "exclude_host", "exclude_guest"]


@pytest.fixture
def mock(tmp_path):
    return Mock(tmp_path).x86()


def custom(section, *events):
    return ["--config", json.dumps({section: {"events": ["cs"], "custom_events": events}})]


def excluded(row):
    return [name.removeprefix("exclude_") for name in EXCLUSIONS if row[name]]


def test_a_row_has_the_attr_the_cpus_and_the_unit(cli, on):
    cycles, energy = resolve(cli, on("skylakex"), "cycles:u", "power/energy-pkg/")
    shown = {"event": "cycles:u", "pmu": "cpu", "type": 0, "config": "0x0", "cpus": "0-7"}
    assert cycles.items() >= (shown | {"exclude_kernel": True, "source": "generic"}).items()
    assert (energy["cpus"], energy["scale"], energy["unit"]) == ("0,2", 2**-32, "Joules")


def test_a_failing_argument_costs_only_itself(cli, on):
    rows = cli("resolve", "--json", *on("skylakex"), "cs", "nothing", "faults", status=1).rows
    assert ["error" in row for row in rows] == [False, True, False]
    table = cli("resolve", *on("skylakex"), "cs", "nothing", "r1a8:k", status=1)
    assert "0x1a8" in table.stdout and "exclude_user" in table.stdout
    assert '"nothing": unknown event' in table.stderr


def test_a_table_events_scale_unit_is_split(cli, on):
    row = resolve(cli, on("skylakex"), "LLC_MISSES.MEM_READ")[0]
    assert (row["scale"], row["unit"], row["source"]) == (64, "Bytes", "table")


@pytest.mark.parametrize(
    "text, name, config",
    [
        ("cpu/event=0x3c,name=mine/u", "mine", 0x3C),
        ("cpu/name='a,b/c',event=1/", "a,b/c", 1),
        ("cs/name=switches/", "switches", 3),
        ("cycles/period=1000/k", "cycles/period=1000/k", 0),
        ("cpu/ event = 1 , umask = 2 /", "cpu/ event = 1 , umask = 2 /", 0x201),
        (" cycles\r\n", "cycles", 0),
        ("cpu/cycles,cmask=1/", "cpu/cycles,cmask=1/", 0x100003C),
        ("cpu/cmask=2,uops_issued.stall_cycles,name=x/", "x", 0x280010E),
        ("cpu/event=branch-misses,name=x/", "x", 0xC5),
        ("cpu/umask=1,config=0x3c,name=x/", "x", 0x3C),
        ("R1A8", "R1A8", 0x1A8),
    ],
)
def test_spellings(cli, on, text, name, config):
    (row,) = resolve(cli, on("skylakex"), text)
    assert (row["event"], int(row["config"], 16)) == (name, config)


def test_generic_and_raw_events_take_terms(cli, on):
    def words(machine, name):
        rows = resolve(cli, on(machine), name)
        return [(row["pmu"], row["type"], row["config"], row["config1"]) for row in rows]

    arm = "armv8_pmuv3_0"
    assert words("neoverse-n1", f"{arm}/instructions,long/") == [(arm, 0, "0x1", "0x1")]
    assert words("neoverse-n1", "cycles/config1=1/") == [(arm, 0, "0x0", "0x1")]
    assert words("neoverse-n1", "r11/long/") == [(arm, 10, "0x11", "0x1")]
    assert words("alderlake", "r1b7/config1=0x10001/") == [("cpu_core", 4, "0x1b7", "0x10001")]
    # The bits of cmask would turn this into another cache event.
    assert refusal(cli, on("skylakex"), "cpu/LLC-loads,cmask=1/")


def test_a_custom_event_shadows_any_other_and_takes_modifiers(cli, on):
    flags = on("skylakex") + custom("core", {"name": "cycles", "type": 4, "config": [1, 2, 3]})
    (row,) = resolve(cli, flags, "Cycles:k")
    assert [row[key] for key in ("type", "config", "config1", "config2")] == [
        4,
        "0x1",
        "0x2",
        "0x3",
    ]
    assert (row["source"], excluded(row)) == ("custom", ["user", "hv"])


@pytest.mark.parametrize("section, repeated", [("core", 3), ("uncore", 1)])
def test_of_custom_events_with_one_name_cadvisors_choice_wins(cli, on, section, repeated):
    names = ["other", "mine", "MINE", "mine"]
    events = [{"name": name, "type": 4, "config": [i]} for i, name in enumerate(names)]
    flags = on("skylakex") + custom(section, *events)
    assert encodings(cli, flags, "mine") == [("cpu", repeated)]
    assert encodings(cli, flags, "MINE") == [("cpu", 2)]


def test_a_custom_events_pmus_come_from_its_type_or_else_its_prefix(cli, on):
    events = [
        {"name": "uncore_imc/mine", "config": [5]},
        {"name": "uncore_imc/typed", "type": 10, "config": [6]},
        {"name": "uncore_imc_free/plain", "config": [7]},
        {"name": "far", "type": 999, "config": [8]},
    ]
    flags = on("alderlake") + custom("uncore", *events)
    assert encodings(cli, flags, "uncore_imc/mine") == [("uncore_imc_0", 5), ("uncore_imc_1", 5)]
    assert [pmu for pmu, _ in encodings(cli, flags, "uncore_imc_free/plain")] == [
        "uncore_imc_free_running_0",
        "uncore_imc_free_running_1",
    ]
    typed = cli("resolve", "--verbose", *flags, "uncore_imc/typed")
    assert "has type 10, which is cpu_atom here" in typed.stderr
    assert "no PMU of type 999" in refusal(cli, flags, "far")


def test_a_box_is_no_family_of_the_boxes_that_start_like_it(cli, mock):
    for box in (1, 2, 10):
        mock.pmu(f"uncore_cha_{box}", 20 + box, cpumask=0)
    assert encodings(cli, mock.flags, "cha_1/event=1/") == [("uncore_cha_1", 1)]
    pmus = [pmu for pmu, _ in encodings(cli, mock.flags, "cha/event=1/")]
    assert pmus == ["uncore_cha_1", "uncore_cha_2", "uncore_cha_10"]


def test_a_cpumask_is_a_list_of_ranges(cli, on):
    assert resolve(cli, on("skylakex"), "cstate_core/c6-residency/")[0]["cpus"] == "0-3"


def test_an_alias_with_a_parameter_needs_it_typed(cli, mock):
    mock.pmu("hv_24x7", 9, events={"nest": "event=2,umask=?"}, cpumask=0)
    assert "umask=N" in refusal(cli, mock.flags, "hv_24x7/nest/")
    assert encodings(cli, mock.flags, "hv_24x7/nest,umask=3/") == [("hv_24x7", 0x302)]


def test_a_name_on_core_and_uncore_pmus_is_not_summed_over_both(cli, mock):
    mock.pmu("cpu", 4, events={"bus_access": "event=1"})
    mock.pmu("arm_dsu_0", 9, events={"bus_access": "event=2"}, cpumask=0)
    assert encodings(cli, mock.flags, "bus_access") == [("cpu", 1)]


def test_hybrid_events_are_encoded_for_each_core_type_on_its_own_cpus(cli, on, monkeypatch):
    monkeypatch.setenv("LIBPFM_FORCE_PMU", "ix86arch")
    flags = on("alderlake") + custom("core", {"name": "mine", "type": 0, "config": [1]})
    for name in ("instructions", "mine", "INST_RETIRED.ANY", "INSTRUCTION_RETIRED"):
        rows = resolve(cli, flags, name)
        assert [(row["pmu"], row["cpus"]) for row in rows] == [
            ("cpu_atom", "4-7"),
            ("cpu_core", "0-3"),
        ]
        assert len({(row["type"], row["config"]) for row in rows}) == 2


@pytest.mark.parametrize(
    "text",
    ["cpu-clock:u", "task-clock:k", "faults:G", "faults:H", "faults:h", "faults:I", "faults:p"]
    + ["msr/tsc/u", "box/event=1/k", "box/event=1/H", "box/event=1/p", "sched:sched_switch:k"],
)
def test_a_modifier_that_the_pmu_would_ignore_is_refused(cli, mock, text):
    mock.pmu("msr", 8, events={"tsc": "event=0"}).pmu("box", 9, cpumask=0)
    mock.tracepoints({"sched:sched_switch": 1})
    assert f"ignore or refuse the modifier {text[-1]}" in refusal(cli, mock.flags, text)


def test_any_pmu_pins(cli, on):
    rows = resolve(cli, on("skylakex"), "cpu-clock:D", "power/energy-pkg/De")
    assert [(row["pinned"], row["exclusive"]) for row in rows] == [(True, False), (True, True)]


def test_a_trace_pmu_is_listed_and_refused(cli, mock):
    mock.pmu("intel_pt", 8).pmu("cs_etm", 9)
    for name in ("intel_pt//", "cs_etm//"):
        assert "not countable" in refusal(cli, mock.flags, name)
        (row,) = cli("list", "--json", *mock.flags, name[:-2]).rows
        assert (row["event"], row["opens"]) == (name, False)


@pytest.mark.parametrize(
    "text, wanted",
    [
        ("skx_unc_imc0::UNC_M_CLOCKTICKS", [("uncore_imc_0", 0)]),
        ("skx_unc_imc2::UNC_M_CAS_COUNT:WR:e:t=1", [("uncore_imc_2", 0x1040C04)]),
        ("skx_unc_ubo::UNC_U_EVENT_MSG:DOORBELL_RCVD", [("uncore_ubox", 0x842)]),
        ("uncore_imc_1/UNC_M_CAS_COUNT:RD", [("uncore_imc_1", 0x304)]),
        ("UNC_M_CAS_COUNT:RD", [(f"uncore_imc_{box}", 0x304) for box in range(3)]),
        ("uncore_imc/cas_count_read", [(f"uncore_imc_{box}", 0x304) for box in range(3)]),
    ],
)
def test_uncore_in_libpfm4s_and_cadvisors_spelling_has_no_exclude_bit(cli, on, text, wanted):
    assert encodings(cli, on("skylakex"), text) == wanted
    assert not any(excluded(row) for row in resolve(cli, on("skylakex"), text))


@pytest.mark.parametrize(
    "text, pmu, config, config1",
    [
        ("skx_unc_cha0::UNC_C_TOR_INSERTS:IA_MISS", "uncore_cha_0", 0x2135, 0x3B << 32),
        ("skx_unc_cha0::UNC_C_LLC_LOOKUP:ANY", "uncore_cha_0", 0x1134, 0xFE0000),
        # The driver has filter_opc in bits 52 to 60, and 0x180 is a read for ownership.
        ("bdx_unc_cbo0::UNC_C_TOR_INSERTS:OPCODE:OPC_RFO", "uncore_cbox_0", 0x135, 0x180 << 52),
        ("uncore_cbox/snb_unc_cbo0::UNC_CLOCKTICKS", "uncore_cbox_0", 0xFF, 0),
    ],
)
def test_libpfm4s_registers_go_where_the_driver_reads_them(cli, mock, text, pmu, config, config1):
    for number, name in enumerate(["uncore_cha_0", "uncore_cbox_0", "uncore_cbox_1"], 20):
        mock.pmu(name, number, cpumask=0)
    (row,) = resolve(cli, mock.flags, text)
    words = [int(row[key], 16) for key in ("config", "config1", "config2")]
    assert (row["pmu"], words) == (pmu, [config, config1, 0])


@pytest.mark.parametrize(
    "text, config, exclusions",
    [
        ("INSTRUCTION_RETIRED", 0xC0, []),
        ("skx::inst_retired:any_p:u", 0xC0, ["kernel"]),
        ("INST_RETIRED:ANY_P:c=2:i", 0x28000C0, []),
        ("INST_RETIRED:ANY_P:I", 0xC0, []),
        ("INST_RETIRED:ANY_P:H", 0xC0, ["guest"]),
        ("INST_RETIRED:ANY_P:G", 0xC0, ["host"]),
        ("INST_RETIRED:ANY_P:mh=1", 0xC0, ["guest"]),
        ("nhm::L2_DATA_RQSTS:DEMAND_I_STATE", 0x126, []),
        ("PERF_COUNT_SW_PAGE_FAULTS", 2, []),
    ],
)
def test_libpfm4s_names_keep_their_modifiers_and_count_guests(cli, on, text, config, exclusions):
    (row,) = resolve(cli, on("skylakex"), text)
    assert (row["source"], int(row["config"], 16), excluded(row)) == ("libpfm4", config, exclusions)


@pytest.mark.parametrize(
    "suffix, exclusions",
    [(suffix, ["host"]) for suffix in (":G", ":g", ":g=1", ":mg", ".mg=1", ":mh=0", ":mg=y:mh=n")]
    + [(suffix, ["guest"]) for suffix in (":H", ":mg=0", ":g=0:mg=0:mh=1")]
    + [(suffix, []) for suffix in (":g=0", ":mg:mh", ":GH")],
)
def test_each_way_to_tell_libpfm4_of_guests_sets_the_bits(cli, on, suffix, exclusions):
    (row,) = resolve(cli, on("amdzen3"), f"RETIRED_INSTRUCTIONS{suffix}")
    assert (row["config"], row["exclude_host"], row["exclude_guest"]) == (
        "0xc0",
        "host" in exclusions,
        "guest" in exclusions,
    )


def test_edge_detection_that_libpfm4_refuses_does_not_turn_into_exclusive(cli, on):
    flags = on("skylakex")
    assert "give it a threshold" in refusal(cli, flags, "UOPS_ISSUED:ANY:e")
    names = ["UOPS_ISSUED:ANY:c=1:e", "UOPS_ISSUED:ANY:excl", "PERF_COUNT_HW_INSTRUCTIONS:e"]
    assert [(row["config"], row["exclusive"]) for row in resolve(cli, flags, *names)] == [
        ("0x104010e", False),
        ("0x10e", True),
        ("0x1", True),
    ]


def test_libpfm4s_spelling_falls_back_on_the_tables(cli, on):
    flags = on("sapphirerapids")
    dotted = encodings(cli, flags, "UNC_M_CAS_COUNT.RD")
    assert encodings(cli, flags, "UNC_M_CAS_COUNT:RD") == dotted
    assert encodings(cli, flags, "spr_unc_imc1::UNC_M_CAS_COUNT:RD") == dotted[1:]


def test_a_mock_does_not_get_the_names_of_another_cpu(cli, on):
    assert encodings(cli, on("amdzen3"), "RETIRED_INSTRUCTIONS") == [("cpu", 0xC0)]
    assert "unknown event" in refusal(cli, on("skylakex"), "RETIRED_INSTRUCTIONS")
    assert "unknown event" in refusal(cli, on("amdzen3"), "UNHALTED_CORE_CYCLES")


def test_tracepoints_match_in_any_case_and_by_glob(cli, mock):
    mock.tracepoints({"sched:sched_switch": 7, "sched:sched_waking": 8, "irq:softirq_entry": 9})
    rows = resolve(cli, mock.flags, "IRQ:SoftIrq_Entry", "s*:sched_*:u")
    assert [(row["event"], row["type"], row["config"]) for row in rows] == [
        ("IRQ:SoftIrq_Entry", 2, "0x9"),
        ("sched:sched_switch:u", 2, "0x7"),
        ("sched:sched_waking:u", 2, "0x8"),
    ]
    assert 'did you mean "sched:sched_switch"' in refusal(cli, mock.flags, "sched:shed_switch")


def test_a_missing_tracefs_gets_the_mount_command(cli, mock):
    error = refusal(cli, mock.flags, "sched:sched_switch")
    assert "mount -t tracefs nodev /sys/kernel/tracing" in error and "EventSnapshot" in error


def test_probes_go_through_their_pmus(cli, mock):
    assert "CONFIG_KPROBE_EVENTS" in refusal(cli, mock.flags, "kprobe:vfs_read")
    mock.pmu("kprobe", 6, {"retprobe": "config:0"}).pmu("uprobe", 7, {"retprobe": "config:0"})
    names = ["kprobe:e", "kretprobe:vfs_read", f"uprobe:{WORKLOAD}:workload_probe/name=calls/"]
    rows = resolve(cli, mock.flags, *names)
    assert [(row["event"], row["type"], row["config"], row["probe"]) for row in rows] == [
        ("kprobe:e", 6, "0x0", "e"),
        ("kretprobe:vfs_read", 6, "0x1", "vfs_read"),
        ("calls", 7, "0x0", str(WORKLOAD)),
    ]
    dump = ["objdump", "--file-offsets", "--disassemble=workload_probe", WORKLOAD]
    heading = f"<workload_probe> (File Offset: {rows[2]['config2']})"
    assert heading in subprocess.check_output(dump, text=True)


@pytest.mark.parametrize(
    "place, cause",
    [
        (f"{WORKLOAD}:workload_prob", 'did you mean "workload_probe"'),
        (f"{WORKLOAD}:getenv", "defines no function"),
        (f"{__file__}:main", "no ELF program"),
        ("/no/such/file:main", "No such file"),
        ("bash:main", "ABSOLUTE"),
        (f"{WORKLOAD}", "ABSOLUTE"),
    ],
)
def test_a_uprobe_that_cannot_be_placed_says_why(cli, mock, place, cause):
    assert cause in refusal(cli, mock.pmu("uprobe", 7).flags, f"uprobe:{place}")


@pytest.mark.parametrize(
    "text, hint",
    [
        ("cycels", 'did you mean "cycles"'),
        ("uops_isued.any", 'did you mean "UOPS_ISSUED.ANY"'),
        ("uncore_imc/cas_count_reed/", 'did you mean "cas_count_read"'),
        ("uncore_ubox/UNC_U_EVENT_MSG", "needs a unit mask, as in UNC_U_EVENT_MSG."),
        ("cpu/evnt=1/", "it has config, config1, config2, any, cmask"),
        ("{cycles,instructions}", "a group as an array"),
        ("nowhere/cas_count_read", "no PMU named nowhere"),
        ("duration_time", "only in a metric"),
    ],
)
def test_a_wrong_name_is_told_what_to_do(cli, on, text, hint):
    assert hint in refusal(cli, on("skylakex"), text)


@pytest.mark.parametrize(
    "text, cause",
    [(text, "breakpoints are not") for text in ("mem:0x1000/8:w", "mem:4096", "mem:4096/8:rw")]
    + [(text, "SDT markers") for text in ("%sdt_a:x", "%b", "sdt_a:x", "sdt_a:x@/lib/x/a.so")]
    + [(text, "R needs sampling") for text in ("cycles:R", "cpu/event=1/uR", "loads:R", "a:x:Ru")]
    + [(text, "sets config3") for text in ("box/config3=1/", "box/far=1/", "box/distant/")]
    + [("box/event=1,umask=?/", "each chip or core")],
)
def test_what_only_perf_can_do_is_dropped_with_its_cause(cli, mock, text, cause):
    mock.pmu("cpu", 4, events={"loads": "event=1"}).tracepoints({"a:x": 1})
    mock.pmu("box", 9, FORMATS | {"far": "config3:0-7"}, {"distant": "event=1,far=2"}, cpumask=0)
    assert cause in refusal(cli, mock.flags, text)
    document = json.dumps({"core": {"events": ["cs", text]}})
    result = cli("check", *mock.flags, "--config", document)
    assert cause in result.stdout + result.stderr


def test_a_marker_that_was_made_a_tracepoint_counts(cli, mock):
    mock.tracepoints({"sdt_a:x": 7})
    assert encodings(cli, mock.flags, "sdt_a:x") == [("tracepoint", 7)]


def test_an_unknown_unit_mask_is_not_taken_for_the_modifier_r(cli, on):
    assert "sampling" not in refusal(cli, on("skylakex"), "UOPS_ISSUED:RETIRED")


def test_a_saved_event_keeps_its_group_weak(cli, on, tmp_path):
    flags = on("skylakex")
    cli("list", *flags, "r1:W", "--save", tmp_path / "saved.json")
    flags += ["--event-snapshot", tmp_path / "saved.json"]
    assert resolve(cli, flags, "r1:W")[0]["source"] == "snapshot"
    document = json.dumps({"core": {"events": [["r1:W", *(f"r{code}" for code in range(2, 20))]]}})
    cli("check", "--strict", *flags, "--config", document)


def test_an_unknown_cpu_keeps_generic_sysfs_and_raw_events(cli, tmp_path, tables):
    mock = Mock(tmp_path, tables).x86(model=254).pmu("cpu", 4, events={"slots": "umask=4"})
    assert encodings(cli, mock.flags, "instructions", "slots", "r1a8") == [
        ("cpu", 1),
        ("cpu", 0x400),
        ("cpu", 0x1A8),
    ]
    error = refusal(cli, mock.flags, "UOPS_ISSUED.ANY")
    assert "generic, raw, sysfs, table" in error and "libpfm4" in error
    assert "no table for the CPU GenuineIntel-6-FE-4" in error


def test_amds_l3_events_count_host_wide_and_not_under_core(cli, tmp_path, tables):
    mock = Mock(tmp_path, tables).x86(vendor="AuthenticAMD", family=23, model=49, stepping=0)
    mock.pmu("amd_l3", 9, cpumask="0,2")
    (row,) = resolve(cli, mock.flags, "l3_misses")
    assert (row["pmu"], row["config"], row["cpus"]) == ("amd_l3", "0x104", "0,2")
    for section, event, advice in [("core", "l3_misses", "uncore"), ("uncore", "cycles", "core")]:
        document = json.dumps({section: {"events": [event]}})
        result = cli("check", *mock.flags, "--config", document, status=1)
        assert f'to "{advice}"' in result.stdout + result.stderr


def test_tables_and_libpfm4_stay_unread_until_a_name_needs_them(cli, on, tmp_path):
    def opened(*names):
        strace = ["env", "ASAN_OPTIONS=detect_leaks=0", "strace", "-e", "trace=%file", "-o"]
        cli("resolve", *on("skylakex"), *names, prefix=[*strace, tmp_path / "trace"])
        trace = (tmp_path / "trace").read_text()
        return "mapfile.csv" in trace, "libpfm" in trace

    cheap = ["cycles", "r1a8", "cpu/event=1,inv/", "uncore_imc/cas_count_read", "tsc"]
    assert opened(*cheap) == (False, False)
    assert opened("UOPS_ISSUED.ANY") == (True, False)
    assert opened("UOPS_ISSUED:ANY") == (True, True)
