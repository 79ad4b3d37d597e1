/* The causes of waiting for a CPU, and of losing one while on it. */
#include <string.h>
#include <sys/param.h>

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

static double share_of_run(const struct frame_node *node, enum hook_number number)
{
    return (double)node->own[number] / (double)MAX(node->own[NUMBER_RUN_TIME], 1);
}

/* What the hypervisor took from a culprit is not its doing. Nor are interrupts that flood its
 * victim too. */
static double held_share(const struct frame_node *victim, const struct frame_node *culprit)
{
    double interrupted =
        MIN(share_of_run(victim, NUMBER_IRQ_TIME), share_of_run(culprit, NUMBER_IRQ_TIME));
    double unstolen = 1 / (1 + share_of_run(culprit, NUMBER_STEAL_TIME));

    return (interrupted < INTERRUPT_SHARE ? 1 : MAX(1 - interrupted, 0)) *
           (unstolen > 1 - LEAST_SHARE ? 1 : unstolen);
}

static double taken_share(struct cause_inquiry *inquiry, const struct frame_node *victim,
                          const struct frame_node *culprit)
{
    bool yields = inquiry->causes[CAUSE_LOW_WEIGHT].seconds > 0;

    return held_share(victim, culprit) * (yields ? 1 - yielded_share(inquiry, victim, culprit) : 1);
}

static int inquire_into_others(struct cause_inquiry *inquiry)
{
    struct cause *causes = inquiry->causes;

    if (inquiry_time(inquiry, NUMBER_WAIT_OTHERS) <= inquiry->least)
        return 0;
    int result = inquiry_blame(inquiry, &causes[CAUSE_LOW_WEIGHT], BLAME_CPU, 1, yielded_share);
    return result ?: inquiry_blame(inquiry, &causes[CAUSE_NEIGHBOUR], BLAME_CPU, 1, taken_share);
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

    causes[CAUSE_INTERRUPTS].seconds = inquiry_time(inquiry, NUMBER_IRQ_TIME);
    causes[CAUSE_STEAL].seconds = inquiry_time(inquiry, NUMBER_STEAL_TIME);
    threads->seconds = inquiry_time(inquiry, NUMBER_WAIT_SELF);
    if (threads->seconds > inquiry->least &&
        inquiry_add_culprit(threads, inquiry->node, threads->seconds, inquiry->node,
                            inquiry->own_only) < 0)
        return -ENOMEM;
    return inquire_into_others(inquiry) ?: inquire_into_quota(inquiry);
}
