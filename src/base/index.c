#include "base/index.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "base/array.h"

int index_add(struct index *index, const char *name, size_t item)
{
    struct index_entry *entry = ARRAY_APPEND(index->entries, index->count);

    if (!entry)
        return -ENOMEM;
    *entry = (struct index_entry){name, item};
    return 0;
}

static int compare_entries(const void *left_entry, const void *right_entry)
{
    const struct index_entry *left = left_entry, *right = right_entry;

    return strcasecmp(left->name, right->name) ?: COMPARE(left->item, right->item);
}

void index_sort(struct index *index)
{
    if (index->count)
        qsort(index->entries, index->count, sizeof *index->entries, compare_entries);
}

const struct index_entry *index_find(const struct index *index, const char *name)
{
    size_t low = 0, high = index->count;

    if (!name)
        return NULL;
    while (low < high) {
        size_t middle = (low + high) / 2;

        if (strcasecmp(index->entries[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == index->count || strcasecmp(index->entries[low].name, name) != 0)
        return NULL;
    return &index->entries[low];
}

const struct index_entry *index_next(const struct index *index, const struct index_entry *entry)
{
    const struct index_entry *next = entry + 1;

    if (next == index->entries + index->count || strcasecmp(next->name, entry->name) != 0)
        return NULL;
    return next;
}

void index_clear(struct index *index)
{
    free(index->entries);
    *index = (struct index){0};
}
