/* The plugin's judging: from frames to the log, perf_incident and notifications. */
#pragma once

#include "monitor/monitor.h"
#include "plugin/pacer.h"

struct incidents;

/* What the options ask of the monitor. */
struct monitor_request incidents_request(const struct options *options);

/* NULL, with a warning if one is due, where nothing is to be judged. The others take NULL. */
struct incidents *incidents_new(struct monitor *monitor, const struct options *options,
                                const struct log *log);

/* Ends the log and what was announced. */
void incidents_free(struct incidents *incidents);

/* Takes each of the monitor's frames. Short ones are judged together. */
void incidents_take(struct incidents *incidents, const struct frame *frame);

/* Takes a frame of its own if one is due, and gives the monotonic time of the next. A read that is
 * expected at about that time saves it. */
uint64_t incidents_tick(struct incidents *incidents, uint64_t next_read);

/* Sends perf_incident for the interval that ended at `time`. Call it from the pacer's job. */
void incidents_send(struct incidents *incidents, uint64_t time, struct pacer *pacer);
