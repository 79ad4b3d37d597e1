/* Perf counters as a kind of input, with the trial of a group of them. */
#include <sched.h>
#include <sys/param.h>

#include "base/clock.h"
#include "counters/perf_group.h"

/* Many turns of the kernel's rotation, which moves on every 1 to 4 ms. */
#define PATIENCE_MS 60

/* Real registers take up to half of this many nanoseconds, and a trap to a hypervisor more. */
#define SLOW_READ 1000
#define TIMED_READS 16

/* A group that opens may still never be scheduled: x86 validates it without the counter that the
 * NMI watchdog holds, and Arm without its leader. */
static bool runs(const struct machine *machine, const struct plan_group *group, const int *fds)
{
    struct timespec pause = clock_timespec(MILLISECOND);
    struct group_reading reading;

    for (int waited = 0; waited < PATIENCE_MS; waited++) {
        if (perf_group_read(machine, group, fds, false, &reading) < 0)
            return false;
        if (reading.running > 0)
            return true;
        nanosleep(&pause, NULL);
    }
    return false;
}

/* 1 if the counter opens and runs on its own, 0 if it only opens, or a negative errno. */
static int try_alone(const struct machine *machine, const struct plan_counter *counter,
                     struct group_place place, bool wait)
{
    const struct plan_group *alone = PERF_GROUP(counter, 1);
    struct error ignored;
    int fd, result = perf_group_open(machine, alone, place, &fd, &ignored);

    if (result < 0)
        return result;
    result = wait && runs(machine, alone, &fd);
    perf_group_close(machine, alone, &fd);
    return result;
}

static int judge_refusal(const struct machine *machine, struct group_place place,
                         struct error *error)
{
    int code = error->code;

    if (code == ENOMEM || code == EMFILE || code == ENFILE || code == ENOSYS || code == ENOSPC)
        return -code;
    /* Some events take more privilege than the rest, which can still count. */
    if ((code == EACCES || code == EPERM) && try_alone(machine, perf_dummies, place, false) < 0)
        return -code;
    if (source_failure_passes(code) && code != ENODEV)
        return PLAN_PMU_BUSY;
    return -(error->code = ENOENT);
}

/* A program on a tracepoint decides which hits reach the counters, ours included. */
static void warn_of_filter(const struct trial *trial, const struct plan_counter *counter, int fd)
{
    const struct perf_calls *calls = trial->machine->calls;
    struct perf_event_query_bpf query = {0};

    if (!trial->log || counter->attr.type != PERF_TYPE_TRACEPOINT)
        return;
    calls->ioctl(calls->context, fd, PERF_EVENT_IOC_QUERY_BPF, &query);
    if (query.prog_cnt > 0)
        log_warning(trial->log,
                    "%s may count too little: another tool's BPF program on it can suppress "
                    "hits; \"bpftool perf\" names the tool",
                    counter->name);
}

static void keep_if_traced(struct trial *trial, const struct plan_counter *counter, int *fd)
{
    int *kept = trial->calls && counter_is_traced(trial->machine, counter)
                    ? ARRAY_APPEND(trial->kept, trial->kept_count)
                    : NULL;

    if (!kept)
        return;
    trial->calls->ioctl(trial->calls->context, *fd, PERF_EVENT_IOC_DISABLE, NULL);
    *kept = *fd;
    *fd = -1;
}

static int try_group(struct trial *trial, const struct plan_group *group, struct error *error)
{
    const struct machine *machine = trial->machine;
    struct cpuset cpus = group->cpus;
    int fds[PLAN_MAX_GROUP_SIZE];

    cpuset_intersect(&cpus, trial->allowed);
    cpuset_intersect(&cpus, &machine->online);
    struct group_place place = {.cgroup_fd = -1, .cpu = cpuset_next(&cpus, 0)};
    if (place.cpu < 0)
        return error_set(error, ENOENT, "none of the CPUs that count %s is online and in CPUs",
                         group->counters[0].name);

    if (perf_group_open(machine, group, place, fds, error) < 0)
        return judge_refusal(machine, place, error);
    bool ran = !group->can_multiplex || runs(machine, group, fds);
    for (unsigned i = 0; i < group->count; i++) {
        warn_of_filter(trial, &group->counters[i], fds[i]);
        keep_if_traced(trial, &group->counters[i], &fds[i]);
    }
    perf_group_close(machine, group, fds);

    /* If not even the leader runs, another program holds the PMU. That may pass, so the group is
     * kept, and reported as not counted for as long as it lasts. */
    if (ran)
        return 0;
    if (group->count == 1 || try_alone(machine, group->counters, place, true) == 0)
        return PLAN_PMU_BUSY;
    if (group->can_wait)
        return PLAN_CROWDED_OUT;
    return error_set(error, ENOSPC,
                     "it opens but never runs, as it needs more counters than are free: split the "
                     "group, or free one with \"sysctl kernel.nmi_watchdog=0\"");
}

/* The fastest of some reads, as any one can be interrupted; 0 if it does not count. */
static uint64_t time_read(const struct machine *machine, uint32_t type, uint64_t config, int cpu)
{
    struct plan_counter counter = {.name = "a timed event",
                                   .attr = {.type = type, .config = config}};
    const struct plan_group *alone = PERF_GROUP(&counter, 1);
    struct group_reading reading;
    struct error ignored;
    uint64_t fastest = UINT64_MAX;
    int fd;

    if (perf_group_open(machine, alone, (struct group_place){.cgroup_fd = -1, .cpu = cpu}, &fd,
                        &ignored) < 0)
        return 0;
    for (int i = 0; i < TIMED_READS && fastest; i++) {
        uint64_t before = machine_now(machine);
        int result = perf_group_read(machine, alone, &fd, false, &reading);
        uint64_t time = machine_now(machine) - before;

        fastest = result < 0 ? 0 : MIN(fastest, time);
    }
    perf_group_close(machine, alone, &fd);
    return fastest;
}

uint64_t trial_slow_read(void *context)
{
    const struct trial *trial = context;
    const struct machine *machine = trial->machine;
    struct cpuset cpus = machine->online;

    /* To read on another CPU takes an interrupt, whose time varies more. */
    cpuset_intersect(&cpus, trial->allowed);
    int own = sched_getcpu(),
        cpu = own >= 0 && cpuset_has(&cpus, own) ? own : cpuset_next(&cpus, 0);
    if (cpu < 0)
        return 0;
    uint64_t hardware = time_read(machine, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, cpu);
    uint64_t software = time_read(machine, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, cpu);
    return hardware > software + SLOW_READ ? hardware - software : 0;
}

static int hook_reader(const struct plan_group *group, const struct plan_counter *counter)
{
    const struct perf_event_attr *attr = &counter->attr;
    /* In a hardware group it counts only while that is on the PMU. */
    bool is_plain = !group->times && !attr->exclude_kernel && !attr->exclude_idle;

    if (counter_is_clock(counter))
        return group->times ? READER_DEVICE : NUMBER_CLOCK;
    if (attr->type != PERF_TYPE_SOFTWARE)
        return counter_reads_device(counter) ? READER_DEVICE : READER_MEMORY;
    if (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES && is_plain)
        return NUMBER_SWITCHES;
    if (attr->config == PERF_COUNT_SW_CPU_MIGRATIONS && is_plain)
        return NUMBER_MIGRATIONS;
    return attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
                   attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN
               ? READER_FAULTS
               : READER_MEMORY;
}

const struct source_ops perf_source = {
    .try = try_group,
    .open = perf_group_open,
    .read = perf_group_read,
    .close = perf_group_close,
    .hook_reader = hook_reader,
};
