#include "cli/collectd_conf/outline.h"

#include <stdlib.h>
#include <strings.h>

void outline_clear(struct outline *outline)
{
    for (size_t i = 0; i < outline->count; i++)
        statement_clear(&outline->lines[i].statement);
    free(outline->lines);
    strings_clear(&outline->paths);
    *outline = (struct outline){0};
}

const char *line_value(const struct conf_line *line)
{
    return line->statement.values.count ? line->statement.values.items[0] : "";
}

bool line_says(const struct conf_line *line, const char *key, const char *value)
{
    return strcasecmp(line->statement.key, key) == 0 &&
           (!value || strcasecmp(line_value(line), value) == 0);
}

const struct conf_line *outline_find(const struct outline *outline, const char *key,
                                     const char *value)
{
    const struct conf_line *found = NULL;

    OUTLINE_FOR_EACH (line, outline)
        found = line_says(line, key, value) ? line : found;
    return found;
}

const char *outline_option(const struct outline *outline, const char *key, const char *otherwise)
{
    const struct conf_line *line = outline_find(outline, key, NULL);

    return line ? line_value(line) : otherwise;
}
