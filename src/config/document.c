#include "config/document.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "config/lists.h"
#include "config/schema.h"

#define BUILT_IN_SET(events, metrics)                                                              \
    "{'events': [['cpu-clock', 'context-switches', 'cpu-migrations', 'page-faults']" events "],"   \
    " 'metrics': ['cpus_used'" metrics "]}"
#define WAIT_EVENTS                                                                                \
    ", 'wait-time', 'wait-throttled', 'wait-others', 'wait-caused', 'stall-time', 'stall-disk', "  \
    "'stall-memory', 'disk-others'"
/* cache-misses stands alone so that a PMU without it keeps the other two. */
#define PMU_EVENTS ", ['cycles', 'instructions'], 'cache-misses'"
#define PMU_METRICS ", 'ipc', 'cache_mpki'"

static const char *built_in_set(enum engine_choice engine)
{
    return engine == ENGINE_DIRECT
               ? BUILT_IN_SET(PMU_EVENTS, PMU_METRICS)
               : BUILT_IN_SET(WAIT_EVENTS PMU_EVENTS, ", 'wait_percent'" PMU_METRICS);
}

static int read_built_in(struct document *document, const char *set, const struct log *log,
                         struct error *error)
{
    int result = schema_read(document, set, strlen(set), "built-in", log, error);

    document->built_in = true;
    document->has_metrics = false;
    return result;
}

static int read_text(struct document *document, const char *text, size_t size, const char *source,
                     const struct options *options, const struct log *log, struct error *error)
{
    if (size > DOCUMENT_MAX_SIZE)
        return error_set(error, EFBIG, "%s is larger than %d MiB", source, DOCUMENT_MAX_SIZE >> 20);
    if (schema_read(document, text, size, source, log, error) < 0)
        return error_result(error);
    if (document->core.group_count || document->uncore.group_count || document->metric_count ||
        (options->metrics_files.count && !document->has_metrics))
        return 0;
    return error_set(error, EINVAL,
                     "%s:1: the document names nothing to count; list names under \"events\" or "
                     "\"metrics\", as in {\"core\": {\"events\": [\"page-faults\"]}}",
                     source);
}

static int read_file(struct document *document, const struct options *options,
                     const struct log *log, struct error *error)
{
    const char *path = options->config_file;
    AUTO_FREE char *text = NULL;
    size_t size = SIZE_MAX;
    int result = file_read(path, DOCUMENT_MAX_SIZE, &text, &size);

    if (result < 0 && result != -EFBIG)
        return error_set(error, -result, "cannot read %s: %s", path, strerror(-result));
    return read_text(document, text, size, path, options, log, error);
}

static int read_lists(struct document *document, const struct options *options, struct error *error)
{
    int result = 0;

    document->any_section = true;
    document->has_metrics = options->metric_lists.count;
    for (size_t i = 0; result == 0 && i < options->event_lists.count; i++)
        result = lists_add_events(document, options->event_lists.items[i], error);
    for (size_t i = 0; result == 0 && i < options->metric_lists.count; i++)
        result = lists_add_metrics(document, options->metric_lists.items[i], error);
    return result;
}

static bool has_lists(const struct options *options)
{
    return options->event_lists.count || options->metric_lists.count;
}

int document_check_source(const struct options *options, struct error *error)
{
    if (options->config_file && options->config)
        return error_set(error, EINVAL, "Config and ConfigFile are both given; keep one of them");
    if (has_lists(options) && (options->config_file || options->config))
        return error_set(error, EINVAL, "-e and -M take the place of a document; give only one");
    return 0;
}

static int fill(struct document *document, const struct options *options, const struct log *log,
                struct error *error)
{
    if (document_check_source(options, error) < 0)
        return error_result(error);
    if (has_lists(options))
        return read_lists(document, options, error);
    if (options->config_file)
        return read_file(document, options, log, error);
    if (options->config && !strchr(options->config, '{') &&
        text_ends_with(options->config, ".json"))
        return error_set(error, EINVAL,
                         "Config takes the document itself; name the file %.300s with ConfigFile "
                         "or --config-file",
                         options->config);
    if (options->config)
        return read_text(document, options->config, strlen(options->config), "Config", options, log,
                         error);
    return read_built_in(document, built_in_set(options->engine), log, error);
}

static size_t count_events(const struct document_section *section)
{
    size_t count = 0;

    for (size_t i = 0; i < section->group_count; i++)
        count += section->groups[i].events.count;
    return count;
}

int document_load(struct document **document, const struct options *options, const struct log *log,
                  struct error *error)
{
    AUTO(document_free) struct document *loaded = calloc(1, sizeof *loaded);

    if (!loaded)
        return error_oom(error);
    if (fill(loaded, options, log, error) < 0)
        return error_result(error);

    size_t events = count_events(&loaded->core) + count_events(&loaded->uncore);
    if (events > DOCUMENT_MAX_EVENTS)
        return error_set(error, EINVAL, "%zu events are listed, and the limit is %d", events,
                         DOCUMENT_MAX_EVENTS);
    *document = TAKE(loaded);
    return 0;
}

int document_load_software(struct document **document, const struct log *log, struct error *error)
{
    *document = calloc(1, sizeof **document);
    return *document ? read_built_in(*document, BUILT_IN_SET("", ""), log, error)
                     : error_oom(error);
}

static void clear_section(struct document_section *section)
{
    for (size_t i = 0; i < section->group_count; i++) {
        strings_clear(&section->groups[i].events);
        free(section->groups[i].where);
    }
    for (size_t i = 0; i < section->custom_count; i++) {
        free(section->customs[i].name);
        free(section->customs[i].where);
    }
    free(section->groups);
    free(section->customs);
}

void document_free(struct document *document)
{
    if (!document)
        return;
    clear_section(&document->core);
    clear_section(&document->uncore);
    for (size_t i = 0; i < document->metric_count; i++) {
        free(document->metrics[i].name);
        free(document->metrics[i].expr);
        free(document->metrics[i].scale_unit);
        free(document->metrics[i].where);
    }
    free(document->metrics);
    free(document);
}
