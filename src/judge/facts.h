/* What a cgroup's own files say, which no frame has. */
#pragma once

#include "cgroups/mount.h"
#include "judge/cause.h"

#define FACTS_IO_LIMITS 8

struct io_limit {
    char device[DETAIL_NAME_SIZE];
    double value;
    enum limit_unit unit;
    double used; /* the highest rate between two readings */
};

/* The files come in sets, and only those that are asked for are read. */
enum facts_topic {
    FACTS_CPU,
    FACTS_MEMORY,
    FACTS_PAGING,
    FACTS_IO,
    FACTS_FREEZER,
    FACTS_FUSE,
    FACTS_TOPIC_COUNT,
};

/* Of one cgroup with all below it, by topic. All zeros is a cgroup with no settings, in which
 * nothing happened. A rate is for a second, and is NaN until there are two readings. */
struct cgroup_facts {
    double quota;     /* CPUs; 0 if it has never run out */
    double throttles; /* the rate at which it runs out */
    bool is_idle, has_least_weight;

    /* Bytes. The limit is the lower of the hard and the soft one; the root's is all memory. */
    double memory_limit, memory_used;
    double limit_hits; /* a rate */
    uint64_t kills;

    double reread, evicted; /* rates of pages */
    double growth;          /* of the bytes that cannot just be dropped, as the page cache can */

    struct io_limit io_limits[FACTS_IO_LIMITS];
    size_t io_limit_count;

    double frozen; /* seconds of the frame */

    double fuse_waits; /* the same, summed over its own threads */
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

/* `root` is HostRoot, and outlives it. NULL when out of memory. */
struct facts_reader *facts_reader_new(const char *root, const struct cgroup_mount *mount);
void facts_reader_free(struct facts_reader *reader);
DEFINE_AUTO(struct facts_reader, facts_reader_free)

struct facts_source facts_reader_source(struct facts_reader *reader);
