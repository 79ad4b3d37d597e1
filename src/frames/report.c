#include "frames/report.h"

#include <stdlib.h>
#include <string.h>

const struct sample_type sample_types[SAMPLE_KIND_COUNT] = {
    [SAMPLE_COUNT] = {"perf", "perf"},
    [SAMPLE_CPU_COUNT] = {"perf_cpu", "perf"},
    [SAMPLE_UNCORE_COUNT] = {"perf_uncore", "perf"},
    [SAMPLE_METRIC] = {"perf_metric", "gauge"},
    [SAMPLE_UNCORE_METRIC] = {"perf_uncore_metric", "gauge"},
    [SAMPLE_RUNNING] = {"perf_running", "percent"},
    [SAMPLE_CULPRIT] = {"perf_culprit", "gauge"},
    [SAMPLE_DISK_CULPRIT] = {"perf_disk_culprit", "gauge"},
    [SAMPLE_INCIDENT] = {"perf_incident", "gauge"},
    [SAMPLE_HEALTH] = {"perf_health", "gauge"},
};

int sample_type_missing(enum sample_kind kind, struct error *error)
{
    return error_set(error, EINVAL,
                     "collectd cannot store values of the type \"%s\", as no TypesDB has its stock "
                     "definition: add TypesDB \"/usr/share/collectd/types.db\"",
                     sample_types[kind].type);
}

/* Rounds down, so that parts never exceed their sum, but not for the error in a scale like 0.3. */
static uint64_t scaled(uint64_t count, double scale)
{
    long double product = (long double)count * scale + 0x1p-12L;

    return product < 0x1p127L ? (uint64_t)(unsigned __int128)product : 0;
}

void sample_scale(struct sample *sample, double scale)
{
    uint64_t before = scaled(sample->total - sample->growth, scale);

    sample->total = scaled(sample->total, scale);
    sample->growth = sample->total - before;
    sample->start = scaled(sample->start, scale);
}

void report_clear(struct report *report)
{
    for (size_t i = 0; i < report->row_count; i++)
        identity_let_go((struct identity *)report->rows[i].identity);
    for (size_t i = 0; i < report->sample_count; i++)
        if (sample_is_culprit(report->samples[i].kind))
            identity_let_go((struct identity *)report->samples[i].culprit);
    free(report->rows);
    free(report->samples);
    *report = (struct report){0};
}

double report_health(const struct report *report, const char *name)
{
    const struct report_row *row = &report->rows[report->row_count - 1];

    for (size_t i = row->first; i < row->first + row->count; i++)
        if (strcmp(report->samples[i].name, name) == 0)
            return report->samples[i].gauge;
    return 0;
}
