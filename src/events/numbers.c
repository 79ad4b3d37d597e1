#include "events/numbers.h"

#include <stddef.h>

#define UNIT_TIME true
#define UNIT_COUNT false
#define ROW(number, name, unit, class, whole, needs, description)                                  \
    [NUMBER_##number] = {name, description, UNIT_##unit, CLASS_##class, NUMBER_##whole, needs},

const struct number_spec number_table[NUMBER_COUNT] = {HOOK_NUMBERS(ROW)};

const struct blame_sides blame_table[BLAME_KIND_COUNT] = {
    [BLAME_CPU] = {NUMBER_WAIT_SELF, NUMBER_WAIT_OTHERS, NUMBER_WAIT_CAUSED},
    [BLAME_DISK] = {NUMBER_NONE, NUMBER_DISK_OTHERS, NUMBER_DISK_CAUSED},
};

uint64_t numbers_possible(uint64_t lacks)
{
    uint64_t numbers = 0;

    for (int number = NUMBER_NONE + 1; number < NUMBER_COUNT; number++)
        numbers |= number_table[number].needs & lacks ? 0 : NUMBER_BIT(number);
    return numbers;
}
