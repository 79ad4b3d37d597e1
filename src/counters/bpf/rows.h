/* Who has which row. A row is free; or a spare, offered to the next cgroup that is made; or
 * linked to a cgroup's id; or leaving: unlinked, but perhaps still being charged. */
#pragma once

#include "counters/bpf/loader.h"

struct cgroup_row {
    struct tracked tracked; /* has an owner only while it is some cgroup's own */
    uint64_t cgroup_id;
    uint64_t handle; /* a new one for each use */
    uint32_t adders; /* the rows that add to it in that way */
    /* For a spare whose cgroup was not wanted: the row that it adds to. */
    struct cgroup_row *adds_to;
    struct device_rate *rates; /* NULL until its slices are sampled */
    struct cgroup_row *next;
    uint32_t parent;              /* the row that its cgroup was born under */
    struct cgroup_row *next_born; /* until the births are settled */
};

struct row_chunk {
    struct mapping overflows;
    struct cgroup_row *rows;
};

struct row_table {
    const struct hook *hook;
    struct row_chunk *chunks;
    size_t chunk_count;
    struct cgroup_row *free;
    struct cgroup_row *born, *last_born;       /* spares that were taken, in that order */
    struct cgroup_row *leaving, *last_leaving; /* in the order they left */
    size_t leaving_count, spare_count;
    uint64_t serial; /* of the latest handle */
    uint64_t epoch;  /* grows when a link changes, which CPUs learn at their next flush */
};

/* Sets ROW_ROOT and ROW_IDLE aside. `rows` starts as zeros. */
int rows_init(struct row_table *rows, const struct hook *hook);
void rows_clear(struct row_table *rows);

static inline struct cgroup_row *rows_get(const struct row_table *rows, uint32_t number)
{
    return &rows->chunks[number / HOOK_CHUNK_ROWS].rows[number % HOOK_CHUNK_ROWS];
}

static inline uint64_t *rows_overflow(const struct row_table *rows, uint32_t number, int part,
                                      unsigned bank)
{
    return mapping_at(&rows->chunks[number / HOOK_CHUNK_ROWS].overflows,
                      OVERFLOW_INDEX((size_t)part, bank, number));
}

/* Tops the spares up, as far as memory allows. */
void rows_offer_spares(struct row_table *rows);

/* The row whose owner gets the growth of row `number`. */
static inline struct cgroup_row *rows_owned(const struct row_table *rows, uint32_t number)
{
    struct cgroup_row *row = rows_get(rows, number);

    return row->tracked.owner ? row : row->adds_to ?: rows_get(rows, ROW_ROOT);
}

/* The owner that gets what is said of a handle, or NULL if that is no longer anyone's. */
static inline void *rows_owner_of(const struct row_table *rows, uint64_t handle)
{
    return rows_get(rows, ROW_OF(handle))->handle == handle
               ? rows_owned(rows, ROW_OF(handle))->tracked.owner
               : NULL;
}

/* A new cgroup has taken a spare. */
void rows_note_birth(struct row_table *rows, const struct hook_notice *notice, uint64_t time);

/* Those that have found no owner leave, and add what they counted to their parent's. */
void rows_settle_births(struct row_table *rows);

#define ROW_NEWLY_LINKED 1

/* Gives the spare that a cgroup was born with, or else links a free row to it and says so. */
int rows_link(struct row_table *rows, uint64_t cgroup_id, struct cgroup_row **row);

void rows_unlink(struct row_table *rows, struct cgroup_row *row);

/* Takes the list of leaving rows. After a flush and drain of every CPU, they can be given back. */
struct cgroup_row *rows_take_leaving(struct row_table *rows);
void rows_put_leaving(struct row_table *rows, struct cgroup_row *list);
void rows_give_back(struct row_table *rows, struct cgroup_row *row);
