#include "cli/why/answer_json.h"

#include <math.h>

#include "frames/culprits.h"

static struct json_object *describe(const struct frame_node *node)
{
    const struct identity *identity = node->who.identity;
    struct json_object *object = json_object_new_object();

    json_put_text(&object, "name", identity->title);
    json_put_text(&object, "series", identity->name);
    json_put_text(&object, "path", node->who.path);
    return object;
}

static struct json_object *list_findings(unsigned findings)
{
    static const char *const names[FINDING_COUNT] = {
        [FINDING_WAITING] = "waiting",           [FINDING_MAJOR_FAULTS] = "major_faults",
        [FINDING_FAULTS] = "page_faults",        [FINDING_LOW_IPC] = "low_ipc",
        [FINDING_CACHE_MISSES] = "cache_misses",
    };
    struct json_object *array = json_object_new_array();

    for (int finding = 0; finding < FINDING_COUNT; finding++)
        if (findings >> finding & 1 && names[finding])
            json_put_text(&array, NULL, names[finding]);
    return array;
}

static struct json_object *list_events(const struct why_subject *subject)
{
    struct json_object *object = json_object_new_object();

    for (int number = 0; number < NUMBER_COUNT; number++)
        if (number_table[number].name && subject->frame->measured & NUMBER_BIT(number))
            json_put(&object, number_table[number].name,
                     json_object_new_uint64(subject->node->total[number]));
    for (int count = 0; count < WHY_COUNTS; count++)
        if (!isnan(subject->counts[count]))
            json_put(&object, why_events[count],
                     json_object_new_uint64((uint64_t)subject->counts[count]));
    return object;
}

static struct json_object *list_metrics(const struct why_subject *subject)
{
    static const struct {
        const char *name;
        double (*compute)(const struct why_subject *subject);
    } metrics[] = {
        {"wait_percent", why_wait_percent}, {"ipc", why_ipc}, {"cache_mpki", why_cache_mpki}, {0}};
    struct json_object *object = json_object_new_object();

    for (size_t i = 0; metrics[i].name; i++)
        if (isfinite(metrics[i].compute(subject)))
            json_put(&object, metrics[i].name, cause_json_number(metrics[i].compute(subject)));
    return object;
}

static struct json_object *list_culprits(const struct frame_node *node)
{
    struct culprit_list list = {0};
    struct json_object *array = culprits_find(&list, node, BLAME_CPU, CULPRITS_OF_TOTAL) == 0
                                    ? json_object_new_array()
                                    : NULL;

    for (size_t i = 0; i < list.count; i++) {
        struct json_object *culprit = describe(list.items[i].node);

        json_put(&culprit, "nanoseconds", json_object_new_uint64(list.items[i].time));
        json_put(&array, NULL, culprit);
    }
    free(list.items);
    return array;
}

struct json_object *why_json_verdict(const struct verdict *verdict)
{
    struct json_object *object = describe(verdict->node), *causes = json_object_new_array();

    for (size_t i = 0; i < verdict->standing_count; i++) {
        struct json_object *cause = json_object_new_object();

        cause_put_json(&cause, &verdict->causes[i]);
        json_put(&causes, NULL, cause);
    }
    json_put(&object, "causes", causes);
    return object;
}

struct json_object *why_json_answer(const struct why_subject *subject,
                                    const struct verdict *verdict)
{
    struct json_object *object = why_json_verdict(verdict);

    json_put(&object, "stands_out", list_findings(why_findings(subject)));
    json_put(&object, "events", list_events(subject));
    json_put(&object, "metrics", list_metrics(subject));
    json_put(&object, "culprits", list_culprits(subject->node));
    return object;
}

struct json_object *why_json_gap(const struct frame_gap_words *gap)
{
    struct json_object *object = json_object_new_object();

    json_put_text(&object, "what", gap->what);
    json_put_text(&object, "reason", gap->reason);
    return object;
}
