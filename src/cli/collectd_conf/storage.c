#include "cli/collectd_conf/storage.h"

#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "cli/collectd_conf/reader.h"
#include "cli/collectd_conf/route.h"
#include "frames/report.h"

#define NOTHING "collectd would store none of the counts: "

/* Whether it says nothing but how to load and set the plugin, as a file in collectd.conf.d does. */
static bool is_fragment(const struct outline *outline)
{
    OUTLINE_FOR_EACH (line, outline)
        if (!line_says(line, "LoadPlugin", "perf") && !line_says(line, "Plugin", "perf") &&
            !line_says(line, "Include", NULL))
            return false;
    return true;
}

/* A line of types.db is "NAME SOURCE:KIND:MIN:MAX", with more sources after commas. The last line
 * of a name counts. */
static void read_types(char *text, bool usable[static SAMPLE_KIND_COUNT])
{
    for (char *line; (line = strsep(&text, "\n"));) {
        char name[64], kind[16], more;
        int fields = sscanf(line, "%63s %*[^:]:%15[^:]:%*s %c", name, kind, &more);

        for (int each = 0; fields >= 2 && each < SAMPLE_KIND_COUNT; each++)
            if (strcmp(name, sample_types[each].type) == 0)
                usable[each] = (fields == 2 || more == '#') &&
                               strcasecmp(kind, sample_is_count(each) ? "DERIVE" : "GAUGE") == 0;
    }
}

static int check_types(const struct outline *outline, const struct log *log, struct error *error)
{
    const struct conf_line *last = outline_find(outline, "TypesDB", NULL);
    bool usable[SAMPLE_KIND_COUNT] = {0};

    OUTLINE_FOR_EACH (line, outline)
        for (size_t i = 0; line_says(line, "TypesDB", NULL) && i < line->statement.values.count;
             i++) {
            const char *path = line->statement.values.items[i];
            AUTO_FREE char *text = NULL;
            int result = file_read_regular(path, CONF_MAX_SIZE, &text, NULL);

            if (result == -ENOMEM)
                return error_oom(error);
            if (result < 0)
                log_warning(log, "%s:%u: cannot read the types in %s: %s", line->path,
                            line->statement.line, path, strerror(-result));
            read_types(text, usable);
        }
    for (int kind = 0; last && kind < SAMPLE_KIND_COUNT; kind++) {
        if (usable[kind])
            continue;
        sample_type_missing(kind, error);
        int result = error_wrap(error, "%s:%u", last->path, last->statement.line);
        if (sample_is_count(kind))
            return result;
        log_warning(log, "%s", error->message);
        break;
    }
    return 0;
}

static int list_writers(const struct loaded_plugins *loaded, struct strings *writers,
                        struct error *error)
{
    const struct loaded_plugin *idle = NULL;

    for (size_t i = 0; i < loaded->count; i++) {
        const struct loaded_plugin *plugin = &loaded->items[i];

        if (plugin->can_write && !plugin->configured)
            idle = plugin;
        else if (plugin->can_write && strings_add(writers, plugin->name) < 0)
            return error_oom(error);
    }
    if (writers->count)
        return 0;
    if (!idle)
        return error_set(error, EINVAL,
                         NOTHING "it loads no writer, such as write_graphite, network or csv");

    const char *need = writer_needs(idle->name);
    return error_set(error, EINVAL, NOTHING "%s needs a <Plugin> block%s%s after its LoadPlugin",
                     idle->name, *need ? " with " : "", need);
}

static int check_loaded(const struct outline *outline, const struct loaded_plugins *loaded,
                        unsigned kinds, struct strings *writers, struct error *error)
{
    if (!loaded_find(loaded, "perf", strlen("perf")))
        return error_set(error, EINVAL, NOTHING "it does not load the plugin");
    if (list_writers(loaded, writers, error) < 0)
        return error_result(error);
    for (int kind = 0; kind < SAMPLE_KIND_COUNT; kind++)
        if ((kinds & 1U << kind) &&
            route_may_reach_writer(outline, loaded, sample_types[kind].plugin,
                                   sample_types[kind].type))
            return 0;
    return error_set(error, EINVAL,
                     NOTHING "its chains stop them, or give them to no writer that is loaded; a "
                             "PostCache chain needs a Target \"write\"");
}

int storage_check(const struct outline *outline, unsigned kinds, struct strings *writers,
                  const struct log *log, struct error *error)
{
    struct loaded_plugins loaded = {0};

    if (is_fragment(outline))
        return 0;

    int result = startup_check(outline, &loaded, error);
    if (result == 0 && !outline->partial)
        result = check_types(outline, log, error)
                     ?: check_loaded(outline, &loaded, kinds, writers, error);
    free(loaded.items);
    return result;
}
