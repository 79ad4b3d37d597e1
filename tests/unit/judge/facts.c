/* Reading a cgroup's files, of both versions. */
#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "scene.h"

#define V1(name) "3 2 0:9 / /cg/" name " rw - cgroup cgroup rw," name "\n"

static struct facts_reader *reader;
static struct frame *frame;

static void start(bool is_v1)
{
    struct cgroup_mount mount;
    struct error error;

    unit_write("proc/self/mountinfo", is_v1 ? V1("cpu") V1("memory") V1("blkio") V1("freezer")
                                                  V1("perf_event")
                                            : "3 2 0:9 / /cg rw - cgroup2 cgroup2 rw\n");
    unit_write(is_v1 ? "cg/perf_event/a/cgroup.procs" : "cg/a/cgroup.procs", "");
    ck_assert_int_eq(cgroup_mount_find(&mount, unit_folder(), &error), 0);
    reader = facts_reader_new(unit_folder(), &mount);
    frame = scene_make("/a");
}

static void stop(void)
{
    facts_reader_free(TAKE(reader));
}

static const struct cgroup_facts *ask(const char *path, enum facts_topic topic)
{
    struct facts_source source = facts_reader_source(reader);

    return source.get(source.context, frame, scene_node(path), topic);
}

/* The next frame, or with `grows` the sum of it and the last. */
static void pass(uint64_t seconds, bool grows)
{
    frame->start = grows ? frame->start : frame->end;
    frame->end += seconds * SECOND;
}

START_TEST(a_quota_and_a_weight)
{
    const char *stat = _i ? "cg/cpu/a/cpu.stat" : "cg/a/cpu.stat";

    start(_i);
    unit_write("cg/a/cpu.max", "25000 50000\n");
    unit_write("cg/a/cpu.weight", "1\n");
    unit_write("cg/cpu/a/cpu.cfs_quota_us", "25000\n");
    unit_write("cg/cpu/a/cpu.cfs_period_us", "50000\n");
    unit_write("cg/cpu/a/cpu.shares", "2\n");
    unit_write(stat, "nr_periods 9\nnr_throttled 5\n");
    const struct cgroup_facts *facts = ask("/a", FACTS_CPU);
    ck_assert(facts->quota == 0.5 && isnan(facts->throttles));
    ck_assert(facts->has_least_weight && !facts->is_idle);

    unit_write(stat, "nr_throttled 25\n");
    ck_assert(isnan(ask("/a", FACTS_CPU)->throttles));
    pass(2, false);
    ck_assert(ask("/a", FACTS_CPU)->throttles == 10);
    pass(2, true);
    ck_assert(ask("/a", FACTS_CPU)->throttles == 5);
    pass(1, false);
    ck_assert(ask("/a", FACTS_CPU)->throttles == 0);
    pass(60, false);
    pass(1, false);
    ck_assert(isnan(ask("/a", FACTS_CPU)->throttles));

    unit_write("cg/a/cpu.max", "max 50000\n");
    unit_write("cg/cpu/a/cpu.cfs_quota_us", "-1\n");
    pass(1, false);
    ((struct frame_node *)scene_node("/a"))->who.is_removed = true;
    ck_assert(ask("/a", FACTS_CPU)->quota == 0.5);
    ((struct frame_node *)scene_node("/a"))->who.is_removed = false;
    ck_assert(ask("/a", FACTS_CPU)->quota == 0);
}
END_TEST

static void write_memory(int level)
{
    static const char *const files[][2] = {
        {"cg/a/memory.current", "%d000\n"},
        {"cg/a/memory.events.local", "low 7\nhigh %d\nmax 3\n"},
        {"cg/a/memory.events", "oom 9\noom_kill %d\n"},
        {"cg/a/memory.stat", "workingset_refault_file %d0\npgsteal %d00\npgsteal_direct 1\n"},
        {"cg/memory/a/memory.usage_in_bytes", "%d000\n"},
        {"cg/memory/a/memory.failcnt", "%d\n"},
        {"cg/memory/a/memory.oom_control", "oom_kill_disable 0\noom_kill %d\n"},
        {"cg/memory/a/memory.stat",
         "workingset_refault_file 1\ntotal_workingset_refault_file %d0\ntotal_pgpgout %d00\n"},
        {"proc/vmstat", "pgscan_direct_throttle 5\npgscan_kswapd %d\npgscan_direct %d\n"},
    };

    for (size_t i = 0; i < ARRAY_COUNT(files); i++) {
        const char *total = strstr(files[i][0], "cg/memory/") ? "total_" : "";
        char text[256];

        snprintf(text, sizeof text, files[i][1], level, level);
        if (text_ends_with(files[i][0], "memory.stat"))
            text_append(text, sizeof text,
                        "%sinactive_anon %d\n%sactive_anon %d\n%sactive_file %d000\n", total,
                        7 * level, total, 3 * level, total, level);
        unit_write(files[i][0], text);
    }
}

START_TEST(memory_and_paging)
{
    start(_i);
    unit_write("cg/a/memory.max", "9000\n");
    unit_write("cg/a/memory.high", "8000\n");
    unit_write("cg/memory/a/memory.limit_in_bytes", "8000\n");
    unit_write("proc/meminfo", "MemTotal:   100 kB\nMemFree:   40 kB\n");
    for (int level = 1; level <= 5; level += 4) {
        pass(2, false);
        write_memory(level);
        ask("/a", FACTS_MEMORY);
        ask("/a", FACTS_PAGING);
        ask("/", FACTS_MEMORY);
    }
    const struct cgroup_facts *facts = ask("/a", FACTS_MEMORY), *host = ask("/", FACTS_MEMORY);
    ck_assert(facts->memory_limit == 8000 && facts->memory_used == 5000 && facts->growth == 20);
    ck_assert(facts->limit_hits == 2 && facts->kills == 4);
    ck_assert(facts->reread == 20 && facts->evicted == 200);
    ck_assert(host->memory_limit == 102400 && host->memory_used == 61440 && host->limit_hits == 4);

    unit_write("cg/a/memory.max", "max\n");
    unit_write("cg/a/memory.high", "max\n");
    unit_write("cg/memory/a/memory.limit_in_bytes", "9223372036854771712\n");
    pass(1, false);
    ck_assert(ask("/a", FACTS_MEMORY)->memory_limit == 0 && facts->kills == 0);
}
END_TEST

START_TEST(io_limits_have_their_highest_use)
{
    static const int writes[] = {0, 40, 50};
    const struct cgroup_facts *facts;
    char text[256];

    start(_i);
    unit_write("cg/a/io.max", "8:16 rbps=4096 wbps=max riops=max wiops=max\n"
                              "8:1 rbps=max wbps=max riops=max wiops=50\n");
    unit_write("cg/blkio/a/blkio.throttle.write_iops_device", "8:1 50\n");
    unit_write("cg/blkio/a/blkio.throttle.read_bps_device", "8:16 4096\n");
    unit_write("sys/dev/block/.keep", "");
    snprintf(text, sizeof text, "%s/sys/dev/block/8:1", unit_folder());
    ck_assert_int_eq(symlink("../../devices/pci/block/sda", text), 0);
    for (size_t i = 0; i < ARRAY_COUNT(writes); i++) {
        snprintf(text, sizeof text, "8:16 rbytes=0 wios=999\n8:1 rios=7 wios=%d\n", writes[i]);
        unit_write("cg/a/io.stat", text);
        snprintf(text, sizeof text, "8:16 Write 999\n8:1 Read 7\n8:1 Write %d\n", writes[i]);
        unit_write("cg/blkio/a/blkio.throttle.io_serviced", text);
        pass(1, true);
        facts = ask("/a", FACTS_IO);
    }
    const struct io_limit *limits = facts->io_limits;
    ck_assert_uint_eq(facts->io_limit_count, 2);
    ck_assert_str_eq(limits[0].device, "sda");
    ck_assert(limits[0].unit == UNIT_IOPS && limits[0].value == 50 && limits[0].used == 40);
    ck_assert_str_eq(limits[1].device, "8:16");
    ck_assert(limits[1].unit == UNIT_BYTES_PER_S && limits[1].value == 4096 && !limits[1].used);
    pass(1, false);
    ck_assert(ask("/a", FACTS_IO)->io_limits->used == 0);
}
END_TEST

START_TEST(the_time_frozen_adds_up)
{
    static const double seconds[] = {10, 12, 13, 13};

    start(_i);
    for (size_t i = 0; i < ARRAY_COUNT(seconds); i++) {
        unit_write("cg/a/cgroup.events", i < 2 ? "populated 1\nfrozen 1\n" : "frozen 0\n");
        unit_write("cg/freezer/a/freezer.state", i < 2 ? "FROZEN\n" : "THAWED\n");
        ck_assert_double_eq(ask("/a", FACTS_FREEZER)->frozen, seconds[i]);
        pass(2, true);
    }
    unit_write("cg/a/cgroup.events", "populated 0\nfrozen 1\n");
    pass(1, false);
    ck_assert_double_eq(ask("/a", FACTS_FREEZER)->frozen, 0);
}
END_TEST

START_TEST(damaged_files_give_no_facts_that_cannot_be)
{
    static const char *const files[] = {"cpu.max",     "cpu.stat", "memory.max", "memory.current",
                                        "memory.stat", "io.max",   "io.stat",    "cgroup.events"};
    static const char *const pieces[] = {
        "\n",    " ",   "8:1", " wiops=",       " wios=",   "max",     "-5",
        "1e999", "nan", "70",  "nr_throttled ", "frozen 1", "pgsteal "};
    uint64_t seed = 3;

    start(false);
    for (int round = 0; round < 200; round++) {
        for (size_t i = 0; i < ARRAY_COUNT(files); i++) {
            char path[64], text[1024] = "";

            for (uint64_t left = unit_random(&seed) % 40; left; left--)
                text_append(text, sizeof text, "%s",
                            pieces[unit_random(&seed) % ARRAY_COUNT(pieces)]);
            snprintf(path, sizeof path, "cg/a/%s", files[i]);
            unit_write(path, text);
        }
        pass(1, false);
        for (enum facts_topic topic = 0; topic < FACTS_TOPIC_COUNT; topic++) {
            const struct cgroup_facts *facts = ask("/a", topic);

            ck_assert(isfinite(facts->quota + facts->memory_limit + facts->memory_used));
            ck_assert(facts->quota >= 0 && facts->frozen <= 1 && !(facts->evicted < 0));
        }
    }
}
END_TEST

TCase *facts_tests(void)
{
    TCase *tests = tcase_create("facts");

    tcase_add_checked_fixture(tests, NULL, stop);
    tcase_set_timeout(tests, 60);
    tcase_add_loop_test(tests, a_quota_and_a_weight, 0, 2);
    tcase_add_loop_test(tests, memory_and_paging, 0, 2);
    tcase_add_loop_test(tests, io_limits_have_their_highest_use, 0, 2);
    tcase_add_loop_test(tests, the_time_frozen_adds_up, 0, 2);
    tcase_add_test(tests, damaged_files_give_no_facts_that_cannot_be);
    return tests;
}
