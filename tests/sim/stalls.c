/* Stalls and reclaim. */
#include "counters/bpf/stacks.h"
#include "frames/culprits.h"
#include "watch.h"

#define WHOLE_MODELS (LINUX_7_3_STOCK + 1)

static const char *function_of(int cgroup, enum hook_number number)
{
    static struct frame_detail detail;
    const struct frame_node *node = frame_find(watch.last, sim_id(cgroup));

    return details_find(&detail, 1, node, DETAIL_FUNCTION, number, true) ? detail.name : "";
}

/* In the odd scenes they hang from before the start. */
START_TEST(tasks_that_hang_show_at_each_read_with_their_function)
{
    watch_boot(&sim_models[_i / 2], 2, 1);
    int cgroup = watch_mkdir("hung");

    if (_i % 2 == 0)
        watch_start();
    for (int i = 0; i < 300; i++) {
        int task = watch_spawn(cgroup, 0, i % 2);

        sim_switch(i % 2, task, SIM_WAITING);
        sim_stall(task, i < 100 ? SITE_JOURNAL : SITE_FUSE);
        sim_switch(i % 2, SIM_IDLE, SIM_ASLEEP);
    }
    sim_pass(_i % 2 * SECOND);
    if (_i % 2)
        watch_start();
    for (uint64_t reads = 1; reads <= 3; reads++) {
        sim_pass(SECOND);
        watch_sample();
        ck_assert_near(watch_number(cgroup, NUMBER_STALL_TIME), reads * 300 * SECOND, 0);
        ck_assert_near(watch_number(cgroup, NUMBER_STALL_DISK), reads * 100 * SECOND, 0);
        ck_assert_near(watch_number(cgroup, NUMBER_STALL_LONG), (reads - 1) * 300 * SECOND, 0);
        ck_assert_str_eq(function_of(cgroup, NUMBER_STALL_DISK), "jbd2_log_wait_commit");
        ck_assert_str_eq(function_of(cgroup, NUMBER_STALL_TIME), "request_wait_answer");
    }
}
END_TEST

/* Most stalls are brief ones for a lock, and most of the time is in the others. */
START_TEST(brief_stalls_are_told_apart_by_their_time)
{
    watch_boot(&sim_models[LINUX_7_3], 1, (uint64_t)_i);
    int cgroup = watch_mkdir("mixed"), task = watch_spawn(cgroup, 0, 0);

    watch_start();
    for (int i = 0; i < 100000; i++) {
        enum sim_site site = sim_random(10) ? SITE_LOCK : sim_random(2) ? SITE_JOURNAL : SITE_READ;

        sim_switch(0, task, SIM_WAITING);
        sim_stall(task, site);
        sim_switch(0, SIM_IDLE, SIM_ASLEEP);
        sim_pass(site == SITE_LOCK ? 20000 : 600000);
        sim_wake(task, 0);
    }
    sim_switch(0, task, SIM_WAITING);
    watch_report();
    uint64_t slack = sim_truth(cgroup)->numbers[NUMBER_STALL_TIME] / 20;
    ck_assert_true(cgroup, NUMBER_STALL_TIME, 0);
    ck_assert_true(cgroup, NUMBER_STALL_DISK, slack);
    ck_assert_true(cgroup, NUMBER_STALL_LOCK, slack);
}
END_TEST

START_TEST(a_stall_ends_when_its_task_wakes_or_is_frozen)
{
    watch_boot(&sim_models[_i], 1, 1);
    int cgroup = watch_mkdir("victim"), hog = watch_spawn(watch_mkdir("hog"), 0, 0);
    int tasks[] = {watch_spawn(cgroup, 0, 0), watch_spawn(cgroup, 0, 0)};

    watch_start();
    for (int i = 0; i < 2; i++) {
        sim_switch(0, tasks[i], SIM_WAITING);
        sim_stall(tasks[i], SITE_SWAP);
        sim_switch(0, hog, SIM_ASLEEP);
    }
    sim_pass(SECOND);
    watch_report();
    sim_freeze(tasks[0]);
    sim_pass(SECOND);
    sim_wake(tasks[1], 0);
    for (int reads = 0; reads < 2; reads++) {
        sim_pass(SECOND);
        watch_report();
    }
    ck_assert_near(watch_number(cgroup, NUMBER_STALL_MEMORY), 3 * SECOND, 0);
    ck_assert_true(cgroup, NUMBER_WAIT_OTHERS, 0);
}
END_TEST

/* As when reclaim is throttled for an allocation of a file system. */
START_TEST(an_interruptible_sleep_in_reclaim_is_a_stall)
{
    watch_boot(&sim_models[_i], 1, 1);
    int cgroup = watch_mkdir("short"), task = watch_spawn(cgroup, 0, 0);

    watch_start();
    sim_switch(0, task, SIM_WAITING);
    sim_set_reclaiming(task, true);
    sim_switch(0, SIM_IDLE, SIM_ASLEEP);
    for (uint64_t reads = 1; reads <= 2; reads++) {
        sim_pass(SECOND);
        watch_report();
    }
    ck_assert_near(watch_number(cgroup, NUMBER_STALL_MEMORY), 2 * SECOND, 0);
    sim_pass(SECOND);
    sim_wake(task, 0);
    sim_switch(0, task, SIM_WAITING);
    sim_set_reclaiming(task, false);
    sim_switch(0, SIM_IDLE, SIM_ASLEEP);
    sim_pass(SECOND);
    watch_report();
    ck_assert_near(watch_number(cgroup, NUMBER_STALL_MEMORY), 3 * SECOND, 0);
    ck_assert_near(watch_number(cgroup, NUMBER_STALL_TIME), 3 * SECOND, 0);
}
END_TEST

START_TEST(a_task_that_is_preempted_on_its_way_to_a_stall_has_not_stalled)
{
    watch_boot(&sim_models[_i], 1, 1);
    int cgroup = watch_mkdir("reader"), task = watch_spawn(cgroup, 0, 0);
    int hog = watch_spawn(watch_mkdir("hog"), 0, 0);

    watch_start();
    sim_switch(0, task, SIM_WAITING);
    sim_stall(task, SITE_READ);
    sim_switch(0, hog, SIM_ASLEEP);
    sim_pass(SECOND);
    sim_wake(task, 0);
    sim_switch(0, task, SIM_WAITING);
    sim_stall(task, SITE_READ);
    sim_switch(0, hog, SIM_WAITING);
    sim_pass(SECOND);
    sim_switch(0, task, SIM_WAITING);
    watch_report();
    ck_assert_near(watch_number(cgroup, NUMBER_STALL_TIME), SECOND, 0);
}
END_TEST

START_TEST(a_long_wait_for_a_fuse_server_is_a_stall_and_the_next_sleep_is_not)
{
    watch_boot(&sim_models[_i], 1, 1);
    int hung = watch_mkdir("hung"), idle = watch_mkdir("idle");
    int tasks[] = {watch_spawn(hung, 0, 0), watch_spawn(idle, 0, 0)};

    unit_write("sys/fs/fuse/connections/40/waiting", "0\n");
    unit_write("sys/fs/fuse/connections/41/waiting", "1\n");
    watch_start();
    sim_switch(0, tasks[1], SIM_WAITING);
    sim_switch(0, tasks[0], SIM_ASLEEP);
    sim_stall(tasks[0], SITE_SERVER);
    sim_switch(0, SIM_IDLE, SIM_ASLEEP);
    for (uint64_t reads = 1; reads <= 3; reads++) {
        sim_pass(10 * SECOND);
        watch_report();
        ck_assert_near(watch_number(hung, NUMBER_STALL_TIME), reads * 10 * SECOND, 0);
        ck_assert_str_eq(function_of(hung, NUMBER_STALL_TIME), "request_wait_answer");
    }
    sim_wake(tasks[0], 0);
    sim_switch(0, tasks[0], SIM_WAITING);
    sim_switch(0, SIM_IDLE, SIM_ASLEEP);
    sim_pass(10 * SECOND);
    watch_report();
    ck_assert_true(hung, NUMBER_STALL_TIME, 0);
    ck_assert_near(watch_number(idle, NUMBER_STALL_TIME), 0, 0);
}
END_TEST

START_TEST(the_default_set_sends_a_stall_once_it_has_grown_and_leads_with_its_zero)
{
    watch_boot(&sim_models[LINUX_7_3], 1, 1);
    free(TAKE(watch.options.config));
    int task = watch_spawn(watch_mkdir("db"), 0, 0);
    watch_start();
    watch_take_turns(task, 1, SECOND, SECOND);
    watch_report();
    ck_assert_ptr_nonnull(watch_sent(SAMPLE_COUNT, "db", "wait-throttled"));
    ck_assert_ptr_null(watch_sent(SAMPLE_COUNT, "db", "stall-disk"));

    sim_stall(task, SITE_READ);
    sim_switch(0, SIM_IDLE, SIM_ASLEEP);
    for (int reads = 0; reads < 2; reads++) {
        sim_pass(SECOND);
        watch_report();
        const struct sample *sample = watch_sent(SAMPLE_COUNT, "db", "stall-disk");
        const struct report *report = &watch.last->report;

        ck_assert(sample->growth == SECOND && sample->starts == !reads && sample->start == 0);
        ck_assert_uint_eq(report->rows[1].start_time, reads ? 0 : report->time - SECOND);
        ck_assert_ptr_null(watch_sent(SAMPLE_COUNT, "db", "stall-memory"));
    }
}
END_TEST

static const struct {
    enum hook_number flags, number;
    const char *function, *callee, *names[5];
} stacks[] = {
    {NUMBER_STALL_DISK,
     NUMBER_STALL_TIME,
     "filemap_read",
     "io_schedule",
     {"folio_wait_bit_common", "filemap_read", "fuse_file_read_iter [fuse]"}},
    {NUMBER_STALL_DISK,
     NUMBER_STALL_MEMORY,
     "do_swap_page",
     "io_schedule",
     {"__folio_lock_or_retry", "do_swap_page.isra.0"}},
    {NUMBER_STALL_TIME,
     NUMBER_STALL_LOCK,
     "ext4_buffered_write_iter",
     "down_write",
     {"ext4_buffered_write_iter [ext4]", "vfs_write"}},
    {NUMBER_STALL_TIME,
     NUMBER_STALL_LOCK,
     "mnt_want_write",
     "schedule",
     {"percpu_rwsem_wait", "mnt_want_write"}},
    {NUMBER_STALL_TIME, NUMBER_STALL_DISK, "xfs_buf_lock", "down", {"xfs_buf_lock [xfs]"}},
    {NUMBER_STALL_TIME,
     NUMBER_STALL_DISK,
     "xlog_wait_on_iclog",
     "schedule",
     {"xlog_wait_on_iclog", "xfs_file_fsync"}},
    {NUMBER_STALL_TIME,
     NUMBER_STALL_TIME,
     "rpc_wait_bit_killable",
     "schedule",
     {"rpc_wait_bit_killable", "nfs_file_fsync", "do_fsync"}},
    {NUMBER_STALL_TIME,
     NUMBER_STALL_TIME,
     "kernel_clone",
     "wait_for_completion_state",
     {"kernel_clone", "__do_sys_vfork"}},
    {NUMBER_STALL_DISK, NUMBER_STALL_DISK, "", "", {NULL}},
};

START_TEST(a_stack_tells_the_kind_and_the_function)
{
    size_t count = 0;

    while (stacks[_i].names[count])
        count++;
    struct stall_site site =
        stall_classify(stacks[_i].names, count, stacks[_i].callee, stacks[_i].flags);
    ck_assert_int_eq(site.number, stacks[_i].number);
    ck_assert_str_eq(site.function, stacks[_i].function);
}
END_TEST

TCase *stall_tests(void)
{
    TCase *tests = tcase_create("stalls");

    tcase_add_loop_test(tests, tasks_that_hang_show_at_each_read_with_their_function, 0,
                        2 * WHOLE_MODELS);
    tcase_add_loop_test(tests, brief_stalls_are_told_apart_by_their_time, 0, 4);
    tcase_add_loop_test(tests, a_stall_ends_when_its_task_wakes_or_is_frozen, 0, WHOLE_MODELS);
    tcase_add_loop_test(tests, an_interruptible_sleep_in_reclaim_is_a_stall, 0, WHOLE_MODELS);
    tcase_add_loop_test(tests, a_task_that_is_preempted_on_its_way_to_a_stall_has_not_stalled, 0,
                        WHOLE_MODELS);
    tcase_add_loop_test(tests, a_long_wait_for_a_fuse_server_is_a_stall_and_the_next_sleep_is_not,
                        0, WHOLE_MODELS);
    tcase_add_test(tests, the_default_set_sends_a_stall_once_it_has_grown_and_leads_with_its_zero);
    tcase_add_loop_test(tests, a_stack_tells_the_kind_and_the_function, 0, ARRAY_COUNT(stacks));
    return tests;
}
