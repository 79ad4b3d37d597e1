#include "monitor/series_index.h"

#include <sys/param.h>
#include <utlist.h>

#include "base/clock.h"

#define KEPT_TIME (600 * SECOND)
#define MAX_REMEMBERED 1024

static struct series **list_of(struct series_index *index, const struct series *series)
{
    return !series->idle       ? &index->active
           : series->published ? &index->dormant
                               : &index->remembered;
}

static void enlist(struct series_index *index, struct series *series)
{
    struct series **list = list_of(index, series);

    DL_APPEND(*list, series);
    index->remembered_count += list == &index->remembered;
}

static void delist(struct series_index *index, struct series *series)
{
    struct series **list = list_of(index, series);

    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is in that list. */
    DL_DELETE(*list, series);
    index->remembered_count -= list == &index->remembered;
}

static void set_idle(struct series_index *index, struct series *series, bool idle)
{
    delist(index, series);
    series->idle = idle;
    series->idle_since = 0;
    enlist(index, series);
}

void series_index_discard(struct series_index *index, struct series *series)
{
    delist(index, series);
    if (series->identity && index->by_name)
        HASH_DELETE(hh, index->by_name, series);
    series_free(series);
}

void series_index_clear(struct series_index *index)
{
    struct series *series, *next;

    HASH_CLEAR(hh, index->by_name);
    DL_CONCAT(index->active, index->dormant);
    DL_CONCAT(index->active, index->remembered);
    DL_FOREACH_SAFE (index->active, series, next)
        series_free(series);
}

struct series *series_index_find(const struct series_index *index, const char *name)
{
    struct series *series;

    HASH_FIND_STR(index->by_name, name, series);
    return series;
}

enum name_standing series_index_recall(const struct series_index *index,
                                       const struct identity *identity)
{
    const struct series *series = series_index_find(index, identity->name);

    if (!series)
        return NAME_NEW;
    if (!identity_equals(series->identity, identity))
        return NAME_TAKEN;
    if (series->published)
        return NAME_SENT;
    /* Brief cgroups hold their places only briefly, and so could get any number of series. */
    return index->sent_count < index->max_sent ? NAME_REMEMBERED : NAME_NEW;
}

struct series *series_index_open(struct series_index *index, uint64_t since, uint64_t counted_from)
{
    struct series *series = series_new(index->shape, since);

    if (series) {
        series->counted_from = counted_from;
        series->members = 1;
        enlist(index, series);
    }
    return series;
}

static struct series *add(struct series_index *index, const struct identity *identity,
                          const struct series *counted)
{
    struct series *series = series_index_open(index, counted->since, counted->counted_from);

    if (!series)
        return NULL;
    series->identity = identity_new(identity);
    if (series->identity)
        HASH_ADD_KEYPTR(hh, index->by_name, series->identity->name, strlen(identity->name), series);
    if (series->hh.tbl)
        return series;
    free(TAKE(series->identity));
    series_index_discard(index, series);
    return NULL;
}

static void count_sent(struct series_index *index, const struct series *series)
{
    index->sent_count += series->published && !identity_is_sum(series->identity);
}

static void add_member(struct series_index *index, struct series *series,
                       const struct series *counted)
{
    if (series->idle && series->published) {
        series->since = counted->since;
        series->counted_from = counted->counted_from;
        /* A second point at or before the last one would be refused, and no rate needs it. */
        series->fresh = counted->since > series->sent_at;
        count_sent(index, series);
    } else if (series->fresh && counted->since > series->sent_at) {
        series->since = MIN(series->since, counted->since);
    }
    if (series->idle)
        set_idle(index, series, false);
    series->members++;
}

struct series *series_index_join(struct series_index *index, const struct identity *identity,
                                 const struct series *counted)
{
    struct series *series = series_index_find(index, identity->name);

    if (series)
        add_member(index, series, counted);
    else
        series = add(index, identity, counted);
    if (series)
        series_absorb(index->shape, series, counted);
    return series;
}

void series_index_leave(struct series_index *index, struct series *series)
{
    if (--series->members > 0 || series->published)
        return;
    if (!series->identity) {
        series_index_discard(index, series);
        return;
    }
    set_idle(index, series, true);
    if (index->remembered_count > MAX_REMEMBERED)
        series_index_discard(index, index->remembered);
}

void series_index_publish(struct series_index *index, struct series *series)
{
    if (series->published)
        return;
    delist(index, series);
    series->published = true;
    enlist(index, series);
    count_sent(index, series);
}

void series_index_reset(struct series_index *index, uint64_t now)
{
    struct series *series, *next;

    index->sent_count = 0;
    DL_FOREACH_SAFE (index->active, series, next) {
        bool sent = series_is_due(series, now);

        count_sent(index, series);
        series_reset(index->shape, series, sent, now);
        if (sent && series->members == 0) {
            set_idle(index, series, true);
            series->idle_since = now;
        }
    }
    DL_FOREACH (index->remembered, series) {
        if (series->idle_since)
            continue;
        series_fill(index->shape, series);
        series_reset(index->shape, series, false, now);
        series->idle_since = now;
    }
}

void series_index_expire(struct series_index *index, uint64_t now)
{
    struct series *lists[] = {index->dormant, index->remembered}, *series, *next;

    for (size_t i = 0; i < ARRAY_COUNT(lists); i++)
        DL_FOREACH_SAFE (lists[i], series, next) {
            if (!series->idle_since || now - series->idle_since <= KEPT_TIME)
                break;
            series_index_discard(index, series);
        }
}
