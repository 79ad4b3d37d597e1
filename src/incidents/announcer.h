/* Chooses the notifications of NotifyAfter. Of each cause, a few incidents are announced by
 * themselves, the worst first, and any more are one crowd. */
#pragma once

#include "incidents/tracker.h"

#define ANNOUNCEMENT_SIZE 256

struct announcement {
    bool is_over;
    const char *series; /* "" for a crowd */
    const char *cause;
    char message[ANNOUNCEMENT_SIZE]; /* plain text */
};

/* Start with the first three. */
struct announcer {
    double after; /* seconds */
    void (*send)(void *context, const struct announcement *announcement);
    void *context;

    struct cause_news {
        uint64_t paid_at; /* when those that were announced alone no longer count against others */
        uint64_t next_crowd;
        size_t crowd;
    } causes[CAUSE_KIND_COUNT];
};

/* Call it after each frame. `stopping` ends all that was announced. */
void announcer_run(struct announcer *announcer, struct tracker *tracker, bool stopping);
