#include "events/format.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool read_bit(const char **text, unsigned long *bit)
{
    char *end;

    if (!isdigit((unsigned char)**text))
        return false;
    *bit = strtoul(*text, &end, 10);
    *text = end;
    return *bit < 64;
}

static bool read_ranges(uint64_t *mask, const char *text)
{
    for (*mask = 0;; text++) {
        unsigned long low, high;

        if (!read_bit(&text, &low))
            return false;
        high = low;
        if (*text == '-') {
            text++;
            if (!read_bit(&text, &high) || high < low)
                return false;
        }
        *mask |= UINT64_MAX >> (63 - (high - low)) << low;
        if (*text != ',')
            return !*text;
    }
}

bool format_parse(struct format *format, const char *text)
{
    if (strncasecmp(text, "config", strlen("config")) != 0)
        return false;
    text += strlen("config");
    format->word = *text >= '1' && *text <= '9' ? (unsigned)(*text++ - '0') : 0;
    format->mask = UINT64_MAX;
    return !*text || (*text == ':' && read_ranges(&format->mask, text + 1));
}

bool format_place(const struct format *format, uint64_t value, bool merge,
                  struct perf_event_attr *attr)
{
    __u64 *words[] = {&attr->config, &attr->config1, &attr->config2};
    uint64_t bits = 0;

    if (format->word >= sizeof words / sizeof *words)
        return value == 0;
    for (uint64_t mask = format->mask; mask && value; mask &= mask - 1, value >>= 1)
        if (value & 1)
            bits |= mask & -mask;
    if (value)
        return false;
    if (!merge)
        *words[format->word] &= ~format->mask;
    *words[format->word] |= bits;
    return true;
}
