#include "monitor/report.h"

const struct sample_type sample_types[SAMPLE_KIND_COUNT] = {
    [SAMPLE_COUNT] = {"perf", "perf"},
    [SAMPLE_CPU_COUNT] = {"perf_cpu", "perf"},
    [SAMPLE_UNCORE_COUNT] = {"perf_uncore", "perf"},
    [SAMPLE_METRIC] = {"perf_metric", "gauge"},
    [SAMPLE_UNCORE_METRIC] = {"perf_uncore_metric", "gauge"},
    [SAMPLE_RUNNING] = {"perf_running", "percent"},
    [SAMPLE_HEALTH] = {"perf_health", "gauge"},
};
