#include "events/record.h"

#include <string.h>

#include "base/text.h"

int record_text(FILE *stream, const char *key, const char *text)
{
    AUTO_FREE char *plain = strdup(text ?: "");

    if (!plain)
        return -ENOMEM;
    text_make_plain(plain);
    fprintf(stream, text ? "\"%s\": \"" : "\"%s\": null", key);
    /* Plain text has nothing else to escape. */
    for (const char *at = plain; *at; at++) {
        if (*at == '"' || *at == '\\')
            putc_unlocked('\\', stream);
        putc_unlocked(*at, stream);
    }
    if (text)
        putc_unlocked('"', stream);
    return 0;
}

static int record_if_any(FILE *stream, const char *key, const char *text)
{
    if (!text)
        return 0;
    fputs(", ", stream);
    return record_text(stream, key, text);
}

int record_event(FILE *stream, const struct event *event)
{
    fprintf(stream, "\"source\": \"%s\"", event->source);
    if (event->scale != 1)
        fprintf(stream, ", \"scale\": %.17g", event->scale);
    if (event->snapshot)
        fputs(", \"level\": true", stream);
    return record_if_any(stream, "unit", event->unit)
               ?: record_if_any(stream, "probe", event->probe);
}

int record_target(FILE *stream, const struct event *event, const struct event_target *target,
                  bool brief)
{
    const struct perf_event_attr *attr = &target->attr;

    if (record_text(stream, "pmu", target->pmu ? target->pmu->name : NULL) < 0)
        return -ENOMEM;
    fprintf(stream,
            ", \"type\": %u, \"config\": \"0x%llx\", \"config1\": \"0x%llx\", \"config2\": "
            "\"0x%llx\"",
            attr->type, (unsigned long long)attr->config, record_config1(event, target),
            (unsigned long long)attr->config2);
#define PUT_FLAG(name)                                                                             \
    if (attr->name || !brief)                                                                      \
        fputs(attr->name ? ", \"" #name "\": true" : ", \"" #name "\": false", stream);
    RECORD_FLAGS(PUT_FLAG)
    if (attr->precise_ip || !brief)
        fprintf(stream, ", \"precise_ip\": %u", (unsigned)attr->precise_ip);
    return 0;
}
