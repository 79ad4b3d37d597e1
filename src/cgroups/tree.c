#include "cgroups/tree.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <utlist.h>

#include "cgroups/admit.h"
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
    if (add_patterns(tree, &tree->selected, "Cgroup", &options->cgroups, error) < 0 ||
        add_patterns(tree, &tree->ignored, "IgnoreCgroup", &options->ignore_cgroups, error) < 0 ||
        (!tree->selected.count && patterns_add(&tree->selected, "Cgroup", "/**", log, error) < 0) ||
        hierarchy_find(&tree->hierarchy, options_root(options), error) < 0)
        return error_result(error);
    tree->mount = (struct cgroup_mount){tree->hierarchy.path, tree->hierarchy.version};
    if (tree->hierarchy.partial)
        log_warning(log,
                    "%s shows only this container's cgroups: to see the host's, mount its /sys "
                    "with the submounts under a folder and name that in HostRoot",
                    tree->mount.path);
    *out = TAKE(tree);
    return 0;
}

static void tree_node_free(struct tree_node *node)
{
    select_forget(node);
    free(node);
}

void cgroup_tree_free(struct cgroup_tree *tree)
{
    if (!tree)
        return;

    struct tree_node *node = tree->nodes;
    watch_close(tree);
    HASH_CLEAR(hh, tree->nodes);
    for (struct tree_node *next; node; node = next) {
        next = node->hh.next;
        tree_node_free(node);
    }
    patterns_clear(&tree->selected);
    patterns_clear(&tree->ignored);
    free(tree);
}

const struct cgroup_mount *cgroup_tree_mount(const struct cgroup_tree *tree)
{
    return &tree->mount;
}

struct cgroup_census cgroup_tree_census(const struct cgroup_tree *tree)
{
    return tree->census;
}

const char *cgroup_tree_unmatched(const struct cgroup_tree *tree, size_t index)
{
    for (size_t i = 0; i < tree->selected.count; i++)
        if (!tree->selected.items[i].matched && index-- == 0)
            return tree->selected.items[i].text;
    return NULL;
}

struct tree_node *tree_node_find(const struct cgroup_tree *tree, uint64_t id)
{
    struct tree_node *node;

    HASH_FIND(hh, tree->nodes, &id, sizeof id, node);
    return node;
}

void tree_locate(const struct cgroup_tree *tree, char full[static PATH_MAX], const char *path)
{
    stpcpy(stpcpy(full, tree->mount.path), path[1] ? path : "");
}

int tree_node_child_path(const struct cgroup_tree *tree, char path[static PATH_MAX],
                         const struct tree_node *parent, const char *component)
{
    const char *above = parent && tree_node_parent(parent) ? parent->path : "";

    if (strlen(tree->mount.path) + strlen(above) + 1 + strlen(component) >= PATH_MAX)
        return -ENAMETOOLONG;
    stpcpy(stpcpy(stpcpy(path, above), "/"), component);
    return 0;
}

static int refuse_deep(struct cgroup_tree *tree, const struct tree_node *parent)
{
    if (!tree->warned.deep)
        log_warning(tree->log,
                    "cgroups with paths of over %d bytes count only in their ancestors, as under "
                    "%.200s",
                    PATH_MAX, parent ? parent->path : "/");
    tree->warned.deep = true;
    return -ENAMETOOLONG;
}

int tree_node_add(struct cgroup_tree *tree, struct tree_node **out, uint64_t id,
                  struct tree_node *parent, const char *component, int64_t born)
{
    char path[PATH_MAX];

    if (tree_node_child_path(tree, path, parent, component) < 0)
        return refuse_deep(tree, parent);

    size_t size = strlen(path) + 1;
    struct tree_node *node = malloc(sizeof *node + size);
    if (!node)
        return -ENOMEM;
    *node = (struct tree_node){
        .cgroup = {.id = id, .parent = (struct cgroup *)parent, .path = node->path}, .born = born};
    memcpy(node->path, path, size);
    HASH_ADD(hh, tree->nodes, cgroup.id, sizeof id, node);
    if (!node->hh.tbl) {
        free(node);
        return -ENOMEM;
    }
    if (parent) {
        node->shape = shape_of(path, &parent->shape);
        DL_APPEND2(parent->children, node, prev_sibling, next_sibling);
    }
    DL_APPEND(tree->queues[STATE_FOUND], node);
    *out = node;
    return 0;
}

void tree_node_remove(struct cgroup_tree *tree, struct tree_node *node)
{
    struct tree_node *child, *next;

    DL_FOREACH_SAFE2 (node->children, child, next, next_sibling)
        tree_node_remove(tree, child);
    admit_remove(tree, node);
    watch_remove(tree, node);
    DL_DELETE2(tree_node_parent(node)->children, node, prev_sibling, next_sibling);
    HASH_DEL(tree->nodes, node);
    tree_node_free(node);
}

struct cgroup *cgroup_tree_add(struct cgroup_tree *tree, uint64_t id, uint64_t parent_id,
                               const char *component, uint64_t now)
{
    struct tree_node *node = tree_node_find(tree, id);

    if (node)
        return &node->cgroup;

    struct tree_node *parent = tree_node_find(tree, parent_id);
    int result = parent ? tree_node_add(tree, &node, id, parent, component, (int64_t)now) : -ENOENT;
    if (result < 0) {
        /* No scan would find what is made outside a mount that shows a part of the tree. */
        tree->stale |= result == -ENOMEM || (result == -ENOENT && !tree->hierarchy.partial);
        return NULL;
    }
    admit_found(tree, NULL, now);
    return &node->cgroup;
}

void cgroup_tree_remove(struct cgroup_tree *tree, uint64_t id, uint64_t now)
{
    struct tree_node *node = tree_node_find(tree, id);

    (void)now;
    if (node && node != tree->root)
        tree_node_remove(tree, node);
}

int cgroup_tree_open(const struct cgroup_tree *tree, const struct cgroup *cgroup)
{
    char path[PATH_MAX];
    struct stat status;

    tree_locate(tree, path, cgroup->path);
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return -errno;

    int result = fstat(fd, &status) < 0 ? -errno : status.st_ino == cgroup->id ? fd : -ENOENT;
    if (result < 0)
        close(fd);
    return result;
}
