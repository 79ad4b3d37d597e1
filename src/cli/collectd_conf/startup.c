#include "cli/collectd_conf/startup.h"

#include <ctype.h>
#include <dlfcn.h>
#include <libgen.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "config/options.h"

#define LARGEST_PLUGIN (256 << 20)
#define WRITE_SYMBOL "plugin_register_write"

struct startup {
    struct loaded_plugins *loaded;
    const char *plugin_dir;
    bool auto_load, partial;
    struct error *error;
};

const char *writer_needs(const char *name)
{
    static const char *const needs[][2] = {
        {"amqp", "Publish"},
        {"amqp1", "Transport"},
        {"grpc", "Server"},
        {"java", "LoadPlugin"},
        {"lua", "Script"},
        {"mqtt", "Publish"},
        {"network", "Server"},
        {"perl", "LoadPlugin"},
        {"postgresql", "Writer"},
        {"python", "Import"},
        {"rrdcached", "DaemonAddress"},
        {"write_graphite", ""},
        {"write_http", ""},
        {"write_influxdb_udp", "Server"},
        {"write_kafka", "Topic"},
        {"write_mongodb", "Node"},
        {"write_redis", "Node"},
        {"write_riemann", "Node"},
        {"write_sensu", "Node"},
        {"write_stackdriver", ""},
        {"write_syslog", ""},
        {"write_tsdb", ""},
    };

    for (size_t i = 0; i < ARRAY_COUNT(needs); i++)
        if (strcasecmp(needs[i][0], name) == 0)
            return needs[i][1];
    return NULL;
}

struct loaded_plugin *loaded_find(const struct loaded_plugins *loaded, const char *name,
                                  size_t length)
{
    for (size_t i = 0; i < loaded->count; i++)
        if (strncasecmp(loaded->items[i].name, name, length) == 0 && !loaded->items[i].name[length])
            return &loaded->items[i];
    return NULL;
}

static bool is_among(const char *word, const char *const *list)
{
    while (*list && strcasecmp(*list, word) != 0)
        list++;
    return *list != NULL;
}

/* Only the daemon has the symbols that a plugin needs, but its libraries are looked for first. */
static const char *why_unloadable(const char *path)
{
    struct stat status;

    if (lstat(path, &status) < 0)
        return errno == ENOENT ? "there is no such file" : strerror(errno);
    if (!S_ISREG(status.st_mode))
        return "it is a link, or no regular file";

    void *handle = dlopen(path, RTLD_NOW);
    const char *message = handle ? NULL : dlerror();
    if (handle)
        dlclose(handle);
    return message && !strstr(message, "undefined symbol") ? message : NULL;
}

static int load(struct startup *startup, const struct conf_line *line)
{
    static const char *const store_nothing[] = {"aggregation", "perf", "threshold", NULL};
    const char *name = strcmp(line_value(line), "libvirt") == 0 ? "virt" : line_value(line);
    AUTO_FREE char *path = text_format("%s/%s.so", startup->plugin_dir, name), *bytes = NULL;
    size_t size = 0;

    if (loaded_find(startup->loaded, name, strlen(name)))
        return 0;
    if (!path)
        return error_oom(startup->error);
    if (access(path, F_OK) < 0) /* the daemon takes the name in any case */
        for (char *at = path + strlen(startup->plugin_dir); *at; at++)
            *at = (char)tolower((unsigned char)*at);

    const char *fault = why_unloadable(path);
    if (fault)
        return line_error(startup->error, line, "collectd will not start, as it cannot load %s: %s",
                          path, fault);

    struct loaded_plugin *plugin = ARRAY_APPEND(startup->loaded->items, startup->loaded->count);
    if (!plugin || file_read_regular(path, LARGEST_PLUGIN, &bytes, &size) == -ENOMEM)
        return error_oom(startup->error);
    *plugin = (struct loaded_plugin){
        .name = name,
        .can_write = !is_among(name, store_nothing) &&
                     (!bytes || memmem(bytes, size, WRITE_SYMBOL, sizeof WRITE_SYMBOL)),
        .configured = !writer_needs(name),
    };
    return 0;
}

static int configure(struct startup *startup, const struct conf_line *block)
{
    if (startup->auto_load && load(startup, block) < 0)
        return error_result(startup->error);

    const char *name = line_value(block), *need = writer_needs(name);
    struct loaded_plugin *plugin = loaded_find(startup->loaded, name, strlen(name));
    if (!plugin || !need)
        return 0;
    plugin->configured |= !*need;
    BLOCK_FOR_EACH (line, block)
        plugin->configured |= line_says(line, need, NULL);
    return 0;
}

/* A match or target comes from the plugin of its name, or from one that runs scripts. */
static bool is_provided(const struct startup *startup, const struct conf_line *line)
{
    static const char *const built_in[] = {"jump", "return", "stop", "write", NULL};
    const char *name = line_value(line);
    char own[64];

    snprintf(own, sizeof own, "%s_%s", line->statement.key, name);
    const char *providers[] = {text_after(name, "perf_") ? "perf" : own, "java", "perl"};
    for (size_t i = 0; i < ARRAY_COUNT(providers); i++)
        if (loaded_find(startup->loaded, providers[i], strlen(providers[i])))
            return true;
    return startup->partial || (line_says(line, "Target", NULL) && is_among(name, built_in));
}

static int check_patterns(const struct conf_line *match, struct error *error)
{
    BLOCK_FOR_EACH (line, match) {
        const struct strings *values = &line->statement.values;
        regex_t pattern;

        if (!values->count)
            continue;
        if (regcomp(&pattern, values->items[values->count - 1], REG_EXTENDED | REG_NOSUB) != 0)
            return line_error(error, line,
                              "collectd will not start, as this is no regular expression");
        regfree(&pattern);
    }
    return 0;
}

/* For a chain, and for each rule in it. */
static int check_rules(const struct startup *startup, const struct conf_line *block)
{
    bool is_rule = line_says(block, "Rule", NULL), has_target = false;

    BLOCK_FOR_EACH (line, block) {
        bool is_target = line_says(line, "Target", NULL);

        has_target |= is_target;
        if (!is_target && !line_says(line, is_rule ? "Match" : "Rule", NULL))
            return line_error(startup->error, line, "collectd will not start with %s in a <%s>",
                              line->statement.key, block->statement.key);
        if ((is_target || is_rule) && !is_provided(startup, line))
            return line_error(startup->error, line,
                              "collectd will not start, as no plugin before this line has the %s "
                              "\"%s\"",
                              line->statement.key, line_value(line));
        if (line_says(line, "Rule", NULL) && check_rules(startup, line) < 0)
            return error_result(startup->error);
        if (line_says(line, "Match", "regex") && check_patterns(line, startup->error) < 0)
            return error_result(startup->error);
    }
    if (is_rule && !has_target)
        return line_error(startup->error, block,
                          "collectd will not start, as this rule has no Target");
    return 0;
}

static int take(struct startup *startup, const struct conf_line *line)
{
    static const char *const single[] = {
        "AutoLoadPlugin", "BaseDir",     "Chain",   "FQDNLookup",   "Hostname",
        "Interval",       "LoadPlugin",  "PIDFile", "PluginDir",    "PostCacheChain",
        "PreCacheChain",  "ReadThreads", "Timeout", "WriteThreads", NULL};

    if (is_among(line->statement.key, single) && line->statement.values.count != 1)
        return line_error(startup->error, line,
                          "collectd will not start, as %s takes one value; put it in double quotes",
                          line->statement.key);
    if (line_says(line, "PluginDir", NULL))
        startup->plugin_dir = line_value(line);
    if (line_says(line, "AutoLoadPlugin", NULL))
        startup->auto_load = options_boolean(line_value(line)) > 0;
    if (line_says(line, "LoadPlugin", NULL))
        return load(startup, line);
    if (line_says(line, "Plugin", NULL))
        return configure(startup, line);
    return line_says(line, "Chain", NULL) ? check_rules(startup, line) : 0;
}

/* The daemon makes the folder, but not its parents. */
static bool can_enter(const char *folder)
{
    AUTO_FREE char *copy = strdup(folder);
    struct stat status;

    if (stat(folder, &status) == 0)
        return S_ISDIR(status.st_mode);
    return errno != ENOTDIR && (!copy || access(dirname(copy), F_OK) == 0 || errno != ENOENT);
}

int startup_check(const struct outline *outline, struct loaded_plugins *loaded, struct error *error)
{
    struct startup startup = {loaded, "/usr/lib/collectd", false, outline->partial, error};
    const struct conf_line *timeout = outline_find(outline, "Timeout", NULL),
                           *threads = outline_find(outline, "ReadThreads", NULL),
                           *base = outline_find(outline, "BaseDir", NULL);

    OUTLINE_FOR_EACH (line, outline)
        if (take(&startup, line) < 0)
            return error_result(error);
    if (timeout && strtol(line_value(timeout), NULL, 10) < 2)
        return line_error(error, timeout, "collectd will not start with a Timeout below 2");
    if (threads && strtol(line_value(threads), NULL, 10) == -1)
        return line_error(error, threads, "collectd reads no plugin with ReadThreads -1");
    if (base && !can_enter(line_value(base)))
        return line_error(error, base, "collectd will not start, as it cannot make the folder %s",
                          line_value(base));
    return 0;
}
