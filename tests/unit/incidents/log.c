/* Reading the log, and writing it as a file. */
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/json_scan.h"
#include "incidents/writer.h"
#include "rig.h"

static char path[PATH_MAX];
static struct unit_log complaints;
static size_t taken;

static struct log_writer *open_writer(void)
{
    snprintf(path, sizeof path, "%s/log", unit_folder());
    unit_log_init(&complaints);
    return log_writer_new(path, rig.tracker.writer, &complaints.log);
}

/* Hands the rig's new lines to a writer. */
static void put(struct log_writer *writer)
{
    log_writer_put(writer, rig.text + taken, rig.size - taken);
    taken = rig.size;
}

static void write_and_close(void)
{
    struct log_writer *writer = open_writer();

    put(writer);
    log_writer_free(writer);
}

/* Gives the file's size once it ends with the rig's last line, or with one that was joined to it.
 */
static size_t await_written(void)
{
    const char *ending = strstr(memrchr(rig.text, '{', rig.size), "\"end\"");

    for (;; usleep(500)) {
        AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
        off_t size = lseek(fd, 0, SEEK_END), length = (off_t)strlen(ending);
        char tail[128] = "";

        if (pread(fd, tail, length, size - length) == length && strcmp(tail, ending) == 0)
            return (size_t)size;
    }
}

static struct incident_log *read_back(void)
{
    AUTO_FREE char *text = NULL;
    size_t size;

    ck_assert_int_eq(file_read(path, INCIDENT_LOG_SIZE, &text, &size), 0);
    return rig_parse(text, size);
}

static void burst(size_t cgroup)
{
    rig_blame(rig_lose(cgroup, CAUSE_NEIGHBOUR, 0.5), "/hog", 0.5, "xz");
    rig_pass(1 + INCIDENT_GAP);
}

START_TEST(only_strict_json_passes_the_scanner)
{
    static const char *const good[] = {"{}", " {\t\"a\" : [ 1 , -0.5e+3 , { } , [ ] ] } ",
                                       "{\"a\":\"\\u00e9\\\"\\\\\",\"b\":null,\"\":true}"};
    static const char *const bad[] = {
        "",           "[]",          "{\"a\":1,}",         "{\"a\":[1,]}",
        "{\"a\":01}", "{\"a\":1.}",  "{\"a\":-}",          "{\"a\":nul}",
        "{'a':1}",    "{\"a\":1}{}", "{\"a\":[1}}",        "{\"a\":\"\\x\"}",
        "{\"a\" 1}",  "{\"a\":\"\\", "{\"a\":\"\\u0000\"}"};
    char line[2048];

    for (size_t i = 0; i < ARRAY_COUNT(good) + ARRAY_COUNT(bad); i++) {
        bool is_good = i < ARRAY_COUNT(good);

        snprintf(line, sizeof line, "%s", is_good ? good[i] : bad[i - ARRAY_COUNT(good)]);
        ck_assert_msg(json_scan_object(line, NULL, NULL) == is_good, "%s", line);
    }
    memset(stpcpy(line, "{\"a\":"), '[', 1000);
    snprintf((char *)memset(line + 1005, ']', 1000) + 1000, 2, "}");
    ck_assert(!json_scan_object(line, NULL, NULL));
}

START_TEST(a_cut_anywhere_costs_one_line_and_claims_no_watch_that_it_lost)
{
    for (size_t cgroup = 0; cgroup < 3; cgroup++)
        burst(cgroup);
    for (size_t size = 1; size <= rig.size; size++) {
        const struct incident_log *log = rig_parse(rig.text, size);
        bool is_whole = rig.text[size - 1] == '\n' || rig.text[size] == '\n';
        double watched = log->watched.count ? log->watched.items[0].end - RIG_EPOCH : 0;

        ck_assert_uint_eq(log->damaged, !is_whole);
        ck_assert_double_le(watched, (double)log->count * (1 + INCIDENT_GAP));
    }
}

START_TEST(a_torn_line_does_not_spoil_the_next)
{
    unit_write("log", "{\"version\":1,\"type\":\"inci");
    burst(1);
    write_and_close();
    ck_assert_uint_eq(read_back()->damaged, 1);
    ck_assert_uint_eq(rig.log.lines, 5);
}

START_TEST(a_file_that_is_deleted_or_cut_starts_again_and_is_private)
{
    struct log_writer *writer = open_writer();
    struct stat status;

    unit_write("log", "");
    ck_assert_int_eq(chmod(path, 0666), 0);
    burst(1);
    put(writer);
    await_written();
    ck_assert_int_eq(_i ? unlink(path) : truncate(path, 0), 0);
    burst(2);
    put(writer);
    await_written();
    ck_assert(log_writer_runs(path, rig.tracker.writer) && !log_writer_runs(path, 7));
    log_writer_free(writer);
    ck_assert(!log_writer_runs(path, rig.tracker.writer));
    ck_assert(read_back()->count == 1 && !rig.log.damaged && !complaints.warnings);
    ck_assert_double_eq(rig.log.watched.items[0].start, RIG_EPOCH + 1 + INCIDENT_GAP);
    ck_assert(stat(path, &status) == 0 && (status.st_mode & 0777) == 0600);
}

static void flap(unsigned seconds, unsigned period)
{
    while (seconds--) {
        for (size_t cgroup = rig.now / SECOND % period; cgroup < 200; cgroup += period)
            rig_blame(rig_lose(cgroup, CAUSE_QUOTA, 0.5), "/sidecar", 0.5, "envoy");
        rig_pass(1);
    }
}

static bool has(const struct incident_log *log, const char *name, const char *cause)
{
    for (size_t i = 0; i < log->count; i++)
        if (text_after(log->incidents[i].name, name) && text_after(log->incidents[i].cause, cause))
            return true;
    return false;
}

/* Each of the 200 has an incident every half hour, which fills the log more than twice. */
START_TEST(a_week_of_flapping_keeps_the_size_and_the_rare_incidents)
{
    struct log_writer *writer = open_writer();
    size_t written = 0, recent = 0;

    burst(200);
    burst(7);
    for (int hour = 0; hour < 7 * 24; hour++) {
        flap(3600, 1800);
        put(writer);
        ck_assert_uint_le(await_written(), INCIDENT_LOG_SIZE);
        written += rig.size;
        rewind(rig.lines);
        rig.size = taken = 0;
    }
    log_writer_free(writer);

    const struct incident_log *log = read_back();
    ck_assert_uint_gt(written, 2 * INCIDENT_LOG_SIZE);
    ck_assert(has(log, "\"/c200\"", "\"neighbour\"") && has(log, "\"/c7\"", "\"neighbour\""));
    for (size_t i = 0; i < log->count; i++)
        recent += log->incidents[i].start >= RIG_EPOCH + 6 * 86400 &&
                  log->incidents[i].start < RIG_EPOCH + 6 * 86400 + 9000;
    ck_assert_uint_eq(recent, 1000);
    ck_assert(log->thinned.count == 1 && log->thinned.items[0].end < RIG_EPOCH + 6 * 86400);
    ck_assert(log->watched.count == 1 && log->watched.items[0].start == RIG_EPOCH);
    ck_assert(!log->damaged && !complaints.warnings);
}

START_TEST(cgroups_that_come_and_go_do_not_push_out_the_newest_of_another)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);

    for (int i = 0; i < 1020; i++) {
        char name[16];

        snprintf(name, sizeof name, i < 1000 ? "/job%d" : "/db", i);
        rig_identify(1, (struct identity){.path = name});
        burst(1);
    }
    incident_log_thin(rig_log(), 20000, stream);
    fclose(stream);
    ck_assert(size <= 20000 && size > 19000);
    incident_log_rank(rig_parse(text, size));
    ck_assert_uint_eq(rig.log.incidents[rig.log.count - 1].rank, 19);
    ck_assert(has(&rig.log, "\"/job999\"", "") && !has(&rig.log, "\"/job0\"", ""));
}

/* Repeats the rig's lines until the file has about that much room left. */
static void fill(size_t room)
{
    FILE *file = fopen(path, "we");

    for (size_t size = rig.size; size < INCIDENT_LOG_SIZE - room; size += rig.size)
        fputs(rig.text, file);
    fclose(file);
}

/* The moments reach from before the file is rewritten to after that. */
START_TEST(a_kill_at_any_moment_costs_at_most_one_line)
{
    uint64_t seed = (uint64_t)_i + 1;

    log_writer_free(open_writer());
    burst(0);
    fill(20000);

    pid_t child = fork();
    if (!child)
        for (struct log_writer *writer = open_writer();; usleep(500)) {
            burst(1);
            put(writer);
        }
    usleep(unit_random(&seed) % 250000);
    ck_assert(kill(child, SIGKILL) == 0 && waitpid(child, NULL, 0) == child);
    rig.tracker.last_id += 1000000;
    taken = rig.size;
    burst(2);

    struct log_writer *writer = open_writer();
    put(writer);
    while (!has(read_back(), "\"/c2\"", ""))
        usleep(50000);
    log_writer_free(writer);
    ck_assert(has(&rig.log, "\"/c0\"", "") && rig.log.damaged <= 1 && !complaints.warnings);
}

/* The file is rewritten while both append. */
START_TEST(two_writers_lose_nothing_of_each_other)
{
    struct log_writer *writers[] = {open_writer(), open_writer()};

    burst(0);
    fill(200000);
    for (int i = 1; i < 1000; i++, usleep(100)) {
        burst(i % RIG_CGROUPS);
        put(writers[i % 2]);
    }
    while (read_back()->count < 1000 || rig.log.incidents[999].is_open)
        usleep(10000);
    log_writer_free(writers[0]);
    log_writer_free(writers[1]);
    ck_assert(read_back()->count == 1000 && !rig.log.damaged && !complaints.warnings);
    ck_assert_uint_lt(rig.log.lines, 5000);
}

TCase *log_cases(void)
{
    TCase *cases = rig_case("log");

    tcase_add_test(cases, only_strict_json_passes_the_scanner);
    tcase_add_test(cases, a_cut_anywhere_costs_one_line_and_claims_no_watch_that_it_lost);
    tcase_add_test(cases, a_torn_line_does_not_spoil_the_next);
    tcase_add_loop_test(cases, a_file_that_is_deleted_or_cut_starts_again_and_is_private, 0, 2);
    tcase_add_test(cases, a_week_of_flapping_keeps_the_size_and_the_rare_incidents);
    tcase_add_test(cases, cgroups_that_come_and_go_do_not_push_out_the_newest_of_another);
    tcase_add_loop_test(cases, a_kill_at_any_moment_costs_at_most_one_line, 0, 3);
    tcase_add_test(cases, two_writers_lose_nothing_of_each_other);
    return cases;
}
