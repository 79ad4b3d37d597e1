#include "plugin/block.h"

static int add_value(struct strings *values, const oconfig_value_t *value)
{
    char number[32];

    if (value->type == OCONFIG_TYPE_STRING)
        return strings_add(values, value->value.string);
    if (value->type == OCONFIG_TYPE_BOOLEAN)
        return strings_add(values, value->value.boolean ? "true" : "false");
    snprintf(number, sizeof number, "%.15g", value->value.number);
    return strings_add(values, number);
}

static int read_line(struct options *options, const oconfig_item_t *line, const struct log *log,
                     struct error *error)
{
    AUTO_STRINGS struct strings values = {0};

    if (line->children_num)
        return error_set(error, EINVAL, "<%s>: the plugin has no inner blocks", line->key);
    for (int i = 0; i < line->values_num; i++)
        if (add_value(&values, &line->values[i]) < 0)
            return error_oom(error);
    return options_set_line(options, line->key, &values, log, error);
}

int block_read(struct options *options, const oconfig_item_t *block, const struct log *log,
               struct error *error)
{
    for (int i = 0; i < block->children_num; i++) {
        /* collectd keeps no positions. */
        if (read_line(options, &block->children[i], log, error) < 0)
            return error_set(error, error->code,
                             "<Plugin perf>: %s (\"collectd-perf check --collectd-conf FILE\" "
                             "gives the line)",
                             error->message);
    }
    return 0;
}
