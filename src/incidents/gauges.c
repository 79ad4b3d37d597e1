#include "incidents/gauges.h"

#include <string.h>

#include "base/clock.h"
#include "base/hash.h"

struct gauge {
    struct incident_key key;
    struct identity *identity;
    double lost, value;
    UT_hash_handle hh;
};

static void gauge_free(struct gauge *gauge)
{
    identity_let_go(gauge->identity);
    free(gauge);
}

static int add(struct gauges *gauges, struct identity *identity, const struct cause *cause)
{
    struct incident_key key = incident_key(identity, cause->kind);
    struct gauge *gauge;

    HASH_FIND(hh, gauges->table, &key, sizeof key, gauge);
    if (!gauge) {
        if (!(gauge = malloc(sizeof *gauge)))
            return -ENOMEM;
        *gauge = (struct gauge){key, .identity = identity};
        identity_hold(identity);
        HASH_ADD(hh, gauges->table, key, sizeof key, gauge);
        if (!gauge->hh.tbl) {
            gauge_free(gauge);
            return -ENOMEM;
        }
    }
    gauge->lost += cause->seconds;
    return 0;
}

/* A pod's incident is its workload's even if that has no other series, and never an ancestor's: the
 * alerts rest on that, to page once. */
static int add_to_holders(struct gauges *gauges, const struct frame_node *victim,
                          const struct cause *cause)
{
    const struct frame_node *holder, *pod = incident_pod(victim);

    FRAME_FOR_EACH_HOLDER (holder, victim)
        if (holder->who.is_sent || holder == pod)
            break;

    int result = holder && holder->who.is_sent ? add(gauges, holder->who.identity, cause) : 0;
    if (result < 0 || !pod)
        return result;

    struct identity *workload = incident_workload(pod);
    result = workload ? add(gauges, workload, cause) : -ENOMEM;
    identity_let_go(workload);
    return result;
}

int gauges_add(struct gauges *gauges, const struct frame *frame, const struct verdicts *verdicts)
{
    gauges->seconds += (double)(frame->end - frame->start) / SECOND;
    for (size_t v = 0; v < verdicts->count; v++)
        for (size_t i = 0; i < verdicts->items[v].standing_count; i++)
            if (verdicts->items[v].causes[i].is_incident &&
                add_to_holders(gauges, verdicts->items[v].node, &verdicts->items[v].causes[i]) < 0)
                return -ENOMEM;
    return 0;
}

int gauges_report(struct gauges *gauges, struct report *report)
{
    size_t count = HASH_COUNT(gauges->table);
    struct gauge *gauge, *next;

    if (count && (!(report->rows = calloc(count, sizeof *report->rows)) ||
                  !(report->samples = calloc(count, sizeof *report->samples))))
        return -ENOMEM;
    HASH_ITER (hh, gauges->table, gauge, next) {
        struct identity *identity = gauge->identity;

        gauge->value = gauges->seconds ? gauge->lost / gauges->seconds : gauge->value;
        gauge->lost = 0;
        identity_hold(identity);
        report->rows[report->row_count++] = (struct report_row){
            identity->name, identity->title, 0, report->sample_count, 1, identity};
        report->samples[report->sample_count++] = (struct sample){
            cause_table[gauge->key.kind].name, SAMPLE_INCIDENT, .gauge = gauge->value};
        if (gauge->value == 0) {
            HASH_DEL(gauges->table, gauge);
            gauge_free(gauge);
        }
    }
    gauges->seconds = 0;
    return 0;
}

void gauges_clear(struct gauges *gauges)
{
    HASH_RELEASE(gauges->table, gauge_free);
}
