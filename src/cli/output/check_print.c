#include "cli/output/check_print.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "cli/output/paragraph.h"
#include "cli/output/print.h"
#include "machine/facts.h"

#define LABEL_WIDTH 10
#define SHOWN_CGROUPS 10
#define SHOWN_METRICS 30

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static void describe_machine(FILE *out, const struct check_result *found)
{
    const struct machine *machine = found->machine;
    struct cpuset used = machine->online;
    int online = cpuset_count(&used);
    struct cpu_id id;

    facts_cpu_id(&id, machine, cpuset_next(&used, 0));
    cpuset_intersect(&used, &found->options->cpus);
    fprintf(out, "%s, ", *id.text ? id.text : "an unknown CPU");
    if (cpuset_count(&used) < online)
        fprintf(out, "%d of ", cpuset_count(&used));
    fprintf(out, "%d CPU%s, %s hardware counters", online, plural((size_t)online),
            machine_has_core_pmu(machine) ? "with" : "no");
    if (!machine->live)
        fputs("; a mock, so nothing was opened and the shares of time are estimates", out);
}

static void describe_engine(FILE *out, const struct check_result *found)
{
    enum engine_choice choice = found->options->engine;

    if (!found->monitor) {
        fputs(choice == ENGINE_AUTO  ? "bpf if the kernel loads it, else direct"
              : choice == ENGINE_BPF ? "bpf, as configured"
                                     : "direct, as configured",
              out);
        return;
    }
    struct monitor_status status = monitor_status(found->monitor);
    fprintf(out, "%s, with %zu counter%s open, ", status.engine, status.descriptors,
            plural(status.descriptors));
    if (status.fallback)
        fprintf(out, "as %s", status.fallback);
    else
        fputs(choice == ENGINE_AUTO ? "as it is the cheaper one" : "as configured", out);
}

static void describe_cgroups(FILE *out, const struct check_result *found)
{
    if (!found->tree) {
        fputs("none on this mock", out);
        return;
    }
    const struct cgroup_mount *mount = cgroup_tree_mount(found->tree);
    struct cgroup_census census = cgroup_tree_census(found->tree);
    if (found->report) {
        census.named = MIN(census.named, (unsigned)report_health(found->report, "cgroups"));
        census.skipped = (unsigned)report_health(found->report, "cgroups_skipped");
    }
    fprintf(out, "%u with series", census.named);
    if (census.unnamed)
        fprintf(out, ", %u pod%s or container%s without a name", census.unnamed,
                plural(census.unnamed), plural(census.unnamed));
    if (census.waiting)
        fprintf(out, ", %u more waiting for MinAge or a name", census.waiting);
    if (census.skipped)
        fprintf(out, ", %u more skipped", census.skipped);
    fprintf(out, ", from cgroup v%d at %s", mount->version, mount->path);
}

static void describe_share(FILE *out, const struct plan *plan, bool uncore)
{
    const struct plan_counts *all = uncore ? &plan->socket_counts : &plan->cgroup_counts;
    size_t counts = 0, metrics = plan->metrics[uncore ? SCOPE_SOCKET : SCOPE_CGROUP].count;

    for (size_t i = 0; i < all->count; i++)
        counts += all->items[i].title != NULL;
    if (!uncore || counts || metrics)
        fprintf(out, "%s%zu count%s and %zu metric%s for each %s", uncore ? "; " : "", counts,
                plural(counts), metrics, plural(metrics), uncore ? "socket" : "cgroup");
}

static void describe_series(FILE *out, const struct check_result *found)
{
    if (found->report)
        fprintf(out, "%zu now, the plugin's health included: ", found->report->sample_count);
    describe_share(out, found->plan, false);
    describe_share(out, found->plan, true);
    if (found->options->per_cpu)
        fputs("; each count also for each CPU or box", out);
}

static bool is_in_scope(const struct plan_metrics *metrics, const char *name)
{
    for (size_t i = 0; i < metrics->count; i++)
        if (strcmp(metrics->items[i].name, name) == 0)
            return true;
    return false;
}

static void describe_metrics(FILE *out, const struct check_result *found)
{
    static const char *const remarks[SCOPE_COUNT] = {"", " (root alone)", " (by socket)"};
    const struct plan_metrics *scopes = found->plan->metrics;
    size_t count = 0;

    for (int scope = 0; scope < SCOPE_COUNT; scope++)
        for (size_t i = 0; i < scopes[scope].count; i++) {
            const char *name = scopes[scope].items[i].name;

            if (scope == SCOPE_ROOT && is_in_scope(&scopes[SCOPE_CGROUP], name))
                continue;
            if (count++ < SHOWN_METRICS || found->all)
                fprintf(out, "%s%s%s", count > 1 ? ", " : "", name, remarks[scope]);
        }
    if (count > SHOWN_METRICS && !found->all)
        fprintf(out, " and %zu more (--all lists them)", count - SHOWN_METRICS);
}

static void describe_turns(FILE *out, const struct check_result *found)
{
    double least = 100;

    for (size_t i = 0; i < found->plan->group_count; i++)
        least = MIN(least, found->running[i]);
    if (least < 99.5)
        fputs("the groups under 100 % take turns on the counters, so their counts are scaled "
              "estimates; for exact ones, ask for fewer events or metrics",
              out);
}

static void describe_cost(FILE *out, const struct check_result *found)
{
    struct engine_costs costs =
        found->monitor ? monitor_status(found->monitor).costs : (struct engine_costs){0};
    double budget = found->options->max_overhead;

    if (costs.per_switch == 0)
        return;
    fprintf(out, "%.0f ns for a context switch, on average", costs.per_switch);
    if (costs.per_read > 0)
        fprintf(out,
                "; %.0f ns to read the hardware counters, so above about %.0f switches between "
                "cgroups a second on one CPU their counts are estimates (MaxOverhead %g)",
                costs.per_read, budget / 100 * SECOND / costs.per_read, budget);
}

static void describe_topdown(FILE *out, const struct check_result *found)
{
    bool bpf = found->report ? report_health(found->report, "bpf") > 0
                             : found->options->engine != ENGINE_DIRECT;

    if (found->has_topdown && bpf)
        fputs("Intel's topdown-* events are costly to read from BPF, which slows each switch "
              "between cgroups; on a host that switches often, select fewer cgroups or leave the "
              "top-down metrics out",
              out);
}

static void describe_writers(FILE *out, const struct check_result *found)
{
    for (size_t i = 0; i < found->writers.count; i++)
        fprintf(out, "%s%s", i ? ", " : "", found->writers.items[i]);
    if (found->writers.count)
        fputs("; other plugins' settings and servers are not checked", out);
    else if (found->has_conf)
        fputs("not checked, as this is only a part of collectd's configuration", out);
}

/* A fact with nothing to say takes no line. */
static int print_facts(const struct check_result *found)
{
    static const struct {
        const char *label;
        void (*describe)(FILE *out, const struct check_result *found);
    } facts[] = {
        {"Machine", describe_machine}, {"Engine", describe_engine},
        {"Cgroups", describe_cgroups}, {"Series", describe_series},
        {"Metrics", describe_metrics}, {"Accuracy", describe_turns},
        {"Cost", describe_cost},       {"Top-down", describe_topdown},
        {"Writers", describe_writers},
    };
    struct paragraph paragraph;

    for (size_t i = 0; i < ARRAY_COUNT(facts); i++) {
        if (!paragraph_open(&paragraph))
            return -ENOMEM;
        facts[i].describe(paragraph.stream, found);
        if (paragraph_print(&paragraph, facts[i].label, LABEL_WIDTH) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* The boxes of an uncore PMU all count the same, and share a line. */
static bool are_siblings(const struct plan_group *a, const struct plan_group *b)
{
    if (!a->uncore || !b->uncore || a->count != b->count)
        return false;
    for (unsigned i = 0; i < a->count; i++)
        if (strcmp(a->counters[i].name, b->counters[i].name) != 0)
            return false;
    return true;
}

/* How many groups the line of this one stands for; 0 if it is on an earlier line. */
static size_t count_boxes(const struct plan *plan, size_t index)
{
    size_t boxes = 1;

    for (size_t i = 0; i < plan->group_count; i++) {
        if (i == index || !are_siblings(&plan->groups[i], &plan->groups[index]))
            continue;
        if (i < index)
            return 0;
        boxes++;
    }
    return boxes;
}

static void name_site(char *text, size_t size, const struct plan *plan, size_t index)
{
    const struct plan_group *group = &plan->groups[index];
    const char *name = group->pmu                     ? group->pmu->name
                       : group->source == SOURCE_PERF ? "software"
                                                      : "scheduler";
    size_t boxes = count_boxes(plan, index), length = strlen(name);

    while (length && isdigit((unsigned char)name[length - 1]))
        length--;
    if (boxes > 1)
        snprintf(text, size, "%.*s* (%zu)", (int)length, name, boxes);
    else
        snprintf(text, size, "%s", name);
    text_make_plain(text);
}

static int print_groups(const struct check_result *found)
{
    const struct plan *plan = found->plan;
    char site[96], label[128];
    int width = (int)strlen("PMU");
    struct paragraph paragraph;

    for (size_t i = 0; i < plan->group_count; i++) {
        name_site(site, sizeof site, plan, i);
        width = (int)strlen(site) > width ? (int)strlen(site) : width;
    }
    printf("\n%s%-*s  COUNTED  GROUP OF EVENTS%s\n", output_style(stdout, STYLE_BOLD), width, "PMU",
           output_style(stdout, STYLE_PLAIN));
    for (size_t i = 0; i < plan->group_count; i++) {
        const struct plan_group *group = &plan->groups[i];

        if (!count_boxes(plan, i))
            continue;
        if (!paragraph_open(&paragraph))
            return -ENOMEM;
        for (unsigned k = 0; k < group->count; k++)
            fprintf(paragraph.stream, "%s%s", k ? ", " : "", group->counters[k].name);
        name_site(site, sizeof site, plan, i);
        int indent =
            snprintf(label, sizeof label, "%-*s  %5.0f %%  ", width, site, found->running[i]);
        if (paragraph_print(&paragraph, label, indent) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int print_cgroups(const struct check_result *found)
{
    static const struct table_column columns[] = {{"CGROUP", 0}, {"NAME IN SERIES", 0}};
    AUTO(scols_unref_table) struct libscols_table *table = table_new(columns, ARRAY_COUNT(columns));
    size_t count = HASH_COUNT(found->names), index = 0;
    size_t shown = found->all || count <= SHOWN_CGROUPS + 1 ? count : SHOWN_CGROUPS;

    if (!table)
        return -ENOMEM;
    if (!shown)
        return 0;
    for (const struct check_name *name = found->names; name; name = name->hh.next) {
        char series[SERIES_NAME_SIZE + 32];

        /* Evenly spread, as neighbours are much alike. */
        if (index++ != scols_table_get_nlines(table) * count / shown)
            continue;
        snprintf(series, sizeof series, "%s%s", name->identity->name,
                 name->waiting ? " (no series yet)" : "");
        if (table_add(table, STYLE_PLAIN, (const char *[]){name->identity->title, series}) < 0)
            return -ENOMEM;
    }
    putchar('\n');
    scols_print_table(table);
    if (shown < count)
        printf("and %zu more (--all lists them)\n", count - shown);
    return 0;
}

int check_print(const struct check_result *found)
{
    return print_facts(found) ?: print_groups(found) ?: print_cgroups(found);
}
