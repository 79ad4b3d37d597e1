#include "config/lists.h"

#include <string.h>

#include "base/text.h"

/* All of perf's, so that one we lack is refused by name and does not split an event. */
#define MODIFIERS "ukhGHpPSIDWebR"
#define LEADER_MODIFIERS "De"
#define BLANKS " \t\r\n"

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, BLANKS);
}

static char *copy_trimmed(const char *text, size_t length)
{
    return strndup(text, text_trimmed_length(text, length));
}

/* The length of "pmu/terms/", whose commas do not end the event; 0 for any other form, such as
 * a probe's path or cAdvisor's "pmu/name". */
static size_t terms_length(const char *text)
{
    const char *at = text + strspn(text, "/");
    bool quoted = false;

    at += strcspn(at, "/:,{}");
    if (*at != '/')
        return 0;
    for (at++; *at && (quoted || !strchr("/{}", *at)); at++)
        quoted ^= *at == '\'';
    if (*at++ != '/')
        return 0;

    const char *modifiers = skip_blanks(at);
    return strchr(":,}", *skip_blanks(modifiers + strspn(modifiers, MODIFIERS)))
               ? (size_t)(at - text)
               : 0;
}

static int read_event(struct document_group *group, const char **text, struct error *error)
{
    const char *start = skip_blanks(*text);
    size_t length = terms_length(start);

    length += strcspn(start + length, ",{}");
    if (!length)
        return error_set(error, EINVAL, "%s",
                         *start == '{' ? "groups cannot be nested" : "an event's name is missing");
    *text = start + length;
    AUTO_FREE char *name = copy_trimmed(start, length);
    return !name || strings_add(&group->events, name) < 0 ? error_oom(error) : 0;
}

static int add_modifier(char **event, char modifier)
{
    size_t end = strlen(*event);

    while (end && strchr(MODIFIERS, (*event)[end - 1]))
        end--;
    bool has_some = end && strchr(":/ ", (*event)[end - 1]);
    if (has_some && modifier != 'p' && strchr(*event + end, modifier))
        return 0;

    char *longer = text_format("%s%s%c", *event, has_some ? "" : ":", modifier);
    if (!longer)
        return -ENOMEM;
    free(*event);
    *event = longer;
    return 0;
}

static int read_group_modifiers(struct document_group *group, const char **text,
                                struct error *error)
{
    *text = skip_blanks(*text + 1);

    size_t length = strspn(*text, MODIFIERS);
    if (length == 0 || length > strlen(MODIFIERS))
        return error_set(error, EINVAL, "expected modifiers, such as u, after \"}:\"");
    for (; length; length--, ++*text) {
        size_t members = strchr(LEADER_MODIFIERS, **text) ? 1 : group->events.count;

        for (size_t i = 0; i < members; i++)
            if (add_modifier(&group->events.items[i], **text) < 0)
                return error_oom(error);
    }
    return 0;
}

static int read_group(struct document_section *section, const char **text, struct error *error)
{
    struct document_group *group = ARRAY_APPEND(section->groups, section->group_count);

    if (group)
        group->where = strdup("-e");
    if (!group || !group->where)
        return error_oom(error);
    *text = skip_blanks(*text);
    /* A group may have a name before its brace, which no series shows. */
    const char *brace = *text + strcspn(*text, "{},/:" BLANKS);
    if (*brace != '{')
        return read_event(group, text, error);
    *text = brace;
    do {
        ++*text;
        if (read_event(group, text, error) < 0)
            return error_result(error);
    } while (**text == ',');
    if (**text != '}')
        return error_set(error, EINVAL, "a '{' is never closed");
    *text = skip_blanks(*text + 1);
    return **text == ':' ? read_group_modifiers(group, text, error) : 0;
}

int lists_add_events(struct document *document, const char *text, struct error *error)
{
    for (const char *at = text;; at++) {
        if (read_group(&document->core, &at, error) < 0)
            return error_wrap(error, "-e %s", text);
        at = skip_blanks(at);
        if (!*at)
            return 0;
        if (*at != ',')
            return error_set(error, EINVAL, "-e %.300s: expected a comma at: %s", text, at);
    }
}

int lists_add_metrics(struct document *document, const char *text, struct error *error)
{
    for (const char *at = text;; at++) {
        at = skip_blanks(at);
        size_t length = strcspn(at, ",");
        if (!length)
            return error_set(error, EINVAL, "-M %.300s: a metric's name is missing", text);

        struct document_metric *metric = ARRAY_APPEND(document->metrics, document->metric_count);
        if (metric)
            *metric =
                (struct document_metric){.name = copy_trimmed(at, length), .where = strdup("-M")};
        if (!metric || !metric->name || !metric->where)
            return error_oom(error);
        at += length;
        if (!*at)
            return 0;
    }
}
