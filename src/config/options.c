#include "config/options.h"

#include <math.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/nearest.h"
#include "base/text.h"

#define YEAR_SECONDS (365 * 86400)
#define FIELD(name) offsetof(struct options, name)

const struct option_spec option_table[] = {
    {"ConfigFile", "config-file", "FILE", OPTION_PATH, FIELD(config_file),
     "the JSON document that says what to count"},
    {"Config", "config", "JSON", OPTION_TEXT, FIELD(config), "the same document, inline"},
    {"MetricsFile", "metrics-file", "FILE", OPTION_PATHS, FIELD(metrics_files),
     "metric definitions; repeatable"},
    {"EventTables", "event-tables", "DIR", OPTION_PATH, FIELD(event_tables),
     "a pmu-events/arch folder or a perfmon checkout"},
    {"EventSnapshot", "event-snapshot", "FILE", OPTION_PATH, FIELD(event_snapshot),
     "saved events, which are looked up first"},
    {"Cgroup", "cgroup", "PATTERN", OPTION_PATTERNS, FIELD(cgroups),
     "cgroups that get series; repeatable (\"/**\")"},
    {"IgnoreCgroup", "ignore-cgroup", "PATTERN", OPTION_PATTERNS, FIELD(ignore_cgroups),
     "cgroups that do not; repeatable"},
    {"MinAge", "min-age", "SECONDS", OPTION_SECONDS, FIELD(min_age),
     "how long a cgroup must live to get series (0)"},
    {"MaxCgroups", "max-cgroups", "N", OPTION_CGROUP_COUNT, FIELD(max_cgroups),
     "the most cgroups that get series (4096)"},
    {"ContainerNames", "container-names", NULL, OPTION_BOOLEAN, FIELD(container_names),
     "name series after containers, pods and VMs (on)"},
    {"Labels", "labels", NULL, OPTION_BOOLEAN, FIELD(labels),
     "attach namespace, pod, path and so on (off)"},
    {"Engine", "engine", "ENGINE", OPTION_ENGINE, FIELD(engine), "bpf, direct or auto (auto)"},
    {"CPUs", "cpus", "LIST", OPTION_CPUS, FIELD(cpus), "count on these alone, as in 0-3,8 (all)"},
    {"PerCPU", "per-cpu", NULL, OPTION_BOOLEAN, FIELD(per_cpu),
     "also a series per CPU and uncore box (off)"},
    {"Culprits", "culprits", "N", OPTION_CULPRIT_COUNT, FIELD(culprits),
     "the most culprits for one cgroup that waits (3)"},
    {"Incidents", "incidents", NULL, OPTION_BOOLEAN, FIELD(incidents),
     "the plugin judges each second (on with wait-time)"},
    {"IncidentLog", "incident-log", "FILE", OPTION_TEXT, FIELD(incident_log),
     "where it records incidents, for why --since"},
    {"NotifyAfter", "notify-after", "SECONDS", OPTION_SECONDS, FIELD(notify_after),
     "it announces incidents that last this long (off)"},
    {"MaxOverhead", "max-overhead", "PERCENT", OPTION_PERCENT, FIELD(max_overhead),
     "of each CPU, for reading hardware counters (1)"},
    {"HostRoot", "host-root", "DIR", OPTION_PATH, FIELD(host_root),
     "prefix for /sys, /proc, /run and /var (/)"},
};

void options_init(struct options *options)
{
    *options = (struct options){.max_cgroups = 4096,
                                .container_names = true,
                                .culprits = 3,
                                .incidents = true,
                                .notify_after = -1,
                                .max_overhead = 1};
    memset(&options->cpus, 0xff, sizeof options->cpus);
}

static void *field_of(struct options *options, const struct option_spec *spec)
{
    return (char *)options + spec->offset;
}

static bool is_repeatable(const struct option_spec *spec)
{
    return spec->kind == OPTION_PATHS || spec->kind == OPTION_PATTERNS;
}

const struct option_spec *options_find(const char *key)
{
    for (size_t i = 0; i < OPTION_COUNT; i++)
        if (strcasecmp(key, option_table[i].key) == 0)
            return &option_table[i];
    return NULL;
}

void options_clear(struct options *options)
{
    for (const struct option_spec *spec = option_table; spec < option_table + OPTION_COUNT; spec++)
        if (is_repeatable(spec))
            strings_clear(field_of(options, spec));
        else if (spec->kind == OPTION_PATH || spec->kind == OPTION_TEXT)
            free(*(char **)field_of(options, spec));
    strings_clear(&options->event_lists);
    strings_clear(&options->metric_lists);
    options_init(options);
}

static int set_text(void *field, const struct option_spec *spec, const char *text,
                    struct error *error)
{
    if (is_repeatable(spec))
        return strings_add(field, text) < 0 ? error_oom(error) : 0;

    char *copy = strdup(text);
    if (!copy)
        return error_oom(error);
    free(*(char **)field);
    *(char **)field = copy;
    return 0;
}

/* collectd moves to its BaseDir between reading the block and starting the plugin. */
static int set_path(void *field, const struct option_spec *spec, const char *text,
                    struct error *error)
{
    if (text[0] == '/')
        return set_text(field, spec, text, error);

    AUTO_FREE char *folder = getcwd(NULL, 0);
    if (!folder)
        return error_set(error, errno, "cannot find the current folder for \"%s\": %m", text);
    AUTO_FREE char *path = text_format("%s/%s", folder[1] ? folder : "", text);
    return path ? set_text(field, spec, path, error) : error_oom(error);
}

static int set_seconds(double *field, const char *text, struct error *error)
{
    char *end;
    double seconds = text_to_double(text, &end);

    if (*end || isnan(seconds) || seconds < 0 || seconds > YEAR_SECONDS)
        return error_set(error, EINVAL, "\"%s\" is not a number of seconds from 0 to %d", text,
                         YEAR_SECONDS);
    *field = seconds;
    return 0;
}

static int set_percent(double *field, const char *text, struct error *error)
{
    char *end;
    double percent = text_to_double(text, &end);

    if (*end || !(percent > 0 && percent <= 100))
        return error_set(error, EINVAL, "\"%s\" is not a percentage above 0 and at most 100", text);
    *field = percent;
    return 0;
}

static int set_count(unsigned *field, const char *text, unsigned least, unsigned most,
                     struct error *error)
{
    uint64_t count;

    if (text_to_u64(text, &count) < 0 || count < least || count > most)
        return error_set(error, EINVAL, "\"%s\" is not a whole number from %u to %u", text, least,
                         most);
    *field = (unsigned)count;
    return 0;
}

static int find_word(const char *text, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(text, words[i]) == 0)
            return (int)i;
    return -1;
}

int options_boolean(const char *text)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    int found = find_word(text, words, ARRAY_COUNT(words));

    return found < 0 ? -EINVAL : found % 2;
}

static int set_boolean(bool *field, const char *text, struct error *error)
{
    int truth = options_boolean(text);

    if (truth < 0)
        return error_set(error, EINVAL, "\"%s\" is neither true nor false", text);
    *field = truth;
    return 0;
}

static int set_engine(enum engine_choice *field, const char *text, struct error *error)
{
    static const char *const words[] = {
        [ENGINE_AUTO] = "auto", [ENGINE_BPF] = "bpf", [ENGINE_DIRECT] = "direct"};
    int found = find_word(text, words, ARRAY_COUNT(words));

    if (found < 0)
        return error_set(error, EINVAL, "\"%s\" is not \"auto\", \"bpf\" or \"direct\"", text);
    *field = (enum engine_choice)found;
    return 0;
}

static int set_cpus(struct cpuset *field, const char *text, struct error *error)
{
    struct cpuset cpus;

    if (cpuset_parse(&cpus, text) < 0 || cpuset_count(&cpus) == 0)
        return error_set(error, EINVAL, "\"%s\" is not a list of CPUs below %d, such as \"0-3,8\"",
                         text, CPUSET_SIZE);
    *field = cpus;
    return 0;
}

int options_set(struct options *options, const struct option_spec *spec, const char *text,
                struct error *error)
{
    void *field = field_of(options, spec);

    if (!*text)
        return error_set(error, EINVAL, "the value is empty");
    options->given |= option_bit(spec);
    switch (spec->kind) {
    case OPTION_PATH:
    case OPTION_PATHS:
        return set_path(field, spec, text, error);
    case OPTION_SECONDS:
        return set_seconds(field, text, error);
    case OPTION_CGROUP_COUNT:
        return set_count(field, text, 1, MAX_CGROUPS_LIMIT, error);
    case OPTION_CULPRIT_COUNT:
        return set_count(field, text, 0, CULPRITS_LIMIT, error);
    case OPTION_PERCENT:
        return set_percent(field, text, error);
    case OPTION_BOOLEAN:
        return set_boolean(field, text, error);
    case OPTION_ENGINE:
        return set_engine(field, text, error);
    case OPTION_CPUS:
        return set_cpus(field, text, error);
    default:
        return set_text(field, spec, text, error);
    }
}

static int set_values(struct options *options, const struct option_spec *spec,
                      const struct strings *values, const struct log *log, struct error *error)
{
    if (values->count == 0)
        return error_set(error, EINVAL, "%s needs a value", spec->key);
    /* collectd splits an unquoted word at most punctuation, and says nothing. */
    if (values->count > 1 && !is_repeatable(spec))
        return error_set(error, EINVAL,
                         "%s takes one value, not %zu: put it in double quotes, with \\\" for "
                         "each quote inside",
                         spec->key, values->count);

    bool repeated = !is_repeatable(spec) && (options->given & option_bit(spec));
    unsigned char before[sizeof *options];
    memcpy(before, options, sizeof before);
    for (size_t i = 0; i < values->count; i++)
        if (options_set(options, spec, values->items[i], error) < 0)
            return error_wrap(error, "%s", spec->key);
    if (repeated && memcmp(before, (const unsigned char *)options, sizeof before) != 0)
        log_warning(log, "%s is given more than once; the last one counts", spec->key);
    return 0;
}

int options_set_line(struct options *options, const char *key, const struct strings *values,
                     const struct log *log, struct error *error)
{
    struct nearest nearest = {.wanted = key};
    const struct option_spec *spec = options_find(key);

    if (spec)
        return set_values(options, spec, values, log, error);
    for (size_t i = 0; i < OPTION_COUNT; i++)
        nearest_offer(&nearest, option_table[i].key);
    if (strcasecmp(key, "Interval") == 0)
        return error_set(error, EINVAL, "Interval belongs in a <LoadPlugin perf> block");
    return error_set(error, EINVAL, "unknown option \"%.100s\"%s", key,
                     nearest.count ? nearest_hint(&nearest) : "; collectd-perf(5) lists them");
}
