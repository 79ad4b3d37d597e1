/* Who a series is. Its name, its title and the sums that it is part of all derive from that. */
#pragma once

#include "cgroups/name.h"

/* A field that does not apply is NULL. */
struct identity {          /* NOLINT(clang-analyzer-optin.performance.Padding) */
    enum kind kind;        /* KIND_NONE if it goes by its path */
    const char *path;      /* any bytes; of a container, the first cgroup that had its name */
    const char *user;      /* the owner of a rootless container */
    const char *namespace; /* in Kubernetes */
    const char *workload;  /* wherever there is a namespace, but for its sum */
    const char *pod;
    const char *container; /* or virtual machine */
    bool by_id;            /* no name was found, so `pod` or `container` is the start of an id */

    unsigned holders;  /* beside its maker */
    unsigned seed;     /* of the hashes in `name` */
    const char *title; /* for people, as plain text: "/a/b.service", "docker/web" */
    char name[SERIES_NAME_SIZE];
};

/* Copies the fields, and derives the name and title unless there is a title. The result is one
 * block, or NULL when out of memory. */
struct identity *identity_new(const struct identity *fields);

/* The last to let go frees it, on any thread; one that was never held can go to free(). Both calls
 * take NULL. */
void identity_hold(struct identity *identity);
void identity_let_go(struct identity *identity);

/* A pod's work is also in its workload's sum and in its namespace's. */
#define IDENTITY_SUMS 2

/* Whether it is part of sums; it then gives the fields of the `index`th, narrowest first. */
bool identity_sum(const struct identity *identity, size_t index, struct identity *sum);

static inline bool identity_is_sum(const struct identity *identity)
{
    return identity->kind == KIND_WORKLOAD || identity->kind == KIND_NAMESPACE;
}

bool identity_equals(const struct identity *a, const struct identity *b);

/* Gives it another name, for when its own belongs to another identity. */
void identity_rehash(struct identity *identity);
