/* Times the planning and evaluation of metrics.
 *
 * usage: bench-metrics ROOT TABLES METRIC,...
 * Prints how many metrics a cgroup has, their operations, the nanoseconds that evaluating them
 * takes for one of 1,000 cgroups, and the nanoseconds of planning. */
#include <err.h>
#include <stdio.h>

#include "base/clock.h"
#include "metrics/program.h"
#include "plan/plan.h"

#define CGROUPS 1000
#define INTERVALS 20

static void complain(void *context, enum log_level level, const char *message)
{
    (void)context;
    if (level != LOG_LEVEL_INFO)
        warnx("%s", message);
}

static double time_evaluation(const struct plan *plan)
{
    const struct plan_metrics *metrics = &plan->metrics[SCOPE_CGROUP];
    size_t width = plan->counter_count;
    AUTO_FREE double *counts = calloc(CGROUPS * width + 1, sizeof *counts);
    AUTO_FREE double *values = calloc(metrics->count + 1, sizeof *values);

    if (!counts || !values)
        err(1, "calloc");
    for (size_t i = 0; i < CGROUPS * width; i++)
        counts[i] = (double)(1 + i * 2654435761U % 1000000007U);

    uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    for (size_t i = 0; i < (size_t)INTERVALS * CGROUPS; i++)
        plan_evaluate(metrics, counts + i % CGROUPS * width, 10, values);
    return (double)(clock_read(CLOCK_THREAD_CPUTIME_ID) - start) / INTERVALS / CGROUPS;
}

int main(int count, char **arguments)
{
    AUTO(machine_free) struct machine *machine = NULL;
    AUTO(plan_free) struct plan *plan = NULL;
    struct options options;
    struct error error;

    if (count != 4)
        errx(2, "usage: bench-metrics ROOT TABLES METRIC,...");
    options_init(&options);
    options.event_tables = arguments[2];
    options.metric_lists = (struct strings){&arguments[3], 1};

    uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    if (machine_load(&machine, arguments[1], &error) < 0 ||
        plan_make(&plan, machine, &options, NULL, &(struct log){complain, NULL}, &error) < 0)
        errx(1, "%s", error.message);
    double planning = (double)(clock_read(CLOCK_THREAD_CPUTIME_ID) - start);

    const struct plan_metrics *metrics = &plan->metrics[SCOPE_CGROUP];
    printf("%zu %zu %.1f %.0f\n", metrics->count,
           metrics->count ? program_cost(metrics->program) : 0, time_evaluation(plan), planning);
    return 0;
}
