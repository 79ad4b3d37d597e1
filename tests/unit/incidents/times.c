/* Times as people type them. The expected ones are in UTC. */
#include "cli/why/times.h"

#include "rig.h"

/* Clocks go forward on 2027-03-28 at 02:00, and back on 2027-10-31 at 03:00. */
#define BERLIN "CET-1CEST,M3.5.0,M10.5.0/3"
#define MORNING "2027-01-02 08:00:00"

static time_t utc(const char *text)
{
    struct tm fields = {0};

    ck_assert_ptr_nonnull(strptime(text, "%F %T", &fields));
    return timegm(&fields);
}

static const struct {
    const char *now, *since, *start, *until, *end;
} spans[] = {
    {MORNING, "15m", "2027-01-02 07:45:00", "now", MORNING},
    {MORNING, "2h", "2027-01-02 06:00:00", "1h30m", "2027-01-02 06:30:00"},
    {MORNING, "-1d", "2027-01-01 08:00:00", " 1.5 Hours ago\n", "2027-01-02 06:30:00"},
    {MORNING, "1 week", "2026-12-26 08:00:00", "90s", "2027-01-02 07:58:30"},
    {MORNING, "03:10", "2027-01-02 02:10:00", "3:20:05", "2027-01-02 02:20:05"},
    {MORNING, "22:00", "2027-01-01 21:00:00", "06:00", "2027-01-02 05:00:00"},
    {MORNING, "09:00", MORNING, "09:00", MORNING},
    {MORNING, "09:01", "2027-01-01 08:01:00", "10:00", "2027-01-01 09:00:00"},
    {MORNING, "11pm", "2027-01-01 22:00:00", "12:30 AM", "2027-01-01 23:30:00"},
    {MORNING, "yesterday", "2026-12-31 23:00:00", "today", "2027-01-01 23:00:00"},
    {MORNING, "Yesterday 22:00", "2027-01-01 21:00:00", "today 3am", "2027-01-02 02:00:00"},
    {MORNING, "2026-12-24 03:10", "2026-12-24 02:10:00", "03:20", "2026-12-24 02:20:00"},
    {MORNING, "2026-7-4", "2026-07-03 22:00:00", "2026/07/05, 1:00", "2026-07-04 23:00:00"},
    {MORNING, "2027-01-02T03:10:00.123Z", "2027-01-02 03:10:00", "03:20 UTC",
     "2027-01-02 03:20:00"},
    {MORNING, "2027-01-01T23:10:00-05:00", "2027-01-02 04:10:00", "2027-01-02 06:00:00 CET",
     "2027-01-02 05:00:00"},
    {MORNING, "@1798859400", "2027-01-02 03:10:00", "1798859460", "2027-01-02 03:11:00"},
    {"2027-03-28 08:00:00", "22:00", "2027-03-27 21:00:00", "06:00", "2027-03-28 04:00:00"},
    {"2027-03-28 08:00:00", "12h", "2027-03-27 20:00:00", "03:00", "2027-03-28 01:00:00"},
    {"2027-03-28 08:00:00", "02:30", "2027-03-28 00:30:00", "02:40", "2027-03-28 01:40:00"},
    {"2027-10-31 08:00:00", "02:30", "2027-10-31 00:30:00", "02:40", "2027-10-31 01:40:00"},
    {"2027-10-31 08:00:00", "02:30 CET", "2027-10-31 01:30:00", "6am", "2027-10-31 05:00:00"},
    {"2027-10-31 08:00:00", "yesterday 12:00", "2027-10-30 10:00:00", "02:10 CEST",
     "2027-10-31 00:10:00"},
};

START_TEST(spans_are_read_in_the_local_zone)
{
    time_t now = utc(spans[_i].now), start, end;

    setenv("TZ", BERLIN, 1);
    ck_assert(time_read_since(spans[_i].since, now, &start));
    ck_assert_int_eq(start, utc(spans[_i].start));
    ck_assert(time_read_until(spans[_i].until, now, start, &end));
    ck_assert_int_eq(end, utc(spans[_i].end));
}

START_TEST(what_is_unclear_is_refused)
{
    static const char *const texts[] = {"",           "15",         "0310",       "m",
                                        "1.2.3h",     "3 months",   "25:00",      "3:61",
                                        "2027-02-30", "2027-13-01", "01/02/2027", "02.01.2027",
                                        "27-01-02",   "03:10 PST",  "last night", "1h 30",
                                        "@",          "13pm",       "-",          "99999999999999"};
    time_t when;

    setenv("TZ", BERLIN, 1);
    for (size_t i = 0; i < ARRAY_COUNT(texts); i++)
        ck_assert_msg(!time_read_since(texts[i], utc(MORNING), &when), "%s", texts[i]);
}

START_TEST(a_printed_time_reads_back_in_any_zone)
{
    static const char *const zones[] = {BERLIN, "PST8PDT,M3.2.0,M11.1.0", "IST-5:30", "UTC0",
                                        "NZST-12NZDT,M9.5.0,M4.1.0/3"};
    uint64_t seed = 1;

    for (int i = 0; i < 5000; i++) {
        time_t then = utc(MORNING) + (time_t)(unit_random(&seed) % (400UL * 86400)), read;
        time_t now = then + (time_t)(unit_random(&seed) % (22UL * 3600));
        struct tm fields;
        char text[64];

        setenv("TZ", zones[i % ARRAY_COUNT(zones)], 1);
        tzset();
        strftime(text, sizeof text, i % 2 ? "%F %T %Z" : "%T %Z", localtime_r(&then, &fields));
        ck_assert_msg(time_read_since(text, now, &read) && read == then, "%s", text);
    }
}

TCase *time_cases(void)
{
    TCase *cases = tcase_create("times");

    tcase_add_loop_test(cases, spans_are_read_in_the_local_zone, 0, ARRAY_COUNT(spans));
    tcase_add_test(cases, what_is_unclear_is_refused);
    tcase_add_test(cases, a_printed_time_reads_back_in_any_zone);
    return cases;
}
