/* Books the counters' growth to series: it sums cgroups into their ancestors, pods and
 * namespaces. It is the counters' sink; accounts.h makes it the tree's listener. */
#pragma once

#include "counters/engine.h"
#include "monitor/framer.h"
#include "monitor/series_index.h"

/* How a plan group has fared in this interval. */
struct group_losses {
    bool for_all, for_some;
    bool told; /* the log has had the cause of a loss, ever */
};

struct ledger {
    const struct plan *plan;
    const struct log *log;
    struct engine *engine; /* set once the counters are open */
    struct series_shape cgroup_shape, socket_shape;
    struct series_index index;
    struct series *touched; /* on the CPU that is being read */
    struct series *sockets; /* a list */
    struct account *accounts;
    uint64_t interval_start;
    uint64_t generation;         /* grows when an account opens or closes */
    struct group_losses *losses; /* for each plan group */
    unsigned loss_count;
    int slots[NUMBER_COUNT]; /* each number's in the core row, or -1 */
    uint64_t mark;           /* for blame.c */
    unsigned culprits;       /* the most that are sent for one victim */
    struct framer framer;
    struct error refusal; /* why a cgroup was last refused */
};

/* `ledger` starts as zeros. Returns 0 or -ENOMEM. */
int ledger_init(struct ledger *ledger, const struct plan *plan, const struct machine *machine,
                const struct options *options, const struct log *log);
void ledger_clear(struct ledger *ledger);

struct growth_sink ledger_sink(struct ledger *ledger);

/* A series' raw growth on the CPU that is being read, for adding to. */
static inline uint64_t *ledger_row(struct ledger *ledger, struct series *series)
{
    if (!series->touched) {
        memset(series->row, 0, ledger->plan->core.width * sizeof *series->row);
        series->touched = true;
        series->next_touched = ledger->touched;
        ledger->touched = series;
    }
    return series->row;
}

/* Makes `now` the moment at which all counting began. */
void ledger_restart(struct ledger *ledger, uint64_t now);

/* Completes the interval's numbers. */
void ledger_fill(struct ledger *ledger);

/* Starts the next interval, once the report has been made. */
void ledger_reset(struct ledger *ledger, uint64_t now);
