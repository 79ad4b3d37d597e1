#include "incidents/incident.h"

#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/clock.h"
#include "incidents/log.h"

#define NAMED_CULPRITS 5

struct tally {
    char *name, *series, *path;
    uint32_t pid;
    double weight, seconds;
    uint64_t seen; /* the `end` of the incident when it last grew */
    struct tallies processes;
};

struct incident_key incident_key(const struct identity *identity, enum cause_kind kind)
{
    struct incident_key key = {kind, ""};

    memcpy(key.series, identity->name, strlen(identity->name));
    return key;
}

const struct frame_node *incident_pod(const struct frame_node *victim)
{
    const struct frame_node *holder;
    struct identity sum;

    FRAME_FOR_EACH_HOLDER (holder, victim)
        if (identity_sum(holder->who.identity, 0, &sum))
            return holder;
    return NULL;
}

struct identity *incident_workload(const struct frame_node *pod)
{
    struct identity sum;

    /* The series' own may have been given another name, as its first was taken. */
    if (pod->sums[0]) {
        identity_hold(pod->sums[0]->who.identity);
        return pod->sums[0]->who.identity;
    }
    identity_sum(pod->who.identity, 0, &sum);
    return identity_new(&sum);
}

static void tally_clear(struct tally *tally)
{
    for (size_t i = 0; i < tally->processes.count; i++)
        tally_clear(&tally->processes.items[i]);
    free(tally->processes.items);
    free(tally->name);
    free(tally->series);
    free(tally->path);
}

static size_t tally_find(const struct tallies *list, const char *name)
{
    size_t at = 0;

    while (at < list->count && strcmp(list->items[at].name, name) != 0)
        at++;
    return at;
}

/* Keeps the heaviest first. There are twice as many places as are named, so that those who come
 * later can catch up without pushing out a leader. NULL when out of memory. */
static struct tally *tally_add(struct tallies *list, size_t named, const char *name, double weight,
                               uint64_t now)
{
    size_t at = tally_find(list, name);

    if (at == list->count) {
        AUTO_FREE char *copy = strdup(name);

        if (!copy || (at < 2 * named && !ARRAY_APPEND(list->items, list->count)))
            return NULL;
        for (at = list->count - 1; at > named && list->items[at].seen == now;)
            at--;
        tally_clear(&list->items[at]);
        list->items[at] = (struct tally){.name = TAKE(copy)};
    }
    struct tally grown = list->items[at];
    grown.weight += weight;
    grown.seen = now;
    for (; at && list->items[at - 1].weight < grown.weight; at--)
        list->items[at] = list->items[at - 1];
    list->items[at] = grown;
    return &list->items[at];
}

static int keep_text(char **kept, const char *text)
{
    char *copy = text ? strdup(text) : NULL;

    if (text && !copy)
        return -ENOMEM;
    free(*kept);
    *kept = copy;
    return 0;
}

/* Suspects and processes come without seconds, so their order has to stand for their shares. */
static int add_culprit(struct incident *incident, const struct cause *cause, size_t index)
{
    const struct cause_culprit *culprit = &cause->culprits[index];
    double weight = culprit->seconds ?: cause->seconds / (double)(index + 1);
    struct tally *process, *tally = tally_add(&incident->culprits, NAMED_CULPRITS, culprit->name,
                                              weight, incident->end);

    if (!tally)
        return -ENOMEM;
    tally->seconds += culprit->seconds;
    for (size_t i = 0; i < culprit->process_count; i++) {
        if (!(process = tally_add(&tally->processes, CAUSE_PROCESSES, culprit->processes[i].name,
                                  weight / (double)(i + 1), incident->end)))
            return -ENOMEM;
        process->pid = culprit->processes[i].pid;
    }
    return keep_text(&tally->series, culprit->series) ?: keep_text(&tally->path, culprit->path);
}

int incident_add(struct incident *incident, const struct frame_node *victim,
                 const struct cause *cause)
{
    const struct frame_who *who = &victim->who;
    const struct frame_node *pod = incident->workload ? NULL : incident_pod(victim);
    struct cause *details = &incident->details;
    struct cause_limit limit = {details->limit.path, details->limit.name, cause->limit.value,
                                cause->limit.unit};
    uint64_t kills = details->kills + cause->kills;

    identity_hold(who->identity);
    identity_let_go(incident->identity);
    incident->identity = who->identity;
    incident->seconds += cause->seconds;

    int result = keep_text(&incident->path, who->path);
    if (pod && !(incident->workload = incident_workload(pod)))
        result = -ENOMEM;
    if (cause->seconds >= incident->worst) {
        result = result
                     ?: keep_text((char **)&limit.path, cause->limit.path)
                     ?: keep_text((char **)&limit.name, cause->limit.name);
        incident->worst = cause->seconds;
        *details = *cause;
        details->limit = limit;
    }
    details->kills = kills;
    /* Those that are still at it keep their places against newcomers. */
    for (size_t i = 0, at; i < cause->culprit_count; i++)
        if ((at = tally_find(&incident->culprits, cause->culprits[i].name)) <
            incident->culprits.count)
            incident->culprits.items[at].seen = incident->end;
    for (size_t i = 0; result == 0 && i < MIN(cause->culprit_count, NAMED_CULPRITS); i++)
        result = add_culprit(incident, cause, i);
    return result;
}

void incident_free(struct incident *incident)
{
    tally_clear(&(struct tally){.processes = incident->culprits});
    free((char *)incident->details.limit.path);
    free((char *)incident->details.limit.name);
    free(incident->path);
    identity_let_go(incident->identity);
    identity_let_go(incident->workload);
    free(incident);
}

void incident_cause(const struct incident *incident, struct cause *cause)
{
    *cause = incident->details;
    cause->seconds = incident->seconds;
    cause->culprit_count = MIN(incident->culprits.count, NAMED_CULPRITS);
    for (size_t i = 0; i < cause->culprit_count; i++) {
        const struct tally *tally = &incident->culprits.items[i];
        struct cause_culprit *culprit = &cause->culprits[i];

        *culprit =
            (struct cause_culprit){tally->name, tally->series, tally->path, tally->seconds,
                                   .process_count = MIN(tally->processes.count, CAUSE_PROCESSES)};
        for (size_t p = 0; p < culprit->process_count; p++) {
            snprintf(culprit->processes[p].name, DETAIL_NAME_SIZE, "%s",
                     tally->processes.items[p].name);
            culprit->processes[p].pid = tally->processes.items[p].pid;
        }
    }
}

int incident_write(const struct incident *incident, uint64_t wall_offset, FILE *stream)
{
    struct json_object *line = json_object_new_object();
    struct cause cause;

    json_put(&line, "version", json_object_new_int(INCIDENT_LOG_VERSION));
    json_put_text(&line, "type", "incident");
    json_put(&line, "start", cause_json_number((double)(incident->start + wall_offset) / SECOND));
    json_put(&line, "end", cause_json_number((double)(incident->end + wall_offset) / SECOND));
    json_put(&line, "id", json_object_new_uint64(incident->id));
    json_put(&line, "open", json_object_new_boolean(!incident->is_over));
    json_put_text(&line, "name", incident->identity->title);
    json_put_text(&line, "series", incident->key.series);
    json_put_text(&line, "path", incident->path ?: "");
    if (incident->workload) {
        json_put_text(&line, "workload", incident->workload->title);
        json_put_text(&line, "workload_series", incident->workload->name);
    }
    incident_cause(incident, &cause);
    cause_put_json(&line, &cause);

    const char *text =
        line ? json_object_to_json_string_ext(line, JSON_C_TO_STRING_NOSLASHESCAPE) : NULL;
    int result = text && fprintf(stream, "%s\n", text) > 0 ? 0 : -ENOMEM;
    json_object_put(line);
    return result;
}
