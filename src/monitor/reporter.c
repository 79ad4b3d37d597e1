#include "monitor/reporter.h"

#include <math.h>
#include <sys/param.h>
#include <utlist.h>

#include "base/array.h"
#include "base/clock.h"
#include "frames/culprits.h"

/* The share of an interval below which a culprit is not sent. */
#define LEAST_SENT 0.02

/* How a plan group fared in the series that is being reported. */
struct group_state {
    uint64_t enabled, running;
    bool lost;
    bool absent; /* it does not exist on this socket */
};

struct reporter {
    const struct ledger *ledger;
    const struct plan *plan;
    struct cpuset cpus; /* those that have been counted at any time */

    struct report_interval interval;
    struct group_state *groups;
    double *counts, *values; /* what metrics take and give */

    struct culprit_list culprits;

    struct report report; /* that is being made */
    size_t row_room, sample_room, rows_before, samples_before;
};

void reporter_free(struct reporter *reporter)
{
    if (!reporter)
        return;
    free(reporter->groups);
    free(reporter->counts);
    free(reporter->values);
    free(reporter->culprits.items);
    free(reporter);
}
DEFINE_AUTO(struct reporter, reporter_free)

struct reporter *reporter_new(const struct ledger *ledger)
{
    const struct plan *plan = ledger->plan;
    AUTO(reporter_free) struct reporter *reporter = calloc(1, sizeof *reporter);
    size_t metrics = 0;

    if (!reporter)
        return NULL;
    for (int scope = 0; scope < SCOPE_COUNT; scope++)
        metrics = MAX(metrics, plan->metrics[scope].count);
    reporter->ledger = ledger;
    reporter->plan = plan;
    reporter->groups = calloc(plan->group_count + 1, sizeof *reporter->groups);
    reporter->counts = calloc(plan->counter_count + 1, sizeof *reporter->counts);
    reporter->values = calloc(2 * metrics + 1, sizeof *reporter->values);
    if (!reporter->groups || !reporter->counts || !reporter->values)
        return NULL;
    return TAKE(reporter);
}

/* Starts a row with room for `most` samples. */
static struct report_row *add_row(struct reporter *reporter, struct identity *identity, size_t most)
{
    struct report *report = &reporter->report;

    if (ARRAY_RESERVE(report->rows, reporter->row_room,
                      MAX(report->row_count + 1, reporter->rows_before)) ||
        ARRAY_RESERVE(report->samples, reporter->sample_room,
                      MAX(report->sample_count, reporter->samples_before) + most))
        return NULL;
    identity_hold(identity);
    report->rows[report->row_count] =
        (struct report_row){.identity = identity,
                            .instance = identity ? identity->name : "",
                            .title = identity ? identity->title : "health",
                            .first = report->sample_count};
    return &report->rows[report->row_count++];
}

static void add_sample(struct reporter *reporter, struct sample sample)
{
    reporter->report.samples[reporter->report.sample_count++] = sample;
}

/* Adds counts to the state of its row's groups, and to the counts for metrics. */
static void load(struct reporter *reporter, const struct plan_row *row, const struct series *series,
                 struct scaled_counts counts, bool first)
{
    double *inputs = reporter->counts + row->first_counter;
    uint64_t unread = row->read_times ? counts.raw[row->read_times + 1] : 0;

    for (unsigned i = 0; i < row->group_count; i++) {
        const struct plan_group *group = &row->groups[i];
        struct group_state *state = &reporter->groups[group->index];

        if (first)
            *state = (struct group_state){0};
        state->lost |= series->lost[i] || reporter->ledger->losses[group->index].for_all;
        state->absent = first && group->uncore && !series->present[i];
        bool starved = false;
        if (group->times) {
            state->enabled += counts.raw[group->times];
            state->running += counts.raw[group->times + 1];
            starved = counts.raw[group->times] > 0 && counts.raw[group->times + 1] == 0;
        }
        if (unread && group_reads_device(group)) {
            uint64_t time = counts.raw[row->read_times];

            state->enabled = group->times ? state->enabled : time;
            state->running =
                scaling_multiply(group->times ? state->running : time, time - unread, time);
        }
        GROUP_FOR_EACH_SLOT (slot, group)
            inputs[slot] = (first ? 0 : inputs[slot]) +
                           (state->lost || starved ? NAN : (double)counts.growth[slot]);
    }
}

static const struct group_state *state_of(const struct reporter *reporter, unsigned counter)
{
    return &reporter->groups[reporter->plan->counters[counter].group];
}

/* `share` is the part of the interval that an output was counted. */
static void add_time_counted(struct reporter *reporter, const char *name, bool *multiplexed,
                             double share)
{
    *multiplexed |= share < 1;
    if (*multiplexed)
        add_sample(reporter,
                   (struct sample){.name = name, .kind = SAMPLE_RUNNING, .gauge = 100 * share});
}

static void add_count(struct reporter *reporter, const struct plan_row *row,
                      const struct plan_counts *outputs, size_t index, struct series *series,
                      struct scaled_counts counts)
{
    const struct plan_count *output = &outputs->items[index];
    enum sample_kind whole =
        outputs == &reporter->plan->socket_counts ? SAMPLE_UNCORE_COUNT : SAMPLE_COUNT;
    struct sample sample = {.name = output->name, .kind = output->title ? whole : SAMPLE_CPU_COUNT};
    const uint64_t *start = &series->start[output->part * row->counter_count];
    uint64_t enabled = 0, running = 0;
    bool lost = false, absent = true;

    for (size_t i = 0; i < output->counters.count; i++) {
        const struct group_state *state = state_of(reporter, output->counters.items[i]);
        unsigned slot = output->counters.items[i] - row->first_counter;

        lost |= state->lost;
        absent &= state->absent;
        enabled += state->enabled;
        running += state->running;
        sample.total += counts.total[slot];
        sample.growth += counts.growth[slot];
        sample.start += start[slot];
    }
    /* A removed cgroup has no later value that would hold what is withheld now. */
    bool withheld = lost && series->members > 0;
    bool is_unused = output->is_sparse && !sample.total;
    sample.starts = series->fresh || series->start_owed[index];
    series->start_owed[index] = (absent || withheld || is_unused) && sample.starts;
    if (absent || withheld || is_unused)
        return;
    /* One that has just begun to grow was still 0 as this interval began. */
    uint64_t since =
        output->is_sparse ? MAX(series->since, reporter->interval.start) : series->since;
    uint64_t *start_time = &reporter->report.rows[reporter->report.row_count - 1].start_time;
    if (sample.starts && since < reporter->interval.end)
        *start_time = MIN(*start_time ?: UINT64_MAX, since + reporter->interval.wall_offset);
    if (output->scale != 1)
        sample_scale(&sample, output->scale);
    sample.total &= TOTAL_MASK;
    sample.start &= TOTAL_MASK;
    add_sample(reporter, sample);
    add_time_counted(reporter, output->name, &series->multiplexed[index],
                     running < enabled ? (double)running / (double)enabled : 1);
}

static double least_share(const struct reporter *reporter, const struct plan_counters *inputs)
{
    double least = 1;

    for (size_t i = 0; i < inputs->count; i++) {
        const struct group_state *state = state_of(reporter, inputs->items[i]);

        if (state->running < state->enabled)
            least = MIN(least, (double)state->running / (double)state->enabled);
    }
    return least;
}

static bool relates_clock_to_pmu(const struct plan *plan, const struct plan_counters *inputs)
{
    bool clock = false, pmu = false;

    for (size_t i = 0; i < inputs->count; i++) {
        const struct plan_counter *counter = &plan->counters[inputs->items[i]];

        clock |= counter_is_clock(counter);
        pmu |= counter_reads_device(counter) && group_is_on_core(&plan->groups[counter->group]);
    }
    return clock && pmu;
}

/* Where the host's cycles include idle's, a metric such as ghz needs a clock that does too. */
static void evaluate_with_idle(struct reporter *reporter, uint64_t length)
{
    const struct plan_metrics *metrics = &reporter->plan->metrics[SCOPE_ROOT];
    double *with_idle = reporter->values + metrics->count;

    for (unsigned slot = 0; slot < reporter->plan->core.counter_count; slot++)
        if (counter_is_clock(&reporter->plan->counters[slot]) && !isnan(reporter->counts[slot]))
            reporter->counts[slot] = (double)length * cpuset_count(reporter->interval.cpus);
    plan_evaluate(metrics, reporter->counts, (double)length / SECOND, with_idle);
    for (size_t i = 0; i < metrics->count; i++)
        if (relates_clock_to_pmu(reporter->plan, &metrics->items[i].inputs))
            reporter->values[i] = with_idle[i];
}

static void add_metrics(struct reporter *reporter, enum plan_scope scope,
                        const struct series *series, bool *multiplexed)
{
    const struct plan_metrics *metrics = &reporter->plan->metrics[scope];
    enum sample_kind kind = scope == SCOPE_SOCKET ? SAMPLE_UNCORE_METRIC : SAMPLE_METRIC;
    uint64_t length = MAX(reporter->interval.end, series->read_at) -
                      MAX(reporter->interval.start, series->read_before);
    bool partial = false;

    if (metrics->count == 0 || reporter->interval.end == reporter->interval.start || length == 0)
        return;
    for (size_t i = 0; i < reporter->plan->group_count; i++)
        partial |= reporter->groups[i].running < reporter->groups[i].enabled;
    plan_evaluate(metrics, reporter->counts, (double)length / SECOND, reporter->values);
    if (scope == SCOPE_ROOT && !reporter->ledger->engine->leaves_out_idle)
        evaluate_with_idle(reporter, length);

    for (size_t i = 0; i < metrics->count; i++) {
        const struct plan_metric *metric = &metrics->items[i];

        if (isfinite(reporter->values[i]))
            add_sample(
                reporter,
                (struct sample){.name = metric->name, .kind = kind, .gauge = reporter->values[i]});
        add_time_counted(reporter, metric->name, &multiplexed[i],
                         partial ? least_share(reporter, &metric->inputs) : 1);
    }
}

/* Sums the sockets, for the host's metrics. */
static void load_host_uncore(struct reporter *reporter)
{
    const struct ledger *ledger = reporter->ledger;
    const struct series_shape *shape = &ledger->socket_shape;
    const struct series *series;

    DL_FOREACH (ledger->sockets, series)
        load(reporter, shape->row, series, series_counts(shape, series, 0),
             series == ledger->sockets);
    if (!ledger->sockets || !reporter->interval.has_all_sockets)
        for (unsigned slot = 0; slot < shape->row->counter_count; slot++)
            reporter->counts[shape->row->first_counter + slot] = NAN;
}

/* A socket has nothing to say of a metric whose events all live elsewhere. */
static void blank_absent(struct reporter *reporter)
{
    const struct plan_metrics *metrics = &reporter->plan->metrics[SCOPE_SOCKET];

    for (size_t i = 0; i < metrics->count; i++) {
        const struct plan_counters *inputs = &metrics->items[i].inputs;
        bool absent = true;

        for (size_t j = 0; j < inputs->count; j++)
            absent &= state_of(reporter, inputs->items[j])->absent;
        for (size_t j = 0; absent && j < inputs->count; j++)
            reporter->counts[inputs->items[j]] = NAN;
    }
}

/* Adds a row for a series, and loads its whole counts. */
static int begin_series(struct reporter *reporter, const struct series_shape *shape,
                        const struct series *series)
{
    if (!add_row(reporter, series->identity,
                 2 * shape->outputs + BLAME_KIND_COUNT * (size_t)reporter->ledger->culprits))
        return -ENOMEM;
    load(reporter, shape->row, series, series_counts(shape, series, 0), true);
    return 0;
}

static void end_series(struct report *report)
{
    struct report_row *row = &report->rows[report->row_count - 1];

    row->count = report->sample_count - row->first;
    if (row->count == 0)
        identity_let_go((struct identity *)report->rows[--report->row_count].identity);
}

/* Adds the outputs from `next` on, which are of single CPUs. */
static void add_cpu_counts(struct reporter *reporter, struct series *series, size_t next)
{
    const struct series_shape *shape = &reporter->ledger->cgroup_shape;
    const struct plan_counts *outputs = &reporter->plan->cgroup_counts;

    for (size_t loaded = 0; next < outputs->count; next++) {
        size_t part = outputs->items[next].part;

        if (!cpuset_has(&reporter->cpus, (int)part - 1))
            continue;
        struct scaled_counts counts = series_counts(shape, series, part);
        if (part != loaded)
            load(reporter, shape->row, series, counts, true);
        loaded = part;
        add_count(reporter, shape->row, outputs, next, series, counts);
    }
}

static bool has_culprit(const struct report *report, size_t first, const char *name)
{
    while (first < report->sample_count && strcmp(report->samples[first].name, name) != 0)
        first++;
    return first < report->sample_count;
}

static void add_culprits(struct reporter *reporter, const struct frame_node *victim,
                         enum blame_kind kind)
{
    const struct ledger *ledger = reporter->ledger;
    struct culprit_list *list = &reporter->culprits;
    double length = (double)(reporter->interval.end - reporter->interval.start);
    size_t first = reporter->report.sample_count;

    if (ledger->slots[blame_table[kind].others] < 0 ||
        (double)victim->total[blame_table[kind].others] < LEAST_SENT * length ||
        culprits_find(list, victim, kind, CULPRITS_OF_SERIES) < 0)
        return;
    for (size_t i = 0; i < MIN(list->count, ledger->culprits); i++) {
        struct identity *identity = list->items[i].node->who.identity;
        double share = (double)list->items[i].time / length;

        if (share < LEAST_SENT || has_culprit(&reporter->report, first, identity->name))
            continue;
        identity_hold(identity);
        add_sample(reporter, (struct sample){.name = identity->name,
                                             .kind = SAMPLE_CULPRIT + kind,
                                             .gauge = share,
                                             .culprit = identity});
    }
}

static int add_cgroup(struct reporter *reporter, struct series *series)
{
    const struct series_shape *shape = &reporter->ledger->cgroup_shape;
    const struct plan_counts *outputs = &reporter->plan->cgroup_counts;
    struct scaled_counts counts = series_counts(shape, series, 0);
    size_t next = 0;

    if (!series_is_due(series, reporter->interval.end))
        return 0;
    if (begin_series(reporter, shape, series) < 0)
        return -ENOMEM;
    for (; next < outputs->count && outputs->items[next].part == 0; next++)
        add_count(reporter, shape->row, outputs, next, series, counts);
    if (series->is_root)
        load_host_uncore(reporter);
    add_metrics(reporter, series->is_root ? SCOPE_ROOT : SCOPE_CGROUP, series,
                &series->multiplexed[outputs->count]);
    for (int kind = 0; series->node && kind < BLAME_KIND_COUNT; kind++)
        add_culprits(reporter, series->node, kind);
    add_cpu_counts(reporter, series, next);
    end_series(&reporter->report);
    return 0;
}

static int add_socket(struct reporter *reporter, struct series *series)
{
    const struct series_shape *shape = &reporter->ledger->socket_shape;
    const struct plan_counts *outputs = &reporter->plan->socket_counts;
    struct scaled_counts counts = series_counts(shape, series, 0);

    if (begin_series(reporter, shape, series) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < outputs->count; i++)
        add_count(reporter, shape->row, outputs, i, series, counts);
    blank_absent(reporter);
    add_metrics(reporter, SCOPE_SOCKET, series, &series->multiplexed[outputs->count]);
    end_series(&reporter->report);
    return 0;
}

/* Points the series that may have culprits at their nodes, or back at nothing. */
static void link_nodes(const struct reporter *reporter, const struct frame *frame, bool links)
{
    for (size_t i = 0; frame && reporter->ledger->culprits && i < frame->node_count; i++) {
        const struct frame_node *node = frame->nodes[i];
        struct series *series =
            node->who.is_sent && node->member_count
                ? series_index_find(&reporter->ledger->index, node->who.identity->name)
                : NULL;

        if (series)
            series->node = links ? node : NULL;
    }
}

static int add_rows(struct reporter *reporter, size_t health_samples)
{
    const struct ledger *ledger = reporter->ledger;
    struct series *series;

    DL_FOREACH (ledger->index.active, series)
        if (add_cgroup(reporter, series) < 0)
            return -ENOMEM;
    DL_FOREACH (ledger->sockets, series)
        if (add_socket(reporter, series) < 0)
            return -ENOMEM;
    return add_row(reporter, NULL, health_samples) ? 0 : -ENOMEM;
}

int reporter_make(struct reporter *reporter, struct report_interval interval, size_t health_samples,
                  struct report *report)
{
    reporter->interval = interval;
    reporter->report = (struct report){.time = interval.end + interval.wall_offset,
                                       .seconds = (double)(interval.end - interval.start) / SECOND};
    reporter->row_room = reporter->sample_room = 0;
    CPUSET_FOR_EACH (cpu, interval.cpus)
        cpuset_add(&reporter->cpus, cpu);

    link_nodes(reporter, interval.frame, interval.end > interval.start);
    int result = add_rows(reporter, health_samples);
    link_nodes(reporter, interval.frame, false);
    reporter->rows_before = reporter->report.row_count;
    reporter->samples_before = reporter->report.sample_count;
    if (result < 0)
        report_clear(&reporter->report);
    *report = reporter->report;
    return result;
}
