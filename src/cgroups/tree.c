#include "cgroups/tree.h"

#include <utlist.h>

#include "cgroups/admit.h"
#include "cgroups/scan.h"
#include "cgroups/select.h"
#include "cgroups/tree_node.h"
#include "cgroups/watch.h"

static int add_patterns(struct cgroup_tree *tree, struct patterns *patterns, const char *option,
                        const struct strings *texts, struct error *error)
{
    int result = 0;

    for (size_t i = 0; i < texts->count && result == 0; i++)
        result = patterns_add(patterns, option, texts->items[i], tree->log, error);
    return result;
}

int cgroup_tree_new(struct cgroup_tree **out, const struct options *options,
                    const struct cgroup_listener *listener, const struct log *log,
                    struct error *error)
{
    AUTO(cgroup_tree_free) struct cgroup_tree *tree = calloc(1, sizeof *tree);

    if (!tree)
        return error_oom(error);
    tree->options = options;
    tree->log = log;
    tree->listener = *listener;
    tree->inotify = -1;
    tree->selected.sparing = true;
    tree->finder = finder_new(options_root(options));
    if (!tree->finder)
        return error_oom(error);
    if (add_patterns(tree, &tree->selected, "Cgroup", &options->cgroups, error) < 0 ||
        add_patterns(tree, &tree->ignored, "IgnoreCgroup", &options->ignore_cgroups, error) < 0 ||
        (!tree->selected.count && patterns_add(&tree->selected, "Cgroup", "/**", log, error) < 0) ||
        cgroup_mount_find(&tree->mount, options_root(options), error) < 0)
        return error_result(error);
    if (tree->mount.partial)
        log_warning(log,
                    "%s shows only this container's cgroups: to see the host's, mount its /sys "
                    "with the submounts under a folder and name that in HostRoot",
                    tree->mount.path);
    *out = TAKE(tree);
    return 0;
}

void cgroup_tree_free(struct cgroup_tree *tree)
{
    struct tree_node *node, *next;

    if (!tree)
        return;
    watch_close(tree);
    HASH_CLEAR(hh, tree->nodes);
    for (size_t state = 0; state < CGROUP_STATE_COUNT; state++)
        DL_FOREACH_SAFE (tree->queues[state], node, next) {
            select_forget(tree, node);
            free(node);
        }
    finder_free(tree->finder);
    patterns_clear(&tree->selected);
    patterns_clear(&tree->ignored);
    patterns_clear(&tree->insisted);
    free(tree);
}

void cgroup_tree_count_all(struct cgroup_tree *tree)
{
    tree->counts_all = true;
}

int cgroup_tree_insist(struct cgroup_tree *tree, const struct strings *patterns,
                       struct error *error)
{
    return add_patterns(tree, &tree->insisted, "the name", patterns, error);
}

void cgroup_tree_warn_of_unmatched(const struct cgroup_tree *tree)
{
    patterns_warn_of_unmatched(&tree->selected, "Cgroup", tree->log);
    patterns_warn_of_unmatched(&tree->ignored, "IgnoreCgroup", tree->log);
}

bool cgroup_has_children(const struct cgroup *cgroup)
{
    return ((const struct tree_node *)cgroup)->children != NULL;
}

const struct cgroup_mount *cgroup_tree_mount(const struct cgroup_tree *tree)
{
    return &tree->mount;
}

/* Nobody knows how many cgroups are below these, so each stands for one. */
static unsigned count_unlisted(const struct cgroup_tree *tree)
{
    unsigned count = 0;

    for (const struct tree_node *node = tree->unlisted ? tree->nodes : NULL; node;
         node = node->hh.next)
        count += node->unlisted && !node->cgroup.is_ignored &&
                 (node->by_path || (tree->selected.has_names && !node->form.minor));
    return count;
}

struct cgroup_census cgroup_tree_census(const struct cgroup_tree *tree)
{
    return (struct cgroup_census){
        .search_time = finder_cpu_time(tree->finder),
        .named = tree->lengths[CGROUP_NAMED],
        .waiting = tree->lengths[CGROUP_WAITING] + tree->lengths[CGROUP_PENDING],
        .skipped = tree->lengths[CGROUP_SKIPPED] + count_unlisted(tree),
        .unnamed = tree->unnamed,
    };
}

bool cgroup_tree_has_unmatched(const struct cgroup_tree *tree)
{
    for (size_t i = 0; i < tree->selected.count; i++)
        if (!tree->selected.items[i].matched)
            return true;
    return false;
}

struct cgroup *cgroup_tree_add(struct cgroup_tree *tree, uint64_t id, uint64_t parent_id,
                               const char *component, uint64_t now)
{
    struct tree_node *node = tree_node_find(tree, id);

    if (node)
        return &node->cgroup;

    struct tree_node *parent = tree_node_find(tree, parent_id);
    int result = !parent      ? -ENOENT
                 : *component ? tree_node_add(tree, &node, id, parent, component, (int64_t)now)
                              : scan_child(tree, &node, id, parent, now);
    if (result < 0) {
        /* No scan would find what is made outside a mount that shows a part of the tree. */
        tree->stale |= parent ? result != -ENOENT && result != -ENAMETOOLONG : !tree->mount.partial;
        return NULL;
    }
    admit_found(tree, now);
    return &node->cgroup;
}

void cgroup_tree_remove(struct cgroup_tree *tree, uint64_t id, uint64_t now)
{
    struct tree_node *node = tree_node_find(tree, id);

    if (node && node != tree->root)
        tree_node_remove(tree, node, now);
}

int cgroup_tree_scan(struct cgroup_tree *tree, uint64_t now, struct error *error)
{
    bool first = !tree->root;
    int result = scan_all(tree, now);
    struct tree_node *node;

    /* With all names at hand, the same cgroups get past MaxCgroups on every run. */
    if (first) {
        DL_FOREACH (tree->queues[CGROUP_FOUND], node)
            select_decide(tree, node, now);
        finder_wait(tree->finder);
    }
    admit_ready(tree, now);
    if (result == 0)
        return 0;
    tree->stale = true;
    return error_set(error, -result, "cannot list the cgroups under %s: %s", tree->mount.path,
                     strerror(-result));
}

void cgroup_tree_notice(struct cgroup_tree *tree, uint64_t now)
{
    watch_read(tree, scan_entry, now);
    admit_found(tree, now);
}

void cgroup_tree_update(struct cgroup_tree *tree, uint64_t now)
{
    struct error error;

    cgroup_tree_notice(tree, now);
    if (!tree->stale && !tree->polling)
        admit_ready(tree, now);
    else if (cgroup_tree_scan(tree, now, &error) < 0)
        scan_warn(tree, "", -error.code);
}
