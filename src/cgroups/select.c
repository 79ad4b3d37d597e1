#include "cgroups/select.h"

#include <stdio.h>

#include "cgroups/container.h"

/* A series that a cgroup could have; the name is empty if it has none. */
struct candidate {
    char name[SERIES_NAME_SIZE];
    char sum_name[SERIES_NAME_SIZE];
    char title[PATH_MAX];
};

void select_forget(struct tree_node *node)
{
    if (node->cgroup.title != node->path)
        free((char *)node->cgroup.title);
    free((char *)node->cgroup.name);
    free((char *)node->cgroup.sum_name);
    node->cgroup.title = node->cgroup.name = node->cgroup.sum_name = NULL;
}

static void describe(struct candidate *candidate, const struct tree_node *node,
                     const struct identity *identity)
{
    const char *parts[NAME_MAX_PARTS];

    candidate->sum_name[0] = '\0';
    if (!identity->count) {
        name_from_path(candidate->name, node->path);
        stpcpy(candidate->title, node->path);
        return;
    }
    char *end = stpcpy(candidate->title, name_of_kind(node->shape.kind));
    for (size_t i = 0; i < identity->count; i++) {
        parts[i] = identity->parts[i];
        end = stpcpy(stpcpy(end, "/"), parts[i]);
    }
    name_from_parts(candidate->name, node->shape.kind, parts, identity->count);
    if (node->shape.kind == KIND_POD && !identity->by_id)
        name_from_parts(candidate->sum_name, KIND_NAMESPACE, parts, 1);
}

/* Empties a name that is not selected. */
static void filter(struct cgroup_tree *tree, char *name, bool by_path)
{
    if (*name && (!(patterns_match_name(&tree->selected, name) || by_path) ||
                  patterns_match_name(&tree->ignored, name)))
        *name = '\0';
}

static enum verdict keep(struct tree_node *node, struct candidate *candidate)
{
    struct cgroup *cgroup = &node->cgroup;

    if (!*candidate->name && !*candidate->sum_name)
        return VERDICT_NO;
    text_make_plain(candidate->title);
    cgroup->title =
        strcmp(candidate->title, node->path) == 0 ? node->path : strdup(candidate->title);
    if (!cgroup->title || (*candidate->name && !(cgroup->name = strdup(candidate->name))) ||
        (*candidate->sum_name && !(cgroup->sum_name = strdup(candidate->sum_name)))) {
        select_forget(node);
        return VERDICT_LATER;
    }
    return VERDICT_YES;
}

static void explain_id(struct cgroup_tree *tree, const struct tree_node *node)
{
    if (!tree->warned.unnamed)
        log_info(tree->log,
                 "no name was found for %.400s, so it and any like it go by their id: reading the "
                 "runtime's files takes root or CAP_DAC_READ_SEARCH, and in a container their "
                 "folder under HostRoot",
                 node->path);
    tree->warned.unnamed = true;
}

static enum verdict decide(struct cgroup_tree *tree, struct tree_node *node, struct roster *roster,
                           uint64_t now)
{
    bool by_path = patterns_match_path(&tree->selected, node) || node == tree->root;
    struct candidate candidate;
    struct identity identity;

    if ((!by_path && !tree->selected.has_names) || patterns_match_path(&tree->ignored, node))
        return VERDICT_NO;

    identity_reset(&identity);
    if (node->shape.kind && tree->options->container_names &&
        (!roster || container_identify(&identity, roster, node, now) < 0))
        return VERDICT_LATER;
    if (identity.sandbox) {
        node->shape.minor = true;
        by_path = patterns_match_path(&tree->selected, node);
    }
    node->by_id = identity.by_id;
    describe(&candidate, node, &identity);
    filter(tree, candidate.name, by_path);
    filter(tree, candidate.sum_name, by_path);
    if (node->by_id)
        explain_id(tree, node);
    return keep(node, &candidate);
}

enum verdict select_decide(struct cgroup_tree *tree, struct tree_node *node, struct roster *roster,
                           uint64_t now)
{
    if (node->decided)
        return node->cgroup.title ? VERDICT_YES : VERDICT_NO;

    enum verdict verdict = decide(tree, node, roster, now);
    node->decided = verdict != VERDICT_LATER;
    return verdict;
}
