#include "cgroups/select.h"

#include "base/clock.h"

#define NAME_WAIT ((int64_t)(10 * SECOND))
/* The kubelet makes a pod's cgroup before it waits for volumes, and its files only after. */
#define EMPTY_POD_WAIT ((int64_t)(600 * SECOND))

static void end_search(struct cgroup_tree *tree, struct tree_node *node)
{
    if (node->search)
        finder_end(tree->finder, TAKE(node->search));
}

static void set_unnamed(struct cgroup_tree *tree, struct tree_node *node, bool unnamed)
{
    tree->unnamed += unnamed - node->unnamed;
    node->unnamed = unnamed;
}

/* Its name is looked for, and is missed, whatever is selected. */
static bool is_nodes_pod(const struct cgroup_tree *tree, const struct tree_node *node)
{
    return node->form.kind == KIND_POD && !node->form.minor && tree->options->container_names;
}

void select_forget(struct cgroup_tree *tree, struct tree_node *node)
{
    set_unnamed(tree, node, false);
    end_search(tree, node);
    free(TAKE(node->answer.identity));
    identity_let_go(TAKE(node->cgroup.own));
    node->cgroup.identity = NULL;
    for (size_t i = 0; i < IDENTITY_SUMS; i++)
        free(TAKE(node->cgroup.sums[i]));
}

static void tell_pod(struct cgroup_tree *tree, const struct tree_node *node)
{
    struct tree_node *pod = (struct tree_node *)(node->cgroup.pod ?: node->cgroup.parent);

    if (node->form.kind != KIND_K8S || pod->form.kind != KIND_POD || !pod->search)
        return;
    finder_hurry(tree->finder, pod->search, path_query(node->path, &node->form).key);
    if (node->born + NAME_WAIT < pod->name_deadline)
        pod->name_deadline = node->born + NAME_WAIT;
}

/* A cgroup that is made during the first scan looks like one that is very old. A pod that really is
 * has containers, which shorten its wait. */
static int64_t birth_of_pod(const struct tree_node *node)
{
    return node->born == LONG_AGO ? node->found : node->born;
}

/* Patterns over paths need the ancestors, which may be gone by the time that the name comes. */
static void match_path(struct cgroup_tree *tree, struct tree_node *node)
{
    bool minor = node->form.minor;

    node->by_path = patterns_match_path(&tree->selected, node) || node == tree->root;
    node->form.minor = true;
    node->by_path_if_minor = node->form.kind && patterns_match_path(&tree->selected, node);
    node->form.minor = minor;
    node->insisted = patterns_match_path(&tree->insisted, node);
    bool may_match = node->by_path || tree->selected.has_names;
    bool needs_name = may_match || is_nodes_pod(tree, node);
    node->cgroup.is_ignored =
        (needs_name || tree->counts_all) && patterns_match_path(&tree->ignored, node);
    node->awaits_sums = may_match && !node->cgroup.is_ignored && node->form.kind == KIND_POD &&
                        tree->options->container_names;
    node->decided = !tree->counts_all && !tree->insisted.has_names && !node->insisted &&
                    (!needs_name || node->cgroup.is_ignored);
    node->name_deadline =
        node->form.kind == KIND_POD ? birth_of_pod(node) + EMPTY_POD_WAIT : node->born + NAME_WAIT;
    node->matched = true;
}

static bool is_selected(struct cgroup_tree *tree, const struct tree_node *node,
                        const struct identity *identity, bool by_path)
{
    return patterns_match_identity(&tree->insisted, identity) ||
           (!node->cgroup.is_ignored &&
            (patterns_match_identity(&tree->selected, identity) || by_path) &&
            !patterns_match_identity(&tree->ignored, identity));
}

static void explain_id(struct cgroup_tree *tree, const struct tree_node *node)
{
    if (!tree->warned.unnamed)
        log_info(
            tree->log,
            "no name was found for %.400s, so it and any like it go by their id, and such "
            "a pod is in no sum: reading the runtime's files "
            "takes root or CAP_DAC_READ_SEARCH, and in a container their folder under HostRoot",
            node->path);
    tree->warned.unnamed = true;
}

static struct identity *identity_by_path(const struct cgroup_tree *tree,
                                         const struct tree_node *node)
{
    char path[PATH_MAX];

    stpcpy(path, node->path);
    if (tree->options->container_names)
        path_drop_allocations(path);
    return identity_new(&(struct identity){.path = path});
}

/* Sets all, or none if memory runs out. A pod's name is found only once, so it has none yet. */
static bool set_sums(struct cgroup_tree *tree, struct tree_node *node, const struct identity *own,
                     bool by_path)
{
    struct identity fields, *sums[IDENTITY_SUMS] = {0};
    bool whole = true;

    for (size_t i = 0; i < IDENTITY_SUMS && identity_sum(own, i, &fields); i++) {
        sums[i] = identity_new(&fields);
        whole &= sums[i] != NULL;
    }
    for (size_t i = 0; i < IDENTITY_SUMS; i++)
        if (whole && sums[i] && is_selected(tree, node, sums[i], by_path))
            node->cgroup.sums[i] = sums[i];
        else
            free(sums[i]);
    return whole;
}

/* For one that goes by its id. Its name might have got it a series that its id does not. */
static bool name_is_missed(struct cgroup_tree *tree, const struct tree_node *node)
{
    if (node->cgroup.identity || node->cgroup.is_ignored)
        return node->cgroup.identity;
    return is_nodes_pod(tree, node) || (!node->answer.final && !node->form.minor &&
                                        patterns_may_match_kind(&tree->selected, node->form.kind) &&
                                        !patterns_match_identity(&tree->ignored, node->cgroup.own));
}

static void take_answer(struct cgroup_tree *tree, struct tree_node *node)
{
    struct identity *own = TAKE(node->answer.identity) ?: identity_by_path(tree, node);
    bool by_path = node->answer.minor ? node->by_path_if_minor : node->by_path;

    if (!own || !set_sums(tree, node, own, by_path)) {
        node->answer.identity = own;
        return;
    }
    if (own->by_id)
        explain_id(tree, node);
    else if (node->answered)
        end_search(tree, node);
    node->awaits_sums &= own->by_id;
    node->insisted |= patterns_match_identity(&tree->insisted, own);
    identity_let_go(node->cgroup.own);
    node->cgroup.own = own;
    node->cgroup.identity = node->insisted || is_selected(tree, node, own, by_path) ? own : NULL;
    node->cgroup.is_ignored |=
        tree->counts_all && !own->by_id && patterns_match_identity(&tree->ignored, own);
    set_unnamed(tree, node, own->by_id && name_is_missed(tree, node));
    node->decided = true;
}

/* Whether there is an answer to go by. */
static bool search(struct cgroup_tree *tree, struct tree_node *node, int64_t now)
{
    AUTO_RUNTIME_FILES struct runtime_files none = {0};
    struct container_query query = path_query(node->path, &node->form);

    if (node->answered)
        return node->answer.final || now >= node->name_deadline;
    if (!node->search)
        node->search = finder_start(tree->finder, &query, node);
    /* A cgroup that is old when it is found must still give the first look its time. */
    if (now < node->name_deadline || now < node->found + NAME_WAIT)
        return false;
    free(TAKE(node->answer.identity));
    return container_identify(&node->answer, &none, &query) == 0;
}

void select_decide(struct cgroup_tree *tree, struct tree_node *node, uint64_t now)
{
    bool has_name = node->form.kind && tree->options->container_names;

    if (!node->matched) {
        node->found = (int64_t)now;
        match_path(tree, node);
        tell_pod(tree, node);
    }
    if (node->removed && node->name_deadline > (int64_t)now + NAME_WAIT)
        node->name_deadline = (int64_t)now + NAME_WAIT;
    if (!node->decided && (!has_name || search(tree, node, (int64_t)now)))
        take_answer(tree, node);
    /* An empty pod waits longer before it goes by its id. */
    if (!node->decided && is_nodes_pod(tree, node) && !node->cgroup.is_ignored &&
        (node->answered || (int64_t)now >= node->found + NAME_WAIT))
        set_unnamed(tree, node, (int64_t)now >= birth_of_pod(node) + NAME_WAIT);
}

struct tree_node *select_next_answered(struct cgroup_tree *tree)
{
    struct container_answer answer;
    struct tree_node *node = finder_take(tree->finder, &answer);

    if (!node)
        return NULL;
    free(node->answer.identity);
    node->answer = answer;
    node->decided &= node->answered && !answer.final;
    node->answered = true;
    return node;
}
