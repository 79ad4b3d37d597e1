#include "cli/why/past_words.h"

#include <string.h>
#include <time.h>

#include "base/array.h"
#include "base/json.h"
#include "base/text.h"
#include "judge/cause.h"

#define LEAST_SHOWN 0.005 /* seconds of a further culprit; less would read as 0 */

void past_write_span(FILE *stream, struct logged_span span)
{
    struct tm start, end;
    char from[64], to[64];

    localtime_r(&(time_t){(time_t)span.start}, &start);
    localtime_r(&(time_t){(time_t)span.end}, &end);
    bool is_one_day = start.tm_year == end.tm_year && start.tm_yday == end.tm_yday;
    strftime(from, sizeof from, start.tm_gmtoff == end.tm_gmtoff ? "%F %T" : "%F %T %Z", &start);
    strftime(to, sizeof to, is_one_day ? "%T %Z" : "%F %T %Z", &end);
    fprintf(stream, "%s to %s", from, to);
}

/* What is missing, or of another kind, reads as empty. */
static const struct json_node *member(const struct json_node *object, const char *key,
                                      enum json_node_kind kind)
{
    static const struct json_node none;
    const struct json_node *found = json_node_member(object, key);

    return found && found->kind == kind ? found : &none;
}

static const char *text(const struct json_node *object, const char *key, const char *otherwise)
{
    return member(object, key, JSON_STRING)->text ?: otherwise;
}

static double number(const struct json_node *object, const char *key, double most)
{
    double value = text_to_double(member(object, key, JSON_NUMBER)->text ?: "0", NULL);

    return value >= 0 && value <= most ? value : 0;
}

static void read_culprit(struct cause_culprit *culprit, const struct json_node *object)
{
    const struct json_node *processes = member(object, "processes", JSON_ARRAY);

    *culprit = (struct cause_culprit){text(object, "name", "?"),
                                      .seconds = number(object, "seconds", 1e15)};
    for (size_t i = 0; i < processes->count && i < CAUSE_PROCESSES; i++) {
        struct cause_process *process = &culprit->processes[culprit->process_count++];

        snprintf(process->name, DETAIL_NAME_SIZE, "%s", text(&processes->items[i], "name", "?"));
        process->pid = (uint32_t)number(&processes->items[i], "pid", UINT32_MAX);
    }
}

/* False for a cause of a later release. */
static bool read_cause(struct cause *cause, const struct json_node *line)
{
    const struct json_node *culprits = member(line, "culprits", JSON_ARRAY);
    const struct json_node *limit = member(line, "limit", JSON_OBJECT);

    while (strcmp(cause_table[cause->kind].name, text(line, "cause", "")) != 0)
        if (++cause->kind == CAUSE_KIND_COUNT)
            return false;
    for (size_t i = 0; i < culprits->count && i < CAUSE_CULPRITS; i++)
        read_culprit(&cause->culprits[cause->culprit_count++], &culprits->items[i]);
    for (enum limit_unit unit = 0; unit < UNIT_COUNT; unit++)
        if (strcmp(limit_units[unit], text(limit, "unit", "")) == 0)
            cause->limit =
                (struct cause_limit){text(limit, "path", NULL), text(limit, "name", NULL),
                                     number(limit, "value", 1e19), unit};
    snprintf(cause->device, DETAIL_NAME_SIZE, "%s", text(line, "device", ""));
    snprintf(cause->function, DETAIL_NAME_SIZE, "%s", text(line, "function", ""));
    cause->setting = text(line, "setting", NULL);
    cause->kills = (uint64_t)number(line, "kills", 1e15);
    return true;
}

int past_write_incident(FILE *stream, const struct logged_incident *incident)
{
    __attribute__((cleanup(json_node_clear))) struct json_node line = {0};
    struct cause cause = {.seconds = incident->seconds};
    char words[CAUSE_TEXT_SIZE];
    struct error error;

    if (json_node_parse(&line, incident->line, strlen(incident->line), "", &error) == -ENOMEM)
        return -ENOMEM;
    past_write_span(stream, (struct logged_span){incident->start, incident->end, 0});
    fputs(incident->is_open ? ", when it had not ended\n" : "\n", stream);

    bool is_known = read_cause(&cause, &line);
    size_t count = cause.culprit_count;
    cause.culprit_count = 0;
    if (is_known)
        cause_sentence(&cause, text(&line, "name", "?"), incident->end - incident->start, words);
    else
        snprintf(words, sizeof words, "%s lost %.1f s to \"%s\"", text(&line, "name", "?"),
                 incident->seconds, text(&line, "cause", "?"));
    text_make_plain(words);
    fprintf(stream, "  %s\n", words);
    for (size_t i = 0; i < count; i++) {
        if (cause.kind != CAUSE_MEMORY && cause.culprits[i].seconds < LEAST_SHOWN && i > 0)
            break;
        fprintf(stream, "    %s", cause_culprit_phrase(&cause, i, words));
        fprintf(stream, cause.culprits[i].seconds ? ": %.2f s\n" : "\n", cause.culprits[i].seconds);
    }
    return 0;
}
