#include "cgroups/admit.h"

#include <utlist.h>

#include "base/clock.h"
#include "cgroups/select.h"

/* This many more than MaxCgroups can be counted for a sum, or until their names are known. */
#define EXTRA_COUNTED 4096

static void move(struct cgroup_tree *tree, struct tree_node *node, enum cgroup_state state)
{
    enum cgroup_state old = node->cgroup.state;

    if (old == state)
        return;
    tree->has_room |= (old == CGROUP_WAITING || old == CGROUP_NAMED) && state != CGROUP_NAMED;
    DL_DELETE(tree->queues[old], node);
    tree->lengths[old]--;
    node->cgroup.state = state;
    DL_APPEND(tree->queues[state], node);
    tree->lengths[state]++;
}

static unsigned places_taken(const struct cgroup_tree *tree)
{
    return tree->lengths[CGROUP_WAITING] + tree->lengths[CGROUP_NAMED];
}

/* A newcomer gets a place only if that leaves one for each cgroup that is waiting for it. */
static bool has_place(struct cgroup_tree *tree, const struct tree_node *node, bool in_turn)
{
    unsigned most = tree->options->max_cgroups, ahead = in_turn ? 0 : tree->lengths[CGROUP_SKIPPED];

    if (node->insisted || (places_taken(tree) + ahead < most && !(ahead && tree->listener_full)))
        return true;
    if (places_taken(tree) < most) {
        tree->has_room = true;
    } else if (!tree->warned.full) {
        log_warning(tree->log,
                    "more than %u cgroups are selected; %.200s and any more count only in "
                    "their ancestors: narrow Cgroup, add IgnoreCgroup or raise MaxCgroups",
                    most, node->path);
        tree->warned.full = true;
    }
    return false;
}

static bool start_counting(struct cgroup_tree *tree, struct tree_node *node, bool has_series)
{
    if (node->counted)
        return true;
    if (!has_series && tree->counted - tree->extras >=
                           places_taken(tree) + tree->options->max_cgroups + EXTRA_COUNTED)
        return false;

    int result = tree->listener.wanted(tree->listener.context, &node->cgroup);
    tree->has_room |= result == -ENOMEM;
    tree->listener_full |= result == -EMFILE || result == -E2BIG;
    if (result < 0)
        return false;
    node->counted = true;
    tree->counted++;
    tree->pods_changed |= node->form.kind == KIND_POD;
    return true;
}

static void stop_counting(struct cgroup_tree *tree, struct tree_node *node)
{
    if (!node->counted)
        return;
    if (!node->removed)
        tree->listener.dropped(tree->listener.context, &node->cgroup);
    if (tree->listener.forgotten)
        tree->listener.forgotten(tree->listener.context, &node->cgroup);
    tree->extras -= node->cgroup.is_extra;
    node->counted = node->cgroup.is_extra = false;
    tree->counted--;
    tree->has_room = true;
    tree->pods_changed |= node->form.kind == KIND_POD;
}

/* For a cgroup that no series needs. */
static void count_as_extra(struct cgroup_tree *tree, struct tree_node *node)
{
    if (node->cgroup.is_extra)
        return;
    if (!tree->counts_all || tree->extras >= EXTRA_CGROUPS) {
        stop_counting(tree, node);
        return;
    }
    tree->pods_changed |= node->form.kind == KIND_POD;
    node->cgroup.is_extra = true;
    node->cgroup.is_extra = start_counting(tree, node, true);
    tree->extras += node->cgroup.is_extra;
}

/* A series starts with a row of its own, so that it has nothing from before. */
static bool count_for_series(struct cgroup_tree *tree, struct tree_node *node, bool has_own)
{
    if (node->cgroup.is_extra && !node->removed)
        stop_counting(tree, node);
    return start_counting(tree, node, has_own);
}

static bool counts_for_series(const struct cgroup *cgroup)
{
    return ((const struct tree_node *)cgroup)->counted && !cgroup->is_extra;
}

static bool feeds_pod(const struct tree_node *node)
{
    return node->cgroup.pod && counts_for_series(node->cgroup.pod);
}

static bool feeds_sum(const struct tree_node *node)
{
    for (size_t i = 0; i < IDENTITY_SUMS; i++)
        if (node->cgroup.sums[i])
            return true;
    return node->awaits_sums || feeds_pod(node);
}

static enum name_standing recall(struct cgroup_tree *tree, struct identity *identity)
{
    enum name_standing standing = NAME_NEW;

    while (identity && tree->listener.recall &&
           (standing = tree->listener.recall(tree->listener.context, identity)) == NAME_TAKEN)
        identity_rehash(identity);
    return standing;
}

static void announce(struct cgroup_tree *tree, struct tree_node *node, enum cgroup_state state)
{
    move(tree, node, state);
    if (node->counted && tree->listener.named(tree->listener.context, &node->cgroup) < 0)
        move(tree, node, CGROUP_PENDING);
    else
        node->announced = node->counted;
}

static enum cgroup_state state_for(struct cgroup_tree *tree, struct tree_node *node, bool in_turn)
{
    enum name_standing standing = recall(tree, node->cgroup.identity);

    for (size_t i = 0; i < IDENTITY_SUMS; i++)
        recall(tree, node->cgroup.sums[i]);
    if (!node->cgroup.identity)
        return CGROUP_PASSED;
    if (standing == NAME_SENT)
        return CGROUP_NAMED;
    if (node != tree->root && !has_place(tree, node, in_turn))
        return CGROUP_SKIPPED;
    /* Once it is announced, the name that is remembered may be just its own. */
    return standing == NAME_REMEMBERED && !node->announced ? CGROUP_NAMED : CGROUP_WAITING;
}

/* For a node that has no place. `in_turn` is for one that has waited longer than any other. */
static void place(struct cgroup_tree *tree, struct tree_node *node, bool in_turn)
{
    if (!node->decided) {
        move(tree, node, CGROUP_PENDING);
        count_for_series(tree, node, false);
        return;
    }
    enum cgroup_state state = state_for(tree, node, in_turn);
    /* The root is counted even if it has no series. */
    bool for_itself = state == CGROUP_WAITING || state == CGROUP_NAMED || node == tree->root;

    if (!for_itself && !feeds_sum(node) && !node->removed && (node->answered || !node->search)) {
        count_as_extra(tree, node);
    } else if (!count_for_series(tree, node, for_itself)) {
        move(tree, node, CGROUP_SKIPPED);
        /* It was refused while its name's last cgroup still held what it needs. */
        if (state == CGROUP_NAMED) {
            DL_DELETE(tree->queues[CGROUP_SKIPPED], node);
            DL_PREPEND(tree->queues[CGROUP_SKIPPED], node);
        }
        return;
    }
    announce(tree, node, state);
}

static void report_if_missed(struct cgroup_tree *tree, const struct tree_node *node)
{
    if (!counts_for_series(&node->cgroup) && feeds_sum(node) && tree->listener.missed)
        tree->listener.missed(tree->listener.context, node->cgroup.pod ?: &node->cgroup);
}

static void discard(struct cgroup_tree *tree, struct tree_node *node)
{
    stop_counting(tree, node);
    move(tree, node, CGROUP_PASSED);
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is in that queue. */
    DL_DELETE(tree->queues[CGROUP_PASSED], node);
    tree->lengths[CGROUP_PASSED]--;
    select_forget(tree, node);
    free(node);
}

static void consider(struct cgroup_tree *tree, struct tree_node *node, uint64_t now, bool in_turn)
{
    select_decide(tree, node, now);
    place(tree, node, in_turn);
    if (node->removed && node->cgroup.state != CGROUP_PENDING)
        discard(tree, node);
}

static void take_answers(struct cgroup_tree *tree, uint64_t now)
{
    for (struct tree_node *node; (node = select_next_answered(tree));) {
        enum cgroup_state state = node->cgroup.state;

        if (node->decided || state == CGROUP_FOUND)
            continue;
        move(tree, node, CGROUP_PENDING);
        consider(tree, node, now, state == CGROUP_WAITING || state == CGROUP_NAMED);
    }
}

/* A stray container is counted for as long as its pod is, whether it is selected or not. */
static void follow_pods(struct cgroup_tree *tree)
{
    for (struct tree_node *stray = tree->pods_changed ? tree->strays : NULL; stray;
         stray = stray->next_kin)
        if ((stray->cgroup.state == CGROUP_SKIPPED || stray->cgroup.state == CGROUP_PASSED) &&
            counts_for_series(&stray->cgroup) != feeds_pod(stray))
            place(tree, stray, false);
    tree->pods_changed = false;
}

void admit_found(struct cgroup_tree *tree, uint64_t now)
{
    take_answers(tree, now);
    while (tree->queues[CGROUP_FOUND])
        consider(tree, tree->queues[CGROUP_FOUND], now, false);
    follow_pods(tree);
}

void admit_remove(struct cgroup_tree *tree, struct tree_node *node, uint64_t now)
{
    report_if_missed(tree, node);
    if (node->counted)
        tree->listener.dropped(tree->listener.context, &node->cgroup);
    node->removed = true;
    node->cgroup.parent = &tree->root->cgroup;
    node->cgroup.pod = NULL;
    if (!node->counted || node->cgroup.state != CGROUP_PENDING) {
        discard(tree, node);
        return;
    }
    if (node->search)
        finder_hurry(tree->finder, node->search, NULL);
    consider(tree, node, now, false);
}

static void name_if_old_enough(struct cgroup_tree *tree, struct tree_node *node, uint64_t now)
{
    if (node->born == LONG_AGO || tree->options->min_age <= 0 ||
        (double)((int64_t)now - node->born) >= tree->options->min_age * SECOND)
        announce(tree, node, CGROUP_NAMED);
}

static void fill_room(struct cgroup_tree *tree)
{
    struct tree_node *node, *next;

    tree->has_room = tree->listener_full = false;
    DL_FOREACH_SAFE (tree->queues[CGROUP_SKIPPED], node, next)
        place(tree, node, true);
}

static void retry_pending(struct cgroup_tree *tree, uint64_t now)
{
    struct tree_node *node = tree->queues[CGROUP_PENDING], *next;

    /* One that the listener fails to name goes to the end of this queue again. */
    for (unsigned left = tree->lengths[CGROUP_PENDING]; node && left--; node = next) {
        next = node->next;
        if (node->search)
            finder_hurry(tree->finder, node->search, NULL);
        consider(tree, node, now, false);
    }
}

void admit_ready(struct cgroup_tree *tree, uint64_t now)
{
    struct tree_node *node, *next;

    admit_found(tree, now);
    if (tree->has_room)
        fill_room(tree);
    retry_pending(tree, now);
    follow_pods(tree);
    DL_FOREACH_SAFE (tree->queues[CGROUP_WAITING], node, next)
        name_if_old_enough(tree, node, now);
    for (enum cgroup_state state = CGROUP_PENDING; state <= CGROUP_SKIPPED; state++)
        DL_FOREACH (tree->queues[state], node)
            report_if_missed(tree, node);
}
