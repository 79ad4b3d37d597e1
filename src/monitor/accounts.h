/* Which series each counted cgroup adds to. This is the ledger as the tree's listener. */
#pragma once

#include "monitor/ledger.h"

#define ACCOUNT_SUMS IDENTITY_SUMS

/* A cgroup that is being counted. */
struct account {
    struct cgroup *cgroup; /* NULL once it is dropped */
    struct tracked *tracked;
    struct series *series; /* nameless and its own until the cgroup is named; NULL for an extra */
    /* Shared with others, narrowest first. NULL where there is none. */
    struct series *sums[ACCOUNT_SUMS];
    /* Both as of `generation`. */
    struct account *above; /* its nearest counted ancestor */
    struct account *pod;   /* that it adds to from outside, or NULL */
    uint64_t generation;
    unsigned holders; /* the tree, the engine, and the accounts whose pod it is */
    /* For frames. */
    struct frame_who who;
    struct frame_node *node; /* in the frame of that serial */
    uint64_t frame_serial;
    struct account *prev, *next;
};

struct cgroup_listener accounts_listener(struct ledger *ledger);

/* Brings `above` and `pod` up to date. */
void account_relate(struct ledger *ledger, struct account *account);

void account_free(struct account *account);

/* Frees it once its last holder has let go. Takes NULL. */
void account_let_go(struct ledger *ledger, struct account *account);
