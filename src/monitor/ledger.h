/* Books the counters' growth to series: it sums cgroups into their ancestors, and keeps a name's
 * totals for a while after its cgroup is gone. It is the tree's listener and the counters' sink. */
#pragma once

#include "counters/counters.h"
#include "monitor/series.h"

struct ledger {
    struct counters *counters;
    struct series_shape cgroup_shape, socket_shape;
    struct series *series;  /* a list of those that count; named ones in the order of naming */
    struct series *dormant; /* a list of those whose name may come back, the oldest first */
    struct series *by_name; /* a hash table of both */
    struct series *touched; /* on the CPU that is being read */
    struct series **sockets;
    size_t socket_limit;
    struct account *accounts;
    uint64_t generation; /* grows when an account opens or closes */
    bool *lost;          /* for each plan group: for everybody, in this interval */
    bool *failed;        /* for each plan group: for anybody, in this interval */
    unsigned losses;
    struct error refusal; /* why a cgroup was last refused */
};

/* `ledger` starts as zeros. The counters' layouts must exist. Returns 0 or -ENOMEM. */
int ledger_init(struct ledger *ledger, struct counters *counters);

/* Once the counters are open. Returns 0 or -ENOMEM. */
int ledger_add_sockets(struct ledger *ledger);
void ledger_clear(struct ledger *ledger);

struct cgroup_listener ledger_listener(struct ledger *ledger);
struct sink ledger_sink(struct ledger *ledger);

/* Makes `now` the moment at which all counting began. */
void ledger_restart(struct ledger *ledger, uint64_t now);

/* Completes the interval's numbers. */
void ledger_fill(struct ledger *ledger);

/* Whether a series is part of the report of the interval that ended at `now`. */
static inline bool series_is_due(const struct series *series, uint64_t now)
{
    return series->name && series->since <= now;
}

/* Starts the next interval, once the report has been made. */
void ledger_reset(struct ledger *ledger, uint64_t now);

/* Frees the series that have been dormant for ten minutes. No report may point at them. */
void ledger_expire(struct ledger *ledger, uint64_t now);
