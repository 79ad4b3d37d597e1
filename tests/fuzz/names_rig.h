/* A small hybrid machine in a scratch folder, for the targets that resolve names. */
#pragma once

#include <assert.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "events/resolver.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char rig_folder[] = "/tmp/fuzz-names-XXXXXX";

static inline void rig_write(const char *name, const void *data, size_t size)
{
    char path[256];

    snprintf(path, sizeof path, "%s/%s", rig_folder, name);
    for (char *slash = path + sizeof rig_folder; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    unlink(path); /* truncating would make some file systems flush */
    FILE *file = fopen(path, "we");
    assert(file);
    fwrite(data, 1, size, file);
    fclose(file);
}

static inline int rig_remove_one(const char *path, const struct stat *status, int kind,
                                 struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static inline void rig_remove(void)
{
    nftw(rig_folder, rig_remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static inline const struct machine *rig_machine(void)
{
    static const char *const files[][2] = {
        {CPU_FOLDER "/online", "0-3"},
        {"proc/cpuinfo", "vendor_id : GenuineIntel\ncpu family : 6\nmodel : 85\nstepping : 4\n"},
        {PMU_FOLDER "/cpu_core/type", "4"},
        {PMU_FOLDER "/cpu_core/cpus", "0-1"},
        {PMU_FOLDER "/cpu_core/format/event", "config:0-7,32-35"},
        {PMU_FOLDER "/cpu_core/format/umask", "config:8-15"},
        {PMU_FOLDER "/cpu_core/format/inv", "config:23"},
        {PMU_FOLDER "/cpu_core/format/ldlat", "config1:0-15"},
        {PMU_FOLDER "/cpu_core/events/mem-loads", "event=0xcd,ldlat=3"},
        {PMU_FOLDER "/cpu_atom/type", "8"},
        {PMU_FOLDER "/cpu_atom/cpus", "2-3"},
        {PMU_FOLDER "/cpu_atom/format/event", "config:0-7"},
        {PMU_FOLDER "/uncore_imc_0/type", "9"},
        {PMU_FOLDER "/uncore_imc_0/cpumask", "0"},
        {PMU_FOLDER "/uncore_imc_0/identifier", "43c01"},
        {PMU_FOLDER "/uncore_imc_0/format/event", "config:0-7"},
        {PMU_FOLDER "/uncore_imc_0/events/reads", "event=4"},
        {PMU_FOLDER "/uncore_imc_0/events/reads.scale", "0.5"},
        {PMU_FOLDER "/intel_pt/type", "10"},
        {PMU_FOLDER "/kprobe/type", "6"},
        {"sys/kernel/tracing/events/sched/sched_switch/id", "7"},
        {"x86/mapfile.csv", "GenuineIntel-6-55,1,model,core"},
        {"x86/standard.json", "[{\"EventName\": \"STANDARD\", \"EventCode\": \"0x40\"}]"},
        {"x86/model/events.json", "[{\"EventName\": \"A.B\", \"EventCode\": \"1\"}]"},
    };
    static struct machine *machine;
    struct error error;

    if (machine)
        return machine;
    assert(mkdtemp(rig_folder));
    atexit(rig_remove);
    for (size_t i = 0; i < ARRAY_COUNT(files); i++)
        rig_write(files[i][0], files[i][1], strlen(files[i][1]));
    assert(machine_load(&machine, rig_folder, &error) == 0);
    return machine;
}

static inline void rig_log(void *context, enum log_level level, const char *message)
{
    (void)context, (void)level;
    assert(*message && !strchr(message, '\n'));
}

/* NULL if the snapshot, if one is named, is refused. */
static inline struct resolver *rig_resolver(char *snapshot)
{
    static const struct log log = {rig_log, NULL};
    static struct options options;
    struct resolver *resolver = NULL;
    struct error error;

    options = (struct options){.event_tables = rig_folder, .event_snapshot = snapshot};
    if (resolver_new(&resolver, rig_machine(), &options, NULL, &log, &error) < 0)
        assert(error.code == EINVAL && error.message[0]);
    return resolver;
}

/* A name gives a message, or events that could be opened. */
static inline void rig_check(struct resolver *resolver, const char *name)
{
    struct event_list found = {0};
    struct error error = {0};
    int result = resolver_find(resolver, name, SECTION_ANY, &found, &error);

    assert(result < 0 ? error.message[0] && !found.count : found.count > 0);
    assert(resolver_has(resolver, name) == (result == 0));
    for (size_t i = 0; i < found.count; i++) {
        const struct event *event = &found.items[i];

        assert(event->name && event->source && event->scale != 0 && event->target_count);
        for (size_t j = 0; j < event->target_count; j++) {
            const struct event_target *target = &event->targets[j];

            assert(target->kind != PMU_TRACE && cpuset_count(&target->cpus) > 0);
            assert(target->kind != PMU_UNCORE ||
                   !(target->attr.exclude_user || target->attr.exclude_kernel ||
                     target->attr.exclude_guest || target->attr.exclude_host));
        }
    }
    event_list_clear(&found);
}

static inline int rig_visit(void *resolver, const struct event_name *name, struct error *error)
{
    (void)error;
    if (strcmp(name->source, "table") == 0 || strcmp(name->source, "snapshot") == 0)
        rig_check(resolver, name->name);
    return 0;
}

/* Checks each name that the tables and the snapshot hold. */
static inline void rig_check_all(struct resolver *resolver)
{
    struct error error;

    assert(resolver_list(resolver, "*", &(struct event_visitor){rig_visit, resolver}, &error) == 0);
}
