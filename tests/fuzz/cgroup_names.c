/* Three lines: a path, another path, and a pattern, which is also taken as a pod's name. */
#include <assert.h>
#include <stdint.h>
#include <string.h>

#include "cgroups/tree_node.h"
#include "cgroups/workload.h"

#define SAFE "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@-"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct tree_node *descend(struct tree_node *parent, const char *component)
{
    size_t size = strlen(parent->path) + strlen(component) + 2;
    struct tree_node *node = calloc(1, sizeof *node + size);

    stpcpy(stpcpy(stpcpy(node->path, parent->path), "/"), component);
    node->cgroup.parent = &parent->cgroup;
    node->form = path_kind_of(node->path, &parent->form);
    if (node->form.kind) {
        assert(node->form.key_start + node->form.key_length <= strlen(component));
        struct container_query query = path_query(node->path, &node->form);
        assert(query.kind != KIND_POD || *query.pod_uid);
        for (; parent; parent = tree_node_parent(parent))
            assert(parent->form.kind != node->form.kind);
    }
    return node;
}

static struct tree_node *make_path(char *text)
{
    struct tree_node *node = calloc(1, sizeof *node + 1);

    for (char *component; (component = strsep(&text, "/"));)
        if (*component)
            node = descend(node, component);
    return node;
}

static void free_path(struct tree_node *node)
{
    if (tree_node_parent(node))
        free_path(tree_node_parent(node));
    free(node);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = strndup((const char *)data, size < PATH_MAX ? size : PATH_MAX);
    char *rest = text, names[2][SERIES_NAME_SIZE];
    struct patterns patterns = {.sparing = true};
    struct tree_node *nodes[2];
    struct error error;

    for (int i = 0; i < 2; i++) {
        nodes[i] = make_path(strsep(&rest, "\n"));
        name_from_path(names[i], nodes[i]->path, 0);
        assert(names[i][0] && !names[i][strspn(names[i], SAFE)]);
    }
    /* Hashes can be equal, but then another seed sets the names apart. */
    if (strcmp(names[0], names[1]) == 0 && strcmp(nodes[0]->path, nodes[1]->path) != 0)
        name_from_path(names[1], nodes[1]->path, 1);
    assert(!strcmp(names[0], names[1]) == !strcmp(nodes[0]->path, nodes[1]->path));
    if (rest && *rest)
        assert(workload_length(rest) > 0 && workload_length(rest) <= strlen(rest));
    if (rest && patterns_add(&patterns, "Cgroup", rest, &silent_log, &error) == 0) {
        bool selected = patterns_match_path(&patterns, nodes[0]);

        /* What a pattern selects, it also ignores. */
        patterns.sparing = false;
        assert(patterns_match_path(&patterns, nodes[0]) >= selected);
        struct identity *identity = identity_new(&(struct identity){.path = nodes[0]->path});
        patterns_match_identity(&patterns, identity);
        free(identity);
    }
    patterns_clear(&patterns);
    free_path(nodes[0]);
    free_path(nodes[1]);
    return 0;
}
