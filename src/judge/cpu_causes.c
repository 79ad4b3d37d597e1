/* The causes of waiting for a CPU, and of losing one while on it. */
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "judge/inquiry.h"

#define LEAST_USER 0.01 /* of a quota */

/* Kubernetes gives the least weight to any pod or container that asks for little CPU. */
static const char *yield_setting(const struct cause_inquiry *inquiry, const struct frame_node *node)
{
    const struct cgroup_facts *facts = inquiry_facts(inquiry, node, FACTS_CPU);
    const char *path = node->who.path;
    bool is_kubelets = node->who.identity->pod || strstr(path, "kubepods");

    if (facts->is_idle)
        return "cpu.idle";
    if (!facts->has_least_weight)
        return NULL;
    return !is_kubelets ? "the least CPU weight" : strstr(path, "besteffort") ? "BestEffort" : NULL;
}

static double yielded_share(struct cause_inquiry *inquiry, const struct frame_node *victim,
                            const struct frame_node *culprit)
{
    const char **setting = &inquiry->causes[CAUSE_LOW_WEIGHT].setting;

    for (const struct frame_node *each = victim; each->parent && !frame_holds(each, culprit);
         each = each->parent) {
        const char *found = yield_setting(inquiry, each);

        if (found) {
            *setting = found;
            return 1;
        }
    }
    if (!victim->own[NUMBER_WAIT_YIELDING])
        return 0;
    *setting = *setting ?: "SCHED_IDLE";
    return MIN(1, (double)victim->own[NUMBER_WAIT_YIELDING] /
                      (double)MAX(victim->own[NUMBER_WAIT_TIME], 1));
}

static double share_of(enum cause_kind kind, const uint64_t *victim, const uint64_t *culprit)
{
    struct culprit_shares shares = culprit_shares_of(victim, culprit);

    return kind == CAUSE_STEAL        ? shares.stolen
           : kind == CAUSE_INTERRUPTS ? shares.interrupted
                                      : shares.own;
}

static double share_of_pair(struct cause_inquiry *inquiry, enum cause_kind kind,
                            const struct frame_node *victim, const struct frame_node *culprit)
{
    double share = share_of(kind, victim->own, culprit->own);

    if (kind == CAUSE_LOW_WEIGHT)
        return share * yielded_share(inquiry, victim, culprit);
    if (kind == CAUSE_NEIGHBOUR && inquiry->causes[CAUSE_LOW_WEIGHT].seconds > 0)
        return share * (1 - yielded_share(inquiry, victim, culprit));
    return share;
}

static int inquire_into_others(struct cause_inquiry *inquiry)
{
    static const enum cause_kind kinds[] = {CAUSE_LOW_WEIGHT, CAUSE_NEIGHBOUR, CAUSE_INTERRUPTS,
                                            CAUSE_STEAL};
    int result = 0;

    if (inquiry_time(inquiry, NUMBER_WAIT_OTHERS) <= inquiry->least)
        return 0;
    for (size_t i = 0; i < ARRAY_COUNT(kinds) && result == 0; i++)
        result = inquiry_blame(inquiry, &inquiry->causes[kinds[i]], BLAME_CPU, 1, share_of_pair);
    inquiry->causes[CAUSE_INTERRUPTS].culprit_count = 0;
    inquiry->causes[CAUSE_STEAL].culprit_count = 0;
    return result;
}

/* A pod's quota is the sum of its containers', and runs out along with theirs. So a wider quota is
 * the one to blame only if it runs out far more often, or, until that is known, is clearly fuller.
 */
static const struct frame_node *find_quota(const struct cause_inquiry *inquiry)
{
    const struct frame_node *best = NULL;
    double most_throttles = 0, most_use = 0;

    for (const struct frame_node *each = inquiry_heaviest(inquiry, NUMBER_WAIT_THROTTLED);
         each->parent; each = each->parent) {
        const struct cgroup_facts *facts = inquiry_facts(inquiry, each, FACTS_CPU);
        double use = facts->quota ? (double)each->total[NUMBER_RUN_TIME] / facts->quota : 0;
        bool are_known = facts->throttles + most_throttles > 0;

        if (facts->quota &&
            (!best || (are_known ? facts->throttles > 2 * most_throttles : use > 1.1 * most_use))) {
            best = each;
            most_throttles = facts->throttles;
            most_use = use;
        }
    }
    return best;
}

static int inquire_into_quota(struct cause_inquiry *inquiry)
{
    struct cause *cause = &inquiry->causes[CAUSE_QUOTA];
    struct frame_node users = {0};
    int result = 0;

    cause->seconds = inquiry_time(inquiry, NUMBER_WAIT_THROTTLED);
    const struct frame_node *holder = cause->seconds > inquiry->least ? find_quota(inquiry) : NULL;
    if (!holder)
        return 0;
    inquiry_set_limit(inquiry, cause, holder, inquiry_facts(inquiry, holder, FACTS_CPU)->quota,
                      UNIT_CPUS);

    double used = (double)holder->total[NUMBER_RUN_TIME];
    for (size_t i = 0; i < holder->member_count && result == 0; i++) {
        const struct frame_node *user = holder->members[i];

        if ((double)user->own[NUMBER_RUN_TIME] > LEAST_USER * used &&
            !(inquiry->own_only ? user == inquiry->node : frame_holds(inquiry->node, user)))
            result = inquiry_add_pair(&users, user, user->own[NUMBER_RUN_TIME]);
    }
    result = result ?: inquiry_blame_pairs(cause, &users, cause->seconds * SECOND / MAX(used, 1));
    free(users.pairs);
    return result;
}

int inquire_into_cpu(struct cause_inquiry *inquiry)
{
    struct cause *causes = inquiry->causes, *threads = &causes[CAUSE_THREADS];
    const uint64_t *numbers = inquiry_numbers(inquiry);
    double self = inquiry_time(inquiry, NUMBER_WAIT_SELF);

    causes[CAUSE_INTERRUPTS].seconds = inquiry_time(inquiry, NUMBER_IRQ_TIME) +
                                       self * share_of(CAUSE_INTERRUPTS, numbers, numbers);
    causes[CAUSE_STEAL].seconds =
        inquiry_time(inquiry, NUMBER_STEAL_TIME) + self * share_of(CAUSE_STEAL, numbers, numbers);
    threads->seconds = self * share_of(CAUSE_THREADS, numbers, numbers);
    if (threads->seconds > inquiry->least &&
        inquiry_add_culprit(threads, inquiry->node, threads->seconds, inquiry->node,
                            inquiry->own_only) < 0)
        return -ENOMEM;
    return inquire_into_others(inquiry) ?: inquire_into_quota(inquiry);
}
