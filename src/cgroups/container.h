/* Finds what a container, pod or virtual machine is called. */
#pragma once

#include "cgroups/roster.h"
#include "cgroups/tree_node.h"

struct identity {
    char parts[NAME_MAX_PARTS][NAME_MAX + 1];
    size_t count; /* 0 if it goes by its path after all */
    bool by_id;   /* no name was found */
    bool sandbox; /* it only holds a pod's namespaces */
};

static inline void identity_reset(struct identity *identity)
{
    identity->count = 0;
    identity->by_id = identity->sandbox = false;
}

/* For a node that has a kind. Gives -EAGAIN while its name may yet appear. */
int container_identify(struct identity *identity, struct roster *roster,
                       const struct tree_node *node, uint64_t now);
