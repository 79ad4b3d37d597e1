/* What a host's cgroups did in one stretch of time.
 *
 * A frame is built, sealed, and from then on only read. It owns all that it points at, but for the
 * names of a report's values, which are the plan's. Frames of adjoining stretches add up. */
#pragma once

#include <uthash.h>

#include "base/cleanup.h"
#include "events/numbers.h"
#include "frames/report.h"

#define DETAIL_NAME_SIZE 48

/* Time that one cgroup's own tasks lost to another's. */
struct frame_pair {
    struct frame_node *culprit;
    uint64_t time;
    enum blame_kind kind;
};

enum detail_kind {
    DETAIL_PROCESS,  /* of run-time, stall-time or disk-requests; sampled */
    DETAIL_FUNCTION, /* of the kernel; of stall-time or one of its parts; sampled */
    DETAIL_DEVICE,   /* of disk-time or disk-others */
};

/* Where some of one of a cgroup's numbers went. */
struct frame_detail {
    enum detail_kind kind;
    enum hook_number number;
    uint32_t id; /* the PID of the busiest process of that name; a device's MAJOR << 20 | MINOR */
    uint64_t time;
    char name[DETAIL_NAME_SIZE]; /* plain text */
};

/* Who a node is. The later frame's word counts when frames are added. */
struct frame_who {
    uint64_t id;               /* the kernel's, which it never uses again; for a sum, a hash */
    struct identity *identity; /* also if it has no series */
    const char *path;          /* from the mount; any bytes. NULL for a sum. */
    bool is_selected;          /* by the patterns, whatever MinAge and MaxCgroups say */
    bool is_sent;              /* it has series of its own */
    bool is_ignored;           /* by IgnoreCgroup */
    bool is_removed, has_children;
};

/* A cgroup, or the sum of a workload or namespace. Cgroups that had one name and one parent, as
 * when a job is run again, are one node. */
struct frame_node {
    struct frame_who who;
    struct frame_node *parent;              /* NULL for the root and for sums */
    struct frame_node *pod;                 /* of a container that is outside its pod's cgroup */
    struct frame_node *sums[IDENTITY_SUMS]; /* of a pod: its workload and namespace, if selected */

    uint64_t own[NUMBER_COUNT];   /* of its own tasks; "others" are then all other nodes */
    uint64_t total[NUMBER_COUNT]; /* of all that it holds, as its series would have them */
    struct frame_pair *pairs;
    struct frame_detail *details;
    const struct frame_node **members; /* that it holds, itself too, and have pairs or details */
    size_t pair_count, detail_count, member_count;
    size_t index; /* among the frame's nodes, where its ancestors come before it */

    /* For building. */
    struct frame_node *namesake; /* that has taken its numbers */
    size_t pair_room, mark[BLAME_KIND_COUNT];
    UT_hash_handle hh, by_name;
};

/* What kept a frame from being complete, beyond the numbers that were not measured. */
enum frame_gap {
    GAP_CORE_SCHEDULING,
    GAP_SCHED_EXT,
    GAP_PROXY_EXECUTION,
    GAP_LASTING_WAITS,
    GAP_HIDDEN_STALLS,
    GAP_COUNT,
};

struct frame_gap_words {
    const char *what, *reason;
};

extern const struct frame_gap_words frame_gaps[GAP_COUNT];

struct frame {
    uint64_t start, end;  /* monotonic nanoseconds */
    uint64_t wall_offset; /* what to add to those for the time since 1970 */
    uint64_t measured;    /* the numbers that were kept, as NUMBER_BIT()s; the others are 0 */
    unsigned gaps;        /* a bit for each frame_gap */

    /* The cgroups that did anything or were waited behind, and all that holds them. */
    struct frame_node **nodes;
    size_t node_count;

    /* The series' values, if the frame ends an interval; else it has no rows. They are of that
     * whole interval, and a sum of frames has none. */
    struct report report;

    struct frame_node *by_id;
};

/* NULL when out of memory, as are the nodes below. Other calls return 0 or -ENOMEM. */
struct frame *frame_new(void);
void frame_free(struct frame *frame);
DEFINE_AUTO(struct frame, frame_free)

/* Gives the node with that id, which is made if need be, and says who it is. It holds the identity
 * and copies the path. Make a node after its parent, pod and sums, and then point it at those. */
struct frame_node *frame_describe(struct frame *frame, const struct frame_who *who);

/* The pair's time is in the victim's `own` once the frame is sealed. */
int frame_blame(struct frame_node *victim, struct frame_pair pair);
int frame_add_detail(struct frame_node *node, const struct frame_detail *detail);

/* Adds a sealed frame to a sum, which may have been sealed before and has to be sealed again. */
int frame_add(struct frame *sum, const struct frame *later);

/* Works out the list of nodes, and their totals and members. */
int frame_seal(struct frame *frame);

/* NULL if that cgroup is not in the frame. */
const struct frame_node *frame_find(const struct frame *frame, uint64_t id);

/* Goes through all that holds a node, the narrowest first: the node, its pod and sums, and then the
 * same for its parent. */
struct frame_chain {
    struct frame_node *node;
    unsigned step;
};

struct frame_node *frame_chain_next(struct frame_chain *chain);

#define FRAME_FOR_EACH_HOLDER(each, first)                                                         \
    for (struct frame_chain chain_ = {(struct frame_node *)(first), 0};                            \
         ((each) = frame_chain_next(&chain_));)

bool frame_holds(const struct frame_node *holder, const struct frame_node *node);
