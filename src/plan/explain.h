/* What metrics are made of and how they would be counted, for people. */
#pragma once

#include "metrics/definition.h"
#include "plan/plan.h"

/* The host's totals of events, named as perf prints them, and `duration_time`. */
struct totals {
    struct total {
        char *name;
        double value;
    } * items;
    size_t count;
};

struct explained_group {
    const char *pmu; /* NULL if the machine has none for it */
    bool root_only;  /* the root reads it in place of the others, as #core_wide is 1 there */
    struct strings events;
};

/* Everything in it is borrowed. */
struct explanation {
    const char *name;                    /* with its core type, if it has one */
    const struct definition *definition; /* NULL if the name is unknown */
    const struct error *error;           /* NULL unless it cannot be computed */
    const char *series;
    const char *unit;
    enum plan_scope scope; /* SCOPE_CGROUP takes in the root */
    struct strings events;
    struct explained_group *groups;
    size_t group_count;
    double value; /* if there are totals; NaN where nothing would be sent */
};

struct explain_request {
    const struct machine *machine;
    const struct options *options;  /* its document and files give definitions and custom events */
    const struct plan_judge *judge; /* NULL to go by the model */
    const struct log *log;
    const struct totals *totals; /* may be NULL */
    /* Called for each metric in turn. Returns 0 or -ENOMEM. */
    int (*show)(void *context, const struct explanation *explanation);
    void *context;
};

/* Plans the named metrics and groups together, as a document that lists them would. */
int explain_metrics(const struct explain_request *request, char *const *names, size_t count,
                    struct error *error);

/* Shows every metric whose name or group matches the glob, without groups. */
int explain_matching(const struct explain_request *request, const char *glob, struct error *error);
