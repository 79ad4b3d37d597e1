#include "base/nearest.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

/* The edit distance, or more than `limit` as soon as it is certain to exceed it. */
static size_t distance(const char *left, const char *right, size_t limit)
{
    size_t row[NEAREST_NAME_SIZE], length = strlen(right);

    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; left[i]; i++) {
        size_t diagonal = row[0], least = ++row[0];

        for (size_t j = 1; j <= length; j++) {
            size_t differ = tolower((unsigned char)left[i]) != tolower((unsigned char)right[j - 1]);
            size_t cost = MIN(diagonal + differ, MIN(row[j], row[j - 1]) + 1);

            diagonal = row[j];
            row[j] = cost;
            least = MIN(least, cost);
        }
        if (least > limit)
            return least;
    }
    return row[length];
}

void nearest_offer(struct nearest *nearest, const char *name)
{
    size_t length = strlen(name), limit = MIN(MAX(2, strlen(nearest->wanted) / 3), 12);

    if (length >= NEAREST_NAME_SIZE)
        return;
    size_t found = distance(nearest->wanted, name, limit);
    if (found > limit)
        return;

    size_t place = 0;
    for (; place < nearest->count && nearest->distances[place] <= found; place++)
        if (strcasecmp(nearest->names[place], name) == 0)
            return;
    if (place == NEAREST_KEPT)
        return;
    nearest->count = MIN(nearest->count + 1, NEAREST_KEPT);
    for (size_t i = nearest->count - 1; i > place; i--) {
        nearest->distances[i] = nearest->distances[i - 1];
        memcpy(nearest->names[i], nearest->names[i - 1], NEAREST_NAME_SIZE);
    }
    nearest->distances[place] = found;
    memcpy(nearest->names[place], name, length + 1);
}

const char *nearest_hint(struct nearest *nearest)
{
    char *end = nearest->hint;

    *end = '\0';
    for (size_t i = 0; i < nearest->count; i++) {
        int last = i + 1 == nearest->count;

        end = stpcpy(end, i == 0 ? "; did you mean \"" : last ? " or \"" : ", \"");
        end = stpcpy(stpcpy(end, nearest->names[i]), last ? "\"?" : "\"");
    }
    return nearest->hint;
}
