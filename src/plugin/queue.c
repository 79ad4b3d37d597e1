#include "plugin/queue.h"

#include <stdatomic.h>
#include <sys/param.h>

#include "base/clock.h"
#include "plugin/chains.h"

#define MARKER "perf_marker"
/* A delay that is shorter than this is not worth a warning. */
#define LONG_DELAY SECOND
/* Nor is one so soon after the last, as a writer that is just too slow would cause for ever. */
#define QUIET_TIME (3600 * SECOND)

static struct {
    const char *type;       /* NULL if markers cannot be seen */
    bool escapes;           /* they are seen in the cache, and go on to the writers */
    bool drops;             /* the queue has a limit */
    _Atomic cdtime_t taken; /* a marker's time is its number */
    cdtime_t sent;
    uint64_t sent_at, quiet_until;
    bool warned; /* of the delay that still lasts */
} queue;

static bool note_marker(const value_list_t *list)
{
    if (strcmp(list->plugin, MARKER) != 0)
        return false;
    for (cdtime_t seen = queue.taken;
         seen < list->time && !atomic_compare_exchange_weak(&queue.taken, &seen, list->time);)
        continue;
    return true;
}

static int take_marker(const data_set_t *types, value_list_t *list, notification_meta_t **meta,
                       void **data)
{
    (void)types, (void)meta, (void)data;
    return note_marker(list) ? FC_TARGET_STOP : FC_TARGET_CONTINUE;
}

static int watch_cache(cache_event_t *event, user_data_t *data)
{
    (void)data;
    event->ret = note_marker(event->value_list); /* which asks for that series' later values */
    return 0;
}

void queue_register(void)
{
    chains_provide("PreCacheChain");
}

/* The daemon has no such chain if PreCacheChain, after the plugin was loaded, named one that nobody
 * defines. It is too late to give it one, but then each value reaches the cache. A queue with a
 * limit does without markers there, as the cache would complain of those that are sent again. */
void queue_init(const char *type)
{
    bool has_chain = chains_put_first("PreCacheChain", MARKER, take_marker);

    queue.drops = global_option_get_long("WriteQueueLimitHigh", 0) > 0;
    queue.escapes =
        !has_chain && !queue.drops && plugin_register_cache_event("perf", watch_cache, NULL) == 0;
    queue.type = has_chain || queue.escapes ? type : NULL;
    if (queue.escapes)
        WARNING(
            "perf plugin: PreCacheChain names no chain, so the writers also get the series " MARKER
            "; remove that line");
}

/* One that is stored needs the time of day. */
static cdtime_t next_number(void)
{
    return MAX(queue.sent + 1, queue.escapes ? cdtime() : 0);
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
        send_marker(next_number());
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

    send_marker(next_number());
    do
        nanosleep(&pause, NULL);
    while (!has_caught_up() && clock_read(CLOCK_MONOTONIC) < deadline);
    return queue.taken >= queue.sent;
}
