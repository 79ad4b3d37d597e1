#include "plugin/pacer.h"

#include <collectd/core/daemon/plugin.h>

#include "base/clock.h"

#define LONGEST_PAUSE (60 * MILLISECOND)
#define HURRY_BUDGET (500 * MILLISECOND)
#define LAST_BUDGET (2 * SECOND)

static void *run(void *context)
{
    struct pacer *pacer = context;

    for (bool last = false; !last;) {
        struct timespec next_tick = clock_timespec(pacer->tick());

        pthread_mutex_lock(&pacer->lock);
        if (!pacer->due && !pacer->stopping)
            pthread_cond_clockwait(&pacer->changed, &pacer->lock, CLOCK_MONOTONIC, &next_tick);
        if (!pacer->due && !pacer->stopping) {
            pthread_mutex_unlock(&pacer->lock);
            continue;
        }
        last = pacer->stopping;
        pacer->due = false;
        pacer->deadline = clock_read(CLOCK_MONOTONIC) + (last ? LAST_BUDGET : pacer->budget);
        pthread_mutex_unlock(&pacer->lock);
        pacer->job(last);
    }
    return NULL;
}

int pacer_start(struct pacer *pacer)
{
    int code = pacer->started ? 0 : plugin_thread_create(&pacer->thread, run, pacer, "perf send");

    pacer->started = code == 0;
    return -code;
}

void pacer_request(struct pacer *pacer, uint64_t budget)
{
    pthread_mutex_lock(&pacer->lock);
    pacer->due = true;
    pacer->budget = budget;
    pacer->deadline = 0;
    pthread_mutex_unlock(&pacer->lock);
    pthread_cond_signal(&pacer->changed);
}

/* Each pause is measured from its own start, so that a stall is not followed by a flood. */
void pacer_pause(struct pacer *pacer, size_t shares)
{
    pacer->tick();

    uint64_t now = clock_read(CLOCK_MONOTONIC);
    pthread_mutex_lock(&pacer->lock);
    uint64_t share = pacer->deadline > now ? (pacer->deadline - now) / shares : 0;
    pthread_mutex_unlock(&pacer->lock);

    struct timespec pause = clock_timespec(share < LONGEST_PAUSE ? share : LONGEST_PAUSE);
    if (share)
        nanosleep(&pause, NULL);
}

bool pacer_stop(struct pacer *pacer, uint64_t patience)
{
    uint64_t latest = clock_read(CLOCK_MONOTONIC) + HURRY_BUDGET;
    struct timespec limit = clock_timespec(clock_read(CLOCK_REALTIME) + patience);

    if (!pacer->started)
        return true;
    pthread_mutex_lock(&pacer->lock);
    pacer->stopping = true;
    if (pacer->deadline > latest)
        pacer->deadline = latest;
    pthread_mutex_unlock(&pacer->lock);
    pthread_cond_signal(&pacer->changed);
    pacer->started = false;
    if (pthread_timedjoin_np(pacer->thread, NULL, &limit) == 0)
        return true;
    pthread_detach(pacer->thread);
    return false;
}
