#include "judge/cause.h"

#include <inttypes.h>
#include <string.h>

#include "base/array.h"

const struct cause_spec cause_table[CAUSE_KIND_COUNT] = {
    [CAUSE_NEIGHBOUR] = {"neighbour", .lost_to = "a neighbour on its CPUs"},
    [CAUSE_LOW_WEIGHT] = {"low_weight", .lost_to = "being set to yield", .is_quiet = true},
    [CAUSE_QUOTA] = {"quota", .lost_to = "CPU quota"},
    [CAUSE_THREADS] = {"threads", .lost_to = "its own threads", .is_own = true},
    [CAUSE_INTERRUPTS] = {"interrupts", .lost_to = "interrupts on its CPUs"},
    [CAUSE_STEAL] = {"steal", .lost_to = "the hypervisor"},
    [CAUSE_DISK_NEIGHBOUR] = {"disk_neighbour", .lost_to = "a neighbour's disk IO"},
    [CAUSE_DISK_LIMIT] = {"disk_limit", .lost_to = "IO limit"},
    [CAUSE_DISK] = {"disk", .lost_to = "its disk IO", .is_own = true},
    [CAUSE_MEMORY_LIMIT] = {"memory_limit", .lost_to = "memory limit"},
    [CAUSE_MEMORY] = {"memory", .lost_to = "the host's shortage of memory"},
    [CAUSE_KERNEL] = {"kernel", .lost_to = "a stall in the kernel"},
    [CAUSE_FROZEN] = {"frozen", .lost_to = "being frozen"},
};

const char *const limit_units[UNIT_COUNT] = {"cpus", "bytes", "iops", "bytes_per_s"};

/* printf() would take its decimal mark from the daemon's locale. */
static void append_number(char *text, double value, int decimals, bool trims)
{
    uint64_t scale = 1;

    for (int i = 0; i < decimals; i++)
        scale *= 10;
    uint64_t scaled = value > 0 && value < 1e15 ? (uint64_t)(value * (double)scale + 0.5) : 0;
    for (; trims && decimals && scaled % 10 == 0; decimals--, scale /= 10)
        scaled /= 10;
    text_append(text, CAUSE_TEXT_SIZE, "%" PRIu64 "%s%.*" PRIu64, scaled / scale,
                decimals ? "." : "", decimals, scaled % scale);
}

static void append_size(char *text, const struct cause_limit *limit)
{
    static const char *const sizes[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
    bool is_bytes = limit->unit == UNIT_BYTES || limit->unit == UNIT_BYTES_PER_S;
    double value = limit->value;
    size_t size = 0;

    for (; is_bytes && value >= 1024 && size + 1 < ARRAY_COUNT(sizes); size++)
        value /= 1024;
    append_number(text, value, is_bytes ? 1 : 3, true);
    text_append(text, CAUSE_TEXT_SIZE, " %s%s",
                is_bytes                   ? sizes[size]
                : limit->unit == UNIT_IOPS ? "IOPS"
                : value == 1               ? "CPU"
                                           : "CPUs",
                limit->unit == UNIT_BYTES_PER_S ? "/s" : "");
}

static void append_part(char *text, const char *before, const char *part, const char *after)
{
    if (part && *part)
        text_append(text, CAUSE_TEXT_SIZE, "%s%s%s", before, part, after);
}

const char *cause_phrase(const struct cause *cause, char text[static CAUSE_TEXT_SIZE])
{
    const struct cause_limit *limit = &cause->limit;
    enum cause_kind kind = cause->kind;
    bool is_limit = kind == CAUSE_QUOTA || kind == CAUSE_DISK_LIMIT || kind == CAUSE_MEMORY_LIMIT;

    snprintf(text, CAUSE_TEXT_SIZE, "%s%s",
             !is_limit      ? ""
             : !limit->path ? "a "
             : limit->name  ? "the "
                            : "its ",
             cause_table[kind].lost_to);
    if (limit->path) {
        text_append(text, CAUSE_TEXT_SIZE, " of ");
        append_size(text, limit);
    }
    append_part(text, " on ", cause->device, "");
    append_part(text, kind == CAUSE_FROZEN ? " along with " : " that is set for ", limit->name, "");
    append_part(text, ", in ", cause->function, "");
    append_part(text, " (", cause->setting, ")");
    if (cause->kills)
        text_append(text, CAUSE_TEXT_SIZE, ", with %" PRIu64 " process%s killed", cause->kills,
                    cause->kills == 1 ? "" : "es");
    text_make_plain(text);
    return text;
}

const char *cause_culprit_phrase(const struct cause *cause, size_t index,
                                 char text[static CAUSE_TEXT_SIZE])
{
    const struct cause_culprit *culprit = &cause->culprits[index];
    const char *use = culprit->seconds >= cause->seconds / 2 ? "used up by" : "shared with";

    snprintf(text, CAUSE_TEXT_SIZE, "%s %s",
             cause->kind == CAUSE_QUOTA    ? use
             : cause->kind == CAUSE_MEMORY ? "perhaps for the growth of"
                                           : "behind",
             cause->kind == CAUSE_THREADS ? cause_table[CAUSE_THREADS].lost_to : culprit->name);
    for (size_t i = 0; i < culprit->process_count; i++)
        text_append(text, CAUSE_TEXT_SIZE, "%s%s, pid %" PRIu32 "%s", i ? "; " : " (",
                    culprit->processes[i].name, culprit->processes[i].pid,
                    i + 1 == culprit->process_count ? ")" : "");
    text_make_plain(text);
    return text;
}

const char *cause_sentence(const struct cause *cause, const char *victim, double span,
                           char text[static CAUSE_TEXT_SIZE])
{
    char part[CAUSE_TEXT_SIZE];

    snprintf(text, CAUSE_TEXT_SIZE, "%s lost ", victim);
    append_number(text, cause->seconds, cause->seconds < 0.995 ? 2 : 1, true);
    /* Several tasks can lose more time than has passed. */
    text_append(text, CAUSE_TEXT_SIZE, " s in ");
    append_number(text, span, span < 0.995 ? 2 : 1, true);
    append_part(text, " s to ", cause_phrase(cause, part), "");
    if (cause->culprit_count && cause->kind != CAUSE_THREADS)
        append_part(text, ", ", cause_culprit_phrase(cause, 0, part), "");
    text_make_plain(text);
    return text;
}

struct json_object *cause_json_number(double value)
{
    char text[CAUSE_TEXT_SIZE] = "";

    append_number(text, value, 3, false);
    return json_object_new_double_s(value, text);
}

static struct json_object *describe_culprit(const struct cause_culprit *culprit)
{
    struct json_object *object = json_object_new_object(), *processes = json_object_new_array();

    for (size_t i = 0; i < culprit->process_count; i++) {
        struct json_object *process = json_object_new_object();

        json_put_text(&process, "name", culprit->processes[i].name);
        json_put(&process, "pid", json_object_new_uint64(culprit->processes[i].pid));
        json_put(&processes, NULL, process);
    }
    json_put_text(&object, "name", culprit->name);
    json_put_text(&object, "series", culprit->series);
    json_put_text(&object, "path", culprit->path);
    json_put(&object, "seconds", cause_json_number(culprit->seconds));
    json_put(&object, "processes", processes);
    return object;
}

static void put_if_any(struct json_object **object, const char *key, const char *text)
{
    if (text && *text)
        json_put_text(object, key, text);
}

static struct json_object *describe_limit(const struct cause_limit *limit)
{
    struct json_object *object = json_object_new_object();

    json_put_text(&object, "path", limit->path);
    put_if_any(&object, "name", limit->name);
    json_put(&object, "value",
             limit->unit == UNIT_CPUS ? cause_json_number(limit->value)
                                      : json_object_new_uint64((uint64_t)limit->value));
    json_put_text(&object, "unit", limit_units[limit->unit]);
    return object;
}

void cause_put_json(struct json_object **object, const struct cause *cause)
{
    struct json_object *culprits = json_object_new_array();

    for (size_t i = 0; i < cause->culprit_count; i++)
        json_put(&culprits, NULL, describe_culprit(&cause->culprits[i]));
    json_put_text(object, "cause", cause_table[cause->kind].name);
    json_put(object, "seconds", cause_json_number(cause->seconds));
    json_put(object, "culprits", culprits);
    if (cause->limit.path)
        json_put(object, "limit", describe_limit(&cause->limit));
    put_if_any(object, "device", cause->device);
    put_if_any(object, "function", cause->function);
    put_if_any(object, "setting", cause->setting);
    if (cause->kills)
        json_put(object, "kills", json_object_new_uint64(cause->kills));
}
