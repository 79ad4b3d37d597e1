/* Joins the verdicts of successive frames into incidents, and gives the lines for the log. It reads
 * no clock and no file. */
#pragma once

#include "incidents/incident.h"

/* An incident is over when its cause has not stood out for this many seconds. */
#define INCIDENT_GAP 10

/* Start with the two ids alone, both the same random number below 2^52. */
struct tracker {
    uint64_t writer, last_id;
    struct incident *incidents; /* the oldest first; those that are over go with the next frame */
    uint64_t now, wall_offset;  /* of the end of the last frame */
    uint64_t logged;            /* up to when the log says that it was watching */
};

/* Takes the next frame, and writes the lines that are due. Returns 0 or -ENOMEM. */
int tracker_take(struct tracker *tracker, const struct frame *frame,
                 const struct verdicts *verdicts, FILE *lines);

/* Brings the log up to date, as before a stop. */
int tracker_flush(struct tracker *tracker, FILE *lines);
void tracker_clear(struct tracker *tracker);
