/* Finds what a container, pod or virtual machine is called. */
#pragma once

#include <string.h>

#include "cgroups/identity.h"
#include "cgroups/runtime_files.h"

#define CONTAINER_ID_LENGTH 64
#define UUID_LENGTH 36
#define SHORTEST_MADE_UID 32 /* of a pod, where Kubernetes has chosen it */
#define QUERY_MAX_MEMBERS 4

/* All that is known of a cgroup that has a kind. It needs no tree, so any thread can answer it. */
struct container_query {
    const char *path;
    enum kind kind;
    const struct path_rule *rule;
    unsigned user;              /* in whose slice it is; 0 for root, and outside any such slice */
    char key[NAME_MAX + 1];     /* the part of its last component that identifies it */
    char pod_uid[NAME_MAX + 1]; /* of a pod or its container, else "" */
    bool nested;                /* such a one inside another container */
    /* The ids of a pod's first containers, whose files name the pod too. */
    char members[QUERY_MAX_MEMBERS][CONTAINER_ID_LENGTH + 1];
    size_t member_count;
};

struct container_answer {
    struct identity *identity; /* owned; NULL if it goes by its path after all */
    bool final;                /* otherwise it is what to go by if no name appears */
    bool minor; /* a sandbox, another cluster's pod, or an id that no runtime knows */
};

/* In the name of a slice, where a dash would mean a level, a UID has '_' for each. */
static inline void pod_uid_normalise(char *uid)
{
    while ((uid = strchr(uid, '_')))
        *uid = '-';
}

/* Reading files can take for ever; where `files` has no root, only the path is used.
 * Returns 0, or -ENOMEM if memory or descriptors ran out. */
int container_identify(struct container_answer *answer, struct runtime_files *files,
                       const struct container_query *query);
