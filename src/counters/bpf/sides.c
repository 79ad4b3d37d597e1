#include "counters/bpf/sides.h"

#include <stdbool.h>
#include <sys/param.h>

/* Each victim's time goes out in equal pieces, of which there are about this many in all. With the
 * least number, a light culprit that gets one is still too light to be named. */
#define ALL_PIECES 32768
#define LEAST_PIECES 16

/* Moves the sides that have met the first, also through others, to the front. Gives their number.
 */
static size_t gather(struct pair_side *sides, size_t count)
{
    uint64_t met_on = sides[0].met_on;
    size_t gathered = 1;

    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (size_t i = gathered; i < count; i++) {
            struct pair_side side = sides[i];

            if (!(side.met_on & met_on))
                continue;
            has_grown |= (side.met_on & ~met_on) != 0;
            met_on |= side.met_on;
            sides[i] = sides[gathered];
            sides[gathered++] = side;
        }
    }
    return gathered;
}

/* The first side whose running total of `caused` is past `point`. */
static size_t side_at(const struct pair_side *sides, size_t count, uint64_t point)
{
    size_t low = 0, high = count - 1;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (sides[middle].caused > point)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* The culprits lie end to end on a line, which the victim's pieces cover evenly, but for its own
 * stretch. Each victim's start is another, by the golden ratio. */
static void share_out(const struct pair_side *sides, size_t count, size_t victim, side_taker *take,
                      void *context)
{
    uint64_t own_start = victim ? sides[victim - 1].caused : 0;
    uint64_t own = sides[victim].caused - own_start, line = sides[count - 1].caused - own;
    uint64_t pieces = MIN(MAX(ALL_PIECES / count, LEAST_PIECES), 64 * count), given = 0;
    double start = (double)((victim + 1) * 0x9e3779b97f4a7c15 >> 32) / 0x1p32;

    for (uint64_t piece = 0; line && piece < pieces; piece++) {
        uint64_t point = (uint64_t)(((double)piece + start) / (double)pieces * (double)line);
        uint64_t until = (uint64_t)((unsigned __int128)sides[victim].lost * (piece + 1) / pieces);

        point = MIN(point, line - 1);
        take(context, sides[victim].owner,
             sides[side_at(sides, count, point + (point >= own_start ? own : 0))].owner,
             until - given);
        given = until;
    }
    if (!line)
        take(context, sides[victim].owner, NULL, sides[victim].lost);
}

void sides_join(struct pair_side *sides, size_t count, side_taker *take, void *context)
{
    for (size_t met; count; sides += met, count -= met) {
        met = gather(sides, count);
        for (size_t i = 1; i < met; i++)
            sides[i].caused += sides[i - 1].caused;
        for (size_t i = 0; i < met; i++)
            if (sides[i].lost)
                share_out(sides, met, i, take, context);
    }
}
