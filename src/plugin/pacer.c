#include "plugin/pacer.h"

#include <collectd/core/daemon/plugin.h>

#include "base/clock.h"

#define LONGEST_PAUSE (60 * MILLISECOND)
#define STOP_BUDGET (500 * MILLISECOND)

static void *run(void *context)
{
    struct pacer *pacer = context;

    pthread_mutex_lock(&pacer->lock);
    while (pacer->due || !pacer->stopping) {
        if (!pacer->due) {
            pthread_cond_wait(&pacer->changed, &pacer->lock);
            continue;
        }
        pacer->due = false;
        pacer->deadline = clock_read(CLOCK_MONOTONIC) + pacer->budget;
        pthread_mutex_unlock(&pacer->lock);
        pacer->job();
        pthread_mutex_lock(&pacer->lock);
    }
    pthread_mutex_unlock(&pacer->lock);
    return NULL;
}

int pacer_start(struct pacer *pacer)
{
    int code = plugin_thread_create(&pacer->thread, run, pacer, "perf send");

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
    uint64_t now = clock_read(CLOCK_MONOTONIC);

    pthread_mutex_lock(&pacer->lock);
    uint64_t share = pacer->deadline > now ? (pacer->deadline - now) / shares : 0;
    pthread_mutex_unlock(&pacer->lock);

    struct timespec pause = clock_timespec(share < LONGEST_PAUSE ? share : LONGEST_PAUSE);
    if (share)
        nanosleep(&pause, NULL);
}

void pacer_stop(struct pacer *pacer)
{
    uint64_t latest = clock_read(CLOCK_MONOTONIC) + STOP_BUDGET;

    if (!pacer->started)
        return;
    pthread_mutex_lock(&pacer->lock);
    pacer->stopping = true;
    if (pacer->budget > STOP_BUDGET)
        pacer->budget = STOP_BUDGET;
    if (pacer->deadline > latest)
        pacer->deadline = latest;
    pthread_mutex_unlock(&pacer->lock);
    pthread_cond_signal(&pacer->changed);
    pthread_join(pacer->thread, NULL);
    pacer->started = false;
}
