#include "judge/facts.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "machine/device.h"

#define LARGEST_FILE (1 << 20)
#define KEPT_FOR (3 * SECOND) /* a reading that is older than its frame's start */
#define IDLE_PERIOD                                                                                \
    (2 * SECOND)          /* between two looks at the freezer of a cgroup that does not run */
#define MOST_THREADS 1024 /* of a cgroup, that are looked at */
#define NO_LIMIT 0x1p62   /* version 1 writes a number past this for "max" */

/* The counters of one topic, at the end of a frame. */
struct facts_reading {
    uint64_t time; /* 0 if there is none */
    double counters[FACTS_IO_LIMITS];
};

struct known_cgroup {
    uint64_t id, asked;
    uint64_t ran; /* in the frame for which its freezer was read */
    struct cgroup_facts facts;
    struct facts_reading first[FACTS_TOPIC_COUNT], last[FACTS_TOPIC_COUNT];
    UT_hash_handle hh;
};

struct facts_reader {
    const char *root;
    struct cgroup_mount watched, mounts[FACTS_TOPIC_COUNT];
    bool has_looked[FACTS_TOPIC_COUNT];
    struct known_cgroup *cgroups;
    uint64_t now;
};

/* One reading of one cgroup's topic. */
struct facts_visit {
    const struct facts_reader *reader;
    const struct frame *frame;
    const struct frame_node *node;
    char folder[PATH_MAX];
    bool is_v1;
    const struct facts_reading *first, *last;
    struct facts_reading now;
};

/* For free(); NULL if it cannot be read. */
static char *read_text(const char *folder, const char *file)
{
    char path[PATH_MAX], *text = NULL;

    if (*folder && file_path(path, folder, "/%s", file) == 0)
        file_read_regular(path, LARGEST_FILE, &text, NULL);
    return text;
}

/* What follows `start` in the first line that begins with it. */
static const char *find_line(const char *text, const char *start)
{
    for (const char *line = text; line; line = strchr(line, '\n'), line += line != NULL)
        if (text_after(line, start))
            return line + strlen(start);
    return NULL;
}

/* "max", and all else that is no positive number, is 0. */
static double to_number(const char *text)
{
    double value = text ? text_to_double(text, NULL) : 0;

    return value > 0 && value < NO_LIMIT ? value : 0;
}

static double read_number(const char *folder, const char *file, const char *start)
{
    AUTO_FREE char *text = read_text(folder, file);

    return to_number(find_line(text, start));
}

/* Notes a counter, and gives its rate since an earlier reading. */
static double rate_since(struct facts_visit *visit, const struct facts_reading *then, size_t slot,
                         double value)
{
    visit->now.counters[slot] = value;
    return then->time ? MAX(value - then->counters[slot], 0) * SECOND /
                            (double)(visit->now.time - then->time)
                      : NAN;
}

static void read_cpu(struct facts_visit *visit, struct cgroup_facts *facts)
{
    const char *folder = visit->folder;
    AUTO_FREE char *quota = read_text(folder, visit->is_v1 ? "cpu.cfs_quota_us" : "cpu.max");
    double throttles = to_number(quota) ? read_number(folder, "cpu.stat", "nr_throttled ") : 0;
    double period = !throttles     ? 0
                    : visit->is_v1 ? read_number(folder, "cpu.cfs_period_us", "")
                                   : to_number(strchr(quota, ' '));

    facts->quota = period ? to_number(quota) / period : 0;
    facts->throttles = rate_since(visit, visit->first, 0, throttles);
    facts->is_idle = read_number(folder, "cpu.idle", "") == 1;
    /* A weight of 1 is 10 shares. */
    double weight = read_number(folder, visit->is_v1 ? "cpu.shares" : "cpu.weight", "");
    facts->has_least_weight = weight && weight <= (visit->is_v1 ? 10 : 1);
}

static void read_memory(struct facts_visit *visit, struct cgroup_facts *facts)
{
    const char *folder = visit->folder, *root = visit->reader->root;
    double hits, kills = 0;

    if (!visit->node->parent) {
        AUTO_FREE char *sizes = read_text(root, "proc/meminfo");
        AUTO_FREE char *events = read_text(root, "proc/vmstat");

        facts->memory_limit = 1024 * to_number(find_line(sizes, "MemTotal:"));
        facts->memory_used = facts->memory_limit - 1024 * to_number(find_line(sizes, "MemFree:"));
        /* These leave out reclaim under a cgroup's limit. */
        hits = to_number(find_line(events, "pgscan_kswapd ")) +
               to_number(find_line(events, "pgscan_direct "));
    } else if (visit->is_v1) {
        facts->memory_limit = read_number(folder, "memory.limit_in_bytes", "");
        facts->memory_used = read_number(folder, "memory.usage_in_bytes", "");
        hits = read_number(folder, "memory.failcnt", "") +
               read_number(folder, "memory.memsw.failcnt", "");
        kills = read_number(folder, "memory.oom_control", "oom_kill ");
    } else {
        AUTO_FREE char *events = read_text(folder, "memory.events.local");
        double hard = read_number(folder, "memory.max", "");
        double soft = read_number(folder, "memory.high", "");

        facts->memory_limit = hard && soft ? MIN(hard, soft) : hard + soft;
        facts->memory_used = read_number(folder, "memory.current", "");
        hits = to_number(find_line(events, "high ")) + to_number(find_line(events, "max "));
        kills = read_number(folder, "memory.events", "oom_kill ");
    }
    facts->limit_hits = rate_since(visit, visit->first, 0, hits);
    facts->kills = rate_since(visit, visit->first, 1, kills) > 0
                       ? (uint64_t)(kills - visit->first->counters[1])
                       : 0;
}

/* Version 1 has a cgroup's own number, and then that with its descendants. */
static double paging_number(const char *text, const char *key)
{
    char total[48];

    snprintf(total, sizeof total, "total_%s", key);
    return to_number(find_line(text, total) ?: find_line(text, key));
}

static void read_paging(struct facts_visit *visit, struct cgroup_facts *facts)
{
    AUTO_FREE char *text = read_text(visit->folder, "memory.stat");
    double reread = paging_number(text, "workingset_refault_file ");
    double evicted = paging_number(text, visit->is_v1 ? "pgpgout " : "pgsteal ");
    double kept = paging_number(text, "active_anon ") + paging_number(text, "inactive_anon ") +
                  paging_number(text, "unevictable ");

    facts->reread = rate_since(visit, visit->first, 0, reread);
    facts->evicted = rate_since(visit, visit->first, 1, evicted);
    facts->growth = rate_since(visit, visit->first, 2, kept);
}

/* For version 2 and then version 1: the file of limits, their key, the file of use, and its key. */
static const struct io_limit_files {
    enum limit_unit unit;
    const char *names[2][4];
} io_files[] = {
#define IO_FILES(unit, limit, used, v1_limit, v1_used, way)                                        \
    {                                                                                              \
        unit,                                                                                      \
        {                                                                                          \
            {"io.max", limit, "io.stat", used},                                                    \
            {                                                                                      \
                "blkio.throttle." v1_limit "_device", " ", "blkio.throttle." v1_used, way          \
            }                                                                                      \
        }                                                                                          \
    }
    IO_FILES(UNIT_IOPS, " riops=", " rios=", "read_iops", "io_serviced", " Read "),
    IO_FILES(UNIT_IOPS, " wiops=", " wios=", "write_iops", "io_serviced", " Write "),
    IO_FILES(UNIT_BYTES_PER_S, " rbps=", " rbytes=", "read_bps", "io_service_bytes", " Read "),
    IO_FILES(UNIT_BYTES_PER_S, " wbps=", " wbytes=", "write_bps", "io_service_bytes", " Write "),
};

/* In lines that start with a device's "MAJOR:MINOR". */
static double device_number(const char *text, const char *device, const char *key)
{
    for (const char *rest = text; (rest = find_line(rest, device));) {
        const char *end = strchrnul(rest, '\n');
        const char *found = memmem(rest, (size_t)(end - rest), key, strlen(key));

        if (found && *rest == ' ')
            return to_number(found + strlen(key));
        rest = end;
    }
    return 0;
}

static void read_io(struct facts_visit *visit, struct cgroup_facts *facts)
{
    bool goes_on = visit->last->time > visit->frame->start;
    size_t count = 0;

    for (size_t i = 0; i < ARRAY_COUNT(io_files); i++) {
        const char *const *names = io_files[i].names[visit->is_v1];
        AUTO_FREE char *limits = read_text(visit->folder, names[0]);
        AUTO_FREE char *use = limits && *limits ? read_text(visit->folder, names[2]) : NULL;
        char device[24];

        for (const char *line = limits;
             line && count < FACTS_IO_LIMITS && sscanf(line, "%23s", device) == 1;
             line = strchr(line + 1, '\n')) {
            struct io_limit limit = {"", device_number(limits, device, names[1]), io_files[i].unit,
                                     0};
            const struct io_limit *before = &facts->io_limits[count];

            if (!limit.value)
                continue;
            device_name(limit.device, sizeof limit.device, visit->reader->root, device);
            limit.used =
                rate_since(visit, visit->last, count, device_number(use, device, names[3]));
            if (before->value != limit.value || strcmp(before->device, limit.device) != 0)
                limit.used = NAN;
            else if (goes_on && before->used > limit.used)
                limit.used = before->used;
            facts->io_limits[count++] = limit;
        }
    }
    facts->io_limit_count = count;
}

/* A cgroup that froze or thawed between two readings is taken to have done so halfway. */
static void read_freezer(struct facts_visit *visit, struct cgroup_facts *facts)
{
    AUTO_FREE char *file = text_format("%s/cgroup.events", visit->node->who.path);
    AUTO_FREE char *events = file ? read_text(visit->reader->watched.path, file) : NULL;
    AUTO_FREE char *state = visit->is_v1 ? read_text(visit->folder, "freezer.state") : NULL;
    const struct facts_reading *last = visit->last;
    uint64_t start = visit->frame->start;
    double is_frozen = (find_line(events, "frozen 1") || find_line(state, "FROZEN")) &&
                       !find_line(events, "populated 0");

    visit->now.counters[0] = is_frozen;
    facts->frozen = (last->time > start ? facts->frozen : 0) +
                    (is_frozen + (last->time ? last->counters[0] : is_frozen)) / 2 *
                        (double)(visit->now.time - MAX(last->time, start)) / SECOND;
}

/* The hook finds a wait for a FUSE server only once it has lasted. This also samples brief ones.
 * Threads count only as far as two readings in a row have found them there. */
static void read_fuse(struct facts_visit *visit, struct cgroup_facts *facts)
{
    AUTO_FREE char *threads = read_text(visit->folder, visit->is_v1 ? "tasks" : "cgroup.threads");
    const struct facts_reading *last = visit->last;
    uint64_t start = visit->frame->start;
    double *count = visit->now.counters;
    char *rest = threads, *thread, function[64];

    for (int i = 0; i < MOST_THREADS && (thread = strsep(&rest, "\n")); i++)
        *count += file_read_value(function, sizeof function, "", "/proc/%.0f/wchan",
                                  to_number(thread)) == 0 &&
                  text_after(function, FUSE_WAIT_FUNCTION);
    facts->fuse_waits = (last->time > start ? facts->fuse_waits : 0) +
                        (last->time ? MIN(*count, last->counters[0]) : 0) *
                            (double)(visit->now.time - MAX(last->time, start)) / SECOND;
}

static const struct {
    const char *controller; /* as version 1 calls it */
    void (*read)(struct facts_visit *visit, struct cgroup_facts *facts);
} topics[FACTS_TOPIC_COUNT] = {
    [FACTS_CPU] = {"cpu", read_cpu},
    [FACTS_MEMORY] = {"memory", read_memory},
    [FACTS_PAGING] = {"memory", read_paging},
    [FACTS_IO] = {"blkio", read_io},
    [FACTS_FREEZER] = {"freezer", read_freezer},
    [FACTS_FUSE] = {"perf_event", read_fuse},
};

/* Each hierarchy of version 1 has paths of its own. They are nearly always the same in all; where
 * one is missing, the cgroup's first task tells where it is instead. */
static bool find_folder(struct facts_visit *visit, const char *mount, const char *controller)
{
    const char *path = visit->node->who.path;
    char *folder = visit->folder;

    if (file_path(folder, mount, "%s", path) == 0 && file_access(folder, F_OK) == 0)
        return true;
    if (!visit->is_v1 || file_path(folder, visit->reader->watched.path, "%s", path) < 0)
        return false;

    AUTO_FREE char *twin =
        cgroup_of_task((uint64_t)read_number(folder, "cgroup.procs", ""), controller);
    const char *below = twin ? text_after(path, twin) : NULL;
    bool is_ancestor = below && (*below == '/' || !twin[1]);
    return twin && !is_ancestor && file_path(folder, mount, "%s", twin) == 0;
}

static void read_topic(struct facts_reader *reader, struct known_cgroup *known,
                       const struct frame *frame, const struct frame_node *node,
                       enum facts_topic topic)
{
    struct facts_reading *first = &known->first[topic], *last = &known->last[topic];
    struct cgroup_mount *mount = &reader->mounts[topic];
    struct facts_visit visit = {reader,         frame,        node,
                                .first = first, .last = last, .now.time = frame->end};
    struct error error;

    if (!reader->has_looked[topic])
        reader->has_looked[topic] =
            cgroup_mount_of(mount, reader->root, topics[topic].controller, &error) == 0;
    visit.is_v1 = mount->version == 1;
    if (!mount->version || !find_folder(&visit, mount->path, topics[topic].controller))
        *visit.folder = '\0';

    if (last->time + KEPT_FOR < frame->start)
        last->time = 0;
    if (last->time <= frame->start)
        *first = *last;
    if (*visit.folder || !node->parent || topic == FACTS_FREEZER)
        topics[topic].read(&visit, &known->facts);
    else
        memcpy(visit.now.counters, last->counters, sizeof last->counters);
    *last = visit.now;
    if (!first->time)
        *first = *last;
}

static void forget_old(struct facts_reader *reader, const struct frame *frame)
{
    struct known_cgroup *known, *next;

    HASH_ITER (hh, reader->cgroups, known, next) {
        if (known->asked + KEPT_FOR < frame->start) {
            HASH_DEL(reader->cgroups, known); /* NOLINT(clang-analyzer-unix.Malloc) */
            free(known);
        }
    }
    reader->now = frame->end;
}

/* Freezing wakes most tasks, so a cgroup that has not run since it was seen thawed needs few looks.
 */
static bool stays_thawed(struct known_cgroup *known, const struct frame *frame,
                         const struct frame_node *node)
{
    const struct facts_reading *last = &known->last[FACTS_FREEZER];
    uint64_t before = last->time > frame->start ? known->ran : 0;

    known->ran = node->total[NUMBER_RUN_TIME];
    return known->ran == before && last->time && last->time + IDLE_PERIOD > frame->end &&
           !last->counters[0] && !known->facts.frozen;
}

/* A cgroup that is gone keeps the facts that it had. */
static const struct cgroup_facts *get(void *context, const struct frame *frame,
                                      const struct frame_node *node, enum facts_topic topic)
{
    static const struct cgroup_facts none;
    struct facts_reader *reader = context;
    struct known_cgroup *known;

    if (reader->now != frame->end)
        forget_old(reader, frame);
    HASH_FIND(hh, reader->cgroups, &node->who.id, sizeof known->id, known);
    if (!known) {
        if (!node->who.path || !(known = calloc(1, sizeof *known)))
            return &none;
        known->id = node->who.id;
        HASH_ADD(hh, reader->cgroups, id, sizeof known->id, known);
        if (!known->hh.tbl) {
            free(known);
            return &none;
        }
    }
    known->asked = frame->end;
    if (known->last[topic].time != frame->end && !node->who.is_removed &&
        !(topic == FACTS_FREEZER && stays_thawed(known, frame, node)))
        read_topic(reader, known, frame, node, topic);
    return &known->facts;
}

struct facts_reader *facts_reader_new(const char *root, const struct cgroup_mount *mount)
{
    struct facts_reader *reader = calloc(1, sizeof *reader);

    if (reader) {
        reader->root = root;
        reader->watched = *mount;
    }
    return reader;
}

void facts_reader_free(struct facts_reader *reader)
{
    if (reader)
        HASH_RELEASE(reader->cgroups, free);
    free(reader);
}

struct facts_source facts_reader_source(struct facts_reader *reader)
{
    return (struct facts_source){get, reader};
}
