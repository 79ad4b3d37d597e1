/* The JSON document, and the same text as -e and -M. */
#include <string.h>

#include "config/document.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void expect_one_line(void *context, enum log_level level, const char *message)
{
    (void)context, (void)level;
    if (!*message || strchr(message, '\n'))
        abort();
}

static void load(const struct options *options)
{
    const struct log log = {expect_one_line, NULL};
    AUTO(document_free) struct document *document = NULL;
    struct error error;

    if (document_load(&document, options, &log, &error) < 0) {
        log_error(&log, "%s", error.message);
        return;
    }
    for (size_t i = 0; i < document->core.group_count; i++) {
        const struct document_group *group = &document->core.groups[i];

        if (!group->where || !group->events.count || !*group->events.items[0])
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = strndup((const char *)data, size);

    load(&(struct options){.config = text});
    load(&(struct options){.event_lists = {&text, 1}});
    load(&(struct options){.metric_lists = {&text, 1}});
    return 0;
}
