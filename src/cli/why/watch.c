#include "cli/why/watch.h"

#include <string.h>

#include "cgroups/tree.h"

/* With more cgroups than this in the sum, the rest of the interval is one frame, whose size has a
 * limit. */
#define MOST_SAMPLED 16384

int why_watch_open(struct why_watch *watch, const struct options *options,
                   struct monitor_request request, const struct log *log, struct error *error)
{
    watch->lists_all = request.lists_all;
    if (monitor_open(&watch->monitor, options, request, log, error) < 0)
        return error_result(error);
    watch->reader = facts_reader_new(options_root(options),
                                     cgroup_tree_mount(monitor_status(watch->monitor).tree));
    return watch->reader ? 0 : error_oom(error);
}

static void drop_sum(struct why_watch *watch)
{
    verdicts_clear(&watch->host);
    frame_free(TAKE(watch->sum));
    free((void *)TAKE(watch->rows));
    free((void *)TAKE(watch->nodes));
    watch->report = NULL;
}

void why_watch_close(struct why_watch *watch)
{
    drop_sum(watch);
    frame_free(TAKE(watch->last));
    facts_reader_free(TAKE(watch->reader));
    monitor_free(TAKE(watch->monitor));
}

static int add_last(struct why_watch *watch)
{
    if (watch->report)
        drop_sum(watch);
    watch->sum = watch->sum ?: frame_new();
    if (!watch->sum || frame_add(watch->sum, watch->last) < 0 || frame_seal(watch->sum) < 0)
        return -ENOMEM;
    return watch->lists_all
               ? judge_host(&watch->host, watch->sum, facts_reader_source(watch->reader), true)
               : 0;
}

int why_watch_sample(struct why_watch *watch, struct error *error)
{
    if (!watch->report && watch->sum && HASH_COUNT(watch->sum->by_id) > MOST_SAMPLED)
        return 0;
    if (monitor_sample(watch->monitor, &watch->last, error) < 0)
        return error_result(error);
    return add_last(watch) < 0 ? error_oom(error) : 0;
}

static int compare_rows(const void *left, const void *right)
{
    return strcmp((*(const struct report_row *const *)left)->instance,
                  (*(const struct report_row *const *)right)->instance);
}

static int pair_rows(struct why_watch *watch)
{
    const struct report *report = watch->report;
    size_t size = sizeof(struct report_row *);
    AUTO_FREE const struct report_row **sorted = calloc(report->row_count, size);

    watch->rows = calloc(watch->sum->node_count + 1, size);
    watch->nodes = calloc(report->row_count, size);
    if (!sorted || !watch->rows || !watch->nodes)
        return -ENOMEM;
    for (size_t i = 0; i < report->row_count; i++)
        sorted[i] = &report->rows[i];
    qsort((void *)sorted, report->row_count, size, compare_rows);
    for (size_t i = 0; i < watch->sum->node_count; i++) {
        const struct frame_node *node = watch->sum->nodes[i];
        const struct report_row *key = &(struct report_row){.instance = node->who.identity->name};
        const struct report_row **row =
            bsearch(&key, sorted, report->row_count, size, compare_rows);

        if (row && node->who.is_sent) {
            watch->rows[i] = *row;
            watch->nodes[*row - report->rows] = node;
        }
    }
    return 0;
}

static void add_gap(struct why_watch *watch, const char *what, const char *reason)
{
    watch->gaps[watch->gap_count++] = (struct frame_gap_words){what, reason};
}

static void list_unseen(struct why_watch *watch)
{
    static const struct {
        enum hook_number number;
        const char *what;
    } parts[] = {
        {NUMBER_STALL_TIME, "stalls"},       {NUMBER_RECLAIM_TIME, "reclaim"},
        {NUMBER_IRQ_TIME, "interrupts"},     {NUMBER_STEAL_TIME, "steal"},
        {NUMBER_DISK_TIME, "disk requests"}, {NUMBER_DISK_OTHERS, "disk neighbours"},
    };
    uint64_t left = 0;

    for (size_t i = 0; i < ARRAY_COUNT(parts); i++)
        left |= NUMBER_BIT(parts[i].number) & ~watch->sum->measured;
    *watch->unseen = '\0';
    for (size_t i = 0; i < ARRAY_COUNT(parts); i++) {
        if (!(left & NUMBER_BIT(parts[i].number)))
            continue;
        left &= ~NUMBER_BIT(parts[i].number);
        text_append(watch->unseen, sizeof watch->unseen, "%s%s",
                    !*watch->unseen ? ""
                    : left          ? ", "
                                    : " and ",
                    parts[i].what);
    }
}

static void find_gaps(struct why_watch *watch)
{
    struct monitor_status status = monitor_status(watch->monitor);
    bool is_direct = strcmp(status.engine, "direct") == 0;
    uint64_t measured = watch->sum->measured;

    watch->gap_count = 0;
    if (!(measured & NUMBER_BIT(NUMBER_WAIT_TIME)))
        add_gap(watch, "waiting and its causes",
                status.fallback
                    ?: is_direct ? "only the bpf engine sees waits, and this is the direct engine"
                                 : "this kernel lacks CONFIG_SCHED_INFO");
    else if (!(measured & NUMBER_BIT(NUMBER_WAIT_OTHERS)))
        add_gap(watch, "the causes of waiting", "this kernel lacks CONFIG_FAIR_GROUP_SCHED");
    list_unseen(watch);
    if (*watch->unseen)
        add_gap(watch, watch->unseen,
                is_direct ? "only the bpf engine sees them" : "this kernel does not show them");
    for (int gap = 0; gap < GAP_COUNT; gap++)
        if (watch->sum->gaps >> gap & 1)
            watch->gaps[watch->gap_count++] = frame_gaps[gap];
}

int why_watch_read(struct why_watch *watch, struct error *error)
{
    if (monitor_read(watch->monitor, &watch->last, error) < 0)
        return error_result(error);
    if (add_last(watch) < 0)
        return error_oom(error);
    watch->report = &watch->last->report;
    find_gaps(watch);
    return pair_rows(watch) < 0 ? error_oom(error) : 0;
}

int why_watch_judge(const struct why_watch *watch, struct verdict *verdict,
                    const struct frame_node *node, bool own_only)
{
    return judge_node(verdict, watch->sum, node, own_only, facts_reader_source(watch->reader));
}

static bool is_counted(const struct plan *plan, const char *event)
{
    for (size_t i = 0; i < plan->cgroup_counts.count; i++)
        if (strcmp(plan->cgroup_counts.items[i].name, event) == 0)
            return true;
    return false;
}

void why_watch_add_hardware_gap(struct why_watch *watch, const char *reason)
{
    struct monitor_status status = monitor_status(watch->monitor);

    if (!machine_has_core_pmu(status.machine))
        add_gap(watch, "IPC and cache misses", "this machine has no hardware counters (PMU)");
    else if (!is_counted(status.plan, "cycles") || !is_counted(status.plan, "instructions"))
        add_gap(watch, "IPC and cache misses", reason);
    else if (!is_counted(status.plan, "cache-misses"))
        add_gap(watch, "cache misses", reason);
}
