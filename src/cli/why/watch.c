#include "cli/why/watch.h"

#include <string.h>
#include <sys/param.h>

/* Far more than are shown, so that the heaviest are exact on a crowded host. */
#define CULPRITS_COUNTED 20

static char document[] =
    "{'events': ['run-time', 'wait-time', 'wait-throttled', 'wait-self', 'wait-others',"
    "  'wait-idle', 'wait-caused', 'waits', 'waits-over-1ms', 'waits-over-10ms',"
    "  'waits-over-100ms', ['page-faults', 'major-faults'], ['cycles', 'instructions'],"
    "  'cache-misses']}";

static bool is_counted(const struct plan *plan, enum why_count count)
{
    for (size_t i = 0; i < plan->cgroup_counts.count; i++)
        if (strcmp(plan->cgroup_counts.items[i].name, why_events[count]) == 0)
            return true;
    return false;
}

static void add_gap(struct why_watch *watch, const char *what, const char *reason)
{
    watch->gaps[watch->gap_count++] = (struct why_gap){what, reason};
}

static void find_gaps(struct why_watch *watch)
{
    struct monitor_status status = monitor_status(watch->monitor);
    bool is_direct = strcmp(status.engine, "direct") == 0;

    watch->sees_waits = is_counted(status.plan, WHY_WAITED);
    if (!watch->sees_waits)
        add_gap(watch, "waiting and its causes",
                status.fallback
                    ?: is_direct ? "only the bpf engine sees waits, and this is the direct engine"
                                 : "this kernel lacks CONFIG_SCHED_INFO");
    else if (!is_counted(status.plan, WHY_OTHERS))
        add_gap(watch, "the causes of waiting", "this kernel lacks CONFIG_FAIR_GROUP_SCHED");

    if (!machine_has_core_pmu(status.machine))
        add_gap(watch, "IPC and cache misses", "this machine has no hardware counters (PMU)");
    else if (!is_counted(status.plan, WHY_CYCLES))
        add_gap(watch, "IPC and cache misses", "the PMU does not count them; --verbose says why");
    else if (!is_counted(status.plan, WHY_CACHE_MISSES))
        add_gap(watch, "cache misses", "the PMU does not count them; --verbose says why");
}

int why_watch_open(struct why_watch *watch, const struct options *options, struct strings insisted,
                   const struct log *log, struct error *error)
{
    struct options *own = &watch->options;

    *watch = (struct why_watch){.options = *options};
    own->event_lists = own->metric_lists = own->metrics_files = (struct strings){0};
    own->config_file = NULL;
    own->config = document;
    own->per_cpu = false;
    own->min_age = 0;
    own->culprits = MAX(own->culprits, CULPRITS_COUNTED);

    struct monitor_request request = {.judges = true,
                                      .lists_all = true,
                                      .explains_gaps = true,
                                      .warns_of_unmatched = true,
                                      .insisted = insisted};
    if (monitor_open(&watch->monitor, own, request, log, error) < 0)
        return error_result(error);
    find_gaps(watch);
    return 0;
}

void why_watch_close(struct why_watch *watch)
{
    monitor_free(TAKE(watch->monitor));
}
