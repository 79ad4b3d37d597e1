#include "scene.h"

#include <string.h>

#include "base/array.h"
#include "base/clock.h"

#define MOST_CGROUPS 64

static struct frame *frame;
static struct frame_node *nodes[MOST_CGROUPS];
static struct cgroup_facts facts[MOST_CGROUPS];
static size_t count;
unsigned scene_asked;

static const char *const numbers[NUMBER_COUNT] = {
    [NUMBER_RUN_TIME] = "run",
    [NUMBER_WAIT_TIME] = "wait",
    [NUMBER_WAIT_THROTTLED] = "throttled",
    [NUMBER_WAIT_SELF] = "self",
    [NUMBER_WAIT_IDLE] = "waking",
    [NUMBER_WAIT_YIELDING] = "yielding",
    [NUMBER_STALL_TIME] = "stall",
    [NUMBER_STALL_DISK] = "disk",
    [NUMBER_STALL_MEMORY] = "memory",
    [NUMBER_STALL_LOCK] = "lock",
    [NUMBER_STALL_LONG] = "long",
    [NUMBER_RECLAIM_TIME] = "reclaim",
    [NUMBER_IRQ_TIME] = "irq",
    [NUMBER_STEAL_TIME] = "steal",
    [NUMBER_RUN_STOLEN] = "included",
    [NUMBER_DISK_TIME] = "requests",
};

static const struct cgroup_facts *get(void *context, const struct frame *asked,
                                      const struct frame_node *node, enum facts_topic topic)
{
    (void)context, (void)asked, (void)topic;
    scene_asked++;
    return &facts[node->who.id];
}

const struct facts_source scene_facts = {get, NULL};

const struct frame_node *scene_node(const char *path)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(nodes[i]->who.path, path) == 0)
            return nodes[i];
    return NULL;
}

static struct frame_node *describe(struct frame_who who, struct identity fields)
{
    who.identity = identity_new(&fields);
    nodes[who.id] = frame_describe(frame, &who);
    identity_let_go(who.identity);
    return nodes[who.id];
}

static struct frame_node *make(const char *path)
{
    if (scene_node(path))
        return (struct frame_node *)scene_node(path);

    const char *slash = strrchr(path, '/');
    AUTO_FREE char *above = strndup(path, (size_t)(slash - path) + (slash == path));
    struct frame_node *parent = path[1] ? make(above) : NULL;
    ck_assert_uint_lt(count, MOST_CGROUPS);
    struct frame_node *node =
        describe((struct frame_who){count++, .path = path, .is_selected = true},
                 (struct identity){.path = path});
    node->parent = parent;
    if (parent)
        parent->who.has_children = true;
    return node;
}

static enum hook_number number_called(const char *name)
{
    for (enum hook_number number = 0; number < NUMBER_COUNT; number++)
        if (numbers[number] && strcmp(numbers[number], name) == 0)
            return number;
    return NUMBER_NONE;
}

static void add_detail(struct frame_node *node, const char *kind, const char *name, uint64_t time)
{
    struct frame_detail detail = {DETAIL_FUNCTION, number_called(kind), 7, time, ""};

    if (!detail.number) {
        detail.kind = *kind == 'd' ? DETAIL_DEVICE : DETAIL_PROCESS;
        detail.number = *kind == 'd'   ? NUMBER_DISK_TIME
                        : *kind == 'w' ? NUMBER_STALL_TIME
                        : *kind == 's' ? NUMBER_DISK_REQUESTS
                                       : NUMBER_RUN_TIME;
    }
    snprintf(detail.name, sizeof detail.name, "%s", name);
    ck_assert_int_eq(frame_add_detail(node, &detail), 0);
}

static void set_fact(struct cgroup_facts *own, const char *key, double value)
{
    const struct {
        const char *key;
        double *place;
    } places[] = {
        {"quota", &own->quota},        {"throttles", &own->throttles},
        {"limit", &own->memory_limit}, {"used", &own->memory_used},
        {"hits", &own->limit_hits},    {"growth", &own->growth},
        {"reread", &own->reread},      {"evicted", &own->evicted},
        {"frozen", &own->frozen},      {"iops_used", &own->io_limits->used},
    };

    for (size_t i = 0; i < ARRAY_COUNT(places); i++)
        if (strcmp(places[i].key, key) == 0) {
            *places[i].place = value;
            return;
        }
    if (strcmp(key, "iops") == 0)
        own->io_limits[own->io_limit_count++] = (struct io_limit){"vda", value, UNIT_IOPS, 0};
    else if (strcmp(key, "kills") == 0)
        own->kills = (uint64_t)value;
    else if (strcmp(key, "idle") == 0)
        own->is_idle = true;
    else if (strcmp(key, "least") == 0)
        own->has_least_weight = true;
    else
        ck_abort_msg("a scene has no \"%s\"", key);
}

static void take_word(struct frame_node *node, char *word)
{
    const char *key = strsep(&word, "="), *path = node->who.path;
    char *second = strpbrk(key, ">:");
    double value = strtod(word, NULL);
    uint64_t time = value > 0 && value < 1e6 ? (uint64_t)(value * SECOND + 0.5) : 0;
    enum hook_number number = number_called(key);

    if (second && *second == '>') {
        struct frame_pair pair = {make(second + 1), time, *key == 'c' ? BLAME_CPU : BLAME_DISK};

        ck_assert_int_eq(frame_blame(node, pair), 0);
        node->own[NUMBER_WAIT_TIME] += pair.kind == BLAME_CPU ? time : 0;
    } else if (second) {
        *second = '\0';
        add_detail(node, key, second + 1, time);
    } else if (number) {
        for (; number; number = number_table[number].whole)
            node->own[number] += time;
    } else if (strcmp(key, "container") == 0) {
        describe(node->who, (struct identity){KIND_DOCKER, path, .container = word});
    } else if (strcmp(key, "pod") == 0) {
        describe(node->who, (struct identity){KIND_POD, path, .namespace = "shop", .pod = word});
    } else if (strcmp(key, "ignored") == 0) {
        node->who.is_ignored = true;
    } else {
        set_fact(&facts[node->who.id], key, value);
    }
}

struct frame *scene_make(const char *text)
{
    AUTO_FREE char *copy = strdup(text);
    char *rest = copy;

    frame_free(frame);
    frame = frame_new();
    count = scene_asked = 0;
    memset(facts, 0, sizeof facts);
    frame->start = 100 * SECOND;
    frame->end = 110 * SECOND;
    frame->measured = UINT64_MAX;
    for (char *line, *words; (line = strsep(&rest, ";"));) {
        struct frame_node *node = make(strtok_r(line, " ", &words));

        for (char *word; (word = strtok_r(NULL, " ", &words));)
            take_word(node, word);
    }
    ck_assert_int_eq(frame_seal(frame), 0);
    return frame;
}
