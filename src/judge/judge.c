#include "judge/judge.h"

#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "judge/inquiry.h"

/* What it takes to stand out; docs/why.md states these. */
#define LEAST_LOSS 0.05 /* seconds a second */

/* The direct engine has parts without their wholes. Interrupts are part of the time that it ran. */
static uint64_t held_up(const uint64_t *numbers)
{
    return MAX(numbers[NUMBER_WAIT_TIME], numbers[NUMBER_WAIT_THROTTLED]) +
           numbers[NUMBER_STEAL_TIME] +
           MAX(numbers[NUMBER_STALL_TIME],
               numbers[NUMBER_STALL_DISK] + numbers[NUMBER_STALL_MEMORY]);
}

static double least_to_stand_out(const uint64_t *numbers, double span)
{
    return MAX(LEAST_LOSS * span,
               LEAST_SHARE * (double)(numbers_ran(numbers) + held_up(numbers)) / SECOND);
}

static bool may_stand_out(const uint64_t *numbers, double span)
{
    uint64_t most = held_up(numbers) - MIN(numbers[NUMBER_WAIT_IDLE], numbers[NUMBER_WAIT_TIME]) +
                    numbers[NUMBER_RECLAIM_TIME] + numbers[NUMBER_IRQ_TIME] +
                    numbers[NUMBER_DISK_OTHERS];

    return (double)most / SECOND >= least_to_stand_out(numbers, span);
}

static bool stands_out(const struct cause_inquiry *inquiry, enum cause_kind kind)
{
    const struct cause *cause = &inquiry->causes[kind];

    if (cause->kills || (kind == CAUSE_FROZEN && cause->seconds > 0))
        return true;
    if (kind == CAUSE_INTERRUPTS &&
        cause->seconds < INTERRUPT_SHARE * (double)numbers_ran(inquiry_numbers(inquiry)) / SECOND)
        return false;
    /* Threads that are short of memory pile up, however few they are. */
    if (kind == CAUSE_THREADS &&
        (stands_out(inquiry, CAUSE_MEMORY_LIMIT) || stands_out(inquiry, CAUSE_MEMORY)))
        return false;
    return cause->seconds > 0 &&
           cause->seconds >= least_to_stand_out(inquiry_numbers(inquiry), inquiry->span);
}

/* The host's own tasks are mostly kernel threads, which wait and stall on behalf of others. */
static bool is_incident(const struct cause_inquiry *inquiry, const struct cause *cause)
{
    double lasting = inquiry_time(inquiry, NUMBER_STALL_LONG);

    if (!inquiry->node->parent || cause->kind == CAUSE_THREADS || cause->kind == CAUSE_FROZEN)
        return false;
    return (cause->kind != CAUSE_DISK && cause->kind != CAUSE_KERNEL) ||
           (lasting > 0 &&
            cause->seconds >= MIN(lasting, inquiry_time(inquiry, NUMBER_STALL_TIME)) / 2);
}

static int compare_seconds(const void *left, const void *right)
{
    const struct cause *a = left, *b = right;

    return COMPARE(b->seconds, a->seconds) ?: (int)a->kind - (int)b->kind;
}

static int compare_standing(const void *left, const void *right)
{
    const struct cause *a = left, *b = right;

    return cause_table[a->kind].is_own - cause_table[b->kind].is_own ?: compare_seconds(a, b);
}

static int add_causes(struct verdict *verdict, const struct cause_inquiry *inquiry, bool standing)
{
    size_t first = verdict->cause_count;

    for (enum cause_kind kind = 0; kind < CAUSE_KIND_COUNT; kind++) {
        if (stands_out(inquiry, kind) != standing ||
            !(standing || inquiry->causes[kind].seconds > 0))
            continue;
        struct cause *cause = ARRAY_APPEND(verdict->causes, verdict->cause_count);
        if (!cause)
            return -ENOMEM;
        *cause = inquiry->causes[kind];
        cause->is_incident = standing && is_incident(inquiry, cause);
    }
    if (verdict->cause_count > first)
        qsort(verdict->causes + first, verdict->cause_count - first, sizeof *verdict->causes,
              standing ? compare_standing : compare_seconds);
    return 0;
}

static double frozen_time(const struct cause_inquiry *inquiry)
{
    return inquiry_facts(inquiry, inquiry->node, FACTS_FREEZER)->frozen;
}

static int inquire(struct verdict *verdict, struct cause_inquiry *inquiry, double frozen)
{
    *verdict = (struct verdict){.node = inquiry->node, .numbers = inquiry_numbers(inquiry)};
    inquiry->causes = inquiry->causes ?: malloc(CAUSE_KIND_COUNT * sizeof *inquiry->causes);
    if (!inquiry->causes)
        return -ENOMEM;
    for (enum cause_kind kind = 0; kind < CAUSE_KIND_COUNT; kind++)
        inquiry->causes[kind] = (struct cause){.kind = kind};
    inquiry->causes[CAUSE_FROZEN].seconds = frozen;
    for (const struct frame_node *above = inquiry->node->parent;
         frozen && above && inquiry_facts(inquiry, above, FACTS_FREEZER)->frozen;
         above = above->parent)
        inquiry->causes[CAUSE_FROZEN].limit.name = above->who.identity->title;

    int result = inquire_into_cpu(inquiry)
                     ?: inquire_into_stalls(inquiry) ?: add_causes(verdict, inquiry, true);
    verdict->standing_count = verdict->cause_count;
    return result;
}

static struct cause_inquiry inquiry_of(const struct frame *frame, struct facts_source facts)
{
    return (struct cause_inquiry){frame, facts,
                                  .span = (double)MAX(frame->end - frame->start, 1) / SECOND};
}

void verdict_clear(struct verdict *verdict)
{
    free(verdict->causes);
    *verdict = (struct verdict){0};
}

int judge_node(struct verdict *verdict, const struct frame *frame, const struct frame_node *node,
               bool own_only, struct facts_source facts)
{
    struct cause_inquiry inquiry = inquiry_of(frame, facts);

    inquiry.node = node;
    inquiry.own_only = own_only;
    inquiry.is_asked_about = true;
    int result =
        inquire(verdict, &inquiry, frozen_time(&inquiry)) ?: add_causes(verdict, &inquiry, false);
    free(inquiry.causes);
    return result;
}

void verdicts_clear(struct verdicts *verdicts)
{
    for (size_t i = 0; i < verdicts->count; i++)
        verdict_clear(&verdicts->items[i]);
    free(verdicts->items);
    *verdicts = (struct verdicts){0};
}

static int rank_of(const struct verdict *verdict)
{
    enum cause_kind kind = verdict->causes->kind;

    return kind == CAUSE_LOW_WEIGHT ? 3 : !verdict->node->parent ? 2 : cause_table[kind].is_own;
}

static int compare_verdicts(const void *left, const void *right)
{
    const struct verdict *a = left, *b = right;

    return rank_of(a) - rank_of(b)
               ?: compare_seconds(a->causes, b->causes)
               ?: strcmp(a->node->who.identity->name, b->node->who.identity->name);
}

static const struct frame_node *container_above(const struct frame_node *node)
{
    do
        node = node->parent;
    while (node && !node->who.identity->container);
    return node;
}

/* For each node, whether it is a container with others inside. Such a one is a host to them. */
static bool *find_nests(const struct frame *frame)
{
    bool *nests = calloc(frame->node_count, sizeof *nests);

    for (size_t i = 0; nests && i < frame->node_count; i++) {
        const struct frame_node *node = frame->nodes[i];
        const struct frame_node *outer =
            node->who.identity->container ? container_above(node) : NULL;

        if (outer)
            nests[outer->index] = true;
    }
    return nests;
}

static int add_if_standing(struct verdicts *verdicts, struct cause_inquiry *inquiry,
                           bool seeks_frozen)
{
    bool is_whole = !inquiry->own_only || !inquiry->node->who.has_children;
    double frozen = seeks_frozen && is_whole ? frozen_time(inquiry) : 0;
    __attribute__((cleanup(verdict_clear))) struct verdict verdict = {0};

    if (!frozen && !may_stand_out(inquiry_numbers(inquiry), inquiry->span))
        return 0;
    /* Looking into smaller losses too has their rates ready for when they grow. */
    inquiry->least = least_to_stand_out(inquiry_numbers(inquiry), inquiry->span) / 4;
    int result = inquire(&verdict, inquiry, frozen);
    if (result < 0 || !verdict.cause_count)
        return result;

    struct verdict *added = ARRAY_APPEND(verdicts->items, verdicts->count);
    if (!added)
        return -ENOMEM;
    *added = verdict;
    verdict.causes = NULL;
    return 0;
}

int judge_host(struct verdicts *verdicts, const struct frame *frame, struct facts_source facts,
               bool seeks_frozen)
{
    struct cause_inquiry inquiry = inquiry_of(frame, facts);
    AUTO_FREE bool *nests = NULL;
    int result = 0;

    verdicts_clear(verdicts);
    for (size_t i = 0; i < frame->node_count && result == 0; i++) {
        const struct frame_node *node = inquiry.node = frame->nodes[i];

        if (!node->who.path || node->who.is_ignored ||
            !(seeks_frozen || may_stand_out(node->own, inquiry.span) ||
              (node->who.identity->container && may_stand_out(node->total, inquiry.span))))
            continue;
        if (!nests && !(nests = find_nests(frame)))
            return -ENOMEM;
        const struct frame_node *outer = container_above(node);
        inquiry.own_only = !node->who.identity->container || nests[i];
        if (!outer || nests[outer->index])
            result = add_if_standing(verdicts, &inquiry, seeks_frozen);
    }
    free(inquiry.causes);
    if (verdicts->count)
        qsort(verdicts->items, verdicts->count, sizeof *verdicts->items, compare_verdicts);
    return result;
}
