#include "monitor/labels.h"

#define KEYS(side)                                                                                 \
    {                                                                                              \
        side "kind", side "name", side "path", side "namespace", side "workload", side "pod",      \
            side "container"                                                                       \
    }

static const char *const own_keys[LABELS_PER_SIDE] = KEYS("");
static const char *const culprit_keys[LABELS_PER_SIDE] = KEYS("culprit_");

static const char *kind_of(const struct identity *identity)
{
    if (identity->kind != KIND_NONE)
        return name_of_kind(identity->kind);
    return identity->path ? "cgroup" : "socket";
}

static void add_side(struct labels *labels, const char *const keys[static LABELS_PER_SIDE],
                     const struct identity *identity)
{
    const char *values[LABELS_PER_SIDE] = {
        kind_of(identity),  identity->title, identity->path,      identity->namespace,
        identity->workload, identity->pod,   identity->container,
    };

    for (size_t i = 0; i < LABELS_PER_SIDE; i++)
        if (values[i])
            labels->items[labels->count++] = (struct label){keys[i], values[i]};
}

struct labels labels_of(const struct report_row *row, const struct sample *sample)
{
    struct labels labels = {0};

    if (!row->identity)
        return (struct labels){{{"kind", "health"}, {"name", row->title}}, 2};
    add_side(&labels, own_keys, row->identity);
    if (sample_is_culprit(sample->kind))
        add_side(&labels, culprit_keys, sample->culprit);
    return labels;
}
