#include "cgroups/workload.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
/* What Kubernetes draws from, so that no word can come up. */
#define GENERATED "bcdfghjklmnpqrstvwxz2456789"
/* What the ten digits of a pod template's hash become. */
#define HASH_DIGITS "456789bcdf"

#define RANDOM_LENGTH 5
/* A generated name is cut before its random end, so that it is no longer than this. */
#define LONGEST_NAME 63
#define SHORTEST_HASH 6
#define LONGEST_HASH 10
#define LONGEST_INDEX 5
#define REVISION_LENGTH 5
#define MINUTES_LENGTH 8
/* A CronJob's name is so short that this many digits of its time are never cut. */
#define SHORTEST_CUT_MINUTES 5
/* A time before any CronJob counted in minutes, and after all dates such as 20240101. */
#define FIRST_MINUTE 26000000

/* The last word's length with its dash, if it has only these characters, else 0. */
static size_t last_word(const char *name, size_t length, const char *characters, size_t least,
                        size_t most)
{
    const char *dash = memrchr(name, '-', length);
    size_t size = dash && dash > name ? (size_t)(name + length - dash) : 0;

    return size > least && size <= most + 1 && strspn(dash + 1, characters) >= size - 1 ? size : 0;
}

/* What a Deployment adds to its ReplicaSet's name, or a CronJob to its Job's. */
static size_t owner_suffix(const char *name, size_t length, bool cut)
{
    size_t minutes = last_word(name, length, DIGITS, cut ? SHORTEST_CUT_MINUTES : MINUTES_LENGTH,
                               MINUTES_LENGTH);

    if (minutes && (cut || strtoul(name + length - MINUTES_LENGTH, NULL, 10) >= FIRST_MINUTE))
        return minutes;
    return last_word(name, length, GENERATED, SHORTEST_HASH, LONGEST_HASH)
               ?: cut ? last_word(name, length, HASH_DIGITS, 1, LONGEST_HASH)
                      : 0;
}

/* What a CronJob's indexed Job adds: "-MINUTES-INDEX". A full name has lost the time's end. */
static size_t index_suffix(const char *name, size_t length, bool full)
{
    size_t index = last_word(name, length, DIGITS, 1, LONGEST_INDEX);
    size_t time = last_word(name, length - index, DIGITS, 1, MINUTES_LENGTH);
    bool is_time =
        time && (full || strtoul(name + length - index - time + 1, NULL, 10) >= FIRST_MINUTE);

    return index && is_time ? index + time : 0;
}

/* What Knative adds to a service's name: "-00001-deployment", whose end a full name may lack. */
static size_t revision_suffix(const char *name, size_t length, bool full)
{
    static const char word[] = "-deployment";
    size_t size = last_word(name, length, word + 1, full ? 1 : strlen(word + 1), strlen(word + 1));

    if (!size || strncmp(name + length - size, word, size) != 0)
        return 0;

    size_t revision = last_word(name, length - size, DIGITS, REVISION_LENGTH, REVISION_LENGTH);
    return revision && name[length - size - REVISION_LENGTH] == '0' ? revision + size : 0;
}

/* For a pod's name without its random end, which follows a dash unless the name was cut. */
static size_t owner_length(const char *name, size_t length, bool full, bool cut)
{
    length -= owner_suffix(name, length, cut) ?: cut ? 0 : index_suffix(name, length, full);
    return length - revision_suffix(name, length, full);
}

size_t workload_length(const char *pod)
{
    size_t length = strlen(pod), rest = length - RANDOM_LENGTH;

    if (length <= LONGEST_NAME && last_word(pod, length, GENERATED, RANDOM_LENGTH, RANDOM_LENGTH))
        return owner_length(pod, rest - 1, length == LONGEST_NAME, false);
    if (length == LONGEST_NAME && strspn(pod + rest, GENERATED) == RANDOM_LENGTH)
        return owner_length(pod, rest, true, true);

    /* A StatefulSet's ordinal has no leading zero. */
    size_t ordinal = last_word(pod, length, DIGITS, 1, LONGEST_NAME);
    return ordinal > strlen("-0") && pod[length - ordinal + 1] == '0' ? length : length - ordinal;
}
