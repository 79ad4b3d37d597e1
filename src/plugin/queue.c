#include "plugin/queue.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "plugin/chains.h"

#define MARKER "perf_marker"
/* A delay that is shorter than this is not worth a warning. */
#define LONG_DELAY SECOND
/* Nor is one so soon after the last, as a writer that is just too slow would cause for ever. */
#define QUIET_TIME (3600 * SECOND)

static struct {
    const char *type;       /* NULL if markers cannot be sent or seen */
    bool drops;             /* the queue has a limit */
    _Atomic cdtime_t taken; /* a marker's time is its number */
    cdtime_t sent;
    uint64_t sent_at, quiet_until;
    bool warned; /* of the delay that still lasts */
} queue;

static int take_marker(const data_set_t *types, value_list_t *list, notification_meta_t **meta,
                       void **data)
{
    (void)types, (void)meta, (void)data;
    if (strcmp(list->plugin, MARKER) != 0)
        return FC_TARGET_CONTINUE;
    for (cdtime_t seen = queue.taken;
         seen < list->time && !atomic_compare_exchange_weak(&queue.taken, &seen, list->time);)
        continue;
    return FC_TARGET_STOP;
}

void queue_register(void)
{
    chains_provide("PreCacheChain");
}

void queue_init(const char *type)
{
    queue.type = chains_put_first("PreCacheChain", MARKER, take_marker) ? type : NULL;
    queue.drops = global_option_get_long("WriteQueueLimitHigh", 0) > 0;
}

static void send_marker(cdtime_t number)
{
    value_list_t list = {
        .values = &(value_t){0}, .values_len = 1, .time = number, .plugin = MARKER};

    if (!queue.type)
        return;
    snprintf(list.type, sizeof list.type, "%s", queue.type);
    if (plugin_dispatch_values(&list) == 0)
        queue.sent = number;
}

/* A queue with a limit may have dropped the marker without a word, and so gets it again. */
static bool has_caught_up(void)
{
    if (queue.taken >= queue.sent)
        return true;
    if (queue.drops)
        send_marker(queue.sent);
    return false;
}

bool queue_admit(const struct log *log)
{
    uint64_t now = clock_read(CLOCK_MONOTONIC);

    if (has_caught_up()) {
        if (queue.warned)
            log_info(log, "the writers have caught up");
        queue.warned = false;
        queue.sent_at = now;
        send_marker(queue.sent + 1);
        return true;
    }
    if (now - queue.sent_at < LONG_DELAY)
        return false;
    if (now >= queue.quiet_until) {
        log_warning(log, "skipping intervals while earlier ones still wait for a writer; counting "
                         "goes on, and the totals will be whole");
        queue.warned = true;
    }
    queue.quiet_until = now + QUIET_TIME;
    return false;
}

bool queue_await(uint64_t deadline)
{
    struct timespec pause = clock_timespec(5 * MILLISECOND);

    send_marker(queue.sent + 1);
    do
        nanosleep(&pause, NULL);
    while (!has_caught_up() && clock_read(CLOCK_MONOTONIC) < deadline);
    return queue.taken >= queue.sent;
}
