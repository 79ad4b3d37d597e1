/* A host in simulated time, whose verdicts the test makes up. */
#pragma once

#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "incidents/announcer.h"
#include "incidents/gauges.h"
#include "incidents/log.h"
#include "unit.h"

#define RIG_EPOCH 1767322800 /* the time of day at the start */
#define RIG_CGROUPS 256

struct rig {
    struct tracker tracker;
    struct gauges gauges;
    struct announcer announcer;
    uint64_t now, wall_offset;

    struct frame_node nodes[RIG_CGROUPS]; /* "/c0", "/c1" and so on */
    struct verdict verdicts[RIG_CGROUPS];
    struct cause causes[RIG_CGROUPS];
    size_t count; /* of those two, in this second */

    FILE *lines;
    char *text;
    size_t size;
    unsigned writes; /* seconds in which there were lines */

    char *parsed;
    struct incident_log log;
    struct announcement *news;
    size_t news_count;
};

extern struct rig rig;

/* A case whose tests start with a new rig. */
TCase *rig_case(const char *name);
void rig_identify(size_t cgroup, struct identity fields);

/* Has a cause stand out in the second that the next rig_pass() ends. */
struct cause *rig_lose(size_t cgroup, enum cause_kind kind, double seconds);
void rig_blame(struct cause *cause, const char *name, double seconds, const char *process);
void rig_pass(unsigned seconds);

/* Each parses a copy. */
struct incident_log *rig_parse(const char *text, size_t size);
struct incident_log *rig_log(void);

TCase *log_cases(void);
TCase *time_cases(void);
TCase *tracker_cases(void);
