/* Builds frames from the accounts. What it lacks memory for costs a frame its numbers, and the
 * series nothing but their culprits. */
#pragma once

#include "cgroups/tree.h"
#include "frames/frame.h"

struct account;
struct ledger;

/* Starts as zeros. */
struct framer {
    bool is_on;             /* else frames have no nodes */
    struct frame *open;     /* NULL until something is added */
    struct frame *interval; /* the sum of the samples since the last report, if any */
    uint64_t serial;        /* of the open frame */
    bool failed;
};

void framer_clear(struct framer *framer);

/* Takes note of who an account's cgroup is. Returns 0 or -ENOMEM. */
int framer_identify(struct ledger *ledger, struct account *account, const struct cgroup *cgroup);

/* The account's node in the open frame, or NULL. */
struct frame_node *framer_node(struct ledger *ledger, struct account *account);

/* Seals the open frame and gives it away. `span` has the fields that come before the nodes. With
 * `lists_all`, idle cgroups are in it too. NULL when out of memory. */
struct frame *framer_take(struct ledger *ledger, const struct frame *span, bool lists_all);

/* Keeps a frame that does not end the interval, for the culprits of the series. */
void framer_keep(struct framer *framer, const struct frame *frame);

/* Gives the sum of those and `last`, or NULL. It is valid until framer_reset(). */
const struct frame *framer_interval(struct framer *framer, const struct frame *last);
void framer_reset(struct framer *framer);
