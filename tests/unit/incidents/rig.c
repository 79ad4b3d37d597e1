#include "rig.h"

struct rig rig;

static void keep_news(void *context, const struct announcement *announcement)
{
    struct announcement *kept = ARRAY_APPEND(rig.news, rig.news_count);

    (void)context;
    *kept = *announcement;
    kept->series = strdup(announcement->series);
}

void rig_identify(size_t cgroup, struct identity fields)
{
    struct identity *identity = identity_new(&fields);

    identity_let_go(rig.nodes[cgroup].who.identity);
    rig.nodes[cgroup].who =
        (struct frame_who){cgroup + 1, identity, identity->path, .is_sent = true};
}

static void start(void)
{
    memset(&rig, 0, sizeof rig);
    rig.tracker = (struct tracker){.writer = 1000, .last_id = 1000};
    rig.announcer = (struct announcer){.after = 5, .send = keep_news};
    rig.now = 100 * SECOND;
    rig.wall_offset = RIG_EPOCH * SECOND - rig.now;
    rig.lines = open_memstream(&rig.text, &rig.size);
    for (size_t i = 0; i < RIG_CGROUPS; i++) {
        char path[16];

        snprintf(path, sizeof path, "/c%zu", i);
        rig_identify(i, (struct identity){.path = path});
    }
}

static void finish(void)
{
    tracker_clear(&rig.tracker);
    gauges_clear(&rig.gauges);
    for (size_t i = 0; i < RIG_CGROUPS; i++)
        identity_let_go(rig.nodes[i].who.identity);
    fclose(rig.lines);
    free(rig.text);
    free(rig.parsed);
    incident_log_clear(&rig.log);
    for (size_t i = 0; i < rig.news_count; i++)
        free((char *)rig.news[i].series);
    free(rig.news);
}

TCase *rig_case(const char *name)
{
    TCase *cases = tcase_create(name);

    tcase_add_checked_fixture(cases, start, finish);
    tcase_set_timeout(cases, 120);
    return cases;
}

struct cause *rig_lose(size_t cgroup, enum cause_kind kind, double seconds)
{
    struct cause *cause = &rig.causes[rig.count];

    *cause = (struct cause){kind, seconds, .is_incident = true};
    rig.verdicts[rig.count++] = (struct verdict){&rig.nodes[cgroup], .causes = cause,
                                                 .cause_count = 1, .standing_count = 1};
    return cause;
}

void rig_blame(struct cause *cause, const char *name, double seconds, const char *process)
{
    struct cause_culprit *culprit = &cause->culprits[cause->culprit_count++];

    *culprit = (struct cause_culprit){name, name, name, seconds, {{"", 42}}, process != NULL};
    snprintf(culprit->processes[0].name, DETAIL_NAME_SIZE, "%s", process ?: "");
}

void rig_pass(unsigned seconds)
{
    for (; seconds--; rig.count = 0, rig.now += SECOND) {
        struct frame frame = {rig.now, rig.now + SECOND, .wall_offset = rig.wall_offset};
        struct verdicts verdicts = {.items = rig.verdicts, .count = rig.count};
        size_t before = rig.size;

        if (gauges_add(&rig.gauges, &frame, &verdicts) < 0 ||
            tracker_take(&rig.tracker, &frame, &verdicts, rig.lines) < 0)
            ck_abort_msg("out of memory");
        announcer_run(&rig.announcer, &rig.tracker, false);
        fflush(rig.lines);
        rig.writes += rig.size > before;
    }
}

struct incident_log *rig_parse(const char *text, size_t size)
{
    char *copy = memcpy(calloc(size + 1, 1), text, size);

    incident_log_clear(&rig.log);
    free(rig.parsed);
    rig.parsed = copy;
    rig.log = (struct incident_log){0};
    ck_assert_int_eq(incident_log_parse(&rig.log, copy, size), 0);
    return &rig.log;
}

struct incident_log *rig_log(void)
{
    fflush(rig.lines);
    return rig_parse(rig.text, rig.size);
}

Suite *unit_suite(void)
{
    Suite *suite = suite_create("incidents");

    suite_add_tcase(suite, tracker_cases());
    suite_add_tcase(suite, log_cases());
    suite_add_tcase(suite, time_cases());
    return suite;
}
