#include "cli/why/times.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"

#define DAY 86400L
#define DIGITS "0123456789"

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t,");
}

/* "90s", "1h30m", "-2h", "1.5 hours ago" */
static bool read_ago(const char *at, time_t now, time_t *when)
{
    static const struct {
        const char *words;
        double seconds;
    } units[] = {{" s sec secs second seconds ", 1},
                 {" m min mins minute minutes ", 60},
                 {" h hr hrs hour hours ", 3600},
                 {" d day days ", DAY},
                 {" w week weeks ", 7 * DAY}};
    double total = 0;

    at += *at == '-';
    do {
        char digits[16], letters[16], word[20], *end;
        size_t unit = 0;
        int length = 0;

        if (sscanf(at, "%15[0-9.] %15[a-z]%n", digits, letters, &length) != 2)
            return false;
        snprintf(word, sizeof word, " %s ", letters);
        while (unit < ARRAY_COUNT(units) && !strstr(units[unit].words, word))
            unit++;
        double count = text_to_double(digits, &end);
        if (unit == ARRAY_COUNT(units) || *end)
            return false;
        total += count * units[unit].seconds;
        at = skip_blanks(at + length);
    } while (*at && strcmp(at, "ago") != 0);
    *when = now - (time_t)MIN(total, (double)now);
    return true;
}

/* Moves past the first of the formats that fits, and gives its number from 1, or else 0. */
static int take(const char **at, struct tm *fields, const char *const *formats)
{
    for (int i = 0; formats[i]; i++) {
        struct tm trial = *fields;
        const char *end = strptime(*at, formats[i], &trial);

        if (end) {
            *fields = trial;
            *at = skip_blanks(end);
            return i + 1;
        }
    }
    return 0;
}

#define TAKE_ONE(at, fields, ...) take(at, fields, (const char *const[]){__VA_ARGS__, NULL})

static struct tm local_time(time_t when)
{
    struct tm fields = {.tm_zone = "UTC"};

    localtime_r(&when, &fields);
    return fields;
}

static long zone_offset(time_t when)
{
    return local_time(when).tm_gmtoff;
}

/* When local clocks show `shown`. Around a change they do so twice or never. */
static time_t from_local(time_t shown, bool latest)
{
    time_t one = shown - zone_offset(shown - DAY), other = shown - zone_offset(shown + DAY);
    bool one_fits = one + zone_offset(one) == shown,
         other_fits = other + zone_offset(other) == shown;

    if (one_fits != other_fits)
        return one_fits ? one : other;
    return latest ? MAX(one, other) : MIN(one, other);
}

/* Without a date it is the nearest to `near`, after that if `is_end` and else before it. */
static bool read_calendar(const char *at, time_t now, time_t near, bool is_end, time_t *when)
{
    struct tm fields = local_time(now);

    fields.tm_hour = fields.tm_min = fields.tm_sec = 0;

    int date = TAKE_ONE(&at, &fields, "yesterday", "today", "%Ft", "%F", "%Y/%m/%d");
    int clock = TAKE_ONE(&at, &fields, "%I:%M:%S %p", "%I:%M %p", "%I %p", "%T", "%R");
    if (clock == 4 && *at == '.')
        at = skip_blanks(at + 1 + strspn(at + 1, DIGITS));
    fields.tm_gmtoff = 0;
    bool has_zone = TAKE_ONE(&at, &fields, "utc", "gmt", "z", "%z");
    long offset = fields.tm_gmtoff;
    int day = fields.tm_mday;
    time_t shown = timegm(&fields) - (date == 1 ? DAY : 0);

    /* The local zone's own names, which the answer prints. */
    for (time_t side = shown - 2 * DAY; !has_zone && side <= shown + 2 * DAY; side += 4 * DAY) {
        struct tm local = local_time(side);

        if ((has_zone = strcasecmp(at, local.tm_zone) == 0)) {
            offset = local.tm_gmtoff;
            at = "";
        }
    }
    if (*at || (!date && !clock) || fields.tm_mday != day || shown < 0)
        return false;
    /* The search starts on the wrong side of `near`. */
    time_t step = is_end ? DAY : -DAY;
    if (!date)
        shown = near - near % DAY + shown % DAY - 2 * step;
    for (;; shown += step) {
        *when = has_zone ? shown - offset : from_local(shown, is_end);
        if (date || (is_end ? *when >= near : *when <= near))
            return true;
    }
}

static bool read_time(const char *typed, time_t now, time_t near, bool is_end, time_t *when)
{
    char text[64] = "";
    uint64_t number;

    typed = skip_blanks(typed);
    if (strlen(typed) >= sizeof text)
        return false;
    for (size_t i = 0; i < text_trimmed_length(typed, strlen(typed)); i++)
        text[i] = (char)tolower((unsigned char)typed[i]);
    tzset();
    *when = now;
    if (text_to_u64(text + (*text == '@'), &number) < 0)
        return !strcmp(text, "now") || read_ago(text, now, when) ||
               read_calendar(text, now, near, is_end, when);
    *when = (time_t)number;
    return number < 100000000000 && (*text == '@' || number >= 1000000000);
}

bool time_read_since(const char *text, time_t now, time_t *since)
{
    return read_time(text, now, now, false, since);
}

bool time_read_until(const char *text, time_t now, time_t since, time_t *until)
{
    return read_time(text, now, since, true, until);
}
