/* The causes of stalls: memory, disks, and the rest of the kernel. */
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "frames/culprits.h"
#include "judge/inquiry.h"

#define FULL_MEMORY 0.9
#define FULL_IO 0.75
#define LEAST_GROWTH (1 << 20) /* bytes a second */

/* Keeps the name of the heaviest detail of a number, if that outweighs `*time`. A device is named
 * only if it has nearly all of it. */
static int find_detail(const struct cause_inquiry *inquiry, char name[static DETAIL_NAME_SIZE],
                       enum detail_kind kind, enum hook_number number, uint64_t *time)
{
    struct frame_detail found[2] = {0};
    int count = details_find(found, 2, inquiry->node, kind, number, inquiry->own_only);

    if (found->time > *time && (kind != DETAIL_DEVICE || found->time >= 4 * found[1].time)) {
        memcpy(name, found->name, sizeof found->name);
        *time = found->time;
    }
    return MIN(count, 0);
}

/* The narrowest cgroup from `node` up whose memory has run out, which is the root if the host's
 * has. Being full stands for that until it is known, and for a limit also if nothing has run out.
 */
static const struct frame_node *find_shortage(const struct cause_inquiry *inquiry,
                                              const struct frame_node *node)
{
    const struct frame_node *full = NULL;

    for (; node; node = node->parent) {
        const struct cgroup_facts *facts = inquiry_facts(inquiry, node, FACTS_MEMORY);
        bool is_full = facts->memory_used >= FULL_MEMORY * facts->memory_limit;

        if (!facts->memory_limit)
            continue;
        if (isnan(facts->limit_hits) ? is_full : facts->limit_hits > 0)
            return node;
        if (!full && is_full && node->parent)
            full = node;
    }
    return full;
}

/* Of its stalls on disk, the share that went on pages which it had had before. Pages are also freed
 * for other reasons, so if half of those that go come back, that is thrashing. */
static double reread_share(const struct cause_inquiry *inquiry, const struct frame_node *node)
{
    while (node->parent && !inquiry_facts(inquiry, node, FACTS_MEMORY)->memory_used)
        node = node->parent;

    const struct cgroup_facts *facts = inquiry_facts(inquiry, node, FACTS_PAGING);
    double requests = (double)inquiry_numbers(inquiry)[NUMBER_DISK_REQUESTS] / inquiry->span;
    return facts->reread > 0 ? facts->reread / MAX(MAX(facts->evicted / 2, requests), facts->reread)
                             : 0;
}

static int find_suspects(struct cause_inquiry *inquiry)
{
    const struct frame *frame = inquiry->frame;
    struct frame_node grown = {0};
    int result = 0;

    for (size_t i = 0; i < frame->node_count && result == 0; i++) {
        const struct frame_node *node = frame->nodes[i];
        bool has_run = node->parent && node->own[NUMBER_RUN_TIME];

        while (has_run && node->parent && !inquiry_facts(inquiry, node, FACTS_MEMORY)->memory_used)
            node = node->parent;
        double growth =
            has_run && node->parent ? inquiry_facts(inquiry, node, FACTS_PAGING)->growth : 0;
        if (growth >= LEAST_GROWTH)
            result = inquiry_add_pair(&grown, node, (uint64_t)growth);
    }
    result = result ?: inquiry_blame_pairs(&inquiry->suspects, &grown, 1);
    for (size_t i = 0; i < inquiry->suspects.culprit_count; i++)
        inquiry->suspects.culprits[i].seconds = 0;
    inquiry->has_suspects = true;
    free(grown.pairs);
    return result;
}

/* Takes its part of `*disk`, the time stalled on disk, and of the time behind its own threads. */
static int inquire_into_memory(struct cause_inquiry *inquiry, double *disk)
{
    double stalled = inquiry_time(inquiry, NUMBER_STALL_MEMORY);
    double reclaim = inquiry_time(inquiry, NUMBER_RECLAIM_TIME);
    struct cause *causes = inquiry->causes, *threads = &causes[CAUSE_THREADS];
    double behind =
        reclaim ? threads->seconds * reclaim / MAX(inquiry_time(inquiry, NUMBER_RUN_TIME), reclaim)
                : 0;

    if (stalled + reclaim + behind + *disk < inquiry->least)
        return 0;
    const struct frame_node *node = inquiry_heaviest(
        inquiry, reclaim > stalled + *disk ? NUMBER_RECLAIM_TIME : NUMBER_STALL_TIME);
    const struct frame_node *holder = find_shortage(inquiry, node);
    /* With no shortage, it is compaction, or pages that went to swap long ago. */
    if (!holder) {
        causes[CAUSE_KERNEL].seconds += stalled;
        return 0;
    }
    struct cause *cause = &causes[holder->parent ? CAUSE_MEMORY_LIMIT : CAUSE_MEMORY];
    double reread = *disk * reread_share(inquiry, node);

    *disk -= reread;
    threads->seconds -= behind;
    threads->culprits[0].seconds = threads->seconds;
    cause->seconds = stalled + reclaim + behind + reread;
    cause->kills = inquiry_facts(inquiry, node, FACTS_MEMORY)->kills;
    if (holder->parent) {
        inquiry_set_limit(inquiry, cause, holder,
                          inquiry_facts(inquiry, holder, FACTS_MEMORY)->memory_limit, UNIT_BYTES);
        return 0;
    }
    if (cause->seconds > inquiry->least && !inquiry->has_suspects && find_suspects(inquiry) < 0)
        return -ENOMEM;
    memcpy(cause->culprits, inquiry->suspects.culprits, sizeof cause->culprits);
    cause->culprit_count = inquiry->suspects.culprit_count;
    return 0;
}

/* A limit holds IO back before it is a request, so it can have caused only the time that no request
 * took. If that is nearly all, bursts that fill the limit for as long are enough. Gives the share
 * of that limit which is unused, or 1 if there is none. */
static double inquire_into_io_limit(struct cause_inquiry *inquiry, double *disk)
{
    struct cause *cause = &inquiry->causes[CAUSE_DISK_LIMIT];
    double held = *disk - inquiry_time(inquiry, NUMBER_DISK_TIME);
    double fullest = FULL_IO * (held >= 0.9 * *disk ? MIN(held / inquiry->span, 1) : 1);

    for (const struct frame_node *each = inquiry_heaviest(inquiry, NUMBER_STALL_DISK);
         held > inquiry->least && each->parent; each = each->parent) {
        const struct cgroup_facts *facts = inquiry_facts(inquiry, each, FACTS_IO);

        for (size_t i = 0; i < facts->io_limit_count; i++) {
            const struct io_limit *limit = &facts->io_limits[i];

            if (limit->used / limit->value > fullest) {
                fullest = limit->used / limit->value;
                inquiry_set_limit(inquiry, cause, each, limit->value, limit->unit);
                memcpy(cause->device, limit->device, sizeof cause->device);
                cause->seconds = held;
            }
        }
    }
    *disk -= cause->seconds;
    return cause->seconds ? MAX(1 - fullest, 0) : 1;
}

/* Without its neighbours, it could gain no more than the share that its limit has `unused`. */
static int inquire_into_disk(struct cause_inquiry *inquiry, double disk, double unused)
{
    struct cause *own = &inquiry->causes[CAUSE_DISK];
    struct cause *cause = &inquiry->causes[CAUSE_DISK_NEIGHBOUR];
    double others = inquiry_time(inquiry, NUMBER_DISK_OTHERS);
    double requests = MAX(inquiry_time(inquiry, NUMBER_DISK_TIME), others);
    bool is_asynchronous =
        inquiry_time(inquiry, NUMBER_STALL_DISK) < 0.1 * MIN(requests, inquiry->span);
    /* A deep queue multiplies any delay, so a flood would be the victim of whom it starves. */
    double delay = others < 0.2 * requests ? 0 : MIN(others, inquiry->span);
    double shared = others ? disk * others / requests : 0;
    double lost =
        is_asynchronous ? delay : MIN(shared, unused * inquiry_time(inquiry, NUMBER_STALL_DISK));

    own->seconds = MAX(disk - lost, 0);
    if (MAX(disk, lost) <= inquiry->least)
        return 0;
    int result = find_detail(inquiry, own->device, DETAIL_DEVICE, NUMBER_DISK_TIME, &(uint64_t){0})
                     ?: find_detail(inquiry, own->function, DETAIL_FUNCTION, NUMBER_STALL_DISK,
                                    &(uint64_t){0});
    if (result < 0 || !lost)
        return result;
    memcpy(cause->device, own->device, sizeof own->device);
    return find_detail(inquiry, cause->device, DETAIL_DEVICE, NUMBER_DISK_OTHERS, &(uint64_t){0})
               ?: inquiry_blame(inquiry, cause, BLAME_DISK, lost / others, NULL);
}

int inquire_into_stalls(struct cause_inquiry *inquiry)
{
    struct cause *kernel = &inquiry->causes[CAUSE_KERNEL];
    double disk = inquiry_time(inquiry, NUMBER_STALL_DISK);
    double memory = inquiry_time(inquiry, NUMBER_STALL_MEMORY);
    double rest = MAX(inquiry_time(inquiry, NUMBER_STALL_TIME) - disk - memory, 0);
    uint64_t heaviest = 0;

    kernel->seconds = rest;
    if (inquire_into_memory(inquiry, &disk) < 0)
        return -ENOMEM;
    double unused = inquire_into_io_limit(inquiry, &disk);

    const enum hook_number stalls[] = {NUMBER_STALL_TIME, NUMBER_STALL_LOCK, NUMBER_STALL_MEMORY};
    size_t count = kernel->seconds > rest ? 3 : 2;
    for (size_t i = 0; kernel->seconds > inquiry->least && i < count; i++)
        if (find_detail(inquiry, kernel->function, DETAIL_FUNCTION, stalls[i], &heaviest) < 0)
            return -ENOMEM;

    double fuse =
        inquiry->is_asked_about ? inquiry_facts(inquiry, inquiry->node, FACTS_FUSE)->fuse_waits : 0;
    if (fuse > rest) {
        kernel->seconds += fuse - rest;
        stpcpy(kernel->function, FUSE_WAIT_FUNCTION);
    }
    return inquire_into_disk(inquiry, disk, unused);
}
