/* The numbers that are sent under one name: a cgroup's, a namespace's or a socket's. */
#pragma once

#include <uthash.h>

#include "cgroups/identity.h"
#include "monitor/scaling.h"

/* What all series of one row have in common. */
struct series_shape {
    const struct plan_row *row;
    size_t parts;   /* counts: one for the whole, and with PerCPU one for each CPU */
    size_t outputs; /* values that can be multiplexed */
};

struct series {
    struct identity *identity; /* NULL until its cgroup's is known */
    unsigned members;          /* the cgroups that add to it; with none, it is sent one last time */
    bool published;            /* it is sent; otherwise it only counts, in case that it will be */
    bool fresh;                /* its start has not been sent */
    bool partial;              /* a sum that lacks some of this interval's work */
    bool touched;              /* `row` holds something */
    bool idle;                 /* it no longer counts, and its name may come back */
    bool is_root;
    /* The start of the interval in which its counting began or resumed. A rate from any later time
     * would be of less than an interval, and could exceed its parent's. */
    uint64_t since;
    uint64_t counted_from;         /* the moment itself */
    uint64_t sent_at;              /* the time of its last report */
    uint64_t read_at, read_before; /* if its counters were read after the end of the interval */
    uint64_t idle_since;           /* 0 until the interval in which it became idle has ended */
    uint64_t mark;                 /* for blame.c */
    const struct frame_node *node; /* while it is reported, if it may have culprits */
    struct series *prev, *next, *next_touched;
    UT_hash_handle hh;

    uint64_t *row;     /* raw growth on the CPU that is being read */
    uint64_t *counts;  /* `parts` of them */
    uint64_t *start;   /* for each part and counter: the total at `since` */
    bool *lost;        /* for each group of the row, in this interval */
    bool *present;     /* for each group: a socket has it */
    bool *multiplexed; /* for each output: has it ever been? */
    bool *start_owed;  /* for each output: it was withheld while the series was fresh */
};

/* NULL when out of memory. */
struct series *series_new(const struct series_shape *shape, uint64_t since);
void series_free(struct series *series);

/* Whether it is part of the report of the interval that ended at `now`. */
static inline bool series_is_due(const struct series *series, uint64_t now)
{
    return series->published && !series->partial && series->counted_from <= now;
}

/* Part 0 is the whole, and part N + 1 is CPU N. */
static inline struct scaled_counts series_counts(const struct series_shape *shape,
                                                 const struct series *series, size_t part)
{
    return scaling_at(shape->row, series->counts + part * scaling_size(shape->row));
}

/* Adds all that `other` has counted. */
void series_absorb(const struct series_shape *shape, struct series *series,
                   const struct series *other);

/* An interval leaves the caches cold. This asks for all that a report reads of a series at once. */
void series_prefetch(const struct series_shape *shape, const struct series *series);

/* Completes the interval's numbers. Doing it twice changes nothing. */
void series_fill(const struct series_shape *shape, struct series *series);

/* Starts the next interval, after this one was sent or not. */
void series_reset(const struct series_shape *shape, struct series *series, bool sent, uint64_t now);

/* Forgets all that was counted. */
void series_restart(const struct series_shape *shape, struct series *series, uint64_t now);
