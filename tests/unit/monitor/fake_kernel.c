#include "fake_kernel.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "counters/perf_group.h"
#include "counters/source.h"

#define CPUS "sys/devices/system/cpu/"
#define PMUS "sys/bus/event_source/devices/"
#define START_TIME (1000 * SECOND)

struct fake fake;
static int cpu_count;

static int fake_open(void *context, const struct perf_event_attr *attr, int cgroup_fd, int cpu,
                     int leader)
{
    struct stat folder = {0};
    int fd = 0;

    (void)context;
    fake.opens++;
    if (fake.open_errno && (!fake.fail_open || fake.fail_open == fake.opens))
        return -fake.open_errno;
    if (cpuset_has(&fake.offline, cpu))
        return -ENODEV;
    if (fake.pmu_held && attr->type == PERF_TYPE_HARDWARE)
        return -EBUSY;
    if (cgroup_fd >= 0)
        fstat(cgroup_fd, &folder);
    if (leader >= 0 &&
        (fake.events[leader].cgroup != folder.st_ino || fake.events[leader].cpu != cpu))
        return -EINVAL;
    if (attr->type >= FAKE_IMC_TYPE &&
        (cgroup_fd >= 0 || attr->exclude_guest || attr->exclude_hv || attr->exclude_kernel))
        return -EINVAL;
    while (fake.events[fd].open)
        ck_assert_int_lt(++fd, FAKE_EVENTS);
    /* A counter runs for a moment by itself, as a trial expects. */
    fake.events[fd] = (struct fake_event){.open = true,
                                          .attr = *attr,
                                          .cpu = cpu,
                                          .leader = leader < 0 ? fd : leader,
                                          .cgroup = folder.st_ino,
                                          .enabled = !fake.monitor,
                                          .running = !fake.monitor};
    fake.open_now++;
    return fd;
}

/* A living uncore event's clock never stands, even if a test does not move it. */
static const struct fake_event *tick(struct fake_event *event)
{
    if (event->attr.type >= FAKE_IMC_TYPE && !event->dead &&
        event->enabled == event->enabled_when_read) {
        event->enabled++;
        event->running++;
    }
    event->enabled_when_read = event->enabled;
    return event;
}

static ssize_t fake_read_group(void *context, int fd, void *buffer, size_t size)
{
    const struct fake_event *leader = tick(&fake.events[fd]);
    struct group_reading reading = {0, leader->enabled, leader->running, {0}};
    unsigned hardware = 0;

    (void)context;
    if (!leader->open ||
        !(leader->started || leader->dead || leader->attr.config == PERF_COUNT_SW_DUMMY))
        abort();
    fake.reads++;
    __atomic_add_fetch(&fake.now, fake.read_time, __ATOMIC_RELAXED);
    if (leader->cpu == fake.spinning_on && leader->attr.config == PERF_COUNT_SW_CPU_CLOCK)
        fake.events[fd].value = fake.now - START_TIME;
    if (leader->cpu == fake.read_fails_on && leader->attr.config != PERF_COUNT_SW_DUMMY)
        return fake.read_result;
    for (int i = fd; i < FAKE_EVENTS && !(leader->dead && reading.count); i++) {
        if (!fake.events[i].open || (fake.events[i].leader != fd && i != fd))
            continue;
        reading.values[reading.count++] = fake.events[i].value;
        hardware += fake.events[i].attr.type != PERF_TYPE_SOFTWARE;
    }
    __atomic_add_fetch(&fake.now, hardware * fake.trap_time, __ATOMIC_RELAXED);
    if (hardware > fake.counters)
        reading.running = 0;
    size_t length = (3 + reading.count) * sizeof(uint64_t);
    if (length > size)
        return -ENOSPC;
    memcpy(buffer, &reading, length);
    return (ssize_t)length;
}

static int fake_ioctl(void *context, int fd, unsigned long request, void *argument)
{
    (void)context, (void)argument;
    fake.events[fd].started |= request == PERF_EVENT_IOC_ENABLE;
    return 0;
}

static void fake_close(void *context, int fd, bool slow)
{
    (void)context, (void)slow;
    ck_assert_msg(fake.events[fd].open, "descriptor %d was closed twice", fd);
    fake.events[fd].open = false;
    fake.open_now--;
}

static uint64_t fake_now(void *context)
{
    (void)context;
    return __atomic_load_n(&fake.now, __ATOMIC_RELAXED);
}

static int64_t fake_slept(void *context)
{
    (void)context;
    return fake.slept;
}

PRINTF_LIKE(2, 3) static void write_value(const char *path, const char *format, ...)
{
    char text[256];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    unit_write(path, text);
}

static void write_online(void)
{
    struct cpuset online = {0};

    for (int cpu = 0; cpu < cpu_count; cpu++)
        if (!cpuset_has(&fake.offline, cpu))
            cpuset_add(&online, cpu);
    AUTO_FREE char *list = cpuset_format(&online);
    unit_write(CPUS "online", list);
}

static void write_imc(int box)
{
    static const char *const files[][2] = {
        {"format/event", "config:0-7"},
        {"events/cas_count_read", "event=0x4"},
        {"events/cas_count_read.scale", "6.103515625e-5"},
        {"events/cas_count_read.unit", "MiB"},
    };
    char path[256];

    for (size_t i = 0; i < ARRAY_COUNT(files); i++) {
        snprintf(path, sizeof path, PMUS "uncore_imc_%d/%s", box, files[i][0]);
        unit_write(path, files[i][1]);
    }
    snprintf(path, sizeof path, PMUS "uncore_imc_%d/type", box);
    write_value(path, "%d", FAKE_IMC_TYPE + box);
    snprintf(path, sizeof path, PMUS "uncore_imc_%d/cpumask", box);
    write_value(path, "0,%d", cpu_count / 2);
}

void fake_setup(int cpus)
{
    fake = (struct fake){
        .now = START_TIME,
        .read_fails_on = -1,
        .spinning_on = -1,
        .counters = 4,
        .calls = {fake_open, fake_read_group, fake_ioctl, fake_close, fake_now, fake_slept, NULL},
    };
    cpu_count = cpus;
    unit_log_init(&fake.log);
    options_init(&fake.options);
    fake.options.engine = ENGINE_DIRECT;
    fake.options.host_root = strdup(unit_folder());

    write_online();
    write_value(CPUS "possible", "0-%d", cpus - 1);
    for (int cpu = 0; cpu < cpus; cpu++) {
        AUTO_FREE char *path = text_format(CPUS "cpu%d/topology/physical_package_id", cpu);
        write_value(path, "%d", cpu >= cpus / 2);
    }
    write_value(PMUS "cpu/type", "%d", FAKE_RAW_TYPE);
    unit_write(PMUS "software/type", "1");
    write_imc(0);
    write_imc(1);
    unit_write("proc/1/mountinfo", "30 1 0:26 / /sys/fs/cgroup rw - cgroup2 none rw\n");
    unit_write("sys/fs/cgroup/cgroup.procs", "");
}

void fake_write_pmu(const char *pmu, const char *file, const char *text)
{
    AUTO_FREE char *path = text_format(PMUS "%s/%s", pmu, file);

    unit_write(path, text);
}

void fake_setup_hybrid(const char *big, const char *small)
{
    fake_setup(4);
    fake_write_pmu("cpu", "type", "no longer a PMU");
    fake_write_pmu(big, "type", "4");
    fake_write_pmu(big, "cpus", "0-1");
    fake_write_pmu(small, "type", "10");
    fake_write_pmu(small, "cpus", "2-3");
}

static const char *folder_of(const char *cgroup, char path[static PATH_MAX])
{
    file_path(path, unit_folder(), "/sys/fs/cgroup%s", cgroup);
    return path;
}

void fake_mkdir(const char *cgroup)
{
    char path[PATH_MAX];

    ck_assert_int_eq(mkdir(folder_of(cgroup, path), 0755), 0);
}

void fake_rmdir(const char *cgroup)
{
    char path[PATH_MAX];

    /* Left open, so that the next folder cannot get the same inode number. */
    ck_assert_int_ge(open(folder_of(cgroup, path), O_PATH | O_CLOEXEC), 0);
    ck_assert_int_eq(rmdir(path), 0);
}

int fake_try_start(const char *document)
{
    AUTO(machine_free) struct machine *machine = NULL;

    free(fake.options.config);
    fake.options.config = document ? strdup(document) : NULL;
    ck_assert_msg(machine_load(&machine, unit_folder(), &fake.error) == 0, "%s",
                  fake.error.message);
    machine->calls = &fake.calls;

    return monitor_start(&fake.monitor, TAKE(machine), &fake.options, (struct monitor_request){0},
                         &fake.log.log, &fake.error);
}

void fake_start(const char *document)
{
    ck_assert_msg(fake_try_start(document) == 0, "%s", fake.error.message);
}

void fake_stop(void)
{
    frame_free(TAKE(fake.frame));
    monitor_free(TAKE(fake.monitor));
    ck_assert_uint_eq(fake.open_now, 0);
}

void fake_count(const char *cgroup, int cpu, uint64_t config, uint64_t value, uint64_t enabled,
                uint64_t running)
{
    char path[PATH_MAX];
    struct stat folder = {0};
    bool found = false;

    if (strcmp(cgroup, "/") != 0)
        ck_assert_int_eq(stat(folder_of(cgroup, path), &folder), 0);
    /* Taking the monitor's lock orders this after whatever its thread has opened. */
    monitor_status(fake.monitor);
    for (struct fake_event *event = fake.events; event < fake.events + FAKE_EVENTS; event++) {
        if (!event->open || event->dead || event->cpu != cpu || event->cgroup != folder.st_ino ||
            event->attr.config != config)
            continue;
        event->value += value;
        event->enabled += enabled;
        event->running += running;
        found = true;
    }
    monitor_status(fake.monitor);
    ck_assert_msg(found, "config %#lx is not counted for %s on CPU %d", config, cgroup, cpu);
}

void fake_unplug(int cpu)
{
    for (size_t i = 0; i < FAKE_EVENTS; i++)
        fake.events[i].dead |= fake.events[i].cpu == cpu;
    cpuset_add(&fake.offline, cpu);
    write_online();
}

void fake_plug(int cpu)
{
    cpuset_remove(&fake.offline, cpu);
    write_online();
}

void fake_read(double seconds)
{
    __atomic_add_fetch(&fake.now, (uint64_t)(seconds * SECOND), __ATOMIC_RELAXED);
    ck_assert_int_eq(monitor_read(fake.monitor, &fake.frame, &fake.error), 0);
    fake.report = &fake.frame->report;
}

const struct report_row *fake_row(const char *instance)
{
    for (size_t i = 0; i < fake.report->row_count; i++)
        if (strcmp(fake.report->rows[i].instance, instance) == 0)
            return &fake.report->rows[i];
    return NULL;
}

const struct sample *fake_sample(enum sample_kind kind, const char *instance, const char *name)
{
    const struct report_row *row = fake_row(instance);

    for (size_t i = 0; row && i < row->count; i++) {
        const struct sample *sample = &fake.report->samples[row->first + i];

        if (sample->kind == kind && strcmp(sample->name, name) == 0)
            return sample;
    }
    return NULL;
}

static struct sample must_find(enum sample_kind kind, const char *instance, const char *name)
{
    const struct sample *sample = fake_sample(kind, instance, name);

    ck_assert_msg(sample, "%s-%s/%s was not sent\n%.2000s", sample_types[kind].plugin, instance,
                  name, fake.log.text);
    return *sample;
}

uint64_t fake_total(enum sample_kind kind, const char *instance, const char *name)
{
    return must_find(kind, instance, name).total;
}

double fake_gauge(enum sample_kind kind, const char *instance, const char *name)
{
    return must_find(kind, instance, name).gauge;
}

Suite *unit_suite(void)
{
    Suite *suite = suite_create("monitor");
    TCase *cases[] = {scaling_tests(), failure_tests(), series_tests(),       slow_read_tests(),
                      uncore_tests(),  blame_tests(),   configuration_tests()};

    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        tcase_set_timeout(cases[i], 120);
        suite_add_tcase(suite, cases[i]);
    }
    return suite;
}
