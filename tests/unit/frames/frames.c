/* Frames of random trees, against counts that know only which node holds which. */
#include <stdio.h>
#include <string.h>

#include "frames/culprits.h"
#include "unit.h"

enum {
    CGROUPS = 40,
    SUMS = 6,
    NODES = CGROUPS + SUMS
};

static struct frame_node *make(struct frame *frame, uint64_t id, struct identity fields,
                               struct frame_node *parent)
{
    struct identity *identity = identity_new(&fields);
    struct frame_node *node =
        frame_describe(frame, &(struct frame_who){id, identity, fields.path, .is_selected = true,
                                                  .is_sent = true});

    identity_let_go(identity);
    node->parent = parent;
    return node;
}

static struct frame_node *cgroup(struct frame *frame, uint64_t id, const char *path,
                                 struct frame_node *parent)
{
    return make(frame, id, (struct identity){.path = path}, parent);
}

static void blame(struct frame_node *victim, struct frame_node *culprit, uint64_t time)
{
    ck_assert_int_eq(frame_blame(victim, (struct frame_pair){culprit, time, BLAME_CPU}), 0);
}

static bool holds[NODES][CGROUPS];

/* Node 0 is the root. Its first children are pods, in four workloads and two namespaces. */
static struct frame *make_tree(uint64_t seed, struct frame_node *nodes[static NODES])
{
    struct frame *frame = frame_new();
    char name[16];

    memset(holds, 0, sizeof holds);
    for (int i = CGROUPS; i < NODES; i++) {
        bool is_workload = i < CGROUPS + 4;

        snprintf(name, sizeof name, "n%d", i);
        nodes[i] = make(frame, (uint64_t)i,
                        (struct identity){is_workload ? KIND_WORKLOAD : KIND_NAMESPACE,
                                          .namespace = name, .workload = is_workload ? name : NULL},
                        NULL);
    }
    for (int i = 0; i < CGROUPS; i++) {
        int parent = i <= 10 ? 0 : (int)(unit_random(&seed) % (unsigned)i);
        bool is_pod = i >= 1 && i <= 8;

        snprintf(name, sizeof name, "/c%d", i);
        nodes[i] = make(
            frame, (uint64_t)i,
            (struct identity){is_pod ? KIND_POD : KIND_NONE, name, .pod = is_pod ? name : NULL},
            i ? nodes[parent] : NULL);
        for (int each = 0; each < NODES; each++)
            holds[each][i] = each == i || (i && holds[each][parent]);
        for (int sum = 0; is_pod && sum < IDENTITY_SUMS; sum++) {
            int holder = sum ? CGROUPS + 4 + i % 2 : CGROUPS + i % 4;

            nodes[i]->sums[sum] = nodes[holder];
            holds[holder][i] = true;
        }
    }
    return frame;
}

static void check_culprits(const struct frame_node *node)
{
    struct culprit_list list = {0};
    uint64_t lost = node->total[NUMBER_WAIT_OTHERS], named = 0;

    ck_assert_int_eq(culprits_find(&list, node, BLAME_CPU, CULPRITS_OF_TOTAL), 0);
    for (size_t i = 0; i < list.count; i++) {
        named += list.items[i].time;
        ck_assert(10 * list.items[i].time >= lost || list.items[i].node->who.id == 0);
        ck_assert(i == 0 || list.items[i].time <= list.items[i - 1].time);
        for (size_t j = 0; j < i; j++)
            ck_assert_ptr_ne(list.items[i].node, list.items[j].node);
    }
    ck_assert_uint_eq(named, lost);
    free(list.items);
}

START_TEST(frames_add_up_to_the_sides_that_each_node_holds)
{
    uint64_t seed = (uint64_t)_i + 1, expected[NODES][NUMBER_COUNT] = {0};
    AUTO(frame_free) struct frame *sum = frame_new();

    for (int second = 0; second < 3; second++) {
        struct frame_node *nodes[NODES];
        AUTO(frame_free) struct frame *frame = make_tree((uint64_t)_i + 1, nodes);

        for (int round = 0; round < 300; round++) {
            uint64_t victim = unit_random(&seed) % CGROUPS, culprit = unit_random(&seed) % CGROUPS;
            uint64_t time = unit_random(&seed) % 1000000;

            blame(nodes[victim], nodes[culprit], time);
            nodes[culprit]->own[NUMBER_RUN_TIME] += time;
            for (int i = 0; i < NODES; i++) {
                expected[i][NUMBER_RUN_TIME] += holds[i][culprit] ? time : 0;
                expected[i][!holds[i][victim]   ? NUMBER_WAIT_CAUSED
                            : holds[i][culprit] ? NUMBER_WAIT_SELF
                                                : NUMBER_WAIT_OTHERS] +=
                    holds[i][victim] || holds[i][culprit] ? time : 0;
            }
        }
        ck_assert_int_eq(frame_seal(frame) ?: frame_add(sum, frame) ?: frame_seal(sum), 0);
        for (int i = 0; i < NODES; i++) {
            const struct frame_node *node = frame_find(sum, (uint64_t)i);

            ck_assert_mem_eq(node->total, expected[i], sizeof node->total);
            check_culprits(node);
        }
    }
}
END_TEST

static const char *named(const struct frame_node *victim, enum culprit_rule rule)
{
    static char text[256];
    struct culprit_list list = {0};

    ck_assert_int_eq(culprits_find(&list, victim, BLAME_CPU, rule), 0);
    text[0] = '\0';
    for (const struct culprit *each = list.items; each < list.items + list.count; each++)
        text_append(text, sizeof text, "%s %lu/%lu;", each->node->who.path, each->own, each->time);
    free(list.items);
    return text;
}

START_TEST(small_culprits_count_as_their_parent)
{
    AUTO(frame_free) struct frame *frame = frame_new();
    struct frame_node *root = cgroup(frame, 1, "/", NULL), *web = cgroup(frame, 2, "/web", root);
    struct frame_node *ci = cgroup(frame, 3, "/ci", root), *big = cgroup(frame, 4, "/ci/big", ci);
    char path[16];

    blame(web, big, 100);
    blame(web, root, 10);
    for (uint64_t i = 0; i < 30; i++) {
        snprintf(path, sizeof path, i < 20 ? "/ci/%lu" : "/%lu", i);
        blame(web, cgroup(frame, 10 + i, path, i < 20 ? ci : root), i < 20 ? 35 : 19);
    }
    ck_assert_int_eq(frame_seal(frame), 0);
    ck_assert_str_eq(named(web, CULPRITS_OF_TOTAL), "/ci 0/700;/ 10/200;/ci/big 100/100;");
    big->who.is_selected = false;
    ck_assert_str_eq(named(web, CULPRITS_OF_SERIES), "/ci 0/800;/ 10/200;");
    ck_assert_str_eq(named(root, CULPRITS_OF_SERIES), "");
}
END_TEST

START_TEST(a_job_that_is_run_again_is_one_culprit)
{
    AUTO(frame_free) struct frame *frame = frame_new();
    struct frame_node *root = cgroup(frame, 1, "/", NULL), *web = cgroup(frame, 2, "/web", root);
    struct frame_detail details[3];

    for (uint32_t i = 0; i < 20; i++) {
        struct frame_node *job = cgroup(frame, 10 + i, "/job", root);

        blame(web, job, 5);
        ck_assert_int_eq(
            frame_add_detail(job, &(struct frame_detail){DETAIL_PROCESS, NUMBER_RUN_TIME, i,
                                                         i == 7 ? 100 : 1, "xz"}),
            0);
    }
    ck_assert_int_eq(frame_seal(frame), 0);
    ck_assert_uint_eq(frame->node_count, 3);
    ck_assert_str_eq(named(web, CULPRITS_OF_OWN), "/job 100/100;");
    ck_assert_int_eq(details_find(details, 3, root, DETAIL_PROCESS, NUMBER_RUN_TIME, false), 1);
    ck_assert_uint_eq(details[0].id, 7);
    ck_assert_uint_eq(details[0].time, 119);
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("frames");
    TCase *tests = tcase_create("frames");

    tcase_add_loop_test(tests, frames_add_up_to_the_sides_that_each_node_holds, 0, 30);
    tcase_add_test(tests, small_culprits_count_as_their_parent);
    tcase_add_test(tests, a_job_that_is_run_again_is_one_culprit);
    suite_add_tcase(suite, tests);
    return suite;
}
