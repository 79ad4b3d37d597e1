/* collectd-perf check: tries a configuration, and says what to change. */
#include "cli/collectd_conf/storage.h"
#include "cli/command.h"
#include "cli/output/check_print.h"
#include "cli/output/print.h"

enum {
    STRICT,
    ALL
};

static unsigned count_dropped(const struct check_result *found)
{
    const struct plan *plan = found->plan;
    unsigned failed = found->report ? (unsigned)report_health(found->report, "groups_failed")
                                    : plan->groups_failed;

    return plan->groups_unsupported + failed + plan->metrics_dropped;
}

static int conclude(const struct invocation *call, const struct check_result *found)
{
    bool unmatched = found->tree && cgroup_tree_has_unmatched(found->tree);
    unsigned warnings = call->warnings;
    const char *fault = count_dropped(found) ? "not all that was asked for is counted"
                        : unmatched          ? "a pattern matches nothing"
                        : found->implausible ? "the hardware counts are implausible"
                                             : NULL;
    const char *plain = output_style(stdout, STYLE_PLAIN);

    if (fault && call->flags[STRICT]) {
        printf("%sFailed:%s %s.\n", output_style(stdout, STYLE_ERROR), plain, fault);
        return STATUS_FAILED;
    }
    if (warnings)
        printf("%sUsable,%s with %u warning%s.\n", output_style(stdout, STYLE_WARNING), plain,
               warnings, warnings == 1 ? "" : "s");
    else
        printf("%sOK.%s\n", output_style(stdout, STYLE_GOOD), plain);
    return STATUS_OK;
}

/* Those of its counts, or those of its metrics if it sends no counts. */
static unsigned kinds_of(const struct check_result *found)
{
    unsigned counts = (found->plan->cgroup_counts.count ? 1U << SAMPLE_COUNT : 0) |
                      (found->plan->socket_counts.count ? 1U << SAMPLE_UNCORE_COUNT : 0);

    return counts ? counts | (unsigned)found->options->per_cpu << SAMPLE_CPU_COUNT
                  : 1U << SAMPLE_METRIC | 1U << SAMPLE_UNCORE_METRIC;
}

static int run(struct invocation *call, struct error *error)
{
    __attribute__((cleanup(check_result_clear))) struct check_result found = {
        .options = &call->options, .all = call->flags[ALL], .has_conf = call->collectd_conf};

    if (check_run(&found, &call->log, error) < 0 ||
        storage_check(&call->outline, kinds_of(&found), &found.writers, &call->log, error) < 0)
        return error_result(error);
    if (check_print(&found) < 0)
        return error_oom(error);
    putchar('\n');
    return conclude(call, &found);
}

const struct command command_check = {
    .name = "check",
    .summary = "try a configuration, and say what it would count",
    .examples = "  collectd-perf check --collectd-conf /etc/collectd/collectd.conf\n"
                "  collectd-perf check --strict --config-file /etc/collectd/perf.json\n",
    .takes_lists = true,
    .flags =
        {
            [STRICT] = {"strict", NULL, "fail on a dropped event or unmatched pattern", 0},
            [ALL] = {"all", NULL, "list every cgroup and metric", 'a'},
        },
    .run = run,
};
