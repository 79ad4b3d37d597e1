#include "cli/why/findings.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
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
    [WHY_FAULTS] = "page-faults",
    [WHY_MAJOR_FAULTS] = "major-faults",
    [WHY_CYCLES] = "cycles",
    [WHY_INSTRUCTIONS] = "instructions",
    [WHY_CACHE_MISSES] = "cache-misses",
};

struct why_subject why_subject_of(const struct why_watch *watch, const struct frame_node *node,
                                  bool own_only)
{
    struct why_subject subject = {watch->sum, node, .own_only = own_only && node->who.has_children};
    const struct report_row *row = watch->rows[node->index];

    for (int count = 0; count < WHY_COUNTS; count++)
        subject.counts[count] = NAN;
    for (size_t i = 0; row && i < row->count; i++) {
        const struct sample *sample = &watch->report->samples[row->first + i];

        for (int count = 0; sample->kind == SAMPLE_COUNT && count < WHY_COUNTS; count++)
            if (strcmp(sample->name, why_events[count]) == 0)
                subject.counts[count] = (double)sample->growth;
    }
    return subject;
}

const uint64_t *why_numbers(const struct why_subject *subject)
{
    return subject->own_only ? subject->node->own : subject->node->total;
}

double why_seconds(const struct frame *frame)
{
    return (double)(frame->end - frame->start) / SECOND;
}

double why_unexplained(const uint64_t *numbers)
{
    return (double)numbers[NUMBER_WAIT_TIME] -
           (double)(numbers[NUMBER_WAIT_OTHERS] + numbers[NUMBER_WAIT_THROTTLED] +
                    numbers[NUMBER_WAIT_SELF] + numbers[NUMBER_WAIT_IDLE]);
}

double why_wait_percent(const struct why_subject *subject)
{
    const uint64_t *total = subject->node->total;

    if (!(subject->frame->measured & NUMBER_BIT(NUMBER_WAIT_TIME)))
        return NAN;
    return 100 * (double)total[NUMBER_WAIT_TIME] /
           (double)(total[NUMBER_WAIT_TIME] + total[NUMBER_RUN_TIME]);
}

double why_ipc(const struct why_subject *subject)
{
    return subject->counts[WHY_INSTRUCTIONS] / subject->counts[WHY_CYCLES];
}

double why_cache_mpki(const struct why_subject *subject)
{
    return 1000 * subject->counts[WHY_CACHE_MISSES] / subject->counts[WHY_INSTRUCTIONS];
}

unsigned why_findings(const struct why_subject *subject)
{
    const double *counts = subject->counts;
    const uint64_t *numbers = why_numbers(subject);
    double seconds = why_seconds(subject->frame), ran = (double)numbers[NUMBER_RUN_TIME] / SECOND;
    double waited = (double)numbers[NUMBER_WAIT_TIME] / SECOND;
    double long_wait = MAX(LEAST_WAIT * seconds, LEAST_WAIT_SHARE * (ran + waited));
    /* The start of any program has high rates for a moment, so less time counts as a second. */
    double span = MAX(seconds, 1);
    bool busy = ran >= LEAST_BUSY * span && counts[WHY_INSTRUCTIONS] > 0;
    const bool found[FINDING_COUNT] = {
        /* Waking an idle CPU takes time on the calmest host, above all in a virtual machine. */
        [FINDING_WAITING] = waited - (double)numbers[NUMBER_WAIT_IDLE] / SECOND >= long_wait,
        [FINDING_UNEXPLAINED] = why_unexplained(numbers) / SECOND >= 2 * long_wait,
        [FINDING_MAJOR_FAULTS] = counts[WHY_MAJOR_FAULTS] >= MANY_MAJOR_FAULTS * span,
        [FINDING_FAULTS] = counts[WHY_FAULTS] >= MANY_FAULTS * MAX(ran, span),
        [FINDING_LOW_IPC] = busy && why_ipc(subject) < LOW_IPC,
        [FINDING_CACHE_MISSES] = busy && why_cache_mpki(subject) >= HIGH_CACHE_MPKI,
    };
    unsigned findings = 0;

    for (int finding = 0; finding < FINDING_COUNT; finding++)
        findings |= (unsigned)found[finding] << finding;
    return findings;
}

/* Waiting whose causes are known is the judge's to rank. */
static unsigned reasons_to_list(const struct why_subject *subject)
{
    return why_findings(subject) & ~(1U << FINDING_WAITING);
}

/* Greater is worse. */
static double severity(const struct why_subject *subject, int finding)
{
    const double measures[FINDING_COUNT] = {
        [FINDING_UNEXPLAINED] = why_unexplained(why_numbers(subject)),
        [FINDING_MAJOR_FAULTS] = subject->counts[WHY_MAJOR_FAULTS],
        [FINDING_FAULTS] = subject->counts[WHY_FAULTS],
        [FINDING_LOW_IPC] = -why_ipc(subject),
        [FINDING_CACHE_MISSES] = why_cache_mpki(subject),
    };

    return measures[finding];
}

static int compare_subjects(const void *left, const void *right)
{
    const struct why_subject *a = left, *b = right;
    int first = __builtin_ctz(reasons_to_list(a)), second = __builtin_ctz(reasons_to_list(b));
    double one = severity(a, first), other = severity(b, second);

    return a->own_only - b->own_only
               ?: first - second
               ?: COMPARE(other, one)
               ?: strcmp(a->node->who.identity->name, b->node->who.identity->name);
}

int why_list_add(struct why_list *list, struct why_subject subject)
{
    struct why_subject *added = ARRAY_APPEND(list->items, list->count);

    if (!added)
        return -ENOMEM;
    *added = subject;
    return 0;
}

static bool is_inside_leaf(const struct hierarchy_node *node)
{
    while ((node = node->parent))
        if (node->leaf)
            return true;
    return false;
}

/* A parent repeats its children's counts, so it is listed only for what no row below it has. */
static int add_findings(struct why_list *list, const struct why_watch *watch, const bool *listed)
{
    size_t first = list->count, count = watch->report->row_count;
    AUTO_FREE struct hierarchy_node *rows = hierarchy_make(watch->report);
    AUTO_FREE struct why_subject *own = calloc(count, sizeof *own);

    if (!rows || !own)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++)
        if (watch->nodes[i])
            own[i] = why_subject_of(watch, watch->nodes[i], !rows[i].leaf);
    for (size_t i = 0; i < count; i++) {
        if (!watch->nodes[i] || !rows[i].parent || rows[i].parent->leaf)
            continue;
        struct why_subject whole = why_subject_of(watch, watch->nodes[i], false);
        for (int each = 0; each < WHY_COUNTS; each++)
            own[rows[i].parent - rows].counts[each] -= whole.counts[each];
    }
    for (size_t i = 0; i < count; i++) {
        const struct frame_node *node = watch->nodes[i];

        if (node && node->who.path && !listed[node->index] && !is_inside_leaf(&rows[i]) &&
            reasons_to_list(&own[i]) && why_list_add(list, own[i]) < 0)
            return -ENOMEM;
    }
    if (list->count > first)
        qsort(list->items + first, list->count - first, sizeof *list->items, compare_subjects);
    return 0;
}

static bool is_wanted(const struct frame_node *node)
{
    const struct frame_node *each;

    FRAME_FOR_EACH_HOLDER (each, node)
        if (each->who.is_selected && (each == node || each->parent || !each->who.path))
            return true;
    return false;
}

int why_list_worst(struct why_list *list, const struct why_watch *watch, bool selected_only)
{
    const struct verdicts *host = &watch->host;
    AUTO_FREE bool *listed = calloc(watch->sum->node_count + 1, sizeof *listed);
    int result = listed ? 0 : -ENOMEM;

    for (size_t i = 0; listed && i < host->count; i++)
        listed[host->items[i].node->index] = true;
    for (int yields = 0; yields <= 1; yields++) {
        for (size_t i = 0; i < host->count && result == 0; i++) {
            const struct verdict *verdict = &host->items[i];
            const struct frame_node *node = verdict->node;

            if ((verdict->causes->kind == CAUSE_LOW_WEIGHT) == yields &&
                (!selected_only || is_wanted(node)))
                result =
                    why_list_add(list, why_subject_of(watch, node, verdict->numbers == node->own));
        }
        result = result ?: yields ? 0 : add_findings(list, watch, listed);
    }
    return result;
}
