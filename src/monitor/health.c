#include "monitor/health.h"

#include <sys/param.h>
#include <utlist.h>

#include "base/clock.h"

/* Longer than the kernel takes to give a hundred groups their turn. It is time on a CPU: the few
 * short slices of a quiet host can all fall outside a group's turns. */
#define STARVED_AFTER (SECOND / 2)

int health_init(struct health *health, const struct plan *plan, const struct machine *machine)
{
    health->percents = calloc(plan->group_count + 1, sizeof *health->percents);
    health->starved_for = calloc(plan->group_count + 1, sizeof *health->starved_for);
    health->has_pmu = machine_has_core_pmu(machine);
    return health->percents && health->starved_for ? 0 : -ENOMEM;
}

void health_clear(struct health *health)
{
    free(health->percents);
    free(health->starved_for);
}

/* Returns whether the group has failed. */
static bool review(struct health *health, struct ledger *ledger, const struct plan_group *group,
                   double seconds)
{
    const struct series_shape *shape =
        group->uncore ? &ledger->socket_shape : &ledger->cgroup_shape;
    const struct series *list = group->uncore ? ledger->sockets : ledger->index.active, *series;
    struct group_losses *losses = &ledger->losses[group->index];
    uint64_t *starved_for = &health->starved_for[group->index];
    double enabled = 0, running = 0;
    uint64_t longest = 0;

    DL_FOREACH (group->times ? list : NULL, series) {
        const uint64_t *times = &series_counts(shape, series, 0).raw[group->times];

        enabled += (double)times[0];
        running += (double)times[1];
        longest = MAX(longest, times[0]);
    }
    health->percents[group->index] = losses->for_all && running == 0 ? 0
                                     : enabled > 0                   ? 100 * (running / enabled)
                                                                     : 100;
    *starved_for = running > 0 ? 0 : *starved_for + MIN(longest, (uint64_t)(seconds * SECOND));
    if (*starved_for < STARVED_AFTER)
        return losses->for_some;
    if (!losses->told)
        log_warning(ledger->log,
                    "%s is open but never runs, as too few counters are free: stop the program "
                    "that holds them, split the group, or run \"sysctl kernel.nmi_watchdog=0\"",
                    group->name);
    losses->told = true;
    return true;
}

void health_report(struct health *health, struct ledger *ledger, struct cgroup_census census,
                   double read_seconds, uint64_t cpu_time, struct report *report)
{
    const struct plan *plan = ledger->plan;
    unsigned failed = plan->groups_failed;
    double least = 100;

    for (size_t i = 0; i < plan->group_count; i++) {
        failed += review(health, ledger, &plan->groups[i], report->seconds);
        least = MIN(least, health->percents[i]);
    }
    if (ledger->engine->ops->take_costs)
        health->costs = ledger->engine->ops->take_costs(ledger->engine);

    double cpu_seconds =
        (double)(int64_t)(cpu_time + census.search_time - health->cpu_time) / SECOND;
    health->cpu_time = cpu_time + census.search_time;

    const struct engine_costs *costs = &health->costs;
    const struct {
        const char *name;
        double value;
    } facts[HEALTH_SAMPLES] = {
        {"up", 1},
        {"bpf", ledger->engine->ops == &bpf_ops},
        {"pmu", health->has_pmu},
        {"cgroups", census.named},
        {"cgroups_skipped", census.skipped},
        {"cgroups_unnamed", census.unnamed},
        {"series", (double)(report->sample_count + HEALTH_SAMPLES)},
        {"groups_unsupported", plan->groups_unsupported},
        {"groups_failed", failed},
        {"metrics_dropped", plan->metrics_dropped},
        {"running_min_percent", least},
        {"wait_unexplained_percent",
         costs->waited > 0 ? MIN(100, 100 * costs->unexplained / costs->waited) : 0},
        {"overhead_percent",
         report->seconds > 0 ? 100 * costs->busiest_cpu / SECOND / report->seconds : 0},
        {"cpu_percent", report->seconds > 0 ? MAX(100 * cpu_seconds / report->seconds, 0) : 0},
        {"read_errors", ledger->loss_count},
        {"read_seconds", read_seconds},
    };
    for (size_t i = 0; i < HEALTH_SAMPLES; i++)
        report->samples[report->sample_count++] =
            (struct sample){.name = facts[i].name, .kind = SAMPLE_HEALTH, .gauge = facts[i].value};
    report->rows[report->row_count - 1].count = HEALTH_SAMPLES;
}
