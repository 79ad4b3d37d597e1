#include "frames/frame.h"

#include <errno.h>
#include <string.h>

#include "base/array.h"
#include "base/hash.h"

/* A node keeps this many details of one kind and number. A further one takes the lightest's place.
 */
#define MOST_DETAILS 32

const struct frame_gap_words frame_gaps[GAP_COUNT] = {
    [GAP_CORE_SCHEDULING] = {"the cause of some waiting",
                             "core scheduling kept a CPU idle for the sake of its sibling"},
    [GAP_SCHED_EXT] = {"the causes of waiting",
                       "a sched_ext scheduler is running, and its queues and quotas are its own"},
    [GAP_PROXY_EXECUTION] = {"the cause of some waiting",
                             "tasks lent their turns to the holders of kernel locks"},
    [GAP_LASTING_WAITS] = {"waits and stalls that have not ended yet",
                           "the kernel's lockdown forbids reading its memory"},
    [GAP_HIDDEN_STALLS] =
        {"some stalls that began before the watch, and where those that last are held",
         "their tasks are outside this PID namespace"},
};

struct frame *frame_new(void)
{
    return calloc(1, sizeof(struct frame));
}

static void free_node(struct frame_node *node)
{
    identity_let_go(node->who.identity);
    free(node->pairs);
    free(node->details);
    free((void *)node->members);
    free(node);
}

void frame_free(struct frame *frame)
{
    if (!frame)
        return;
    HASH_RELEASE(frame->by_id, free_node);
    report_clear(&frame->report);
    free((void *)frame->nodes);
    free(frame);
}

static struct frame_node *standing_for(struct frame_node *node)
{
    return node && node->namesake ? node->namesake : node;
}

static struct frame_node *find(const struct frame *frame, uint64_t id)
{
    struct frame_node *node;

    HASH_FIND(hh, frame->by_id, &id, sizeof id, node);
    return node;
}

const struct frame_node *frame_find(const struct frame *frame, uint64_t id)
{
    return standing_for(find(frame, id));
}

static struct frame_node *add_node(struct frame *frame, const struct frame_who *who)
{
    size_t size = who->path ? strlen(who->path) + 1 : 0;
    AUTO_FREE struct frame_node *node = calloc(1, sizeof *node + size);

    if (!node)
        return NULL;
    node->who.id = who->id;
    node->who.path = size ? memcpy(node + 1, who->path, size) : NULL;
    HASH_ADD(hh, frame->by_id, who.id, sizeof who->id, node);
    return node->hh.tbl ? TAKE(node) : NULL;
}

struct frame_node *frame_describe(struct frame *frame, const struct frame_who *who)
{
    struct frame_node *node = find(frame, who->id) ?: add_node(frame, who);

    if (!node)
        return NULL;
    struct frame_who before = node->who;
    node->who = *who;
    node->who.path = before.path;
    identity_hold(who->identity);
    identity_let_go(before.identity);
    return node;
}

/* Leaves one pair for each culprit and kind. */
static void merge_pairs(struct frame_node *victim)
{
    struct frame_pair *pairs = victim->pairs;
    size_t kept = 0;

    for (size_t i = 0; i < victim->pair_count; i++) {
        struct frame_pair pair = pairs[i];

        pair.culprit = pair.culprit->namesake ?: pair.culprit;
        size_t *place = &pair.culprit->mark[pair.kind];

        if (*place < kept && pairs[*place].culprit == pair.culprit &&
            pairs[*place].kind == pair.kind)
            pairs[*place].time += pair.time;
        else
            pairs[ *place = kept++] = pair;
    }
    victim->pair_count = kept;
}

int frame_blame(struct frame_node *victim, struct frame_pair pair)
{
    if (victim->pair_count == victim->pair_room) {
        merge_pairs(victim);
        if (ARRAY_RESERVE(victim->pairs, victim->pair_room, 2 * victim->pair_count + 2) < 0)
            return -ENOMEM;
    }
    victim->pairs[victim->pair_count++] = pair;
    return 0;
}

int frame_add_detail(struct frame_node *node, const struct frame_detail *detail)
{
    struct frame_detail *lightest = NULL, *end = node->details + node->detail_count;
    size_t alike = 0;

    for (struct frame_detail *each = node->details; each < end; each++) {
        if (each->kind != detail->kind || each->number != detail->number)
            continue;
        if (strcmp(each->name, detail->name) == 0) {
            each->id = detail->time > each->time ? detail->id : each->id;
            each->time += detail->time;
            return 0;
        }
        lightest = lightest && lightest->time <= each->time ? lightest : each;
        alike++;
    }
    struct frame_detail *place =
        alike == MOST_DETAILS ? lightest : ARRAY_APPEND(node->details, node->detail_count);
    if (!place)
        return -ENOMEM;
    *place = *detail;
    return 0;
}

/* The node of `frame` for one of this or another frame. */
static struct frame_node *counterpart(const struct frame *frame, const struct frame_node *node)
{
    return node ? find(frame, node->who.id) : NULL;
}

static int absorb(const struct frame *frame, struct frame_node *node,
                  const struct frame_node *other)
{
    int result = 0;

    for (int number = 0; number < NUMBER_COUNT; number++)
        node->own[number] += other->own[number];
    for (size_t i = 0; i < other->pair_count && result == 0; i++) {
        struct frame_pair pair = other->pairs[i];

        pair.culprit = counterpart(frame, pair.culprit);
        result = frame_blame(node, pair);
    }
    for (size_t i = 0; i < other->detail_count && result == 0; i++)
        result = frame_add_detail(node, &other->details[i]);
    return result;
}

int frame_add(struct frame *sum, const struct frame *later)
{
    sum->measured = sum->end ? sum->measured & later->measured : later->measured;
    sum->start = sum->end ? sum->start : later->start;
    sum->end = later->end;
    sum->wall_offset = later->wall_offset;
    sum->gaps |= later->gaps;
    for (size_t i = 0; i < later->node_count; i++)
        if (!frame_describe(sum, &later->nodes[i]->who))
            return -ENOMEM;
    for (size_t i = 0; i < later->node_count; i++) {
        const struct frame_node *other = later->nodes[i];
        struct frame_node *node = counterpart(sum, other);

        node->parent = counterpart(sum, other->parent);
        node->pod = counterpart(sum, other->pod);
        for (size_t j = 0; j < IDENTITY_SUMS; j++)
            node->sums[j] = counterpart(sum, other->sums[j]);
        if (absorb(sum, node, other) < 0)
            return -ENOMEM;
    }
    return 0;
}

struct frame_node *frame_chain_next(struct frame_chain *chain)
{
    for (; chain->node; chain->node = chain->node->parent, chain->step = 0) {
        struct frame_node *node = chain->node;

        while (chain->step < 2 + IDENTITY_SUMS) {
            unsigned step = chain->step++;
            struct frame_node *holder = step == 0   ? node
                                        : step == 1 ? node->pod
                                                    : (node->pod ?: node)->sums[step - 2];

            if (holder)
                return holder;
        }
    }
    return NULL;
}

bool frame_holds(const struct frame_node *holder, const struct frame_node *node)
{
    const struct frame_node *each;

    FRAME_FOR_EACH_HOLDER (each, node)
        if (each == holder)
            return true;
    return false;
}

/* The first node of a name stands for the later ones, and is who the latest is. */
static int join_namesake(struct frame *frame, struct frame_node **names, struct frame_node *node)
{
    const char *name = node->who.identity->name;
    struct frame_node *first = node->namesake;

    if (!first)
        HASH_FIND(by_name, *names, name, strlen(name), first);
    if (!first) {
        HASH_ADD_KEYPTR(by_name, *names, name, strlen(name), node);
        return node->by_name.tbl ? 0 : -ENOMEM;
    }
    if (first->parent != node->parent || !identity_equals(first->who.identity, node->who.identity))
        return 0;
    if (absorb(frame, first, node) < 0)
        return -ENOMEM;
    first->who.path = node->who.path;
    first->who.is_removed = node->who.is_removed;
    first->who.is_sent |= node->who.is_sent;
    memset(node->own, 0, sizeof node->own);
    node->pair_count = node->detail_count = 0;
    node->namesake = first;
    return 0;
}

static int list_nodes(struct frame *frame)
{
    struct frame_node *names = NULL;
    int result = 0;

    frame->node_count = 0;
    for (struct frame_node *node = frame->by_id; node && result == 0; node = node->hh.next) {
        node->parent = standing_for(node->parent);
        result = join_namesake(frame, &names, node);
        if (result < 0 || node->namesake)
            continue;
        node->index = frame->node_count;
        frame->nodes[frame->node_count++] = node;
        node->member_count = 0;
        memset(node->total, 0, sizeof node->total);
        for (int kind = 0; kind < BLAME_KIND_COUNT; kind++)
            node->own[blame_table[kind].others] = node->own[blame_table[kind].caused] = 0;
    }
    HASH_CLEAR(by_name, names);
    return result;
}

/* `mark` is a number that no node has yet, and nor has the next. */
static void add_sides(struct frame_node *victim, const struct frame_pair *pair, size_t mark)
{
    const struct blame_sides *sides = &blame_table[pair->kind];
    struct frame_node *holder;

    FRAME_FOR_EACH_HOLDER (holder, pair->culprit)
        holder->mark[0] = mark;
    FRAME_FOR_EACH_HOLDER (holder, victim) {
        holder->total[holder->mark[0] == mark ? sides->self : sides->others] += pair->time;
        holder->mark[0] = mark + 1;
    }
    FRAME_FOR_EACH_HOLDER (holder, pair->culprit)
        holder->total[sides->caused] += holder->mark[0] == mark ? pair->time : 0;
    victim->own[sides->others] += pair->time;
    pair->culprit->own[sides->caused] += pair->time;
}

/* A cgroup that has lost time to an earlier one of its name has lost it to itself. */
static void settle_pairs(struct frame_node *node)
{
    size_t kept = 0;

    merge_pairs(node);
    for (const struct frame_pair *pair = node->pairs; pair < node->pairs + node->pair_count; pair++)
        if (pair->culprit == node)
            node->own[blame_table[pair->kind].self] += pair->time;
        else
            node->pairs[kept++] = *pair;
    node->pair_count = kept;
}

static int add_to_holders(struct frame_node *node)
{
    struct frame_node *holder;

    FRAME_FOR_EACH_HOLDER (holder, node) {
        for (int number = 0; number < NUMBER_COUNT; number++)
            holder->total[number] += node->own[number];
        if (!node->pair_count && !node->detail_count)
            continue;
        const struct frame_node **member = ARRAY_APPEND(holder->members, holder->member_count);
        if (!member)
            return -ENOMEM;
        *member = node;
    }
    return 0;
}

int frame_seal(struct frame *frame)
{
    size_t mark = SIZE_MAX / 2; /* past any place of a pair */

    free((void *)frame->nodes);
    frame->node_count = 0;
    frame->nodes = calloc(HASH_COUNT(frame->by_id) + 1, sizeof(struct frame_node *));
    if (!frame->nodes || list_nodes(frame) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < frame->node_count; i++) {
        frame->nodes[i]->parent = standing_for(frame->nodes[i]->parent);
        frame->nodes[i]->pod = standing_for(frame->nodes[i]->pod);
        frame->nodes[i]->mark[0] = 0;
    }
    for (size_t i = 0; i < frame->node_count; i++) {
        /* The direct engine reads a parent at another moment than its children. */
        if (frame->nodes[i]->own[NUMBER_RUN_TIME] > INT64_MAX)
            frame->nodes[i]->own[NUMBER_RUN_TIME] = 0;
        settle_pairs(frame->nodes[i]);
        if (add_to_holders(frame->nodes[i]) < 0)
            return -ENOMEM;
    }
    for (size_t i = 0; i < frame->node_count; i++)
        for (size_t j = 0; j < frame->nodes[i]->pair_count; j++)
            add_sides(frame->nodes[i], &frame->nodes[i]->pairs[j], mark += 2);
    return 0;
}
