#include "cli/output/hierarchy.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"

struct known_path {
    const char *path;
    struct hierarchy_node *node;
};

static int compare_paths(const void *left, const void *right)
{
    return strcmp(((const struct known_path *)left)->path,
                  ((const struct known_path *)right)->path);
}

static struct hierarchy_node *find_parent(const struct known_path *paths, size_t count,
                                          const char *path)
{
    char above[PATH_MAX];

    snprintf(above, sizeof above, "%s", path);
    for (char *slash; strcmp(above, "/") != 0 && (slash = strrchr(above, '/'));) {
        slash[slash == above] = '\0';

        const struct known_path *found =
            bsearch(&(struct known_path){above, NULL}, paths, count, sizeof *paths, compare_paths);
        if (found)
            return found->node;
    }
    return NULL;
}

/* What an operator starts and stops as a whole. */
static bool is_unit(const struct hierarchy_node *node)
{
    const struct identity *identity = node->row->identity;

    return identity->container || text_ends_with(identity->path, ".service");
}

/* Takes parents before their children. */
static void mark_leaves(struct hierarchy_node *nodes, const struct known_path *paths, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct hierarchy_node *node = paths[i].node;

        node->leaf = true;
        node->depth = node->parent ? node->parent->depth + 1 : 0;
        for (const struct hierarchy_node *above = node->parent; above; above = above->parent)
            nodes[above - nodes].leaf &= is_unit(above) && !is_unit(node);
    }
    for (size_t i = 0; i < count; i++)
        for (const struct hierarchy_node *above = paths[i].node->parent; above;
             above = above->parent)
            paths[i].node->leaf &= !above->leaf;
}

struct hierarchy_node *hierarchy_make(const struct report *report)
{
    AUTO_FREE struct hierarchy_node *nodes = calloc(report->row_count + 1, sizeof *nodes);
    AUTO_FREE struct known_path *paths = calloc(report->row_count + 1, sizeof *paths);
    size_t count = 0;

    if (!nodes || !paths)
        return NULL;
    for (size_t i = 0; i < report->row_count; i++) {
        const struct identity *identity = report->rows[i].identity;

        nodes[i].row = &report->rows[i];
        if (identity && identity->path && !identity_is_sum(identity))
            paths[count++] = (struct known_path){identity->path, &nodes[i]};
    }
    qsort(paths, count, sizeof *paths, compare_paths);
    for (size_t i = 0; i < count; i++)
        paths[i].node->parent = find_parent(paths, count, paths[i].path);
    mark_leaves(nodes, paths, count);
    return TAKE(nodes);
}
