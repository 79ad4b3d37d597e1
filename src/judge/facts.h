/* What a cgroup's own files say, which no frame has. */
#pragma once

#include "cgroups/mount.h"
#include "judge/cause.h"

#define FACTS_IO_LIMITS 8

struct io_limit {
    char device[DETAIL_NAME_SIZE];
    double value;
    enum limit_unit unit;
    double used; /* of that unit; NaN if that is not known */
};

/* The files come in sets, and only those that are asked for are read. */
enum facts_topic {
    FACTS_CPU,
    FACTS_MEMORY,
    FACTS_IO,
    FACTS_FREEZER,
    FACTS_TOPIC_COUNT,
};

/* Of one cgroup with all below it. All zeros is a cgroup with no settings, in which nothing
 * happened. Rates are for a second, and need two readings. */
struct cgroup_facts {
    double quota;     /* CPUs */
    double throttles; /* the rate of periods in which that ran out */
    bool is_idle, has_least_weight;

    double memory_limit, memory_used; /* bytes; the limit is the lower of the hard and soft one */
    double limit_hits;                /* the rate of times that it was reached */
    double reread, read;              /* rates of bytes: evicted and needed again; all from disk */
    double growth;                    /* the rate of bytes by which its use grew */
    uint64_t kills;

    struct io_limit io_limits[FACTS_IO_LIMITS];
    size_t io_limit_count;

    double frozen; /* seconds of the frame */
};

/* Where the judge gets its facts. What `get` gives is never NULL, is right for that topic, and
 * lasts until it is called for another frame. */
struct facts_source {
    const struct cgroup_facts *(*get)(void *context, const struct frame *frame,
                                      const struct frame_node *node, enum facts_topic topic);
    void *context;
};

/* Reads the files of cgroup v1 or v2, each at most once for a frame. It remembers a cgroup for as
 * long as it is asked about, so give it each frame, or else a sum of frames as that grows. */
struct facts_reader;

/* `root` is HostRoot. NULL when out of memory. */
struct facts_reader *facts_reader_new(const char *root, const struct cgroup_mount *mount);
void facts_reader_free(struct facts_reader *reader);
DEFINE_AUTO(struct facts_reader, facts_reader_free)

struct facts_source facts_reader_source(struct facts_reader *reader);
