/* Random pairs in random trees, against a count that knows only which series hold which cgroup. */
#include "monitor/blame.h"
#include "fake_kernel.h"
#include "monitor/accounts.h"

enum {
    CGROUPS = 40,
    SUMS = 6,
    SERIES = CGROUPS + SUMS,
    SELF = 0,
    OTHERS,
    CAUSED,
    WIDTH
};

static const struct plan plan = {.core = {.counter_count = WIDTH, .width = WIDTH}};

static struct ledger ledger;
static struct account accounts[CGROUPS];
static struct series series[SERIES];
static struct identity identities[SERIES];
static uint64_t rows[SERIES][WIDTH];
static bool holds[SERIES][CGROUPS];

/* Cgroup 0 is the root. Its first children are pods, in four workloads and two namespaces. */
static void make_tree(uint64_t *seed)
{
    ledger = (struct ledger){.plan = &plan};
    memset(ledger.slots, -1, sizeof ledger.slots);
    ledger.slots[NUMBER_WAIT_SELF] = SELF;
    ledger.slots[NUMBER_WAIT_OTHERS] = OTHERS;
    ledger.slots[NUMBER_WAIT_CAUSED] = CAUSED;
    memset(rows, 0, sizeof rows);
    memset(holds, 0, sizeof holds);
    for (int i = 0; i < SERIES; i++) {
        series[i] = (struct series){.identity = &identities[i], .published = true, .row = rows[i]};
    }
    for (int i = 0; i < CGROUPS; i++) {
        int parent = i <= 10 ? 0 : (int)(unit_random(seed) % (unsigned)i);

        accounts[i] = (struct account){.series = &series[i], .above = i ? &accounts[parent] : NULL};
        for (int each = 0; each < SERIES; each++)
            holds[each][i] = each == i || (i && holds[each][parent]);
        if (i < 1 || i > 8)
            continue;
        int workload = CGROUPS + i % 4, space = CGROUPS + 4 + i % 2;
        accounts[i].sums[0] = &series[workload];
        accounts[i].sums[1] = &series[space];
        holds[workload][i] = holds[space][i] = true;
    }
}

START_TEST(each_series_has_the_sides_that_its_members_give_it)
{
    uint64_t seed = (uint64_t)_i + 1, expected[SERIES][WIDTH] = {0};

    make_tree(&seed);
    for (int round = 0; round < 500; round++) {
        uint64_t victim = unit_random(&seed) % CGROUPS, culprit = unit_random(&seed) % CGROUPS;
        uint64_t time = unit_random(&seed) % 1000000;

        blame_pair(&ledger, &accounts[victim], &accounts[culprit], BLAME_CPU, time);
        for (int i = 0; i < SERIES; i++) {
            expected[i][SELF] += holds[i][victim] && holds[i][culprit] ? time : 0;
            expected[i][OTHERS] += holds[i][victim] && !holds[i][culprit] ? time : 0;
            expected[i][CAUSED] += !holds[i][victim] && holds[i][culprit] ? time : 0;
        }
    }
    ck_assert_mem_eq(rows, expected, sizeof rows);
}
END_TEST

TCase *blame_tests(void)
{
    TCase *tests = tcase_create("blame");

    tcase_add_loop_test(tests, each_series_has_the_sides_that_its_members_give_it, 0, 20);
    return tests;
}
