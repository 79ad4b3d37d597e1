/* Growing arrays, kept as a pointer and a count. */
#pragma once

#include <stddef.h>

#define ARRAY_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* For qsort(): -1, 0 or 1, as `a` is less than, equal to or greater than `b`. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

void *array_append(void *items_address, size_t *count, size_t item_size);

/* Adds a zeroed item and gives its address, or NULL when out of memory. The items may move.
 * The array must have grown by this macro alone: its capacity follows from its count. */
#define ARRAY_APPEND(items, count)                                                                 \
    ((__typeof__(items))array_append(&(items), &(count), sizeof(__typeof__(*(items)))))

int array_reserve(void *items_address, size_t *room, size_t needed, size_t item_size);

/* For an array that is emptied and filled again, and so keeps its capacity in `room`: makes that at
 * least `needed`. Gives 0 or -ENOMEM. The items may move. */
#define ARRAY_RESERVE(items, room, needed) array_reserve(&(items), &(room), needed, sizeof *(items))

/* Owned strings. All zeros is the empty list. */
struct strings {
    char **items;
    size_t count;
};

/* Takes over a new string and gives it back; NULL if `text` is, or when out of memory. */
const char *strings_adopt(struct strings *strings, char *text);

/* Adds a copy. Returns 0 or -ENOMEM. */
int strings_add(struct strings *strings, const char *text);
void strings_clear(struct strings *strings);

/* For `AUTO_STRINGS struct strings names = {0};`. */
#define AUTO_STRINGS __attribute__((cleanup(strings_clear)))
