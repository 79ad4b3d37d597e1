#include "frames/culprits.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"

/* Time on its way up from a culprit, to the first holder that is heavy enough to be named. */
struct blame_claim {
    struct frame_chain chain;
    const struct frame_node *holder, *culprit;
    uint64_t time, rank;
};

struct blame_claims {
    struct blame_claim *items;
    size_t count;
    uint64_t time;
    enum culprit_rule rule;
};

struct culprit_shares culprit_shares_of(const uint64_t *victim, const uint64_t *culprit)
{
    double ran = (double)MAX(numbers_ran(culprit), 1), steal = (double)culprit[NUMBER_STEAL_TIME];
    double stolen = steal / (ran + steal);
    double interrupted = MIN((double)culprit[NUMBER_IRQ_TIME] / ran,
                             (double)victim[NUMBER_IRQ_TIME] / (double)MAX(numbers_ran(victim), 1));

    stolen = stolen < LEAST_SHARE ? 0 : stolen;
    interrupted = interrupted < INTERRUPT_SHARE ? 0 : MIN(interrupted, 1);
    return (struct culprit_shares){stolen, (1 - stolen) * interrupted,
                                   (1 - stolen) * (1 - interrupted)};
}

/* A holder ranks below all that it holds: pods and what is in them, then workloads, namespaces and
 * the other cgroups. In a frame, ancestors come first. */
static uint64_t rank_of(const struct frame_node *node)
{
    uint64_t tier = node->who.path ? 0 : node->who.identity->kind == KIND_NAMESPACE ? 1 : 2;

    for (const struct frame_node *each = node; each && !tier; each = each->parent)
        tier = each->pod ? 4 : each->who.identity->kind == KIND_POD ? 3 : 0;
    return tier << 32 | node->index;
}

static bool is_root(const struct frame_node *node)
{
    return node->who.path && !node->parent;
}

static void advance(struct blame_claim *claim, enum culprit_rule rule)
{
    do
        claim->holder = frame_chain_next(&claim->chain);
    while (rule == CULPRITS_OF_SERIES && !claim->holder->who.is_selected &&
           !is_root(claim->holder));
    claim->rank = rank_of(claim->holder);
}

static const struct frame_node *narrowest_series(const struct frame_node *node)
{
    const struct frame_node *each;

    FRAME_FOR_EACH_HOLDER (each, node)
        if (each->who.is_sent)
            break;
    return each;
}

static int add_claim(struct blame_claims *claims, struct frame_node *culprit, uint64_t time)
{
    struct blame_claim *claim = ARRAY_APPEND(claims->items, claims->count);

    if (!claim)
        return -ENOMEM;
    *claim = (struct blame_claim){{culprit, 0}, NULL, culprit, time, 0};
    advance(claim, claims->rule);
    claims->time += time;
    return 0;
}

static struct frame_node *root_of(struct frame_node *node)
{
    while (node->parent)
        node = node->parent;
    return node;
}

static int gather(struct blame_claims *claims, const struct frame_node *victim,
                  const struct frame_node *member, enum blame_kind kind)
{
    if (claims->rule == CULPRITS_OF_SERIES && narrowest_series(member) != victim)
        return 0;
    for (const struct frame_pair *pair = member->pairs; pair < member->pairs + member->pair_count;
         pair++) {
        if (pair->kind != kind ||
            (claims->rule != CULPRITS_OF_OWN && frame_holds(victim, pair->culprit)))
            continue;
        double own = kind == BLAME_CPU && claims->rule != CULPRITS_OF_OWN
                         ? culprit_shares_of(member->own, pair->culprit->own).own
                         : 1;
        uint64_t taken = MIN((uint64_t)((1 - own) * (double)pair->time), pair->time);

        if (add_claim(claims, pair->culprit, pair->time - taken) < 0 ||
            (taken && add_claim(claims, root_of(pair->culprit), taken) < 0))
            return -ENOMEM;
    }
    return 0;
}

/* The claims are a heap, with the highest rank at the top. */
static void sift_down(struct blame_claim *heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1].rank > heap[child].rank;
        if (heap[child].rank <= heap[at].rank)
            return;
        struct blame_claim moved = heap[at];
        heap[at] = heap[child];
        heap[child] = moved;
    }
}

/* Adds the claims on the holder at the top, from `at` down. */
static void weigh(const struct blame_claims *claims, size_t at, struct culprit *culprit)
{
    const struct blame_claim *claim = &claims->items[at];

    if (at >= claims->count || claim->holder != culprit->node)
        return;
    culprit->time += claim->time;
    culprit->own += claim->culprit == culprit->node ? claim->time : 0;
    weigh(claims, 2 * at + 1, culprit);
    weigh(claims, 2 * at + 2, culprit);
}

static int name_holders(struct culprit_list *list, struct blame_claims *claims)
{
    struct blame_claim *top = claims->items;

    for (size_t at = claims->count / 2; at--;)
        sift_down(top, claims->count, at);
    while (claims->count) {
        struct culprit culprit = {.node = top->holder}, *named = NULL;

        weigh(claims, 0, &culprit);
        if ((double)culprit.time >= LEAST_CULPRIT_SHARE * (double)claims->time ||
            is_root(culprit.node)) {
            if (!(named = ARRAY_APPEND(list->items, list->count)))
                return -ENOMEM;
            *named = culprit;
        }
        while (claims->count && top->holder == culprit.node) {
            if (named)
                *top = claims->items[--claims->count];
            else
                advance(top, claims->rule);
            sift_down(top, claims->count, 0);
        }
    }
    return 0;
}

static int compare_culprits(const void *left, const void *right)
{
    const struct culprit *a = left, *b = right;

    return COMPARE(b->time, a->time)
               ?: strcmp(a->node->who.identity->name, b->node->who.identity->name);
}

int culprits_find(struct culprit_list *list, const struct frame_node *victim, enum blame_kind kind,
                  enum culprit_rule rule)
{
    struct blame_claims claims = {.rule = rule};
    int result = rule == CULPRITS_OF_OWN ? gather(&claims, victim, victim, kind) : 0;

    list->count = 0;
    for (size_t i = 0; rule != CULPRITS_OF_OWN && i < victim->member_count && result == 0; i++)
        result = gather(&claims, victim, victim->members[i], kind);
    result = result ?: name_holders(list, &claims);
    free(claims.items);
    if (list->count > 1)
        qsort(list->items, list->count, sizeof *list->items, compare_culprits);
    return result;
}

static int compare_details(const void *left, const void *right)
{
    const struct frame_detail *a = left, *b = right;

    return COMPARE(b->time, a->time) ?: strcmp(a->name, b->name);
}

int details_find(struct frame_detail *details, size_t most, const struct frame_node *node,
                 enum detail_kind kind, enum hook_number number, bool own_only)
{
    struct frame_node merged = {0};
    int result = 0;

    for (size_t i = 0; i < (own_only ? 1 : node->member_count); i++) {
        const struct frame_node *member = own_only ? node : node->members[i];

        for (size_t j = 0; j < member->detail_count && result == 0; j++)
            if (member->details[j].kind == kind && member->details[j].number == number)
                result = frame_add_detail(&merged, &member->details[j]);
    }
    most = MIN(most, merged.detail_count);
    if (most) {
        qsort(merged.details, merged.detail_count, sizeof *details, compare_details);
        memcpy(details, merged.details, most * sizeof *details);
    }
    free(merged.details);
    return result ?: (int)most;
}
