#include "cgroups/tree_node.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <utlist.h>

#include "cgroups/admit.h"
#include "cgroups/watch.h"

struct tree_node *tree_node_find(const struct cgroup_tree *tree, uint64_t id)
{
    struct tree_node *node;

    HASH_FIND(hh, tree->nodes, &id, sizeof id, node);
    return node;
}

static int refuse_deep(struct cgroup_tree *tree, struct tree_node *parent)
{
    if (!tree->warned.deep)
        log_warning(tree->log,
                    "cgroups with paths of over %d bytes count only in their ancestors, as under "
                    "%.200s",
                    PATH_MAX, parent ? parent->path : "/");
    tree->warned.deep = true;
    if (parent)
        tree_node_set_unlisted(tree, parent, true);
    return -ENAMETOOLONG;
}

static struct tree_node **kin_of(struct cgroup_tree *tree, const struct tree_node *node)
{
    return node->form.kind == KIND_POD ? &tree->pods : node->form.stray ? &tree->strays : NULL;
}

/* A pod and its stray containers can be found in any order. */
static void join_kin(struct cgroup_tree *tree, struct tree_node *node)
{
    bool is_pod = node->form.kind == KIND_POD;

    DL_APPEND2(*kin_of(tree, node), node, prev_kin, next_kin);
    for (struct tree_node *other = is_pod ? tree->strays : tree->pods; other;
         other = other->next_kin) {
        struct tree_node *pod = is_pod ? node : other, *stray = is_pod ? other : node;

        if (path_is_of_pod(stray->path, pod->path))
            stray->cgroup.pod = &pod->cgroup;
    }
}

static void leave_kin(struct cgroup_tree *tree, struct tree_node *node)
{
    DL_DELETE2(*kin_of(tree, node), node, prev_kin, next_kin);
    for (struct tree_node *stray = node->form.stray ? NULL : tree->strays; stray;
         stray = stray->next_kin)
        if (stray->cgroup.pod == &node->cgroup)
            stray->cgroup.pod = NULL;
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
        node->form = path_kind_of(path, &parent->form);
        DL_APPEND2(parent->children, node, prev_sibling, next_sibling);
    }
    if (kin_of(tree, node) && tree->options->container_names)
        join_kin(tree, node);
    DL_APPEND(tree->queues[CGROUP_FOUND], node);
    tree->lengths[CGROUP_FOUND]++;
    *out = node;
    return 0;
}

void tree_node_remove(struct cgroup_tree *tree, struct tree_node *node, uint64_t now)
{
    struct tree_node *child, *next;

    DL_FOREACH_SAFE2 (node->children, child, next, next_sibling)
        tree_node_remove(tree, child, now);
    watch_remove(tree, node);
    tree_node_set_unlisted(tree, node, false);
    if (node->prev_kin)
        leave_kin(tree, node);
    DL_DELETE2(tree_node_parent(node)->children, node, prev_sibling, next_sibling);
    HASH_DEL(tree->nodes, node);
    admit_remove(tree, node, now);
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
