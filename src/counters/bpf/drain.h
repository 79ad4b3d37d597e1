/* Empties the banks that the hook has left, into the sink. */
#pragma once

#include "counters/bpf/details.h"
#include "counters/bpf/rows.h"
#include "counters/bpf/stacks.h"
#include "counters/idle.h"

struct drain {
    const struct engine_env *env;
    const struct hook *hook;
    struct row_table *rows;
    struct idle_times *idle;
    bool leaves_out_idle;           /* of the core PMU's counts, as of the clocks */
    struct device_rate *host_rates; /* for each reader of a device */
    uint64_t *overflow;             /* room for one */
    uint64_t waited, unexplained;   /* in all, for the health */
    struct detail_names names;
    struct stack_cache stacks;
};

void drain_cpu(struct drain *drain, int cpu, unsigned bank);
void drain_spill(struct drain *drain);

/* While a CPU writes that bank, one of its entries can be split over two calls. */
void drain_overflows(struct drain *drain, unsigned bank);
