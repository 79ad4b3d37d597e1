#include "machine/cpuset.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/file.h"

/* Every second CPU, with four digits and a comma each. */
#define LONGEST_LIST (CPUSET_SIZE * 4)

int cpuset_next(const struct cpuset *set, int first)
{
    for (int cpu = first; cpu < CPUSET_SIZE; cpu = (cpu / 64 + 1) * 64) {
        uint64_t rest = set->bits[cpu / 64] >> (cpu % 64);

        if (rest)
            return cpu + __builtin_ctzll(rest);
    }
    return -1;
}

int cpuset_count(const struct cpuset *set)
{
    int count = 0;

    for (size_t i = 0; i < ARRAY_COUNT(set->bits); i++)
        count += __builtin_popcountll(set->bits[i]);
    return count;
}

void cpuset_intersect(struct cpuset *set, const struct cpuset *other)
{
    for (size_t i = 0; i < ARRAY_COUNT(set->bits); i++)
        set->bits[i] &= other->bits[i];
}

/* Reads one number and the spaces around it. */
static int parse_cpu(const char **text)
{
    const char *start = *text + strspn(*text, " \t");
    char *end;

    if (!isdigit((unsigned char)*start))
        return -EINVAL;
    unsigned long cpu = strtoul(start, &end, 10);
    *text = end + strspn(end, " \t");
    return cpu < CPUSET_SIZE ? (int)cpu : -ERANGE;
}

int cpuset_parse(struct cpuset *set, const char *text)
{
    struct cpuset parsed = {0};

    while (*text) {
        int first = parse_cpu(&text), last = first;

        if (first >= 0 && *text == '-') {
            text++;
            last = parse_cpu(&text);
        }
        if (last < 0)
            return last;
        if (last < first || (*text && *text++ != ','))
            return -EINVAL;
        for (int cpu = first; cpu <= last; cpu++)
            cpuset_add(&parsed, cpu);
    }
    *set = parsed;
    return 0;
}

int cpuset_read(struct cpuset *set, const char *root, const char *path)
{
    char text[LONGEST_LIST];
    int result = file_read_value(text, sizeof text, root, "%s", path);

    return result < 0 ? result : cpuset_parse(set, text);
}

char *cpuset_format(const struct cpuset *set)
{
    char text[LONGEST_LIST] = "", *end = text;

    for (int first = cpuset_next(set, 0), last; first >= 0; first = cpuset_next(set, last + 1)) {
        for (last = first; last + 1 < CPUSET_SIZE && cpuset_has(set, last + 1);)
            last++;
        end += sprintf(end, end == text ? "%d" : ",%d", first);
        if (last > first)
            end += sprintf(end, "-%d", last);
    }
    return strdup(text);
}
