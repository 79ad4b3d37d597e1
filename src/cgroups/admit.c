#include "cgroups/admit.h"

#include <utlist.h>

#include "base/clock.h"
#include "cgroups/select.h"

static void tally(struct cgroup_tree *tree, const struct tree_node *node, int change)
{
    if (node->state == STATE_SKIPPED)
        tree->census.skipped += change;
    if (node->state == STATE_WAITING)
        tree->waiting += change;
    if (node->state == STATE_NAMED) {
        tree->census.named += change;
        tree->census.unnamed += node->by_id ? change : 0;
    }
}

static void move(struct cgroup_tree *tree, struct tree_node *node, enum state state)
{
    if (node->state == state)
        return;
    tally(tree, node, -1);
    if (node->state < QUEUE_COUNT)
        DL_DELETE(tree->queues[node->state], node);
    node->state = state;
    if (node->state < QUEUE_COUNT)
        DL_APPEND(tree->queues[node->state], node);
    tally(tree, node, 1);
}

static void withdraw(struct cgroup_tree *tree, struct tree_node *node)
{
    bool wanted = node->state == STATE_WAITING || node->state == STATE_NAMED;

    /* The root is counted even if it has no series. */
    if (wanted && node != tree->root) {
        tree->listener.dropped(tree->listener.context, &node->cgroup);
        tree->has_room = true;
    }
    move(tree, node, STATE_PASSED);
}

/* A pod too brief for series of its own is still part of its namespace's sum. */
static void add_to_sum(struct cgroup_tree *tree, struct tree_node *pod)
{
    AUTO_ROSTER struct roster roster = {.root = options_root(tree->options)};

    if (select_decide(tree, pod, &roster, 0) != VERDICT_YES || !pod->cgroup.sum_name)
        return;
    free((char *)TAKE(pod->cgroup.name));
    tree->listener.named(tree->listener.context, &pod->cgroup);
}

void admit_remove(struct cgroup_tree *tree, struct tree_node *node)
{
    if (node->state == STATE_WAITING && node->shape.kind == KIND_POD)
        add_to_sum(tree, node);
    withdraw(tree, node);
}

static bool is_full(const struct cgroup_tree *tree)
{
    return tree->census.named + tree->waiting >= tree->options->max_cgroups;
}

static void offer(struct cgroup_tree *tree, struct tree_node *node)
{
    if (node != tree->root && is_full(tree)) {
        if (!tree->warned.full)
            log_warning(tree->log,
                        "more than %u cgroups are selected; %.200s and any more count only in "
                        "their ancestors: narrow Cgroup, add IgnoreCgroup or raise MaxCgroups",
                        tree->options->max_cgroups, node->path);
        tree->warned.full = true;
        move(tree, node, STATE_SKIPPED);
        return;
    }
    int result = tree->listener.wanted(tree->listener.context, &node->cgroup);
    tree->has_room |= result == -ENOMEM;
    move(tree, node, result < 0 ? STATE_SKIPPED : STATE_WAITING);
}

static void consider(struct cgroup_tree *tree, struct tree_node *node, struct roster *roster,
                     uint64_t now)
{
    bool passed = select_decide(tree, node, roster, now) == VERDICT_NO;

    if (!passed || node == tree->root)
        offer(tree, node);
    if (passed && (node != tree->root || node->state == STATE_WAITING))
        move(tree, node, STATE_PASSED);
}

void admit_found(struct cgroup_tree *tree, struct roster *roster, uint64_t now)
{
    while (tree->queues[STATE_FOUND])
        consider(tree, tree->queues[STATE_FOUND], roster, now);
}

static bool is_old_enough(const struct cgroup_tree *tree, const struct tree_node *node,
                          uint64_t now)
{
    return node->born == LONG_AGO || tree->options->min_age <= 0 ||
           (double)((int64_t)now - node->born) >= tree->options->min_age * SECOND;
}

static void name_if_ready(struct cgroup_tree *tree, struct tree_node *node, struct roster *roster,
                          uint64_t now)
{
    enum verdict verdict = select_decide(tree, node, roster, now);

    if (verdict == VERDICT_NO)
        withdraw(tree, node);
    else if (verdict == VERDICT_YES && is_old_enough(tree, node, now) &&
             tree->listener.named(tree->listener.context, &node->cgroup) >= 0)
        move(tree, node, STATE_NAMED);
}

void admit_ready(struct cgroup_tree *tree, uint64_t now)
{
    AUTO_ROSTER struct roster roster = {.root = options_root(tree->options)};
    struct tree_node *node, *next;

    admit_found(tree, &roster, now);
    DL_FOREACH_SAFE (tree->queues[STATE_WAITING], node, next)
        name_if_ready(tree, node, &roster, now);
    if (!tree->has_room)
        return;
    tree->has_room = false;
    DL_FOREACH_SAFE (tree->queues[STATE_SKIPPED], node, next) {
        if (is_full(tree) && node != tree->root)
            break;
        consider(tree, node, &roster, now);
        if (node->state == STATE_WAITING)
            name_if_ready(tree, node, &roster, now);
    }
}
