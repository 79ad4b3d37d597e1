#include "watch.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "counters/source.h"

struct sim_watch watch;

static char document[] =
    "{'events': ['cpu-clock', 'context-switches', 'page-faults', 'run-time', 'wait-time', 'waits',"
    " 'wait-throttled', 'wait-self', 'wait-others', 'wait-idle', 'wait-caused',"
    " 'disk-others']}";

/* Counters that open and run. The hook reads the simulator's own. */
static unsigned members[256];

static int open_counter(void *context, const struct perf_event_attr *attr, int cgroup_fd, int cpu,
                        int leader)
{
    int fd = 0;

    (void)context, (void)attr, (void)cgroup_fd, (void)cpu;
    while (members[fd])
        fd++;
    members[fd] = 1;
    members[leader < 0 ? fd : leader] += leader >= 0;
    return fd;
}

static ssize_t read_counter(void *context, int fd, void *buffer, size_t size)
{
    size_t length = (3 + members[fd]) * sizeof(uint64_t);

    (void)context, (void)size;
    memcpy(buffer, &(struct group_reading){members[fd], 1, 1, {0}}, length);
    return (ssize_t)length;
}

static int control_counter(void *context, int fd, unsigned long request, void *argument)
{
    (void)context, (void)fd, (void)request, (void)argument;
    return 0;
}

static void close_counter(void *context, int fd, bool slow)
{
    (void)context, (void)slow;
    members[fd] = 0;
}

static uint64_t now(void *context)
{
    (void)context;
    return sim_now();
}

static int64_t slept(void *context)
{
    (void)context;
    return 0;
}

static const struct perf_calls calls = {
    open_counter, read_counter, control_counter, close_counter, now, slept, NULL};

static int open_mount(void)
{
    AUTO_FREE char *path = text_format("%s/sys/fs/cgroup", unit_folder());

    return open(path, O_DIRECTORY | O_CLOEXEC);
}

static uint64_t id_of(const char *name)
{
    AUTO_CLOSE int mount = open_mount();
    struct stat status;

    mkdirat(mount, name, 0755);
    ck_assert_int_eq(fstatat(mount, name, &status, 0), 0);
    return status.st_ino;
}

void watch_stop(void)
{
    if (!watch.model)
        return;
    sim_detach();
    frame_free(watch.last);
    frame_free(watch.sum);
    monitor_free(watch.monitor);
    options_clear(&watch.options);
    watch = (struct sim_watch){0};

    DIR *mount = fdopendir(open_mount());
    for (struct dirent *entry; (entry = readdir(mount));)
        unlinkat(dirfd(mount), entry->d_name, AT_REMOVEDIR);
    closedir(mount);
}

void watch_boot(const struct sim_model *model, int cpus, uint64_t seed)
{
    static int written_cpus;
    char list[16];

    watch_stop();
    if (!written_cpus) {
        unit_write("sys/bus/event_source/devices/software/type", "1");
        unit_write("proc/1/mountinfo", "30 1 0:26 / /sys/fs/cgroup rw - cgroup2 none rw\n");
        unit_write("sys/fs/cgroup/cgroup.procs", "");
    }
    if (written_cpus != cpus) {
        snprintf(list, sizeof list, "0-%d", (written_cpus = cpus) - 1);
        unit_write("sys/devices/system/cpu/online", list);
        unit_write("sys/devices/system/cpu/possible", list);
    }
    watch = (struct sim_watch){.model = model, .seed = seed, .sum = frame_new()};
    options_init(&watch.options);
    watch.options.engine = ENGINE_BPF;
    watch.options.host_root = strdup(unit_folder());
    watch.options.config = strdup(document);
    sim_boot(model, cpus, seed, id_of("."));
}

int watch_mkdir(const char *name)
{
    return sim_mkdir(0, name, id_of(name));
}

void watch_start(void)
{
    struct machine *machine;
    struct error error;

    ck_assert_msg(machine_load(&machine, unit_folder(), &error) == 0, "%s", error.message);
    machine->calls = &calls;
    machine->live = true;
    ck_assert_msg(monitor_start(&watch.monitor, machine, &watch.options,
                                (struct monitor_request){.judges = !watch.only_counts}, &silent_log,
                                &error) == 0,
                  "%s", error.message);
}

static void take(int (*call)(struct monitor *, struct frame **, struct error *))
{
    struct error error;

    ck_assert_int_eq(call(watch.monitor, &watch.last, &error), 0);
    ck_assert_int_eq(frame_add(watch.sum, watch.last) ?: frame_seal(watch.sum), 0);
}

void watch_report(void)
{
    take(monitor_read);
}

void watch_sample(void)
{
    take(monitor_sample);
}

int watch_spawn(int cgroup, int group, int cpu)
{
    int task = sim_fork(cgroup, group, cpu, "task");

    sim_wake(task, cpu);
    return task;
}

void watch_take_turns(int first, int count, uint64_t slice, uint64_t time)
{
    int last = sim_current(sim_cpu(first)) - first;

    for (int turn = last >= 0 && last < count ? last + 1 : 0; time >= slice;
         turn++, time -= slice) {
        sim_switch(sim_cpu(first), first + turn % count, SIM_WAITING);
        sim_pass(slice);
    }
}

uint64_t watch_number(int cgroup, enum hook_number number)
{
    const struct frame_node *node = frame_find(watch.sum, sim_id(cgroup));

    return node ? node->own[number] : 0;
}

uint64_t watch_lost(enum blame_kind kind, int victim, int culprit)
{
    const struct frame_node *node = frame_find(watch.sum, sim_id(victim));

    for (size_t i = 0; node && i < node->pair_count; i++)
        if (node->pairs[i].kind == kind && node->pairs[i].culprit->who.id == sim_id(culprit))
            return node->pairs[i].time;
    return 0;
}

uint64_t watch_behind(int victim, int culprit)
{
    return watch_lost(BLAME_CPU, victim, culprit);
}

const struct sample *watch_sent(enum sample_kind kind, const char *instance, const char *name)
{
    const struct report *report = &watch.last->report;

    for (const struct report_row *row = report->rows; row < report->rows + report->row_count; row++)
        for (size_t i = row->first; !strcmp(row->instance, instance) && i < row->first + row->count;
             i++)
            if (report->samples[i].kind == kind && strcmp(report->samples[i].name, name) == 0)
                return &report->samples[i];
    return NULL;
}

Suite *unit_suite(void)
{
    Suite *suite = suite_create("simulator");
    TCase *cases[] = {random_tests(), lasting_tests(),  blame_tests(), stall_tests(),
                      count_tests(),  estimate_tests(), disk_tests(),  taken_tests()};

    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        tcase_set_timeout(cases[i], 300);
        tcase_add_checked_fixture(cases[i], NULL, watch_stop);
        suite_add_tcase(suite, cases[i]);
    }
    return suite;
}
