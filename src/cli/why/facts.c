#include "cli/why/facts.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/nearest.h"
#include "cli/output/hierarchy.h"

/* What it takes to stand out; docs/why.md states these. */
#define LEAST_WAIT_SHARE 0.1 /* of the time that it wanted a CPU */
#define LEAST_WAIT 0.01      /* seconds per second */
#define MANY_MAJOR_FAULTS 20 /* per second */
#define MANY_FAULTS 10000    /* per second, and per second on a CPU */
#define LEAST_BUSY 0.05      /* CPUs, below which the hardware's ratios say little */
#define LOW_IPC 0.5
#define HIGH_CACHE_MPKI 10

const char *const why_events[WHY_COUNTS] = {
    [WHY_RAN] = "run-time",
    [WHY_WAITED] = "wait-time",
    [WHY_THROTTLED] = "wait-throttled",
    [WHY_SELF] = "wait-self",
    [WHY_OTHERS] = "wait-others",
    [WHY_IDLE] = "wait-idle",
    [WHY_CAUSED] = "wait-caused",
    [WHY_WAITS] = "waits",
    [WHY_OVER_1MS] = "waits-over-1ms",
    [WHY_OVER_10MS] = "waits-over-10ms",
    [WHY_OVER_100MS] = "waits-over-100ms",
    [WHY_FAULTS] = "page-faults",
    [WHY_MAJOR_FAULTS] = "major-faults",
    [WHY_CYCLES] = "cycles",
    [WHY_INSTRUCTIONS] = "instructions",
    [WHY_CACHE_MISSES] = "cache-misses",
};

struct why_facts why_facts_of(const struct report *report, const struct report_row *row)
{
    struct why_facts facts = {.identity = row->identity, .seconds = report->seconds};
    const struct sample *samples = report->samples + row->first;

    for (int count = 0; count < WHY_COUNTS; count++)
        facts.counts[count] = NAN;
    for (const struct sample *sample = samples; sample < samples + row->count; sample++) {
        if (sample->kind == SAMPLE_CULPRIT && facts.culprit_count++ == 0)
            facts.culprits = sample;
        for (int count = 0; sample->kind == SAMPLE_COUNT && count < WHY_COUNTS; count++)
            if (strcmp(sample->name, why_events[count]) == 0)
                facts.counts[count] = (double)sample->growth;
    }
    return facts;
}

double why_wait_percent(const struct why_facts *facts)
{
    return 100 * facts->counts[WHY_WAITED] / (facts->counts[WHY_WAITED] + facts->counts[WHY_RAN]);
}

double why_ipc(const struct why_facts *facts)
{
    return facts->counts[WHY_INSTRUCTIONS] / facts->counts[WHY_CYCLES];
}

double why_cache_mpki(const struct why_facts *facts)
{
    return 1000 * facts->counts[WHY_CACHE_MISSES] / facts->counts[WHY_INSTRUCTIONS];
}

double why_culprit_time(const struct why_facts *facts, size_t index)
{
    return facts->culprits[index].gauge * facts->seconds * SECOND;
}

/* Waking an idle CPU takes time on the calmest host, above all in a virtual machine. */
static double held_up(const struct why_facts *facts)
{
    return facts->counts[WHY_WAITED] -
           (isnan(facts->counts[WHY_IDLE]) ? 0 : facts->counts[WHY_IDLE]);
}

static double held_up_share(const struct why_facts *facts)
{
    return held_up(facts) / (facts->counts[WHY_WAITED] + facts->counts[WHY_RAN]);
}

unsigned why_findings(const struct why_facts *facts)
{
    const double *counts = facts->counts;
    double seconds = facts->seconds, ran = counts[WHY_RAN] / SECOND;
    bool busy = ran >= LEAST_BUSY * seconds && counts[WHY_INSTRUCTIONS] > 0;
    const bool found[FINDING_COUNT] = {
        [FINDING_WAITING] = held_up(facts) >= LEAST_WAIT * seconds * SECOND &&
                            held_up_share(facts) >= LEAST_WAIT_SHARE,
        [FINDING_MAJOR_FAULTS] = counts[WHY_MAJOR_FAULTS] >= MANY_MAJOR_FAULTS * seconds,
        [FINDING_FAULTS] = counts[WHY_FAULTS] >= MANY_FAULTS * (ran > seconds ? ran : seconds),
        [FINDING_LOW_IPC] = busy && why_ipc(facts) < LOW_IPC,
        [FINDING_CACHE_MISSES] = busy && why_cache_mpki(facts) >= HIGH_CACHE_MPKI,
    };
    unsigned findings = 0;

    for (int finding = 0; finding < FINDING_COUNT; finding++)
        findings |= (unsigned)found[finding] << finding;
    return findings;
}

/* Greater is worse. A share puts a victim before the hog that holds it up. */
static double severity(const struct why_facts *facts, enum why_finding finding)
{
    const double measures[FINDING_COUNT] = {
        [FINDING_WAITING] = held_up_share(facts),
        [FINDING_MAJOR_FAULTS] = facts->counts[WHY_MAJOR_FAULTS],
        [FINDING_FAULTS] = facts->counts[WHY_FAULTS],
        [FINDING_LOW_IPC] = -why_ipc(facts),
        [FINDING_CACHE_MISSES] = why_cache_mpki(facts),
    };

    return measures[finding];
}

static int compare_facts(const void *left, const void *right)
{
    const struct why_facts *a = left, *b = right;
    int first = __builtin_ctz(why_findings(a)), second = __builtin_ctz(why_findings(b));
    double one = severity(a, (enum why_finding)first), other = severity(b, (enum why_finding)first);

    return (first - second)
               ?: (one < other) - (one > other) ?: strcmp(a->identity->name, b->identity->name);
}

static int add(struct why_list *list, const struct why_facts *facts)
{
    struct why_facts *added = ARRAY_APPEND(list->items, list->count);

    if (!added)
        return -ENOMEM;
    *added = *facts;
    return 0;
}

static bool is_inside_leaf(const struct hierarchy_node *node)
{
    while ((node = node->parent))
        if (node->leaf)
            return true;
    return false;
}

/* For each row, what it has counted and no row below it has. NULL when out of memory. */
static struct why_facts *own_facts(const struct report *report, const struct hierarchy_node *nodes)
{
    struct why_facts *own = calloc(report->row_count + 1, sizeof *own);

    for (size_t i = 0; own && i < report->row_count; i++)
        own[i] = why_facts_of(report, &report->rows[i]);
    for (size_t i = 0; own && i < report->row_count; i++) {
        const struct hierarchy_node *parent = nodes[i].parent;
        struct why_facts whole = why_facts_of(report, &report->rows[i]);

        for (int count = 0; parent && !parent->leaf && count < WHY_COUNTS; count++)
            own[parent - nodes].counts[count] -= whole.counts[count];
    }
    return own;
}

/* A parent repeats its children's troubles, so it is listed only for those of its own tasks, and
 * after the leaves. */
int why_list_worst(struct why_list *list, const struct report *report)
{
    AUTO_FREE struct hierarchy_node *nodes = hierarchy_make(report);
    AUTO_FREE struct why_facts *own = nodes ? own_facts(report, nodes) : NULL;

    if (!own)
        return -ENOMEM;
    for (int leaves = 1; leaves >= 0; leaves--) {
        size_t first = list->count;

        for (size_t i = 0; i < report->row_count; i++) {
            struct why_facts facts = why_facts_of(report, &report->rows[i]);

            if (nodes[i].leaf == leaves && facts.identity && !identity_is_sum(facts.identity) &&
                !is_inside_leaf(&nodes[i]) && (why_findings(&own[i]) & why_findings(&facts)) &&
                add(list, &facts) < 0)
                return -ENOMEM;
        }
        if (list->count > first)
            qsort(list->items + first, list->count - first, sizeof *list->items, compare_facts);
    }
    return 0;
}

/* The ways to read a name. The first that fits any cgroup counts. */
enum name_reading {
    READ_EXACTLY,
    READ_AS_GLOB,
    READ_AS_LAST_PART,
    READINGS,
};

static bool is_called(const struct identity *identity, const char *name, enum name_reading reading)
{
    const char *texts[] = {identity->title, identity->name, identity->path ?: identity->title};

    for (size_t i = 0; i < ARRAY_COUNT(texts); i++) {
        for (const char *text = texts[i]; text;) {
            if (!strcmp(name, text) ||
                (reading != READ_EXACTLY && !fnmatch(name, text, FNM_PATHNAME)))
                return true;
            const char *slash = reading == READ_AS_LAST_PART ? strchr(text, '/') : NULL;
            text = slash ? slash + 1 : NULL;
        }
    }
    return false;
}

static bool is_listed(const struct why_list *list, const struct identity *identity)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].identity == identity)
            return true;
    return false;
}

static int refuse_name(const struct report *report, const char *name, struct error *error)
{
    struct nearest nearest = {.wanted = name};

    for (size_t i = 0; i < report->row_count; i++)
        if (report->rows[i].identity)
            nearest_offer(&nearest, report->rows[i].title);
    return error_set(error, ENOENT, "no cgroup that is watched is called \"%.300s\"%s", name,
                     *nearest_hint(&nearest) ? nearest.hint
                                             : "; \"collectd-perf top\" shows their names");
}

int why_list_named(struct why_list *list, const struct report *report, const char *name,
                   struct error *error)
{
    bool found = false;

    for (enum name_reading reading = 0; *name && !found && reading < READINGS; reading++) {
        for (const struct report_row *row = report->rows; row < report->rows + report->row_count;
             row++) {
            if (!row->identity || !is_called(row->identity, name, reading))
                continue;
            found = true;

            struct why_facts facts = why_facts_of(report, row);
            if (!is_listed(list, row->identity) && add(list, &facts) < 0)
                return error_oom(error);
        }
    }
    return found ? 0 : refuse_name(report, name, error);
}
