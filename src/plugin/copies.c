#include "plugin/copies.h"

#include <collectd/core/daemon/plugin.h>
#include <collectd/core/daemon/utils_cache.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "plugin/chains.h"

#define COPIES "perf_copies"
/* It forgets a series only when the cache does. */
#define EXPORTER "write_prometheus"

struct copy_target {
    char chain[DATA_MAX_NAME_LEN], writer[DATA_MAX_NAME_LEN];
};

static struct {
    struct strings takers;    /* the writers that get copies */
    struct strings exclusive; /* those of them that get nothing else */
    pthread_once_t listed;
    bool has_lists;
    struct strings for_ours, for_others; /* who gets the originals */
    bool is_default;                     /* no PostCache chain does the writing */
    fc_chain_t *chain;
} copies = {.listed = PTHREAD_ONCE_INIT};

static __thread bool listing;

static void add_unless_among(struct strings *list, const char *name, const struct strings *except)
{
    for (size_t i = 0; i < except->count; i++)
        if (strcasecmp(except->items[i], name) == 0)
            return;
    copies.has_lists &= strings_add(list, name) == 0;
}

/* The daemon names its writers only in its log, as "...: ['csv', 'write_graphite/carbon']". */
static void read_log(int severity, const char *message, user_data_t *data)
{
    char name[2 * DATA_MAX_NAME_LEN];

    (void)severity, (void)data;
    /* It prints to stderr only while it has no log callback, and now it has this one. */
    if (!plugin_is_loaded("syslog") && !plugin_is_loaded("logfile") &&
        !plugin_is_loaded("log_logstash"))
        fprintf(stderr, "%s\n", message);
    if (!listing)
        return;
    copies.has_lists = text_ends_with(message, "']");
    for (int length = 0; sscanf(message, "%*[^']'%255[^']'%n", name, &length) == 1 && length;
         message += length, length = 0) {
        add_unless_among(&copies.for_ours, name, &copies.takers);
        add_unless_among(&copies.for_others, name, &copies.exclusive);
    }
}

/* At the first value, since some writers register in their init callback. */
static void list_writers(void)
{
    listing = true;
    plugin_log_available_writers();
    listing = false;
}

static bool is_ours(const value_list_t *list)
{
    return strcmp(list->plugin, "perf") == 0 || text_after(list->plugin, "perf_");
}

static int write_original(const data_set_t *types, value_list_t *list, notification_meta_t **meta,
                          void **data)
{
    (void)meta, (void)data;
    if (copies.takers.count)
        pthread_once(&copies.listed, list_writers);
    if (!copies.has_lists)
        return fc_default_action(types, list);

    const struct strings *writers = is_ours(list) ? &copies.for_ours : &copies.for_others;
    for (size_t i = 0; i < writers->count; i++)
        plugin_write(writers->items[i], types, list);
    return FC_TARGET_CONTINUE;
}

static int write_copy(const data_set_t *types, value_list_t *list, notification_meta_t **meta,
                      void **data)
{
    const struct copy_target *target = *data;
    AUTO_FREE value_t *values = calloc(list->values_len, sizeof *values);
    value_list_t copy = *list;

    (void)meta;
    copy.meta = meta_data_clone(list->meta);
    if (values && !copy.meta == !list->meta) {
        copy.values = memcpy(values, list->values, list->values_len * sizeof *values);
        if (fc_process_chain(types, &copy, fc_chain_get_by_name(target->chain)) != FC_TARGET_STOP)
            plugin_write(target->writer, types, &copy);
    }
    meta_data_destroy(TAKE(copy.meta));
    if (strcasecmp(target->writer, EXPORTER) == 0 && strcmp(copy.plugin, list->plugin) != 0)
        uc_update(types, &copy);
    return FC_TARGET_CONTINUE;
}

static int read_line(struct copy_target *target, bool *only, const oconfig_item_t *line)
{
    if (strcasecmp(line->key, "Chain") == 0)
        return cf_util_get_string_buffer(line, target->chain, sizeof target->chain);
    if (strcasecmp(line->key, "Plugin") == 0)
        return cf_util_get_string_buffer(line, target->writer, sizeof target->writer);
    return strcasecmp(line->key, "Only") == 0 ? cf_util_get_boolean(line, only) : -1;
}

static int create_copy(const oconfig_item_t *block, void **data)
{
    AUTO_FREE struct copy_target *target = calloc(1, sizeof *target);
    bool valid = target != NULL, only = false;

    for (int i = 0; valid && i < block->children_num; i++)
        valid = read_line(target, &only, &block->children[i]) == 0;
    if (!valid || !*target->writer || strings_add(&copies.takers, target->writer) < 0 ||
        (only && strings_add(&copies.exclusive, target->writer) < 0)) {
        ERROR("perf plugin: <Target \"perf_copy\"> takes a Plugin, a Chain and Only");
        return -1;
    }
    if (copies.takers.count == 1) {
        chains_provide("PostCacheChain");
        plugin_register_log("perf", read_log, NULL);
    }
    *data = TAKE(target);
    return 0;
}

static int destroy_copy(void **data)
{
    free(TAKE(*data));
    return 0;
}

static int fan_out(const data_set_t *types, value_list_t *list, notification_meta_t **meta,
                   void **data)
{
    if (is_ours(list))
        fc_process_chain(types, list, copies.chain);
    return copies.is_default ? write_original(types, list, meta, data) : FC_TARGET_CONTINUE;
}

void copies_register(void)
{
    fc_register_target("perf_copy", (target_proc_t){create_copy, destroy_copy, write_copy});
    fc_register_target("perf_write", (target_proc_t){.invoke = write_original});
}

void copies_init(void)
{
    if (!copies.takers.count)
        return;
    copies.chain = fc_chain_get_by_name(COPIES);
    copies.is_default = chains_is_empty("PostCacheChain");
    if (!chains_put_first("PostCacheChain", COPIES, fan_out))
        ERROR("perf plugin: PostCacheChain names no chain, so " COPIES " is not run");
}

void copies_clear(void)
{
    strings_clear(&copies.takers);
    strings_clear(&copies.exclusive);
    strings_clear(&copies.for_ours);
    strings_clear(&copies.for_others);
}
