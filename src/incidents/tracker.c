#include "incidents/tracker.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/hash.h"
#include "incidents/log.h"

#define PERIOD (INCIDENT_LOG_PERIOD * SECOND)

static int add(struct tracker *tracker, const struct frame *frame, const struct frame_node *victim,
               const struct cause *cause)
{
    struct incident_key key = incident_key(victim->who.identity, cause->kind);
    struct incident *incident;

    HASH_FIND(hh, tracker->incidents, &key, sizeof key, incident);
    if (!incident) {
        if (!(incident = malloc(sizeof *incident)))
            return -ENOMEM;
        *incident = (struct incident){key, ++tracker->last_id, .start = frame->start};
        HASH_ADD(hh, tracker->incidents, key, sizeof key, incident);
        if (!incident->hh.tbl) {
            free(incident);
            return -ENOMEM;
        }
    }
    incident->end = frame->end;
    return incident_add(incident, victim, cause);
}

/* A young incident is renewed each time that its age doubles, and an old one once a period. */
static bool is_due(const struct tracker *tracker, const struct incident *incident)
{
    return incident->is_over || !incident->logged ||
           (incident->end > incident->logged &&
            tracker->now - incident->logged >= MIN(incident->logged - incident->start, PERIOD));
}

/* Each "watched" line follows the incidents of its time, and starts where the last one ended. So
 * whatever part of the log is lost, nobody seems to have been watching then. */
static int write_lines(struct tracker *tracker, bool all, bool says_watched, FILE *lines)
{
    uint64_t offset = tracker->wall_offset;
    int result = 0;

    for (struct incident *each = tracker->incidents; each && result == 0; each = each->hh.next) {
        if (all ? each->end == each->logged : !is_due(tracker, each))
            continue;
        result = incident_write(each, offset, lines);
        each->logged = result == 0 ? each->end : 0;
        says_watched = true;
    }
    if (!says_watched || tracker->logged == tracker->now)
        return result;
    if (result == 0)
        incident_log_put_span(lines, "watched",
                              (struct logged_span){(double)(tracker->logged + offset) / SECOND,
                                                   (double)(tracker->now + offset) / SECOND,
                                                   tracker->writer});
    tracker->logged = tracker->now;
    return result;
}

int tracker_flush(struct tracker *tracker, FILE *lines)
{
    return write_lines(tracker, true, true, lines);
}

int tracker_take(struct tracker *tracker, const struct frame *frame,
                 const struct verdicts *verdicts, FILE *lines)
{
    struct incident *incident, *next;
    bool resumes = !tracker->now || frame->start != tracker->now ||
                   llabs((int64_t)(frame->wall_offset - tracker->wall_offset)) > (int64_t)SECOND;
    int result = 0;

    HASH_ITER (hh, tracker->incidents, incident, next)
        if (incident->is_over) {
            HASH_DEL(tracker->incidents, incident);
            incident_free(incident);
        }
    if (resumes) {
        result = tracker_flush(tracker, lines);
        tracker->logged = frame->start;
    }
    tracker->now = frame->end;
    tracker->wall_offset = frame->wall_offset;
    for (const struct verdict *each = verdicts->items; each < verdicts->items + verdicts->count;
         each++)
        for (size_t i = 0; i < each->standing_count; i++)
            if (each->causes[i].is_incident)
                result = add(tracker, frame, each->node, &each->causes[i]) ?: result;
    HASH_ITER (hh, tracker->incidents, incident, next)
        incident->is_over = tracker->now - incident->end >= INCIDENT_GAP * SECOND;
    return write_lines(tracker, false, resumes || tracker->now - tracker->logged >= PERIOD, lines)
               ?: result;
}

void tracker_clear(struct tracker *tracker)
{
    HASH_RELEASE(tracker->incidents, incident_free);
}
