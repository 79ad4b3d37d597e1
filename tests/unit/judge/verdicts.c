/* The judge's verdicts on scenes of ten seconds. */
#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "scene.h"

/* A line for each cause, which starts with '!' if it is an incident. */
static void tell(char *text, size_t size, const struct verdict *verdict)
{
    char part[CAUSE_TEXT_SIZE];

    for (const struct cause *cause = verdict->causes;
         cause < verdict->causes + verdict->standing_count; cause++) {
        text_append(text, size, "%s%s %s %.3g: %s", cause->is_incident ? "!" : "",
                    verdict->node->who.identity->title, cause_table[cause->kind].name,
                    cause->seconds, cause_phrase(cause, part));
        for (size_t i = 0; i < cause->culprit_count; i++)
            text_append(text, size, ", %s %.3g", cause_culprit_phrase(cause, i, part),
                        cause->culprits[i].seconds);
        text_append(text, size, "\n");
    }
}

static const char *tell_host(const struct frame *frame, bool seeks_frozen)
{
    static char text[8192];
    struct verdicts verdicts = {0};

    *text = '\0';
    ck_assert_int_eq(judge_host(&verdicts, frame, scene_facts, seeks_frozen), 0);
    for (size_t i = 0; i < verdicts.count; i++)
        tell(text, sizeof text, &verdicts.items[i]);
    verdicts_clear(&verdicts);
    return text;
}

#define NEIGHBOUR ": a neighbour on its CPUs, behind "
#define YIELDS ": being set to yield "
#define SHORT "/ limit=8e9 used=7.9e9 hits=900;"

static const char *const scenes[][2] = {
    /* What it takes to stand out. */
    {"/a run=1 cpu>/b=0.49", ""},
    {"/a run=1 cpu>/b=0.51", "!/a neighbour 0.51" NEIGHBOUR "/b 0.51\n"},
    {"/a run=8.1 cpu>/b=2", ""},
    {"/a run=7.9 cpu>/b=2", "!/a neighbour 2" NEIGHBOUR "/b 2\n"},
    {"/a run=1 waking=3", ""},
    {"/a run=1 wait=9", ""},
    {"/a run=1 cpu>/b=5 ignored=1", ""},
    {"/a run=9 irq=4", ""},
    {"/a run=9 irq=5", "!/a interrupts 5: interrupts on its CPUs\n"},
    {"/a run=8.1 steal=2", ""},
    {"/a run=6 steal=4", "!/a steal 4: the hypervisor\n"},
    {"/a run=10.1 steal=2 included=2", ""},
    {"/a run=9.9 steal=2 included=2", "!/a steal 2: the hypervisor\n"},

    /* Nobody is blamed for what was taken from them, and the wait behind it is lost to the taker.
     */
    {"/a run=4 irq=3 cpu>/b=4; /b run=4 irq=3",
     "!/a interrupts 6: interrupts on its CPUs\n!/b interrupts 3: interrupts on its CPUs\n"},
    {"/a run=4 cpu>/b=4; /b run=4 irq=3",
     "!/a neighbour 4" NEIGHBOUR "/b 4\n!/b interrupts 3: interrupts on its CPUs\n"},
    {"/a run=4 irq=1 cpu>/b=4; /b run=4 irq=1", "!/a neighbour 4" NEIGHBOUR "/b 4\n"},
    {"/a run=1 cpu>/b=8; /b run=6 steal=2",
     "!/a neighbour 6" NEIGHBOUR "/b 6\n!/a steal 2: the hypervisor\n"
     "!/b steal 2: the hypervisor\n"},
    {"/a idle=1 run=1 cpu>/b=8; /b run=6 steal=2",
     "!/b steal 2: the hypervisor\n!/a low_weight 6" YIELDS "(cpu.idle), behind /b 6\n"
     "!/a steal 2: the hypervisor\n"},
    {"/a run=6 steal=2 self=56",
     "!/a steal 16: the hypervisor\n/a threads 42: its own threads, behind its own threads 42\n"},
    {"/a run=4 irq=3 self=4", "!/a interrupts 6: interrupts on its CPUs\n"},

    /* Who is named. */
    {"/a cpu>/cron=5; /cron process:xz=9 process:sh=0.1 process:gzip=1",
     "!/a neighbour 5" NEIGHBOUR "/cron (xz, pid 7; gzip, pid 7) 5\n"},
    {"/a run=5 self=5 process:xz=4 process:redis=1",
     "/a threads 5: its own threads, behind its own threads (xz, pid 7; redis, pid 7) 5\n"},
    {"/a cpu>/=1 cpu>/b=8 cpu>/c=0.5 cpu>/d=0.5; / process:kworker=1; /c process:cc=1",
     "!/a neighbour 10" NEIGHBOUR
     "/b 8, behind many small cgroups (cc, pid 7) 1, behind the host's tasks (kworker, pid 7) 1\n"},
    {"/ci/a cpu>/b=8.5 cpu>/ci/1=0.75 cpu>/ci/2=0.75 process:victim=9; /ci/1 process:cc=1",
     "!/ci/a neighbour 10" NEIGHBOUR "/b 8.5, behind /ci (cc, pid 7) 1.5\n"},
    {"/c container=web; /c/1 cpu>/c/2=3 cpu>/b=2; /c/2 cpu>/b=2",
     "!docker/web neighbour 4" NEIGHBOUR
     "/b 4\ndocker/web threads 3: its own threads, behind its own threads 3\n"},
    {"/c container=outer; /c/d container=inner cpu>/b=2",
     "!docker/inner neighbour 2" NEIGHBOUR "/b 2\n"},

    /* Yielding. */
    {"/a idle=1 cpu>/b=5", "!/a low_weight 5" YIELDS "(cpu.idle), behind /b 5\n"},
    {"/a yielding=5 cpu>/b=5", "!/a low_weight 5" YIELDS "(SCHED_IDLE), behind /b 5\n"},
    {"/p least=1; /p/a cpu>/b=5 cpu>/p/c=3",
     "!/p/a low_weight 5" YIELDS "(the least CPU weight), behind /b 5\n"
     "!/p/a neighbour 3" NEIGHBOUR "/p/c 3\n"},
    {"/kubepods/burstable least=1; /kubepods/burstable/p pod=p least=1 cpu>/b=5",
     "!pod/shop/p neighbour 5" NEIGHBOUR "/b 5\n"},
    {"/kubepods/besteffort/p pod=p least=1 cpu>/b=5",
     "!pod/shop/p low_weight 5" YIELDS "(BestEffort), behind /b 5\n"},

    /* Quotas. */
    {"/a run=5 throttled=75 self=70 quota=0.5",
     "!/a quota 75: its CPU quota of 0.5 CPUs\n/a threads 70: its own threads, behind its own "
     "threads 70\n"},
    {"/a run=1 throttled=5", "!/a quota 5: a CPU quota\n"},
    {"/p quota=1 throttles=10; /p/app run=1 throttled=5; /p/side run=9 process:envoy=9",
     "!/p/app quota 5: the CPU quota of 1 CPU that is set for /p, used up by /p/side (envoy, pid "
     "7) 4.5\n"},
    {"/p quota=1 throttles=10; /p/app run=9 throttled=5; /p/side run=1 process:envoy=1",
     "!/p/app quota 5: the CPU quota of 1 CPU that is set for /p, shared with /p/side (envoy, pid "
     "7) 0.5\n"},
    {"/p quota=1 throttles=10; /p/a run=9 throttled=5 quota=1 throttles=9",
     "!/p/a quota 5: its CPU quota of 1 CPU\n"},
    {"/p quota=1 throttles=10; /p/a run=1 throttled=5 quota=0.1 throttles=0",
     "!/p/a quota 5: the CPU quota of 1 CPU that is set for /p\n"},
    {"/p quota=1 throttles=nan; /p/a run=1 throttled=5 quota=2 throttles=nan",
     "!/p/a quota 5: the CPU quota of 1 CPU that is set for /p\n"},

    /* Disks. */
    {"/a disk=8 requests=2 disk>/b=1.5 device:vda=2 disk:jbd2_log_wait_commit=8;"
     "/b writer:dd=1 process:cc=9",
     "!/a disk_neighbour 6: a neighbour's disk IO on vda, behind /b (dd, pid 7) 6\n"
     "/a disk 2: its disk IO on vda, in jbd2_log_wait_commit\n"},
    {"/a run=1 requests=90 disk>/b=80; /b process:fio=1",
     "!/a disk_neighbour 10: a neighbour's disk IO, behind /b (fio, pid 7) 10\n"},
    {"/a disk=8 requests=8 disk>/b=8; /b submitter:fio=1 process:cc=9",
     "!/a disk_neighbour 8: a neighbour's disk IO, behind /b (fio, pid 7) 8\n"},
    {"/a run=1 requests=160 disk>/b=9", ""},
    {"/a disk=2 requests=90 disk>/b=81",
     "!/a disk_neighbour 1.8: a neighbour's disk IO, behind /b 1.8\n"},
    {"/a disk=9 requests=1 iops=50 iops_used=49",
     "!/a disk_limit 8: its IO limit of 50 IOPS on vda\n"},
    {"/a disk=3 requests=0.1 iops=50 iops_used=15",
     "!/a disk_limit 2.9: its IO limit of 50 IOPS on vda\n"},
    {"/a disk=10 requests=4 disk>/b=3.6 iops=20 iops_used=20",
     "!/a disk_limit 6: its IO limit of 20 IOPS on vda\n/a disk 4: its disk IO\n"},
    {"/a disk=10 requests=7 disk>/b=6 iops=50 iops_used=39",
     "!/a disk_limit 3: its IO limit of 50 IOPS on vda\n"
     "!/a disk_neighbour 2.2: a neighbour's disk IO, behind /b 2.2\n/a disk 4.8: its disk IO\n"},
    {"/a disk=3 requests=1 iops=50 iops_used=15", "/a disk 3: its disk IO\n"},
    {"/a disk=9 iops=50 iops_used=nan", "/a disk 9: its disk IO\n"},
    {"/a disk=9 long=9 iops=50 iops_used=0", "!/a disk 9: its disk IO\n"},
    {"/a disk=9 device:vda=5 device:vdb=4", "/a disk 9: its disk IO\n"},

    /* Memory. */
    {"/a run=2 reclaim=1 disk=8 limit=67108864 used=6e7 hits=5 reread=900 evicted=1000 kills=2",
     "!/a memory_limit 9: its memory limit of 64 MiB, with 2 processes killed\n"},
    {"/a run=1 disk=8 limit=1e8 used=1e8 hits=5 evicted=1000", "/a disk 8: its disk IO\n"},
    {"/a run=1 disk=8 limit=1e8 used=1e7 reread=900", "/a disk 8: its disk IO\n"},
    {"/p limit=1073741824 hits=5; /p/a run=10 reclaim=5 self=30",
     "!/p/a memory_limit 20: the memory limit of 1 GiB that is set for /p\n"},
    {SHORT "/a run=1 memory=5 limit=1e9 used=0.95e9; /b run=1 used=6e9 growth=1e8 process:java=1",
     "!/a memory 5: the host's shortage of memory, perhaps for the growth of /b (java, pid 7) 0\n"},
    {"/ limit=8e9 used=7.9e9; /a memory=5 memory:compact_zone=5",
     "/a kernel 5: a stall in the kernel, in compact_zone\n"},

    /* The kernel. */
    {"/a stall=9 long=9 stall:request_wait_answer=9",
     "!/a kernel 9: a stall in the kernel, in request_wait_answer\n"},
    {"/a lock=5 stall=1 lock:down_write=5 stall:msleep=1",
     "/a kernel 6: a stall in the kernel, in down_write\n"},
    {"/a run=9 frozen=0.25", "/a frozen 0.25: being frozen\n"},
    {"/p frozen=10; /p/a frozen=10", "/p/a frozen 10: being frozen along with /p\n"},

    /* Two at once, and the order of cgroups. */
    {"/a throttled=3 quota=0.1 disk=5 requests=5 disk>/b=5",
     "!/a disk_neighbour 5: a neighbour's disk IO, behind /b 5\n"
     "!/a quota 3: its CPU quota of 0.1 CPUs\n"},
    {"/a cpu>/b=5 memory=3 limit=1024 hits=1",
     "!/a neighbour 5" NEIGHBOUR "/b 5\n!/a memory_limit 3: its memory limit of 1 KiB\n"},
    {"/job idle=1 cpu>/b=90; / cpu>/b=50; /own self=40; /small cpu>/b=1; /large run=20 cpu>/b=14",
     "!/large neighbour 14" NEIGHBOUR "/b 14\n!/small neighbour 1" NEIGHBOUR "/b 1\n"
     "/own threads 40: its own threads, behind its own threads 40\n/ neighbour 50" NEIGHBOUR
     "/b 50\n"
     "!/job low_weight 90" YIELDS "(cpu.idle), behind /b 90\n"},
};

START_TEST(a_scene_gives_its_verdicts)
{
    ck_assert_str_eq(tell_host(scene_make(scenes[_i][0]), true), scenes[_i][1]);
}
END_TEST

START_TEST(no_file_is_read_of_cgroups_that_lost_little)
{
    const char *calm =
        "/a run=9 cpu>/b=0.4 disk=0.4 frozen=1; /b run=1 waking=2; /c/d throttled=0.1";

    ck_assert_str_eq(tell_host(scene_make(calm), false), "");
    ck_assert_uint_eq(scene_asked, 0);
}
END_TEST

START_TEST(a_parent_is_told_of_its_childrens_limits_and_settings)
{
    const struct frame *frame = scene_make("/p/a run=1 throttled=6 quota=0.1 process:a=1;"
                                           "/p/job idle=1 cpu>/b=5; /p/c cpu>/b=4 steal=0.1");
    struct verdict verdict;
    char text[1024] = "";

    ck_assert_int_eq(judge_node(&verdict, frame, scene_node("/p"), false, scene_facts), 0);
    tell(text, sizeof text, &verdict);
    ck_assert_str_eq(text, "!/p quota 6: the CPU quota of 0.1 CPUs that is set for /p/a\n"
                           "!/p low_weight 5" YIELDS "(cpu.idle), behind /b 5\n"
                           "!/p neighbour 4" NEIGHBOUR "/b 4\n");
    ck_assert_uint_eq(verdict.cause_count, 4);
    ck_assert(verdict.causes[3].kind == CAUSE_STEAL && !verdict.causes[3].is_incident);
    verdict_clear(&verdict);
}
END_TEST

static void write_random_scene(char *text, size_t size, uint64_t *seed)
{
    static const char *const paths[] = {"/", "/a", "/a/b", "/a/c", "/d", "/d/e/f"};
    static const char *const keys[] = {"run",      "throttled", "self",      "waking",  "yielding",
                                       "stall",    "disk",      "lock",      "memory",  "long",
                                       "requests", "cpu>/",     "cpu>/a/c",  "cpu>/d",  "idle",
                                       "quota",    "limit",     "used",      "hits",    "reread",
                                       "evicted",  "iops",      "iops_used", "disk>/d", "disk>/a",
                                       "growth",   "process:p", "throttles", "irq",     "steal"};

    *text = '\0';
    for (size_t i = 0; i < ARRAY_COUNT(paths); i++) {
        text_append(text, size, "%s%s", i ? ";" : "", paths[i]);
        for (size_t key = 0; key < ARRAY_COUNT(keys); key++)
            if (unit_random(seed) % 3 == 0 && !text_ends_with(keys[key], paths[i]))
                text_append(text, size, " %s=%g", keys[key],
                            (double)(1 + unit_random(seed) % 1000) / 100);
    }
}

START_TEST(no_verdict_has_more_seconds_than_its_account)
{
    uint64_t seed = 22;
    char text[4096];

    for (int round = 0; round < 2000; round++) {
        write_random_scene(text, sizeof text, &seed);
        const struct frame *frame = scene_make(text);
        const struct frame_node *node = frame->nodes[unit_random(&seed) % frame->node_count];
        const uint64_t *total = node->total;
        double lost = 0, queued = 0;
        struct verdict verdict;

        ck_assert_int_eq(judge_node(&verdict, frame, node, false, scene_facts), 0);
        for (size_t i = 0; i < verdict.cause_count; i++) {
            const struct cause *cause = &verdict.causes[i];
            double named = 0;

            for (size_t j = 0; j < cause->culprit_count; j++)
                named += cause->culprits[j].seconds;
            if (!(cause->seconds > 0 && named <= cause->seconds + 1e-6))
                ck_abort_msg("%s of %s in %s", cause_table[cause->kind].name, node->who.path, text);
            lost += cause->seconds;
            queued += cause->kind == CAUSE_DISK_NEIGHBOUR ? cause->seconds : 0;
        }
        double held =
            (double)(total[NUMBER_WAIT_TIME] - total[NUMBER_WAIT_IDLE] + total[NUMBER_STALL_TIME] +
                     total[NUMBER_IRQ_TIME] + total[NUMBER_STEAL_TIME]) /
            SECOND;
        /* Only asynchronous IO loses time in which no task is held up. */
        if (lost < held - 1e-6 || lost > held + queued + 1e-6)
            ck_abort_msg("%s lost %g of %g in %s", node->who.path, lost, held, text);
        verdict_clear(&verdict);
    }
}
END_TEST

START_TEST(a_stored_cause_has_plain_words_and_json)
{
    const struct cause cause = {
        CAUSE_DISK_LIMIT,
        4.649,
        .culprits = {{"docker/b", "docker__b", "/b\x1b", 0.0004, {{"dd\n", 12}}, 1}},
        .culprit_count = 1,
        .limit = {"/p\a", NULL, 1572864, UNIT_BYTES_PER_S},
        .device = "vda",
    };
    struct json_object *object = json_object_new_object();
    char text[CAUSE_TEXT_SIZE];

    ck_assert_str_eq(cause_sentence(&cause, "db\x1b[m", 5, text),
                     "db?[m lost 4.6 s in 5 s to its IO limit of 1.5 MiB/s on vda, behind docker/b "
                     "(dd?, pid 12)");
    cause_put_json(&object, &cause);
    ck_assert_str_eq(
        json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE),
        "{\"cause\":\"disk_limit\",\"seconds\":4.649,\"culprits\":[{\"name\":\"docker/b\","
        "\"series\":\"docker__b\",\"path\":\"/b?\",\"seconds\":0.000,\"processes\":[{\"name\":"
        "\"dd?\",\"pid\":12}]}],\"limit\":{\"path\":\"/p?\",\"value\":1572864,\"unit\":"
        "\"bytes_per_s\"},\"device\":\"vda\"}");
    json_object_put(object);
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("judge");
    TCase *tests = tcase_create("verdicts");

    tcase_add_loop_test(tests, a_scene_gives_its_verdicts, 0, ARRAY_COUNT(scenes));
    tcase_add_test(tests, no_file_is_read_of_cgroups_that_lost_little);
    tcase_add_test(tests, a_parent_is_told_of_its_childrens_limits_and_settings);
    tcase_add_test(tests, no_verdict_has_more_seconds_than_its_account);
    tcase_add_test(tests, a_stored_cause_has_plain_words_and_json);
    tcase_set_timeout(tests, 60);
    suite_add_tcase(suite, tests);
    suite_add_tcase(suite, facts_tests());
    return suite;
}
