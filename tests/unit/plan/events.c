#include "rig.h"

#define CORE(events) "{'core': {'events': [" events "]}}"
#define DEVICES "machine" PMU_FOLDER

static void expect_cpus(const struct plan_group *group, const char *expected)
{
    AUTO_FREE char *cpus = cpuset_format(&group->cpus);

    ck_assert_str_eq(cpus, expected);
}

START_TEST(lone_events_share_a_group_only_if_they_take_no_counter)
{
    rig_use("skylakex");
    rig_plan(CORE("'cycles', 'page-faults', 'msr/tsc/', 'instructions:pp', ['cs', 'faults']"));
    ck_assert_str_eq(rig_groups(), "cycles {page-faults,cs} msr/tsc/ instructions:pp");
    ck_assert_str_eq(rig_counts(), "cycles page-faults msr_tsc instructions_pp cs faults");
    ck_assert(rig.plan->groups[0].can_multiplex && !rig.plan->groups[1].can_multiplex);
    ck_assert_uint_eq(rig.plan->counters[4].attr.precise_ip, 0);
    ck_assert_uint_eq(rig.plan->cgroup_counts.items[5].counters.items[0],
                      rig.plan->cgroup_counts.items[1].counters.items[0]);
}
END_TEST

START_TEST(a_written_group_is_opened_as_written_and_once)
{
    rig_use("skylakex");
    rig_plan(CORE("'branches', ['cs', 'cycles'], 'cycles', ['cs', 'cycles']"));
    ck_assert_str_eq(rig_groups(), "{cs,cycles} branches");
    ck_assert_str_eq(rig_counts(), "branches cs cycles");
    ck_assert(rig.plan->groups[0].can_multiplex);
}
END_TEST

START_TEST(an_event_listed_twice_is_sent_from_its_exact_copy)
{
    rig_use("skylakex");
    rig_plan(CORE("['cycles', 'cs'], ['instructions', 'cycles'], 'cs'"));
    ck_assert_str_eq(rig_groups(), "{cycles,cs} {instructions,cycles} cs");
    ck_assert_str_eq(rig_counts(), "cycles cs instructions");
    ck_assert_uint_eq(rig.plan->cgroup_counts.items[0].counters.items[0], 0);
    ck_assert_uint_eq(rig.plan->cgroup_counts.items[1].counters.items[0], 4);
}
END_TEST

START_TEST(only_a_leader_is_pinned_and_nothing_joins_it)
{
    rig_use("skylakex");
    rig_plan(CORE("['cycles', 'instructions:D'], 'branches:D', 'branch-misses'"));
    ck_assert_str_eq(rig_groups(), "{cycles,instructions:D} branches:D branch-misses");
    for (size_t i = 0; i < 4; i++)
        ck_assert_uint_eq(rig.plan->counters[i].attr.pinned, i % 2 == 0);
}
END_TEST

START_TEST(two_events_with_one_series_name_are_a_mistake)
{
    rig_use("skylakex");
    ck_assert_int_eq(rig_try(CORE("'cycles:u',\n'cpu/event=1,name=cycles_u/'")), -EINVAL);
    ck_assert_contains(rig.error.message, "Config:2: \"cycles_u\" and \"cycles:u\" (Config:1)");
}
END_TEST

START_TEST(long_names_are_cut_and_stay_distinct)
{
    AUTO_FREE char *document =
        text_format(CORE("'cpu/event=1,name=a%0200d/', 'cpu/event=2,name=a%0200d/'"), 1, 2);

    rig_use("skylakex");
    rig_plan(document);
    ck_assert_uint_eq(strlen(rig.plan->cgroup_counts.items[0].name), SERIES_NAME_SIZE - 1);
    ck_assert_str_ne(rig.plan->cgroup_counts.items[0].name, rig.plan->cgroup_counts.items[1].name);
}
END_TEST

START_TEST(an_unknown_event_costs_its_group_alone)
{
    rig_use("skylakex");
    rig_plan(CORE("['abcd', 'cycles'],\n['abcd'],\n'instructions'"));
    ck_assert_str_eq(rig_groups(), "instructions");
    ck_assert_uint_eq(rig.log.warnings, 2);
    ck_assert_uint_eq(rig.plan->groups_unsupported, 2);
    ck_assert_contains(rig.log.text, "Config:1: leaving out {abcd,cycles}: event \"abcd\"");
    ck_assert_contains(rig.log.text, "Config:2: leaving out abcd");
}
END_TEST

START_TEST(a_mistake_shows_even_in_a_group_that_the_machine_lacks)
{
    rig_use("skylakex");
    ck_assert_int_eq(rig_try(CORE("'cs',\n['abcd', 'cycles:zz']")), -EINVAL);
    ck_assert_contains(rig.error.message, "Config:2: event \"cycles:zz\"");
}
END_TEST

START_TEST(the_judge_costs_only_the_group_that_it_refuses)
{
    rig_use("skylakex");
    rig_judge(2)->lacking = PERF_COUNT_HW_BUS_CYCLES;
    rig_plan(
        CORE("'cycles', 'bus-cycles', ['branches', 'branch-misses', 'cycles'], 'instructions'"));
    ck_assert_str_eq(rig_groups(), "cycles instructions");
    ck_assert_uint_eq(rig.plan->groups_unsupported, 1);
    ck_assert_uint_eq(rig.plan->groups_failed, 1);
    ck_assert_contains(rig.log.text, "the judge says to split it");

    rig_judge(2)->failure = EACCES;
    ck_assert_int_eq(rig_try(CORE("'cs'")), -EACCES);
}
END_TEST

START_TEST(a_refused_match_of_a_glob_costs_only_itself)
{
    rig_use("skylakex");
    unit_write(DEVICES "/tracepoint/type", "2\n");
    unit_write("machine/sys/kernel/tracing/events/enable", "0\n");
    unit_write("machine/sys/kernel/tracing/events/net/in/id", "70\n");
    unit_write("machine/sys/kernel/tracing/events/net/out/id", "71\n");
    rig_judge(4)->lacking = 70;
    rig_plan(CORE("'net:*'"));
    ck_assert_str_eq(rig_counts(), "net_out");
    ck_assert_contains(rig.log.text, "leaving out net:in");
}
END_TEST

START_TEST(without_a_pmu_there_is_one_message_and_software_counts)
{
    rig_use("skylakex");
    rig_remove_pmu("cpu");
    rig_set_table("[{\"EventName\": \"vendor.event\", \"EventCode\": \"0x1\"}]");
    rig_plan("{'core': {'events': ['cycles', 'task-clock', ['r01', 'cs'], 'vendor.event']},"
             " 'metrics': ['ipc']}");
    ck_assert_str_eq(rig_groups(), "task-clock");
    ck_assert_uint_eq(rig.log.warnings, 1);
    ck_assert_contains(rig.log.text,
                       "cycles, {r01,cs}, vendor.event, ipc: this machine has no hardware PMU");
    ck_assert_uint_eq(rig.plan->groups_unsupported, 3);
}
END_TEST

START_TEST(the_built_in_set_shrinks_silently_without_a_pmu)
{
    rig_use("skylakex");
    rig_plan(NULL);
    ck_assert_uint_eq(rig.plan->group_count, 3);
    ck_assert_uint_eq(rig.plan->counter_count, 16);
    ck_assert_str_eq(rig_metrics(SCOPE_CGROUP), "cpus_used wait_percent ipc cache_mpki");

    rig_remove_pmu("cpu");
    rig_plan(NULL);
    ck_assert_str_eq(rig_counts(), "cpu-clock context-switches cpu-migrations page-faults "
                                   "wait-time wait-throttled wait-others wait-caused stall-time "
                                   "stall-disk stall-memory disk-others");
    ck_assert_str_eq(rig_metrics(SCOPE_ROOT), "cpus_used wait_percent");
    ck_assert_uint_eq(rig.log.warnings + rig.plan->groups_unsupported + rig.plan->metrics_dropped,
                      0);
}
END_TEST

START_TEST(a_default_that_fails_on_a_pmu_is_missed_unless_cycles_and_instructions_count)
{
    rig_use("skylakex");
    struct test_judge *judge = rig_judge(4);
    judge->hardware_only = true;
    judge->lacking = PERF_COUNT_HW_INSTRUCTIONS;
    rig_plan(NULL);
    ck_assert_contains(rig.log.text, "leaving out {cycles,instructions}");
    ck_assert_uint_eq(rig.log.warnings, 1);
    ck_assert_uint_eq(rig.plan->groups_unsupported, 1);
    ck_assert_uint_eq(rig.plan->metrics_dropped, 2);

    judge->lacking = PERF_COUNT_HW_CACHE_MISSES;
    rig_plan(NULL);
    ck_assert_str_eq(rig_metrics(SCOPE_ROOT), "cpus_used wait_percent ipc");
    ck_assert_uint_eq(rig.log.warnings + rig.plan->groups_unsupported + rig.plan->metrics_dropped,
                      0);
}
END_TEST

START_TEST(the_schedulers_events_join_no_perf_group)
{
    rig_use("skylakex");
    rig_plan(CORE("['cycles', 'wait-time', 'cs', 'instructions'], 'run-time'"));
    ck_assert_str_eq(rig_groups(), "{cycles,cs,instructions} {wait-time,run-time}");
}
END_TEST

START_TEST(a_hybrid_cpu_gets_a_group_for_each_core_type)
{
    rig_use("alderlake");
    rig_plan(CORE("['cycles', 'instructions', 'cs'], ['cpu_core/branches/', 'faults']"));
    ck_assert_str_eq(rig_groups(), "{cycles,instructions,cs} on cpu_atom "
                                   "{cycles,instructions,cs} on cpu_core "
                                   "cpu_core/branches/ on cpu_core faults");
    expect_cpus(&rig.plan->groups[0], "4-7");
    expect_cpus(&rig.plan->groups[1], "0-3");
    expect_cpus(&rig.plan->groups[3], "0-7");
    ck_assert_uint_eq(rig.plan->counters[0].attr.config >> 32, rig.plan->groups[0].pmu->type);
    for (size_t i = 0; i < 3; i++)
        ck_assert_uint_eq(rig.plan->cgroup_counts.items[i].counters.count, 2);
}
END_TEST

START_TEST(a_core_type_outside_the_cpus_option_is_no_lack)
{
    rig_use("alderlake");
    cpuset_parse(&rig.options.cpus, "0-1");
    rig_plan(NULL);
    ck_assert_ptr_null(strstr(rig_groups(), "cpu_atom"));
    ck_assert_str_eq(rig_metrics(SCOPE_CGROUP), "cpus_used wait_percent ipc cache_mpki");
}
END_TEST

static void use_offline_atoms(const char *listed)
{
    rig_use("alderlake");
    unit_write("machine" CPU_FOLDER "/online", "0-3\n");
    unit_write(DEVICES "/cpu_atom/cpus", listed);
}

START_TEST(an_offline_core_type_is_planned_by_the_model)
{
    use_offline_atoms(_i ? "4-7\n" : "\n");
    struct test_judge *judge = rig_judge(4);
    rig_plan(CORE("['cycles', 'cs']"));
    ck_assert_str_eq(rig_groups(), "{cycles,cs} on cpu_atom {cycles,cs} on cpu_core");
    ck_assert_uint_eq(judge->calls, 1);
    ck_assert_uint_eq(rig.log.warnings, 0);

    rig_plan(CORE("['cpu_core/cycles/', 'cs']"));
    ck_assert_str_eq(rig_groups(), "cpu_core/cycles/ on cpu_core cs");

    cpuset_parse(&rig.options.cpus, "0-3");
    rig_plan(CORE("'cycles'"));
    ck_assert_str_eq(rig_groups(), "cycles on cpu_core");
}
END_TEST

START_TEST(what_only_an_offline_core_type_counts_is_warned_of)
{
    use_offline_atoms(_i ? "4-7\n" : "\n");
    rig_plan("{'events': ['cycles', 'cpu_atom/branches/'], 'metrics': ['ipc',"
             " {'name': 'small', 'expr': 'cpu_atom@cycles@'}]}");
    ck_assert_uint_eq(rig.log.warnings, 1);
    ck_assert_contains(rig.log.text, "cpu_atom/branches/, small: nothing is counted until");
}
END_TEST

START_TEST(a_software_event_in_a_group_keeps_to_its_core_type)
{
    rig_use("alderlake");
    rig_plan(CORE("['cycles', 'cs/cpu=cpu_core/']"));
    ck_assert_str_eq(rig_groups(), "cycles on cpu_atom {cycles,cs/cpu=cpu_core/} on cpu_core");

    rig_plan(CORE("['cpu_atom/cycles/', 'cs/cpu=cpu_core/']"));
    ck_assert_str_eq(rig_groups(), "cpu_atom/cycles/ on cpu_atom cs/cpu=cpu_core/");
    expect_cpus(&rig.plan->groups[1], "0-3");
}
END_TEST

START_TEST(slots_leads_top_down_events)
{
    rig_use("sapphirerapids");
    rig_plan(CORE("'cycles', 'topdown-retiring', 'topdown-be-bound', 'topdown-fe-bound:u'"));
    ck_assert_str_eq(rig_groups(),
                     "{slots,cycles,topdown-retiring,topdown-be-bound} {slots,topdown-fe-bound:u}");
    ck_assert_str_eq(rig_counts(), "cycles topdown-retiring topdown-be-bound topdown-fe-bound_u");
    ck_assert_uint_eq(rig.plan->counters[0].attr.config, 0x400);
    ck_assert_uint_eq(rig.plan->counters[4].attr.exclude_kernel, 1);

    rig_plan(CORE("['topdown-retiring', 'cycles', 'slots']"));
    ck_assert_str_eq(rig_groups(), "{slots,topdown-retiring,cycles}");
}
END_TEST

START_TEST(an_efficiency_cores_top_down_events_are_ordinary)
{
    rig_use("alderlake");
    rig_plan(CORE("'topdown-retiring'"));
    ck_assert_str_eq(rig_groups(),
                     "topdown-retiring on cpu_atom {slots,topdown-retiring} on cpu_core");
}
END_TEST

START_TEST(a_scale_applies_once_and_only_to_the_rate)
{
    rig_use("skylakex");
    unit_write(DEVICES "/uncore_pcu/events/x", "event=1\n");
    unit_write(DEVICES "/uncore_pcu/events/x.scale", "4\n");
    unit_write(DEVICES "/uncore_pcu/events/x.unit", "slots\n");
    rig_plan("{'uncore': {'events': ['x', 'cas_count_read']},"
             " 'metrics': [{'name': 'raw', 'expr': 'x + cas_count_read'}]}");
    ck_assert_str_eq(rig_counts(), "x cas_count_read");
    ck_assert_uint_eq(rig.plan->counter_count, 4);
    ck_assert_double_eq(rig_value(SCOPE_SOCKET, "x_slots_per_s", "x=3"), 6);
    ck_assert_double_eq(rig_value(SCOPE_SOCKET, "cas_count_read_MiB_per_s", "cas_count_read=1"),
                        3 * 6.103515625e-5 / 2);
    ck_assert_double_eq(rig_value(SCOPE_SOCKET, "raw", "x=3 cas_count_read=1"), 6);
}
END_TEST

START_TEST(a_snapshot_is_a_gauge_of_the_socket_or_refused)
{
    rig_use("skylakex");
    unit_write(DEVICES "/uncore_pcu/events/level", "event=1\n");
    unit_write(DEVICES "/uncore_pcu/events/level.snapshot", "1\n");
    unit_write(DEVICES "/msr/events/margin", "event=7\n");
    unit_write(DEVICES "/msr/events/margin.snapshot", "1\n");
    rig_plan("{'core': {'events': ['msr/margin/']}, 'uncore': {'events': ['level']}}");
    ck_assert_str_eq(rig_counts(), "");
    ck_assert(rig.plan->counters[0].snapshot);
    ck_assert_double_eq(rig_value(SCOPE_SOCKET, "level", "level=41"), 41);
    ck_assert_contains(rig.log.text, "msr/margin/ is a level");
}
END_TEST

START_TEST(a_cadvisor_file_plans_the_right_pmus_cpus_and_attrs)
{
    static const struct {
        const char *pmu, *cpus;
        uint32_t type;
        uint64_t config;
    } counters[] = {
        {"cpu", "0-7", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
        {"cpu", "0-7", 4, 0x5300c0},
        {"cpu", "0-7", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
        {"uncore_cha_0", "0,2", 18, 0x5300},
        {"uncore_imc_0", "0,2", 15, 0x304},
        {"uncore_imc_0", "0,2", 15, 0xc04},
        {"uncore_imc_1", "0,2", 16, 0xc04},
        {"uncore_imc_2", "0,2", 17, 0xc04},
    };

    rig_use("skylakex");
    rig_set_table("[{\"EventName\": \"UNC_M_CAS_COUNT.RD\", \"EventCode\": \"0x4\","
                  "  \"UMask\": \"0x3\", \"Unit\": \"iMC\"}]");
    rig.options.config_file = strdup(TESTS_DIR "/unit/plan/cadvisor.json");
    rig_plan(NULL);
    ck_assert_str_eq(rig_counts(), "instructions retired cycles by_type "
                                   "uncore_imc_0_UNC_M_CAS_COUNT_RD uncore_imc_by_prefix");
    ck_assert_uint_eq(rig.plan->counter_count, ARRAY_COUNT(counters));
    ck_assert_uint_eq(rig.plan->groups[0].count, 2);
    for (size_t i = 0; i < ARRAY_COUNT(counters); i++) {
        const struct perf_event_attr *attr = &rig.plan->counters[i].attr;
        const struct plan_group *group = &rig.plan->groups[rig.plan->counters[i].group];

        ck_assert_str_eq(group->pmu->name, counters[i].pmu);
        ck_assert_int_eq(group->uncore, i >= 3);
        expect_cpus(group, counters[i].cpus);
        ck_assert_uint_eq(attr->type, counters[i].type);
        ck_assert_uint_eq(attr->config, counters[i].config);
        ck_assert(!attr->exclude_guest && !attr->exclude_hv && !attr->inherit);
    }
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("plan");
    TCase *tests = rig_case("events");

    tcase_add_test(tests, lone_events_share_a_group_only_if_they_take_no_counter);
    tcase_add_test(tests, a_written_group_is_opened_as_written_and_once);
    tcase_add_test(tests, an_event_listed_twice_is_sent_from_its_exact_copy);
    tcase_add_test(tests, only_a_leader_is_pinned_and_nothing_joins_it);
    tcase_add_test(tests, two_events_with_one_series_name_are_a_mistake);
    tcase_add_test(tests, long_names_are_cut_and_stay_distinct);
    tcase_add_test(tests, an_unknown_event_costs_its_group_alone);
    tcase_add_test(tests, a_mistake_shows_even_in_a_group_that_the_machine_lacks);
    tcase_add_test(tests, the_judge_costs_only_the_group_that_it_refuses);
    tcase_add_test(tests, a_refused_match_of_a_glob_costs_only_itself);
    tcase_add_test(tests, without_a_pmu_there_is_one_message_and_software_counts);
    tcase_add_test(tests, the_built_in_set_shrinks_silently_without_a_pmu);
    tcase_add_test(tests,
                   a_default_that_fails_on_a_pmu_is_missed_unless_cycles_and_instructions_count);
    tcase_add_test(tests, the_schedulers_events_join_no_perf_group);
    tcase_add_test(tests, a_hybrid_cpu_gets_a_group_for_each_core_type);
    tcase_add_test(tests, a_core_type_outside_the_cpus_option_is_no_lack);
    tcase_add_loop_test(tests, an_offline_core_type_is_planned_by_the_model, 0, 2);
    tcase_add_loop_test(tests, what_only_an_offline_core_type_counts_is_warned_of, 0, 2);
    tcase_add_test(tests, a_software_event_in_a_group_keeps_to_its_core_type);
    tcase_add_test(tests, slots_leads_top_down_events);
    tcase_add_test(tests, an_efficiency_cores_top_down_events_are_ordinary);
    tcase_add_test(tests, a_scale_applies_once_and_only_to_the_rate);
    tcase_add_test(tests, a_snapshot_is_a_gauge_of_the_socket_or_refused);
    tcase_add_test(tests, a_cadvisor_file_plans_the_right_pmus_cpus_and_attrs);
    suite_add_tcase(suite, tests);
    suite_add_tcase(suite, memory_tests());
    suite_add_tcase(suite, metric_tests());
    suite_add_tcase(suite, packing_tests());
    return suite;
}
