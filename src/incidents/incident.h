/* A stretch of time in which one cause stands out in one cgroup. */
#pragma once

#include "judge/judge.h"

/* The culprits of an incident, or the processes of a culprit, with their time so far. */
struct tallies {
    struct tally *items;
    size_t count;
};

/* A cause, and the name of a series. Unused bytes are zeros. */
struct incident_key {
    enum cause_kind kind;
    char series[SERIES_NAME_SIZE];
};

struct incident {
    struct incident_key key;
    uint64_t id;
    struct identity *identity;
    struct identity *workload; /* of the pod that holds it, or NULL */
    char *path;
    uint64_t start, end; /* monotonic nanoseconds; `end` is that of the last frame with the cause */
    bool is_over;

    double seconds, worst; /* lost in all, and in its worst frame */
    struct cause details;  /* of that frame, without its culprits; owns the limit's strings */
    struct tallies culprits;

    uint64_t logged; /* the tracker's: its `end` in the log */
    enum {
        UNTOLD,
        TOLD_ALONE,
        TOLD_IN_CROWD
    } telling; /* the announcer's */
    UT_hash_handle hh;
};

struct incident_key incident_key(const struct identity *identity, enum cause_kind kind);

/* The pod that is or holds a cgroup, if it has a name and so a workload; else NULL. */
const struct frame_node *incident_pod(const struct frame_node *victim);

/* Such a pod's workload, whether that is selected or not, for identity_let_go(). NULL when out of
 * memory. */
struct identity *incident_workload(const struct frame_node *pod);

/* Adds what a cgroup lost in a frame. Returns 0, or -ENOMEM if some of its names are lost. */
int incident_add(struct incident *incident, const struct frame_node *victim,
                 const struct cause *cause);
void incident_free(struct incident *incident);

/* The cause over the whole incident. It points into that. */
void incident_cause(const struct incident *incident, struct cause *cause);

/* Writes its line of the log. `wall_offset` is a frame's. Returns 0 or -ENOMEM. */
int incident_write(const struct incident *incident, uint64_t wall_offset, FILE *stream);
