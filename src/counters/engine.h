/* What the two ways of counting per cgroup have in common. */
#pragma once

#include "cgroups/tree.h"
#include "frames/frame.h"
#include "plan/plan.h"

/* Takes raw growth. An `owner` is what the caller gave when it asked for a cgroup's counts. */
struct growth_sink {
    /* A core row of growth on the CPU that is being read. One owner can get several. `numbers`
     * are all of the hook's, also those that are not in the row; NULL without a hook. */
    void (*charge)(void *context, void *owner, const uint64_t *growth, const uint64_t *numbers);
    /* An uncore row, for the socket of that id. */
    void (*charge_socket)(void *context, int socket, const uint64_t *growth);
    /* One owner's tasks have lost time to another's, on the CPU that is being read. It is in no
     * charge. */
    void (*blame)(void *context, void *victim, void *culprit, enum blame_kind kind, uint64_t time);
    void (*detail)(void *context, void *owner, const struct frame_detail *detail);
    /* The rows since the call before were all of this CPU. */
    void (*cpu_done)(void *context, int cpu);
    /* The owner's counters were read at this time, and not at the cut. */
    void (*stamp)(void *context, void *owner, uint64_t time);
    /* Some of a group's growth is lost: one owner's, or everybody's if that is NULL. */
    void (*lose)(void *context, void *owner, const struct plan_group *group, const char *cause);
    /* A cgroup that is no longer tracked has had its last charge. */
    void (*release)(void *context, void *owner);
    void *context;
};

/* What an engine works with. It is this folder's own: the caller sets the first part, and then
 * goes by counters.h. */
struct engine_env {
    const struct machine *machine;
    const struct plan *plan;
    const struct options *options;
    const struct log *log;
    const struct cgroup_tree *tree; /* only to open a cgroup's folder */
    struct growth_sink sink;
    uint64_t numbers; /* of the hook's, that frames are to have beside the plan's, with details */

    struct cpuset isolated, tickless; /* the first holds the second */
    struct cpuset cpus;               /* those being counted */
    struct cpuset *group_cpus; /* for each plan group: its CPUs, with those that came online */
    size_t descriptors, descriptor_budget;
    bool has_slept;   /* what devices have counted since the last read cannot be trusted */
    uint64_t *growth; /* room for either row */
};

/* An engine's handle on one cgroup. */
struct tracked {
    void *owner;
    uint64_t since; /* when its counting began */
};

/* What the hook has cost and seen since the time before, in nanoseconds. */
struct engine_costs {
    double busiest_cpu; /* in the hook, and in the interrupts for it */
    double per_switch;  /* on average; 0 if none was timed */
    double per_read;    /* of all devices, as of late; 0 if that is not known */
    double waited, unexplained;
};

/* A change of the cgroups, as the kernel told it. */
struct cgroup_notice {
    enum {
        CHANGE_MADE,
        CHANGE_REMOVED,
        CHANGE_UNKNOWN, /* it takes a scan to learn what has changed */
    } change;
    uint64_t id, parent_id, time;
    const char *name; /* empty if the kernel could not tell it */
};

typedef void cgroup_notice_taker(void *context, const struct cgroup_notice *notice);

/* The head of each engine's own state. */
struct engine {
    const struct engine_ops *ops;
    int notices_fd;       /* readable when `take_notices` has any */
    bool leaves_out_idle; /* of the core PMU's counts, as of the clocks */
    uint64_t numbers;     /* that the hook keeps, as NUMBER_BIT()s */
    unsigned gaps;        /* frame_gaps since the caller has cleared this, as bits */
};

struct engine_ops {
    const char *name;
    bool inclusive; /* a cgroup's growth includes that of its tracked descendants */

    int (*open)(struct engine **engine, struct engine_env *env, struct error *error);
    void (*close)(struct engine *engine);

    /* The root is tracked first. A cgroup's `user` is set for as long as it is tracked.
     * -ESTALE means that the cgroup is gone. */
    int (*track)(struct engine *engine, struct cgroup *cgroup, void *owner,
                 struct tracked **tracked, struct error *error);
    /* The owner is released once its last growth is charged, and not before its descendants. */
    void (*untrack)(struct engine *engine, struct tracked *tracked);
    /* After a round of those two. Returns true to ask for an early collection. */
    bool (*settle)(struct engine *engine);
    /* These two are NULL in an engine that has no hook. */
    struct engine_costs (*take_costs)(struct engine *engine);
    void (*take_notices)(struct engine *engine, cgroup_notice_taker *take, void *context);

    /* Opens the groups that are not open on a CPU; those that fail are losses. */
    void (*cpu_start)(struct engine *engine, int cpu);
    /* The CPU has been offline, which killed its counters. */
    void (*cpu_stop)(struct engine *engine, int cpu);

    /* Ends the growth that `collect` charges; NULL if that reads the counters itself. The cgroups
     * that were made before the cut are tracked between the two. */
    void (*cut)(struct engine *engine, bool spares_isolated);
    /* Also reopens the groups that failed. */
    void (*collect)(struct engine *engine);
};

extern const struct engine_ops bpf_ops, direct_ops;
