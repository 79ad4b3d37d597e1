#include "judge/inquiry.h"

#include <string.h>
#include <sys/param.h>

#include "base/array.h"

#define LEAST_PROCESS 0.1 /* of the busiest one's time */
#define LEAST_NAMED 0.005 /* of a cause's time */

const struct frame_node *inquiry_heaviest(const struct cause_inquiry *inquiry,
                                          enum hook_number number)
{
    const struct frame_node *node = inquiry->node, *best = node;

    for (size_t i = 0; !inquiry->own_only && i < node->member_count; i++)
        if (node->members[i]->own[number] > best->own[number])
            best = node->members[i];
    return best;
}

void inquiry_set_limit(const struct cause_inquiry *inquiry, struct cause *cause,
                       const struct frame_node *holder, double value, enum limit_unit unit)
{
    const char *name = holder == inquiry->node ? NULL : holder->who.identity->title;

    cause->limit = (struct cause_limit){holder->who.path, name, value, unit};
}

int inquiry_add_culprit(struct cause *cause, const struct frame_node *node, double seconds,
                        const struct frame_node *processes, bool own_only)
{
    const struct identity *identity = node->who.identity;
    struct cause_culprit culprit = {identity->title, identity->name, node->who.path,
                                    .seconds = seconds};
    struct frame_detail found[CAUSE_PROCESSES] = {0};
    int count =
        details_find(found, CAUSE_PROCESSES, processes, DETAIL_PROCESS, NUMBER_RUN_TIME, own_only);

    for (int i = 0; i < MIN(count, CAUSE_PROCESSES) &&
                    (double)found[i].time >= LEAST_PROCESS * (double)found->time;
         i++) {
        memcpy(culprit.processes[i].name, found[i].name, sizeof found[i].name);
        culprit.processes[culprit.process_count++].pid = found[i].id;
    }
    if (cause->culprit_count < CAUSE_CULPRITS)
        cause->culprits[cause->culprit_count++] = culprit;
    return count < 0 ? count : 0;
}

static double process_time(const struct frame_node *node, enum hook_number number)
{
    double time = 0;

    for (size_t i = 0; i < node->detail_count; i++)
        if (node->details[i].kind == DETAIL_PROCESS && node->details[i].number == number)
            time += (double)node->details[i].time;
    return time;
}

/* Who uses a disk submits its requests, or else leaves that to the kernel's writeback and stalls.
 */
static enum hook_number disk_use(const struct frame_node *culprit)
{
    double submitted = process_time(culprit, NUMBER_DISK_REQUESTS);

    if (2 * submitted > (double)culprit->own[NUMBER_DISK_REQUESTS])
        return NUMBER_DISK_REQUESTS;
    return process_time(culprit, NUMBER_STALL_TIME) ? NUMBER_STALL_TIME : NUMBER_RUN_TIME;
}

/* Shares a pair's time among its culprit's processes. */
static int add_processes(struct frame_node *sum, const struct frame_pair *pair, bool is_disk)
{
    const struct frame_node *culprit = pair->culprit;
    enum hook_number number = is_disk ? disk_use(culprit) : NUMBER_RUN_TIME;
    double whole = process_time(culprit, number);

    for (size_t i = 0; whole && i < culprit->detail_count; i++) {
        struct frame_detail detail = culprit->details[i];

        if (detail.kind != DETAIL_PROCESS || detail.number != number)
            continue;
        detail.number = NUMBER_RUN_TIME;
        detail.time = (uint64_t)((double)pair->time * (double)detail.time / whole);
        if (frame_add_detail(sum, &detail) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* frame_blame() would write to the culprit, which is a sealed frame's. */
int inquiry_add_pair(struct frame_node *pairs, const struct frame_node *culprit, uint64_t time)
{
    struct frame_pair *pair = ARRAY_APPEND(pairs->pairs, pairs->pair_count);

    if (!pair)
        return -ENOMEM;
    *pair = (struct frame_pair){(struct frame_node *)culprit, time, BLAME_CPU};
    return 0;
}

/* The narrowest of the named culprits that holds a cgroup. */
static const struct frame_node *named_holder(const struct culprit_list *list,
                                             const struct frame_node *node)
{
    const struct frame_node *each;

    FRAME_FOR_EACH_HOLDER (each, node)
        for (size_t i = 0; i < list->count; i++)
            if (list->items[i].node == each)
                return each;
    return NULL;
}

static int compare_culprits(const void *left, const void *right)
{
    const struct cause_culprit *a = left, *b = right;

    return COMPARE(b->seconds, a->seconds) ?: strcmp(a->name, b->name);
}

/* A holder's processes are only those of the cgroups in it that were waited behind. */
int inquiry_blame_pairs(struct cause *cause, const struct frame_node *pairs, double scale)
{
    struct culprit_list list = {0};
    int result = culprits_find(&list, pairs, BLAME_CPU, CULPRITS_OF_OWN);
    double whole = 0;

    for (size_t i = 0; i < list.count; i++)
        whole += (double)list.items[i].time;
    for (size_t i = 0; i < 2 * list.count && result == 0; i++) {
        const struct culprit *culprit = &list.items[i / 2];
        bool is_root = culprit->node->who.path && !culprit->node->parent, is_host = i % 2;
        uint64_t own = is_root ? culprit->own : 0, time = is_host ? own : culprit->time - own;
        struct frame_node sum = {0};

        if ((double)time <= LEAST_NAMED * whole || cause->culprit_count == CAUSE_CULPRITS)
            continue;
        for (size_t j = 0; j < pairs->pair_count && result == 0; j++) {
            const struct frame_pair *pair = &pairs->pairs[j];

            if (!pair->culprit->parent == is_host &&
                named_holder(&list, pair->culprit) == culprit->node)
                result = add_processes(&sum, pair, cause->kind == CAUSE_DISK_NEIGHBOUR);
        }
        result = result
                     ?: inquiry_add_culprit(cause, culprit->node, scale * (double)time / SECOND,
                                            &sum, true);
        if (is_root && result == 0)
            cause->culprits[cause->culprit_count - 1].name = is_host ? CULPRIT_HOST : CULPRIT_MANY;
        free(sum.details);
    }
    free(list.items);
    qsort(cause->culprits, cause->culprit_count, sizeof *cause->culprits, compare_culprits);
    return result;
}

int inquiry_blame(struct cause_inquiry *inquiry, struct cause *cause, enum blame_kind kind,
                  double scale, blame_share *share)
{
    const struct frame_node *node = inquiry->node;
    struct frame_node blamed = {0};
    int result = 0;

    for (size_t i = 0; i < (inquiry->own_only ? 1 : node->member_count); i++) {
        const struct frame_node *victim = inquiry->own_only ? node : node->members[i];

        for (size_t j = 0; j < victim->pair_count && result == 0; j++) {
            struct frame_pair pair = victim->pairs[j];

            if (pair.kind != kind || (!inquiry->own_only && frame_holds(node, pair.culprit)))
                continue;
            if (share)
                pair.time = (uint64_t)((double)pair.time *
                                       share(inquiry, cause->kind, victim, pair.culprit));
            cause->seconds += scale * (double)pair.time / SECOND;
            result = pair.time ? inquiry_add_pair(&blamed, pair.culprit, pair.time) : 0;
        }
    }
    result = result ?: inquiry_blame_pairs(cause, &blamed, scale);
    free(blamed.pairs);
    return result;
}
