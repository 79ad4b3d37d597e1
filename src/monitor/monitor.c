#include "monitor/monitor.h"

#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "counters/bpf/traits.h"
#include "counters/source.h"
#include "machine/changes.h"
#include "machine/descriptors.h"
#include "monitor/accounts.h"
#include "monitor/follow.h"
#include "monitor/health.h"
#include "monitor/reporter.h"

/* However fast cgroups change, the thread rests this long between two rounds of notices. */
#define REST_MS 5

struct monitor {
    struct options options; /* the caller's, with the engine that was chosen; owns nothing */
    struct monitor_request request;
    struct error fallback; /* why "auto" did not take bpf, if its code is not 0 */
    struct machine *machine;
    struct plan *plan;
    struct cgroup_tree *tree;
    struct counters *counters;
    struct ledger ledger;
    struct follower follower;
    struct reporter *reporter;
    struct health health;
    uint64_t last_read, last_frame;

    pthread_mutex_t lock; /* for all of the above that changes */
    pthread_t thread;
    bool has_thread;
    int stop_fd;
    struct machine_changes changes;
};

static void *follow(void *context)
{
    struct monitor *monitor = context;
    enum {
        STOP,
        CGROUPS,
        UEVENTS,
        CLOCK,
        WAITS
    };
    struct pollfd waits[WAITS] = {
        [STOP] = {monitor->stop_fd, POLLIN, 0},
        [CGROUPS] = {follow_fd(&monitor->follower), POLLIN, 0},
        [UEVENTS] = {monitor->changes.uevents, POLLIN, 0},
        [CLOCK] = {monitor->changes.clock, POLLIN, 0},
    };

    while (poll(waits, WAITS, -1) < 0 || !waits[STOP].revents) {
        bool machine_changed = (waits[UEVENTS].revents || waits[CLOCK].revents) &&
                               machine_changes_take(&monitor->changes);

        pthread_mutex_lock(&monitor->lock);
        follow_cgroups(&monitor->follower);
        if (machine_changed)
            follow_and_collect(&monitor->follower, COLLECT_EARLY);
        pthread_mutex_unlock(&monitor->lock);
        poll(waits, 1, REST_MS);
    }
    return NULL;
}

static int start_thread(struct monitor *monitor, struct error *error)
{
    monitor->stop_fd = descriptor_lift(eventfd(0, EFD_CLOEXEC));
    if (monitor->stop_fd < 0)
        return error_set(error, errno, "cannot make an eventfd: %s", strerror(errno));

    int code = -thread_start(&monitor->thread, follow, monitor, "perf cgroups");
    if (code != 0)
        return error_set(error, code, "cannot start a thread: %s", strerror(code));
    monitor->has_thread = true;
    return 0;
}

/* Undoes open_plan(). */
static void close_plan(struct monitor *monitor)
{
    reporter_free(TAKE(monitor->reporter));
    health_clear(&monitor->health);
    counters_close(TAKE(monitor->counters));
    ledger_clear(&monitor->ledger);
    plan_free(TAKE(monitor->plan));
    monitor->health = (struct health){0};
    monitor->ledger = (struct ledger){0};
}

void monitor_free(struct monitor *monitor)
{
    if (!monitor)
        return;
    if (monitor->has_thread) {
        eventfd_write(monitor->stop_fd, 1);
        pthread_join(monitor->thread, NULL);
    }
    cleanup_close(&monitor->stop_fd);
    machine_changes_close(&monitor->changes);
    close_plan(monitor);
    cgroup_tree_free(monitor->tree);
    machine_free(monitor->machine);
    pthread_mutex_destroy(&monitor->lock);
    free(monitor);
}

static int make_plan(struct monitor *monitor, struct trial *trial, struct error *error)
{
    struct plan_judge judge = {trial_fits, trial, trial_slow_read, monitor->request.explains_gaps};

    trial->is_direct = monitor->options.engine == ENGINE_DIRECT;
    if (plan_make(&monitor->plan, monitor->machine, &monitor->options, &judge, trial->log, error) <
        0)
        return error_result(error);
    if (monitor->plan->group_count == 0)
        return error_set(error, ENOENT,
                         "this machine can count none of the events: \"collectd-perf list\" shows "
                         "those that it has");
    return 0;
}

/* With nothing to count per cgroup, a hook in the scheduler would be pure cost. */
static bool needs_hook(const struct monitor *monitor)
{
    return monitor->options.engine != ENGINE_DIRECT && monitor->plan->core.width > 0;
}

static bool judges(const struct monitor *monitor)
{
    return monitor->request.judges ||
           (monitor->request.judges_with_waits && monitor->ledger.slots[NUMBER_WAIT_TIME] >= 0);
}

/* Only the commands show how many waits there were. */
static uint64_t numbers_to_judge(const struct monitor *monitor)
{
    uint64_t numbers = judges(monitor) ? numbers_possible(monitor->machine->kernel_lacks) : 0;

    for (int number = 0; number < NUMBER_COUNT; number++)
        if (!number_table[number].name ||
            (!number_table[number].is_time && !monitor->request.judges))
            numbers &= ~NUMBER_BIT(number);
    return numbers;
}

static int open_plan(struct monitor *monitor, const struct log *log, struct error *error)
{
    struct engine_env env = {.machine = monitor->machine,
                             .plan = monitor->plan,
                             .options = &monitor->options,
                             .log = log,
                             .tree = monitor->tree,
                             .sink = ledger_sink(&monitor->ledger)};

    if (ledger_init(&monitor->ledger, monitor->plan, monitor->machine, env.options, log) < 0 ||
        health_init(&monitor->health, monitor->plan, monitor->machine) < 0 ||
        !(monitor->reporter = reporter_new(&monitor->ledger)))
        return error_oom(error);
    env.numbers = numbers_to_judge(monitor);
    return counters_open(&monitor->counters, needs_hook(monitor) ? &bpf_ops : &direct_ops, &env,
                         error);
}

/* Leaves in `refusal` why the hook cannot run, as far as that shows before it is loaded. */
static void probe_kernel(struct machine *machine, struct error *refusal)
{
    if (!machine->live)
        error_format(refusal, ENOTSUP, "HostRoot's /sys is not that of the running kernel");
    else if (traits_probe(machine, refusal) == 0)
        return;
    error_prefix(refusal, "the bpf engine cannot start");
}

/* Which events there are depends on the engine and the kernel, so those are settled first. Only if
 * the kernel then refuses the hook does "auto" start over, with a plan for the direct engine. */
static int open_engine(struct monitor *monitor, struct trial *trial, const struct log *log,
                       struct error *error)
{
    struct cgroup_listener listener = accounts_listener(&monitor->ledger);
    bool is_auto = monitor->options.engine == ENGINE_AUTO;
    struct error refusal = {0};

    if (monitor->options.engine != ENGINE_DIRECT)
        probe_kernel(monitor->machine, &refusal);
    if (refusal.code && is_auto)
        monitor->options.engine = ENGINE_DIRECT;
    int result = make_plan(monitor, trial, error)
                     ?: cgroup_tree_new(&monitor->tree, &monitor->options, &listener, log, error);

    if (result == 0 && needs_hook(monitor)) {
        if (!refusal.code && open_plan(monitor, log, error) == 0)
            return 0;
        refusal = *error = refusal.code ? refusal : *error;
        if (!is_auto)
            return error_result(error);
        close_plan(monitor);
        monitor->options.engine = ENGINE_DIRECT;
        result = make_plan(monitor, trial, error);
    }
    if (refusal.code && is_auto && monitor->plan &&
        (monitor->plan->core.width || !monitor->plan->group_count)) {
        monitor->fallback = refusal;
        log_warning(
            log, "using the direct engine, which costs the workload more and sees no waits, as %s",
            refusal.message);
    }
    return result ?: open_plan(monitor, log, error);
}

static int start_counting(struct monitor *monitor, const struct log *log, struct error *error)
{
    AUTO_LOG_ONCE struct log_once once;
    AUTO_TRIAL struct trial trial = {.machine = monitor->machine,
                                     .allowed = &monitor->options.cpus,
                                     .log = log_once_init(&once, log),
                                     .calls = monitor->machine->calls};
    int result = open_engine(monitor, &trial, log, error);

    if (result < 0)
        return result;
    struct engine *engine = monitor->ledger.engine = counters_status(monitor->counters).engine;
    monitor->ledger.framer.is_on = judges(monitor) || monitor->ledger.culprits;
    if (monitor->ledger.framer.is_on && !engine->ops->inclusive)
        cgroup_tree_count_all(monitor->tree);
    if (cgroup_tree_insist(monitor->tree, &monitor->request.insisted, error) < 0)
        return error_result(error);
    monitor->follower =
        (struct follower){monitor->tree, monitor->counters, engine, monitor->machine, false};
    follow_start(&monitor->follower);
    result = cgroup_tree_scan(monitor->tree, machine_now(monitor->machine), error);
    if (result == 0 && monitor->request.warns_of_unmatched)
        cgroup_tree_warn_of_unmatched(monitor->tree);
    if (!monitor->ledger.accounts && monitor->ledger.refusal.code)
        *error = monitor->ledger.refusal;
    else if (result == 0)
        return 0;
    return error_result(error);
}

/* The caller's thread does nothing but read, and pass on what it has read. */
static uint64_t cpu_time_of(const struct monitor *monitor)
{
    clockid_t follower;
    bool follows = monitor->has_thread && pthread_getcpuclockid(monitor->thread, &follower) == 0;

    return clock_read(CLOCK_THREAD_CPUTIME_ID) + (follows ? clock_read(follower) : 0);
}

int monitor_start(struct monitor **started, struct machine *machine, const struct options *options,
                  struct monitor_request request, const struct log *log, struct error *error)
{
    AUTO(monitor_free) struct monitor *monitor = calloc(1, sizeof *monitor);

    if (!monitor) {
        machine_free(machine);
        return error_oom(error);
    }
    monitor->options = *options;
    monitor->request = request;
    monitor->machine = machine;
    monitor->stop_fd = -1;
    monitor->changes = machine->live ? machine_changes_open() : (struct machine_changes){-1, -1};
    pthread_mutex_init(&monitor->lock, NULL);
    if (start_counting(monitor, log, error) < 0)
        return error_result(error);

    /* Cgroups were opened one by one. Dropping what they have counted gives all one start. */
    monitor->last_read = monitor->last_frame =
        follow_and_collect(&monitor->follower, COLLECT_EARLY);
    counters_collect_uncore(monitor->counters);
    ledger_restart(&monitor->ledger, monitor->last_read);
    uint64_t finder_time = cgroup_tree_census(monitor->tree).search_time;
    if (start_thread(monitor, error) < 0)
        return error_result(error);
    /* The event tables and the kernel's BTF lay below blocks that stay, where free() cannot give
     * them back. */
    malloc_trim(0);
    monitor->health.cpu_time = cpu_time_of(monitor) + finder_time;
    *started = TAKE(monitor);
    return 0;
}

int monitor_open(struct monitor **monitor, const struct options *options,
                 struct monitor_request request, const struct log *log, struct error *error)
{
    struct machine *machine;

    return machine_load(&machine, options_root(options), error)
               ?: monitor_start(monitor, machine, options, request, log, error);
}

/* These two are called with the lock held. */
static struct frame *take_frame(struct monitor *monitor, uint64_t end)
{
    struct frame span = {.start = monitor->last_frame,
                         .end = end,
                         .wall_offset = clock_read(CLOCK_REALTIME) - machine_now(monitor->machine)};

    span.measured = monitor->ledger.engine->numbers;
    span.gaps = monitor->ledger.engine->gaps;
    monitor->ledger.engine->gaps = 0;
    for (int number = 0; number < NUMBER_COUNT; number++)
        span.measured |= monitor->ledger.slots[number] < 0 ? 0 : NUMBER_BIT(number);
    monitor->last_frame = end;
    return framer_take(&monitor->ledger, &span, monitor->request.lists_all);
}

static struct frame *finish_interval(struct monitor *monitor, uint64_t began, uint64_t end)
{
    AUTO(frame_free) struct frame *frame = take_frame(monitor, end);
    struct counters_status counters = counters_status(monitor->counters);

    if (!frame)
        return NULL;
    struct report_interval interval = {
        .start = monitor->last_read,
        .end = end,
        .wall_offset = frame->wall_offset,
        .cpus = counters.cpus,
        .has_all_sockets = counters.has_all_sockets,
        .frame = framer_interval(&monitor->ledger.framer, frame),
    };
    ledger_fill(&monitor->ledger);
    if (reporter_make(monitor->reporter, interval, HEALTH_SAMPLES, &frame->report) < 0)
        return NULL;
    health_report(&monitor->health, &monitor->ledger, cgroup_tree_census(monitor->tree),
                  (double)(machine_now(monitor->machine) - began) / SECOND, cpu_time_of(monitor),
                  &frame->report);
    ledger_reset(&monitor->ledger, end);
    monitor->last_read = end;
    return TAKE(frame);
}

int monitor_begin(struct monitor *monitor, struct frame **frame, struct error *error)
{
    frame_free(*frame);
    pthread_mutex_lock(&monitor->lock);
    *frame = finish_interval(monitor, machine_now(monitor->machine), monitor->last_frame);
    pthread_mutex_unlock(&monitor->lock);
    return *frame ? 0 : error_oom(error);
}

int monitor_read(struct monitor *monitor, struct frame **frame, struct error *error)
{
    uint64_t began = machine_now(monitor->machine);

    frame_free(*frame);
    pthread_mutex_lock(&monitor->lock);
    follow_cgroups(&monitor->follower);
    series_index_expire(&monitor->ledger.index, machine_now(monitor->machine));
    uint64_t now = follow_and_collect(&monitor->follower, COLLECT_INTERVAL);
    counters_collect_uncore(monitor->counters);
    *frame = finish_interval(monitor, began, now);
    pthread_mutex_unlock(&monitor->lock);
    return *frame ? 0 : error_oom(error);
}

int monitor_sample(struct monitor *monitor, struct frame **frame, struct error *error)
{
    frame_free(*frame);
    pthread_mutex_lock(&monitor->lock);
    follow_cgroups(&monitor->follower);
    *frame = take_frame(monitor, follow_and_collect(&monitor->follower, COLLECT_SAMPLE));
    if (*frame && monitor->ledger.culprits)
        framer_keep(&monitor->ledger.framer, *frame);
    pthread_mutex_unlock(&monitor->lock);
    return *frame ? 0 : error_oom(error);
}

struct monitor_status monitor_status(struct monitor *monitor)
{
    pthread_mutex_lock(&monitor->lock);
    struct counters_status counters = counters_status(monitor->counters);
    struct monitor_status status = {
        .machine = monitor->machine,
        .plan = monitor->plan,
        .tree = monitor->tree,
        .engine = counters.engine->ops->name,
        .fallback = monitor->fallback.code ? monitor->fallback.message : NULL,
        .judges = judges(monitor),
        .descriptors = counters.descriptors,
        .running = monitor->health.percents,
        .costs = monitor->health.costs,
    };
    pthread_mutex_unlock(&monitor->lock);
    return status;
}
