/* A monitor for the events that `why` needs, and what it lacks of them on this machine. */
#pragma once

#include "cli/why/words.h"
#include "monitor/monitor.h"

#define WHY_MAX_GAPS 2

/* Starts as zeros, and must not move once it is open. */
struct why_watch {
    struct monitor *monitor;
    struct why_gap gaps[WHY_MAX_GAPS];
    size_t gap_count;
    bool sees_waits;

    struct options options; /* the caller's, with another document; owns nothing */
};

/* Takes the cgroups and the engine from `options`, but not what to count. Both they and `log`
 * outlive the watch. */
int why_watch_open(struct why_watch *watch, const struct options *options, struct strings insisted,
                   const struct log *log, struct error *error);
void why_watch_close(struct why_watch *watch);
